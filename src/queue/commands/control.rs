//! Withdraw, approve and pause.

use super::Queue;
use crate::base::{Error, Result};
use crate::queue::store::Records;
use crate::queue::{State, Submission, SubmissionId, Terms};

impl Queue {
    /// Takes an undecided submission back. Doing so twice is no error.
    pub fn withdraw(&self, id: SubmissionId) -> Result<Submission> {
        self.change(id, |records, submission| {
            if records
                .open_moves()?
                .iter()
                .any(|(_, open)| open.steps.iter().any(|(member, _)| *member == id))
            {
                return Err(Error::refused(
                    "landing",
                    format!("{submission} is landing at this moment"),
                )
                .next(format!("weir wait {}", id.0)));
            }
            match submission.state == State::Withdrawn
                || records.set_state(id, &State::Withdrawn)?
            {
                true => Ok(()),
                false => Err(already_decided(submission)),
            }
        })
    }

    /// Lets a submission's changes to guarded paths through. It binds that one head.
    pub fn approve(&self, id: SubmissionId) -> Result<Submission> {
        self.change(id, |records, submission| {
            if !submission.state.is_undecided() {
                return Err(already_decided(submission));
            }
            records.amend(
                id,
                &Terms { approved: true, ..submission.terms.clone() },
                &submission.offer.path,
            )?;
            records.announce("approved", Some(id), submission.offer.head.short())
        })
    }

    fn change(
        &self,
        id: SubmissionId,
        change: impl FnOnce(&Records, &Submission) -> Result<()>,
    ) -> Result<Submission> {
        // An unknown id must not leave a new store behind.
        self.store.read(|records| records.submission(id))?;
        let changed = self.store.commit(|records| {
            change(records, &records.submission(id)?)?;
            records.submission(id)
        })?;
        self.wake().map(|()| changed)
    }

    /// Stops, or lets go on, the starting of checks and the landing of work.
    pub fn set_paused(&self, paused: bool) -> Result<()> {
        let waiting = self
            .store
            .commit(|records| records.set_paused(paused).and_then(|()| records.queue_length()))?;
        if waiting > 0 { self.wake() } else { Ok(()) }
    }
}

fn already_decided(submission: &Submission) -> Error {
    let message = format!("{submission} is decided already: {}", submission.state.name());
    Error::refused("already-decided", message).next("weir status --all")
}
