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
    pub id: SubmissionId,
    /// Higher goes first.
    pub priority: i32,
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
    pub landed: u32,
    pub failed: u32,
    pub runs: u32,
    pub flakes: u32,
    pub typical_run: Option<Duration>,
}

/// Everything that one planning step looks at; times count from any fixed start.
#[derive(Clone, Copy, Debug)]
pub struct Situation<'a> {
    pub now: Duration,
    /// Sorted by id.
    pub queue: &'a [Entry],
    pub evidence: &'a Evidence,
    /// How many trials this target may have running in all.
    pub slots: usize,
    /// The most submissions that one trial may land.
    pub batch: usize,
    /// Second opinions before a failure is blamed.
    pub retries: u32,
    pub record: Record,
}

/// How a trial ended.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Outcome {
    /// Every check passed; the `remembered` ones were answered by the pass cache.
    Passed { remembered: Vec<CheckId> },
    /// A check failed, and its output names paths of the `named` members.
    Failed { check: CheckId, named: Vec<SubmissionId> },
}

/// One thing for the caller to do.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Action {
    /// Check the target plus `members`, in landing order; the `rerun` checks bypass the pass cache.
    Start { members: Vec<SubmissionId>, rerun: Vec<CheckId> },
    /// Stop a running trial.
    Cancel(TrialId),
    /// Move the target to the tree that holds these, which has passed.
    Land(Vec<SubmissionId>),
    /// Fail a submission; `trial` shows it failing alone, and it may only fail with `clashed_with`.
    Blame { id: SubmissionId, trial: TrialId, clashed_with: Vec<SubmissionId> },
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
