//! The journal of moves of a branch, written before the move and cleared after it.

use serde::{Deserialize, Serialize};

use super::Records;
use super::columns::Json;
use crate::base::Result;
use crate::git::{Branch, Oid};
use crate::queue::{State, Step, SubmissionId};

/// A move of a branch from one commit to a descendant.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Move {
    /// The remote whose branch moves; `None` for the local branch.
    pub remote: Option<String>,
    /// Where it is.
    pub old: Oid,
    /// Where it goes.
    pub new: Oid,
    /// The submissions that land by it; none when a local branch follows its remote.
    pub steps: Vec<(SubmissionId, Step)>,
}

impl Records<'_> {
    /// Journals a move, unless one of its submissions has just been withdrawn, or the queue paused.
    pub fn begin_move(&self, target: &Branch, planned: &Move) -> Result<bool> {
        for (id, _) in &planned.steps {
            if self.is_paused()? || !self.submission(*id)?.state.is_undecided() {
                return Ok(false);
            }
        }
        let remote = planned.remote.as_deref().unwrap_or_default();
        self.run(
            "INSERT OR REPLACE INTO journal VALUES (?, ?, ?)",
            (target, remote, Json(planned)),
        )?;
        Ok(true)
    }

    /// Clears a move from the journal, and lands its submissions if it happened.
    pub fn end_move(&self, target: &Branch, ended: &Move, happened: bool) -> Result<()> {
        for (id, step) in ended.steps.iter().filter(|_| happened) {
            self.set_state(*id, &State::Landed(step.clone()))?;
        }
        let remote = ended.remote.as_deref().unwrap_or_default();
        self.run("DELETE FROM journal WHERE target = ? AND remote = ?", (target, remote)).map(drop)
    }

    /// The moves whose outcome is not on record.
    pub fn open_moves(&self) -> Result<Vec<(Branch, Move)>> {
        self.all("SELECT target, move FROM journal", [], |row| {
            Ok((row.get(0)?, row.get::<_, Json<_>>(1)?.0))
        })
    }
}
