//! `weir check`: has the runner check a head on its target, without landing it.

use std::time::Instant;

use super::{Queue, Request};
use crate::base::{Cleanup, Error, Exit, Result};
use crate::git::{Branch, Checkout};
use crate::queue::link::{Hello, Intent};
use crate::queue::store::Verdict;
use crate::queue::waiter::{Waiter, Woken};
use crate::queue::{Code, Offer};

/// How a wait for a rehearsal ended.
#[derive(Clone, Debug)]
pub struct Rehearsed {
    /// The head and its target.
    pub offer: Offer,
    /// The target as git names it, such as `main` or `origin/main`.
    pub onto: String,
    /// What came of it; `None` if the wait ended first.
    pub verdict: Option<Verdict>,
    /// The exit code that goes with that.
    pub exit: Exit,
}

impl Queue {
    /// Checks a worktree's head and waits for the result. Run again, it resumes the wait.
    pub fn rehearse(
        &self,
        checkout: &Checkout,
        target: Option<Branch>,
        deadline: Option<Instant>,
    ) -> Result<Rehearsed> {
        let (head, branch) = self.head_of(checkout)?;
        let target = self.target_for(
            &Request { target, ..Request::default() },
            self.latest(checkout)?.as_ref(),
            &head,
            &branch,
        )?;
        let offer = self.vet(checkout, &target, head, branch)?;
        self.store.note(|records| match records.rehearsal_of(&offer.place)? {
            // A failure that fell between two rounds must be seen. A pass is asked for again, as the target may have moved.
            Some(standing)
                if standing.offer == offer && standing.verdict != Some(Verdict::Passed) =>
            {
                Ok(())
            }
            _ => records.request_rehearsal(&offer),
        })?;
        let (mut waiter, mut woken) =
            (Waiter::new(&self.repo, Hello::new(Intent::Wake)?)?, Woken::News);
        loop {
            let rehearsal = self.store.read(|records| records.rehearsal_of(&offer.place))?;
            let replaced = || {
                Error::operational(
                    "check-replaced",
                    "another `weir check` of this worktree took over",
                )
                .next("weir check")
            };
            let rehearsal = rehearsal
                .filter(|rehearsal| rehearsal.offer.head == offer.head)
                .ok_or_else(replaced)?;
            if let Some(Verdict::Failed(_)) = rehearsal.verdict {
                self.store.note(|records| records.forget_rehearsal(rehearsal.id))?;
            }
            let exit = match (&rehearsal.verdict, &woken) {
                (Some(Verdict::Passed), _) => Exit::Done,
                (Some(Verdict::Failed(reason)), _) if reason.code == Code::MachineFault => {
                    return Err(Error::operational("machine-fault", &reason.message)
                        .phase("check")
                        .cleanup(Cleanup::NotNeeded));
                }
                (Some(Verdict::Failed(_)), _) => Exit::Rejected,
                (None, Woken::TimedOut) => Exit::Undecided,
                (None, Woken::Signal(number)) => Exit::Signal(*number),
                (None, _) => {
                    woken = waiter.sleep(deadline)?;
                    continue;
                }
            };
            return Ok(Rehearsed {
                offer,
                onto: target.at.to_string(),
                verdict: rehearsal.verdict,
                exit,
            });
        }
    }
}
