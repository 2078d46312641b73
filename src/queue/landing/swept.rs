//! Settles a landing whose files someone committed in the checkout, between a crash and the next runner.
//!
//! Built again on top of that commit, the work could conflict with itself.

use std::collections::HashSet;

use super::Site;
use crate::base::Result;
use crate::git::Oid;
use crate::queue::policy::Strategy;
use crate::queue::store::Move;
use crate::queue::{Location, Step};

impl Site<'_> {
    /// The move as it has in effect happened, if `tip` has all its changes but not its commits.
    pub(super) fn swept_up(&self, open: &Move, tip: &Oid) -> Result<Option<Move>> {
        let paths = |old, new| -> Result<HashSet<_>> {
            Ok(self.objects.diff(old, new)?.into_iter().map(|change| change.path).collect())
        };
        let changed = paths(&open.old, &open.new)?;
        if changed.is_empty() || !changed.is_disjoint(&paths(&open.new, tip)?) {
            return Ok(None);
        }
        // Where no two steps meet, each merges cleanly once more, and that keeps its commits.
        let counts = open.steps.iter().map(|(_, step)| Ok(paths(&step.onto, &step.commit)?.len()));
        if self.merges() && counts.sum::<Result<usize>>()? == changed.len() {
            return Ok(None);
        }
        let step = Step { onto: tip.clone(), commit: tip.clone(), empty: true };
        let steps = open.steps.iter().map(|(id, _)| (*id, step.clone())).collect();
        Ok(Some(Move { steps, ..open.clone() }))
    }

    fn merges(&self) -> bool {
        let policy =
            Location::find(self.objects, self.branch).and_then(|at| at.policy(self.objects));
        matches!(policy, Ok(Some((policy, _))) if policy.queue.strategy == Strategy::Merge)
    }
}
