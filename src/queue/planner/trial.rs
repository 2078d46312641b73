//! One run of the checks, as the evidence remembers it.

use std::time::Duration;

use super::{CheckId, Outcome, TrialId};
use crate::queue::SubmissionId;

/// A state of the target; it rises each time the target moves.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Tip(pub u64);

/// A place in the order of starts and ends, which clock readings can leave tied.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Moment(pub u64);

impl Moment {
    /// Later than all that has happened.
    pub const FUTURE: Self = Self(u64::MAX);
}

/// A trial of the tree `tip` + `members`.
#[derive(Clone, Debug)]
pub(super) struct Trial {
    pub id: TrialId,
    /// The latest state of the target that the tree holds in full.
    pub tip: Tip,
    /// What the tree holds beyond `tip`.
    pub members: Vec<SubmissionId>,
    /// The members that are still undecided.
    pub open: Vec<SubmissionId>,
    /// Whether a member was decided without landing.
    pub orphaned: bool,
    /// Checks that the target itself was failing, so that their failure here says nothing.
    pub excused: Vec<CheckId>,
    pub started_at: Duration,
    pub began: Moment,
    /// [`Moment::FUTURE`] while it runs.
    pub ended: Moment,
    pub outcome: Option<Outcome>,
}

impl Trial {
    pub fn is_running(&self) -> bool {
        self.outcome.is_none()
    }

    pub fn passed(&self) -> bool {
        matches!(self.outcome, Some(Outcome::Passed { .. }))
    }

    /// Whether the tree is, or was, the target itself.
    pub fn is_of_target(&self) -> bool {
        self.members.is_empty() && !self.orphaned
    }

    /// Whether `check` passed here without the help of the pass cache.
    pub fn really_passed(&self, check: CheckId) -> bool {
        matches!(&self.outcome, Some(Outcome::Passed { remembered }) if !remembered.contains(&check))
    }

    /// The check that failed, unless the target was failing it too.
    pub fn failed_check(&self) -> Option<CheckId> {
        match self.outcome {
            Some(Outcome::Failed { check, .. }) if !self.excused.contains(&check) => Some(check),
            _ => None,
        }
    }

    /// The members that the failing check's output points at.
    pub fn named(&self) -> &[SubmissionId] {
        match &self.outcome {
            Some(Outcome::Failed { named, .. }) => named,
            _ => &[],
        }
    }

    pub fn excuse(&mut self, check: CheckId) {
        if !self.excused.contains(&check) {
            self.excused.push(check);
        }
    }
}
