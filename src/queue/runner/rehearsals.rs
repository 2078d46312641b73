//! `weir check`: runs the checks on the target plus one head, and lands nothing.

use super::lane::Lane;
use super::shop::Shop;
use crate::base::Result;
use crate::queue::candidate::{Built, Solo};
use crate::queue::checks::Ending;
use crate::queue::planner::TrialId;
use crate::queue::store::{Rehearsal, Verdict};
use crate::queue::{Code, Offer, Reason, Target, collisions};

impl Lane {
    /// Takes over the store's list of pending rehearsals, and ends those that were replaced.
    pub fn sync_rehearsals(&mut self, shop: &mut Shop, pending: Vec<Rehearsal>) {
        let mut known = std::mem::take(&mut self.rehearsals);
        for rehearsal in pending {
            let trial = known
                .iter_mut()
                .find(|(old, _)| old.id == rehearsal.id)
                .and_then(|(_, trial)| trial.take());
            self.rehearsals.push((rehearsal, trial));
        }
        known.into_iter().filter_map(|(_, trial)| trial).for_each(|trial| shop.free(trial));
    }

    /// Starts rehearsals. They take turns with the queue for slots, and get those that it leaves `spare`.
    pub(super) fn rehearse(&mut self, shop: &mut Shop, target: &Target, spare: bool) -> Result<()> {
        while let Some(at) = self.rehearsals.iter().position(|(_, trial)| trial.is_none())
            && (spare || self.rehearsal_goes_next)
            && shop.free_slots(&target.policy)? > 0
        {
            let offer = self.rehearsals[at].0.offer.clone();
            match self.begin_rehearsal(shop, target, &offer) {
                Ok(Ok(trial)) => {
                    (self.rehearsals[at].1, self.rehearsal_goes_next) = (Some(trial), false)
                }
                Ok(Err(verdict)) => self.conclude(shop, at, &verdict)?,
                Err(fault) => self.conclude(
                    shop,
                    at,
                    &failed(Reason::new(Code::MachineFault, fault.to_string())),
                )?,
            }
        }
        Ok(())
    }

    /// The trial that was started, or the verdict if none was needed.
    fn begin_rehearsal(
        &mut self,
        shop: &mut Shop,
        target: &Target,
        offer: &Offer,
    ) -> Result<Result<TrialId, Verdict>> {
        let solo = Solo::read(&shop.repo.git(), &shop.objects, &shop.store, offer, &target.at.tip)?;
        let commit = match self.builder.add(target, &shop.config, &target.at.tip, solo.work())? {
            Built::Commit(commit) => commit,
            Built::Conflict(paths) => {
                return Ok(Err(failed(collisions::with_target(
                    &shop.repo,
                    &shop.store,
                    &shop.objects,
                    &target.at,
                    offer,
                    &paths,
                )?)));
            }
        };
        // Only the target's own checks: a policy that the head brings has not been approved.
        let due = Self::due(shop, shop.keyed(&commit, &target.policy)?, &[])?;
        if due.is_empty() {
            return Ok(Err(Verdict::Passed));
        }
        let trial = shop.next_trial();
        shop.launch(trial, target, commit, Vec::new(), due);
        self.served = shop.now();
        Ok(Ok(trial))
    }

    /// The place in the list of the rehearsal that a trial belongs to.
    pub fn rehearsal_of(&self, trial: TrialId) -> Option<usize> {
        self.rehearsals.iter().position(|(_, own)| *own == Some(trial))
    }

    /// Takes in the ending of a rehearsal's trial.
    pub fn finish_rehearsal(
        &mut self,
        shop: &Shop,
        at: usize,
        ending: Result<Ending>,
    ) -> Result<()> {
        let verdict = match ending {
            Ok(Ending::Passed) => Verdict::Passed,
            Ok(Ending::Failed(run)) => failed(Reason {
                failure: Some(run.failure),
                ..Reason::new(Code::CheckFailed, run.summary)
            }),
            Ok(Ending::Cancelled) => return Ok(()),
            Err(fault) => failed(Reason::new(Code::MachineFault, fault.to_string())),
        };
        self.conclude(shop, at, &verdict)
    }

    /// Gives the rehearsals that have not begun the reason why the lane is held: they cannot wait it out.
    pub fn turn_away_rehearsals(&mut self, shop: &Shop) -> Result<()> {
        let stops_checks = |reason: &&Reason| {
            matches!(
                reason.code,
                Code::MachineFault | Code::PolicyInvalid | Code::RemoteUnavailable
            )
        };
        while let Some(reason) = self.hold.reason(shop.now()).filter(stops_checks).cloned()
            && let Some(at) = self.rehearsals.iter().position(|(_, trial)| trial.is_none())
        {
            self.conclude(shop, at, &failed(Reason { code: Code::MachineFault, ..reason }))?;
        }
        Ok(())
    }

    fn conclude(&mut self, shop: &Shop, at: usize, verdict: &Verdict) -> Result<()> {
        let (rehearsal, _) = self.rehearsals.remove(at);
        shop.store.note(|records| records.conclude_rehearsal(rehearsal.id, verdict))
    }
}

fn failed(reason: Reason) -> Verdict {
    Verdict::Failed(reason.into())
}
