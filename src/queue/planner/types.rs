//! What the planner is told, and what it answers.

use std::time::Duration;

use super::Evidence;
use crate::queue::SubmissionId;

/// The caller's name for one run of the checks on one candidate.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct TrialId(pub u64);

/// The caller's name for one check of the policy.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct CheckId(pub u64);

/// An undecided submission.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Entry {
    /// Its number.
    pub id: SubmissionId,
    /// Higher goes first.
    pub priority: i32,
    /// When it was queued.
    pub arrived: Duration,
    /// Queued entries that must land before it, or stand ahead of it in the same candidate.
    pub after: Vec<SubmissionId>,
    /// Entries that it does not merge with; one side's word is enough, and absent ids are ignored.
    pub conflicts: Vec<SubmissionId>,
    /// Whether it may only be the sole member of a candidate.
    pub alone: bool,
}

/// The target's recent history; the default means that nothing is known.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Record {
    /// Submissions that landed.
    pub landed: u32,
    /// Submissions that failed a check.
    pub failed: u32,
    /// Trials that passed or failed.
    pub runs: u32,
    /// Those that failed on work that passed later.
    pub flakes: u32,
    /// How long a trial that passes takes.
    pub typical_run: Option<Duration>,
}

/// Everything that one planning step looks at; times count from any fixed start.
#[derive(Clone, Copy, Debug)]
pub struct Situation<'a> {
    /// The present.
    pub now: Duration,
    /// Sorted by id.
    pub queue: &'a [Entry],
    /// What the trials so far have shown.
    pub evidence: &'a Evidence,
    /// How many trials this target may have running in all.
    pub slots: usize,
    /// The most submissions that one trial may land.
    pub batch: usize,
    /// Second opinions before a failure is blamed.
    pub retries: u32,
    /// What the planner learns its rates from.
    pub record: Record,
}

/// How a trial ended.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Outcome {
    /// Every check passed.
    Passed {
        /// The checks that the pass cache answered.
        remembered: Vec<CheckId>,
    },
    /// A check failed.
    Failed {
        /// That check.
        check: CheckId,
        /// The members whose paths its output names.
        named: Vec<SubmissionId>,
    },
}

/// One thing for the caller to do.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Action {
    /// Check the target plus some entries.
    Start {
        /// The entries, in landing order.
        members: Vec<SubmissionId>,
        /// The checks that bypass the pass cache.
        rerun: Vec<CheckId>,
    },
    /// Stop a running trial.
    Cancel(TrialId),
    /// Move the target to the tree that holds these, which has passed.
    Land(Vec<SubmissionId>),
    /// Fail a submission.
    Blame {
        /// The submission.
        id: SubmissionId,
        /// The trial that shows it failing alone.
        trial: TrialId,
        /// Landed work without which it may pass.
        clashed_with: Vec<SubmissionId>,
    },
}

/// The answer of one planning step.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Plan {
    /// To be applied in order.
    pub actions: Vec<Action>,
    /// The trial that shows that the target itself fails, while it does.
    pub red: Option<TrialId>,
    /// When to plan again if nothing happens first; always later than now.
    pub wake_at: Option<Duration>,
}
