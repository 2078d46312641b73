//! Lands and blames. Whatever the planner says, nothing lands here that has not passed every check.

use std::path::PathBuf;

use super::admission::brought_policy;
use super::assembly::Candidate;
use super::entry::Entry;
use super::lane::Lane;
use super::shop::Shop;
use crate::base::{Error, Result, text};
use crate::git::Change;
use crate::queue::checks::reads;
use crate::queue::landing::Moved;
use crate::queue::planner::TrialId;
use crate::queue::store::{Move, Verdict};
use crate::queue::{Code, Location, Reason, State, SubmissionId, Target, collisions};

impl Lane {
    /// Lands what the planner found to pass.
    pub(super) fn land(
        &mut self,
        shop: &Shop,
        target: &Target,
        members: &[SubmissionId],
    ) -> Result<()> {
        let candidate = self.assemble(shop, target, members)?;
        if candidate.members() != members || !Self::has_passed(shop, target, &candidate)? {
            self.evidence.target_moved();
        } else if self.move_target(shop, target, candidate)? {
            self.evidence.landed(members);
        }
        Ok(())
    }

    /// Lands an entry that needs no run: no check reads what it changes, or `weir check` has passed it.
    /// Returns whether it tried to.
    pub(super) fn land_without_run(&mut self, shop: &Shop, target: &Target) -> Result<bool> {
        let is_read = |path: &PathBuf| target.policy.checks.iter().any(|check| reads(check, path));
        for id in self.ready(shop.now()) {
            let Some(entry) = self.entries.get_mut(&id).filter(|entry| entry.after().is_empty())
            else {
                continue;
            };
            if entry.tried_without_run.replace(target.at.tip.clone()).as_ref()
                == Some(&target.at.tip)
            {
                continue;
            }
            let unread = !entry.paths.iter().flatten().any(is_read);
            let offer = &entry.submission.offer;
            let rehearsed = shop
                .store
                .read(|records| records.rehearsal_of(&offer.place))?
                .is_some_and(|rehearsal| {
                    rehearsal.offer.head == offer.head && rehearsal.verdict == Some(Verdict::Passed)
                });
            if !unread && !rehearsed {
                continue;
            }
            let candidate = self.assemble(shop, target, &[id])?;
            if candidate.steps.is_empty() || !Self::has_passed(shop, target, &candidate)? {
                continue;
            }
            match self.move_target(shop, target, candidate)? {
                true if unread => self.evidence.landed_unread(id),
                true => self.evidence.landed(&[id]),
                false => {}
            }
            return Ok(true);
        }
        Ok(false)
    }

    fn has_passed(shop: &Shop, target: &Target, candidate: &Candidate) -> Result<bool> {
        Ok(candidate.commit == target.at.tip
            || Self::due(shop, Self::checks_for(shop, target, &candidate.commit)?, &[])?.is_empty())
    }

    /// Moves the target to a candidate that has passed. Returns whether it moved.
    fn move_target(&mut self, shop: &Shop, target: &Target, candidate: Candidate) -> Result<bool> {
        let (members, Location { branch, remote, tip }) = (candidate.members(), &target.at);
        let changes = shop.objects.diff(tip, &candidate.commit)?;
        if !self.passes_guards(shop, target, &candidate, &changes)? {
            return Ok(false);
        }
        let planned = Move {
            remote: remote.clone(),
            old: tip.clone(),
            new: candidate.commit,
            steps: candidate.steps,
        };
        let was_held = members
            .iter()
            .filter_map(|id| self.entries.get(id))
            .any(|entry| entry.hold.has_begun());
        let moved = match &mut self.remote {
            Some(remote) => remote.push(shop.site(branch), &planned)?,
            None => shop.site(branch).move_local(&planned, &changes, was_held)?,
        };
        match moved {
            Moved::Done => {
                self.after_landing(shop, target, &planned)?;
                return Ok(true);
            }
            Moved::Overtaken => self.resync(shop)?,
            Moved::Refused(reason) => self.note_refusal(shop.now(), &members, &reason),
            Moved::Blocked(reason, paths) => {
                let in_the_way =
                    |entry: &&mut Entry| members.contains(&entry.id()) && entry.touches(&paths);
                let held = self
                    .entries
                    .values_mut()
                    .filter(in_the_way)
                    .map(|entry| entry.hold.extend(shop.now(), Some(reason.clone())));
                if held.count() == 0 {
                    self.hold.extend(shop.now(), Some(reason));
                }
            }
        }
        Ok(false)
    }

