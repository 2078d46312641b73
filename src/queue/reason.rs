//! Why a submission is held or was rejected.

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::SubmissionId;
use crate::git::Oid;

/// The stable name of a cause.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Code {
    /// A check fails with the submission and passes without it.
    CheckFailed,
    /// It does not merge.
    Conflict,
    /// It contains, or was to follow, a submission that was rejected or has yet to land.
    Dependency,
    /// It was withdrawn.
    Withdrawn,
    /// A newer head of the same worktree took its place.
    Superseded,
    /// It landed, but the target no longer has it.
    Rewound,
    /// It landed, but changed no file of the target.
    Empty,
    /// It changes a guarded path.
    NeedsApproval,
    /// The policy, the target's or the one that it would bring, is not valid.
    PolicyInvalid,
    /// The target fails a check without it.
    TargetRed,
    /// The shell cannot find a check's program, on the target either.
    CheckNotFound,
    /// The target's checkout has something in the way.
    CheckoutBlocked,
    /// Git refused to move the target, for instance through a hook.
    LandingRefused,
    /// The remote is out of reach, or refused the push.
    RemoteUnavailable,
    /// The remote is slow to answer, or another clone, which has lost several races, lands first.
    RemoteBusy,
    /// It contains commits of the local branch that the remote lacks.
    LocalCommits,
    /// The machine failed three times in a row.
    MachineFault,
    /// The queue is paused.
    Paused,
}

/// A cause, with what a program needs to act on it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Reason {
    /// Its stable name.
    pub code: Code,
    /// The cause, for people.
    pub message: String,
    /// The run that failed.
    #[serde(flatten)]
    pub failure: Option<Box<Failure>>,
    /// The paths that conflict, are guarded or are in the way.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub paths: Vec<String>,
    /// The submissions that it collides with or depends on.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub with: Vec<SubmissionId>,
}

/// A failed run of a check.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Failure {
    /// The check's name.
    pub check: String,
    /// Its exit code; null if it timed out or a signal ended it.
    pub exit_code: Option<i32>,
    /// The end of its output, after the first error if that came earlier.
    pub output: String,
    /// The path of its log.
    pub log: String,
    /// The commit of the target on which the candidate was built.
    pub checked_on: Oid,
}

impl Reason {
    /// A cause with no more to it than its message.
    pub fn new(code: Code, message: impl Into<String>) -> Self {
        Self { code, message: message.into(), failure: None, paths: Vec::new(), with: Vec::new() }
    }

    /// Adds the paths that it is about.
    pub fn at<'a>(self, paths: impl IntoIterator<Item = &'a PathBuf>) -> Self {
        const MOST: usize = 200;
        Self {
            paths: paths.into_iter().take(MOST).map(|path| path.display().to_string()).collect(),
            ..self
        }
    }

    /// Adds the other submissions that it is about.
    pub fn with(self, others: impl IntoIterator<Item = SubmissionId>) -> Self {
        Self { with: others.into_iter().collect(), ..self }
    }
}
