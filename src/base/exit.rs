//! The exit codes on which callers branch.

/// How a command ended. No other program's exit code is ever passed off as one of these.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    /// Landed and tidied, queued under `--no-wait`, or otherwise done.
    Done,
    /// Something failed; a retry may help.
    Operational,
    /// The call is wrong.
    Usage,
    /// Declined before anything changed; a retry fails the same way.
    Refused,
    /// A check failed, the work conflicts, or it was withdrawn.
    Rejected,
    /// The time-out ran out before the verdict.
    Undecided,
    /// Landed, but the worktree that was due for removal is still there.
    Kept,
    /// The wait was ended by this signal; the submission stands.
    Signal(u8),
}

impl Exit {
    /// The number that the process exits with.
    pub fn code(self) -> u8 {
        match self {
            Self::Done => 0,
            Self::Operational => 1,
            Self::Usage => 2,
            Self::Refused => 3,
            Self::Rejected => 4,
            Self::Undecided => 5,
            Self::Kept => 6,
            Self::Signal(number) => 128u8.saturating_add(number),
        }
    }
}
