//! Stacks and `--after`: which submissions must land before an entry can.

use std::collections::{HashMap, HashSet};

use super::entry::Kin;
use super::lane::Lane;
use super::shop::Shop;
use crate::base::Result;
use crate::git::Oid;
use crate::queue::candidate::Lineage;
use crate::queue::{Code, Reason, State, Submission, SubmissionId, Target};

impl Lane {
    /// Tells the entries that contain a newcomer's head of it: a stack may be submitted top first.
    pub(super) fn introduce(&mut self, newcomer: &Submission) {
        for entry in self
            .entries
            .values_mut()
            .filter(|entry| entry.submission.offer.head != newcomer.offer.head)
        {
            if let Some(kin) =
                entry.kin.as_mut().filter(|kin| kin.lineage.commits.contains(&newcomer.offer.head))
            {
                kin.relatives.push(newcomer.id);
            }
        }
    }

    /// Reads the histories of those of some entries that lack one, if there are enough to save a git call.
    pub(super) fn read_lineages(
        &self,
        shop: &Shop,
        target: &Target,
        ids: impl Iterator<Item = SubmissionId>,
    ) -> HashMap<SubmissionId, Lineage> {
        let entries =
            ids.filter_map(|id| self.entries.get(&id)).filter(|entry| entry.kin.is_none());
        let (ids, heads): (Vec<_>, Vec<_>) =
            entries.map(|entry| (entry.id(), &entry.submission.offer.head)).unzip();
        // After a failure each is read by itself, so that only the one at fault is held.
        let read = || Lineage::read_all(&shop.repo.git(), &heads, &target.at.tip).ok();
        ids.into_iter().zip((heads.len() > 1).then(read).flatten().unwrap_or_default()).collect()
    }

    /// Works out how an entry stands to others, from its history if that has been read.
    pub(super) fn read_kin(
        shop: &Shop,
        target: &Target,
        submission: &Submission,
        lineage: Option<Lineage>,
    ) -> Result<Kin> {
        let (head, tip) = (&submission.offer.head, &target.at.tip);
        let read = || Lineage::read(&shop.repo.git(), &shop.objects, head, tip);
        let lineage = lineage.map_or_else(read, Ok)?;
        let relatives = shop.store.read(|records| lineage.relatives(records, &submission.offer))?;
        // Of two submissions of one commit, the later depends on the earlier.
        let counts = |other: &&Submission| {
            other.offer.head != submission.offer.head || other.id < submission.id
        };
        Ok(Kin {
            relatives: relatives.iter().filter(counts).map(|other| other.id).collect(),
            fork: lineage.fork().cloned(),
            lineage,
            ..Kin::default()
        })
    }

    /// Forgets the forks of the entries that have any of the commits by which the target has moved.
    pub(super) fn drop_overtaken_forks(&mut self, shop: &Shop, before: &Oid, after: &Oid) {
        let kins = self.entries.values_mut().filter_map(|entry| entry.kin.as_mut());
        let mut kins = kins.filter(|kin| kin.fork.is_some()).peekable();
        let arrived =
            kins.peek().and_then(|_| shop.repo.git().history_beyond(&[after], before).ok());
        for kin in kins {
            let has_arrived = |commit| arrived.as_ref().is_none_or(|all| all.contains_key(commit));
            kin.fork.take_if(|_| kin.lineage.commits.iter().any(has_arrived));
        }
    }

    /// Brings what an entry waits for up to date, or says why it can no longer land.
    pub(super) fn weigh_kin(
        &mut self,
        shop: &Shop,
        target: &Target,
        id: SubmissionId,
    ) -> Result<Option<Reason>> {
        let Some(entry) = self.entries.get_mut(&id) else { return Ok(None) };
        let (own, Some(kin)) = (&entry.submission, &mut entry.kin) else { return Ok(None) };
        let git = shop.repo.git();
        let mut stacked_on = Vec::new();
        for other in kin.relatives.clone() {
            let other = shop.store.read(|records| records.submission(other))?;
            let is_dependency = other.offer.place != own.offer.place
                && other.outlived.is_none_or(|newest| newest >= id);
            match &other.state {
                state if state.is_undecided() => {
                    stacked_on.extend(is_dependency.then_some((other.id, other.offer.head)));
                    continue;
                }
                State::Landed(_) if other.is_in(&git, &target.at.tip) => {
                    kin.landed.push(other.offer.head.clone());
                }
                State::Landed(_) => {}
                // Its author still stands by these commits, and has only added to them.
                State::Superseded(by)
                    if git.contains(
                        &shop.store.read(|records| records.successor(*by))?.offer.head,
                        &other.offer.head,
                    )? => {}
                _ if is_dependency && !own.terms.retried => {
                    return Ok(Some(fallen(&other, "contains", "adopt its commits")));
                }
                _ => {}
            }
            kin.relatives.retain(|relative| *relative != other.id);
        }
        kin.after = stacked_on.iter().map(|(id, _)| *id).collect();
        kin.stacked_on = stacked_on;
        for named in own.terms.after.clone() {
            let first = shop.store.read(|records| records.successor(named))?;
            match first.state {
                State::Landed(_) => {}
                ref state if !state.is_undecided() => {
                    return Ok(Some(fallen(&first, "was to follow", "go without it")));
                }
                // Waiting for something that waits for this entry would never end.
                _ if self.waits_for(first.id, id) => {}
                _ => self
                    .entries
                    .get_mut(&id)
                    .and_then(|entry| entry.kin.as_mut())
                    .into_iter()
                    .for_each(|kin| kin.after.push(first.id)),
            }
        }
        Ok(None)
    }

    /// Whether `from` is `to`, or must follow it.
    fn waits_for(&self, from: SubmissionId, to: SubmissionId) -> bool {
        let (mut seen, mut open) = (HashSet::new(), vec![from]);
        while let Some(id) = open.pop() {
            if seen.insert(id) {
                open.extend(self.entries.get(&id).into_iter().flat_map(|entry| entry.after()));
            }
        }
        seen.contains(&to)
    }
}

fn fallen(other: &Submission, relation: &str, way_on: &str) -> Reason {
    let fate = match other.state {
        State::Withdrawn => "was withdrawn",
        State::Superseded(_) => "was rewritten",
        State::Conflict(_) => "conflicts with the target",
        _ => "failed",
    };
    let message = format!(
        "it {relation} {other}, which {fate}; rebase, or run `weir submit --retry` to {way_on}"
    );
    Reason::new(Code::Dependency, message).with([other.id])
}
