//! What a head has that its target lacks.

use std::collections::HashSet;

use super::Work;
use crate::base::Result;
use crate::git::{Git, Objects, Oid};
use crate::queue::store::{Records, Store};
use crate::queue::{Offer, Submission};

/// A head's history beyond one tip of its target. It stays true while the target only moves forward.
#[derive(Clone, Debug, Default)]
pub struct Lineage {
    /// The commits that the tip lacked.
    pub commits: HashSet<Oid>,
    /// The parents of those commits.
    parents: HashSet<Oid>,
}

impl Lineage {
    /// Reads the history of `head` beyond `tip`.
    pub fn read(git: &Git, objects: &Objects, head: &Oid, tip: &Oid) -> Result<Self> {
        let history =
            just_ahead(objects, head, tip).map_or_else(|| git.history_beyond(head, tip), Ok)?;
        let mut lineage = Self::default();
        for (commit, parents) in history {
            lineage.commits.insert(commit);
            lineage.parents.extend(parents);
        }
        Ok(lineage)
    }

    /// Whether the head descends from `commit`, which must be that tip or descend from it.
    pub fn descends_from(&self, commit: &Oid) -> bool {
        self.parents.contains(commit)
    }

    /// The submissions to the same target whose heads are among the commits, oldest first.
    pub fn relatives(&self, records: &Records, offer: &Offer) -> Result<Vec<Submission>> {
        let mut relatives = Vec::new();
        for commit in &self.commits {
            relatives.extend(
                records
                    .with_head(commit)?
                    .into_iter()
                    .filter(|other| other.offer.target == offer.target),
            );
        }
        relatives.sort_by_key(|relative| relative.id);
        Ok(relatives)
    }
}

/// The history of a head that stands a few plain commits ahead of the tip, which takes no new process.
fn just_ahead(objects: &Objects, head: &Oid, tip: &Oid) -> Option<Vec<(Oid, Vec<Oid>)>> {
    const FEW: usize = 4;
    let (mut history, mut commit) = (Vec::new(), head.clone());
    while commit != *tip {
        let parents = objects.commit(&commit).ok().filter(|_| history.len() < FEW)?.parents;
        let [parent] = &parents[..] else { return None };
        history.push((std::mem::replace(&mut commit, parent.clone()), parents));
    }
    Some(history)
}

/// A head taken by itself, with all that it contains, outside any queue.
#[derive(Debug)]
pub struct Solo<'a> {
    offer: &'a Offer,
    /// Its history beyond the target.
    pub lineage: Lineage,
    landed: Vec<Oid>,
}

impl<'a> Solo<'a> {
    /// Reads what is needed to add the head to `tip`.
    pub fn read(
        git: &Git,
        objects: &Objects,
        store: &Store,
        offer: &'a Offer,
        tip: &Oid,
    ) -> Result<Self> {
        let lineage = Lineage::read(git, objects, &offer.head, tip)?;
        let relatives = store.read(|records| lineage.relatives(records, offer))?;
        let landed = relatives
            .into_iter()
            .filter(|relative| relative.is_in(git, tip))
            .map(|relative| relative.offer.head);
        Ok(Self { offer, landed: landed.collect(), lineage })
    }

    /// The head, for a builder.
    pub fn work(&self) -> Work<'_> {
        Work { offer: self.offer, message: None, lineage: &self.lineage, bases: &self.landed }
    }
}
