//! What a head has that its target lacks.

use std::collections::{HashMap, HashSet};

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
        // A head that stands a few plain commits ahead of the tip takes no new process.
        const FEW: usize = 4;
        let history = match objects.line_above(tip, head, FEW) {
            Some(line) => line.into_iter().map(|(id, commit)| (id, commit.parents)).collect(),
            None => git.history_beyond(&[head], tip)?,
        };
        Ok(Self::within(&history, head))
    }

    /// Reads the histories of several heads, in one git call.
    pub fn read_all(git: &Git, heads: &[&Oid], tip: &Oid) -> Result<Vec<Self>> {
        let history = git.history_beyond(heads, tip)?;
        Ok(heads.iter().map(|head| Self::within(&history, head)).collect())
    }

    fn within(history: &HashMap<Oid, Vec<Oid>>, head: &Oid) -> Self {
        let (mut lineage, mut due) = (Self::default(), vec![head]);
        while let Some(commit) = due.pop() {
            if let Some(parents) = history.get(commit)
                && lineage.commits.insert(commit.clone())
            {
                lineage.parents.extend(parents.iter().cloned());
                due.extend(parents);
            }
        }
        lineage
    }

    /// The commit at which the head left the target, unless it has merged the target since.
    pub fn fork(&self) -> Option<&Oid> {
        let mut forks = self.parents.difference(&self.commits);
        forks.next().filter(|_| forks.next().is_none())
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
        let Self { offer, lineage, landed } = self;
        Work { offer, message: None, lineage, bases: landed, fork: None }
    }
}
