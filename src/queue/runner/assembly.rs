//! Puts entries together into a candidate, and works out the checks that it needs.

use std::collections::HashSet;
use std::path::PathBuf;

use super::admission::brought_policy;
use super::lane::Lane;
use super::shop::Shop;
use crate::base::{Error, Result};
use crate::git::Oid;
use crate::queue::candidate::{Built, Work};
use crate::queue::checks::Keyed;
use crate::queue::policy::POLICY_PATH;
use crate::queue::{State, Step, SubmissionId, Target, collisions};

/// All that decides which commit comes of adding an entry: what it is added to, its bases and its message.
pub type StepKey = (Oid, SubmissionId, Vec<Oid>, Option<String>);

/// The target plus some entries.
#[derive(Debug)]
pub struct Candidate {
    pub commit: Oid,
    pub steps: Vec<(SubmissionId, Step)>,
}

impl Candidate {
    pub fn members(&self) -> Vec<SubmissionId> {
        self.steps.iter().map(|(id, _)| *id).collect()
    }
}

impl Lane {
    /// Adds one entry to the target's tip.
    pub(super) fn add_to_target(
        &mut self,
        shop: &Shop,
        target: &Target,
        id: SubmissionId,
    ) -> Result<Built> {
        self.add(shop, target, &target.at.tip, &[], id)
    }

    /// Adds one entry to `onto`, which is the target plus the entries `ahead`.
    pub(super) fn add(
        &mut self,
        shop: &Shop,
        target: &Target,
        onto: &Oid,
        ahead: &[SubmissionId],
        id: SubmissionId,
    ) -> Result<Built> {
        let entry =
            self.entries.get(&id).and_then(|entry| Some((&entry.submission, entry.kin.as_ref()?)));
        let (submission, kin) =
            entry.ok_or_else(|| Error::operational("internal", format!("{id} is not admitted")))?;
        let mut bases: Vec<_> =
            kin.landed.iter().chain(kin.stacked_on.iter().map(|(_, head)| head)).cloned().collect();
        bases.sort();
        let key = (onto.clone(), id, bases, submission.terms.message.clone());
        if let Some(built) = self.built.get(&key) {
            return Ok(built.clone());
        }
        let is_unrelated = |other| {
            let theirs = self.entries.get(other).and_then(|entry| entry.kin.as_ref());
            theirs.is_some_and(|theirs| theirs.lineage.commits.is_disjoint(&kin.lineage.commits))
        };
        let work = Work {
            fork: kin.fork.as_ref().filter(|_| ahead.iter().all(is_unrelated)),
            offer: &submission.offer,
            message: key.3.as_deref(),
            lineage: &kin.lineage,
            bases: &key.2,
        };
        let built = self.builder.add(target, &shop.config, onto, work)?;
        self.built.insert(key, built.clone());
        Ok(built)
    }

    /// Forgets the commits that do not build on this tip, or all of them.
    pub(super) fn keep_built_on(&mut self, tip: &Oid, forget_all: bool) {
        let mut live: HashSet<Oid> = HashSet::from_iter((!forget_all).then(|| tip.clone()));
        let mut old = std::mem::take(&mut self.built);
        loop {
            let found: Vec<_> = old.extract_if(|(onto, ..), _| live.contains(onto)).collect();
            if found.is_empty() {
                return;
            }
            live.extend(found.iter().filter_map(|(_, built)| {
                if let Built::Commit(commit) = built { Some(commit.clone()) } else { None }
            }));
            self.built.extend(found);
        }
    }

    /// Builds a candidate of the members, leaving out any that conflict or fail to build, and what follows those.
    pub(super) fn assemble(
        &mut self,
        shop: &Shop,
        target: &Target,
        members: &[SubmissionId],
    ) -> Result<Candidate> {
        let mut candidate = Candidate { commit: target.at.tip.clone(), steps: Vec::new() };
        for &id in members {
            let ahead = candidate.members();
            if self
                .entries
                .get(&id)
                .is_none_or(|entry| entry.after().iter().any(|first| !ahead.contains(first)))
            {
                continue;
            }
            match self.add(shop, target, &candidate.commit, &ahead, id) {
                Ok(Built::Commit(commit)) => {
                    let empty = shop.objects.commit(&commit)?.tree
                        == shop.objects.commit(&candidate.commit)?.tree;
                    let onto = std::mem::replace(&mut candidate.commit, commit.clone());
                    candidate.steps.push((id, Step { onto, commit, empty }));
                }
                Ok(Built::Conflict(paths)) => {
                    self.trace_conflict(shop, target, id, ahead, &paths)?
                }
                Err(fault) => self.count_fault(shop, &[id], &fault)?,
            }
        }
        Ok(candidate)
    }

    /// A conflict with the target is a verdict; one with an entry ahead only keeps the two apart.
    fn trace_conflict(
        &mut self,
        shop: &Shop,
        target: &Target,
        id: SubmissionId,
        mut ahead: Vec<SubmissionId>,
        paths: &[PathBuf],
    ) -> Result<()> {
        if !self.entries[&id].after().is_empty() {
            // What it conflicts with shows once what it follows has landed.
            self.entries.entry(id).and_modify(|entry| entry.isolated = true);
            return Ok(());
        }
        if let Built::Conflict(paths) = self.add_to_target(shop, target, id)? {
            return self
                .conflict_verdict(shop, target, id, &paths)
                .and_then(|verdict| self.reject(shop, id, &verdict));
        }
        if ahead.iter().any(|other| self.entries[other].touches(paths)) {
            ahead.retain(|other| self.entries[other].touches(paths));
        }
        self.note_conflict(id, ahead, paths);
        Ok(())
    }

    pub(super) fn note_conflict(
        &mut self,
        id: SubmissionId,
        with: Vec<SubmissionId>,
        paths: &[PathBuf],
    ) {
        let others: Vec<_> =
            with.iter().filter_map(|other| Some(&self.entries.get(other)?.submission)).collect();
        let warning = collisions::with_queued(&others, paths);
        if let Some(entry) = self.entries.get_mut(&id) {
            entry.conflicts.extend(with);
            entry.conflicts.sort();
            entry.conflicts.dedup();
            entry.warning = Some(warning);
        }
    }

    pub(super) fn conflict_verdict(
        &self,
        shop: &Shop,
        target: &Target,
        id: SubmissionId,
        paths: &[PathBuf],
    ) -> Result<State> {
        let offer = &self.entries[&id].submission.offer;
        collisions::with_target(&shop.repo, &shop.store, &shop.objects, &target.at, offer, paths)
            .map(State::Conflict)
    }

    /// Every check that a commit must pass: the target's, and those of a policy that it brings.
    pub(super) fn checks_for(shop: &Shop, target: &Target, commit: &Oid) -> Result<Vec<Keyed>> {
        let mut checks = shop.keyed(commit, &target.policy)?;
        if shop.objects.resolve(format!("{commit}:{POLICY_PATH}"))?.as_ref()
            != Some(&target.policy_blob)
            && let Ok(brought) = brought_policy(shop, commit)?
        {
            let mut more = shop.keyed(commit, &brought)?;
            more.retain(|new| checks.iter().all(|old| old.key != new.key));
            checks.append(&mut more);
        }
        Ok(checks)
    }
}