    /// Looks at the guards once more, on the candidate itself: a merge can follow a rename into a guarded path.
    fn passes_guards(
        &mut self,
        shop: &Shop,
        target: &Target,
        candidate: &Candidate,
        changes: &[Change],
    ) -> Result<bool> {
        let guarded: Vec<_> = changes
            .iter()
            .map(|change| &change.path)
            .filter(|path| target.policy.guards(path))
            .cloned()
            .collect();
        if guarded.is_empty() {
            return Ok(true);
        }
        let members = candidate.members();
        if let [id] = members[..]
            && let Some(entry) = self.entries.get_mut(&id)
        {
            entry.guarded = guarded;
            let approved = entry.submission.terms.approved;
            return match brought_policy(shop, &candidate.commit)? {
                Ok(_) => Ok(approved),
                Err(reason) => self.reject(shop, id, &State::Failed(reason)).map(|()| false),
            };
        }
        self.entries
            .values_mut()
            .filter(|entry| members.contains(&entry.id()))
            .for_each(|entry| entry.isolated = true);
        self.evidence.target_moved();
        Ok(false)
    }

    fn after_landing(&mut self, shop: &Shop, before: &Target, landed: &Move) -> Result<()> {
        for (id, _) in &landed.steps {
            self.note_acceptance(*id);
            self.entries.remove(id);
            self.unexplained
                .iter_mut()
                .for_each(|(_, members)| members.retain(|member| member != id));
        }
        for (run, _) in self.unexplained.extract_if(.., |(_, members)| members.is_empty()) {
            shop.store.note(|records| records.mark_flake(run))?;
        }
        self.unexplained
            .retain(|(_, members)| members.iter().all(|member| self.entries.contains_key(member)));
        let after =
            Target::read(&shop.objects, Location { tip: landed.new.clone(), ..before.at.clone() })?;
        self.reconsider(shop, before, &after, false);
        // Left at the old tip, a change of policy is next seen as a move by someone else, and all is planned anew.
        if after.policy_blob == before.policy_blob {
            self.target = Some(after);
        }
        Ok(())
    }

    /// Rejects an entry on the evidence of a trial of it alone.
    pub(super) fn blame(
        &mut self,
        shop: &Shop,
        target: &Target,
        id: SubmissionId,
        trial: TrialId,
        clashed_with: Vec<SubmissionId>,
    ) -> Result<()> {
        let failed = self.trials.get(&trial).and_then(|trial| trial.failure());
        let failed = failed.ok_or_else(|| {
            Error::operational("internal", format!("the evidence against {id} is gone"))
        })?;
        let others = shop.store.note(|records| {
            records.show_run(id, failed.run)?;
            clashed_with.iter().map(|other| records.submission(*other)).collect::<Result<Vec<_>>>()
        })?;
        // Telling a clash from a plain failure can take a run that nobody needs, so it may be left open.
        let (others, doubt) = match self.entries.get(&id).filter(|_| others.is_empty()) {
            Some(entry) => (
                collisions::landed_meanwhile(&shop.repo, &shop.store, &entry.submission.offer)?,
                "if it passes in your worktree, ",
            ),
            None => (others, ""),
        };
        let clash = match text::some_of(&others) {
            none if none.is_empty() => none,
            named => format!("; {doubt}it clashes with {named}, which landed first"),
        };
        let message = format!(
            "{} on {} with this head, and passes without it{clash}",
            failed.summary, target.at
        );
        let reason = Reason {
            failure: Some(failed.failure.clone()),
            ..Reason::new(Code::CheckFailed, message).with(others.iter().map(|other| other.id))
        };
        self.reject(shop, id, &State::Failed(reason))
    }
}
