//! Adds one submission to a commit, by the policy's strategy.

use std::path::PathBuf;
use std::sync::Arc;

use super::merger::Merger;
use super::{Lineage, message};
use crate::base::{Result, dirs};
use crate::git::{Commit, Config, Git, Merge, Objects, Oid, Person, Repo, Scribe};
use crate::queue::policy::Strategy;
use crate::queue::{Offer, Target};

/// A head to be added to a candidate.
#[derive(Clone, Copy, Debug)]
pub struct Work<'a> {
    /// The head.
    pub offer: &'a Offer,
    /// The message that the submitter gave for the landing.
    pub message: Option<&'a str>,
    /// Its history beyond the target.
    pub lineage: &'a Lineage,
    /// Ancestors whose changes the candidate has, though perhaps as other commits.
    pub bases: &'a [Oid],
    /// Its merge base with the candidate, if that is known for certain.
    pub fork: Option<&'a Oid>,
}

/// What came of adding a head.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Built {
    /// This commit has it. It is the commit that was built on, if there was nothing to add.
    Commit(Oid),
    /// It conflicts at these paths; with none, the two histories are unrelated.
    Conflict(Vec<PathBuf>),
}

/// Writes the commits of candidates.
#[derive(Debug)]
pub struct Builder {
    git: Git,
    objects: Arc<Objects>,
    scribe: Scribe,
    merger: Merger,
    scratch: PathBuf,
}

/// One call of [`Builder::add`].
struct Addition<'a> {
    builder: &'a mut Builder,
    target: &'a Target,
    config: &'a Config,
    work: Work<'a>,
}

impl Builder {
    /// A builder that uses `scratch` for its merges, and deletes it when dropped.
    pub fn new(repo: &Repo, objects: Arc<Objects>, scratch: PathBuf) -> Self {
        let (scribe, merger) =
            (Scribe::new(repo, &scratch), Merger::new(repo, scratch.join("merge")));
        Self { git: repo.git(), objects, scribe, merger, scratch }
    }

    /// Adds `work` to `onto`, which is the target's tip or a candidate built on it.
    pub fn add(
        &mut self,
        target: &Target,
        config: &Config,
        onto: &Oid,
        work: Work,
    ) -> Result<Built> {
        let mut addition = Addition { builder: self, target, config, work };
        match target.policy.queue.strategy {
            _ if work.lineage.commits.is_empty() || *onto == work.offer.head => {
                Ok(Built::Commit(onto.clone()))
            }
            Strategy::Merge => addition.merge(onto),
            Strategy::Squash => addition.squash(onto, &addition.own_commits(onto)?),
            Strategy::Rebase => addition.rebase(onto),
        }
    }
}

impl Drop for Builder {
    fn drop(&mut self) {
        let _ = dirs::delete(&self.scratch);
    }
}

impl Addition<'_> {
    fn merge(&mut self, onto: &Oid) -> Result<Built> {
        let Work { offer, message, lineage, .. } = self.work;
        if lineage.descends_from(onto) && message.is_none() {
            return Ok(Built::Commit(offer.head.clone()));
        }
        self.with_merged_tree(onto, |this, tree| {
            if tree == this.commit(onto)?.tree && this.builder.git.contains(onto, &offer.head)? {
                return Ok(onto.clone());
            }
            this.write(&Commit {
                tree,
                parents: vec![onto.clone(), offer.head.clone()],
                author: Person { date: None, ..this.commit(&offer.head)?.author },
                encoding: None,
                message: message::for_merge(offer, message),
            })
        })
    }

    fn squash(&mut self, onto: &Oid, commits: &[(Oid, Commit)]) -> Result<Built> {
        // The messages of merges from the target say nothing, unless they are all there is.
        let (written, merges): (Vec<_>, Vec<_>) =
            commits.iter().map(|(_, commit)| commit).partition(|commit| commit.parents.len() < 2);
        let told = if written.is_empty() { merges } else { written };
        self.with_merged_tree(onto, |this, tree| match told.first() {
            Some(&first) if tree != this.commit(onto)?.tree => {
                let message = message::for_squash(&told, this.work.message);
                this.write(&Commit { tree, parents: vec![onto.clone()], message, ..first.clone() })
            }
            _ => Ok(onto.clone()),
        })
    }

    fn rebase(&mut self, onto: &Oid) -> Result<Built> {
        let commits = self.own_commits(onto)?;
        let is_linear = commits.iter().all(|(_, commit)| commit.parents.len() == 1);
        if is_linear && commits.first().is_some_and(|(_, first)| first.parents == [onto.clone()]) {
            return Ok(Built::Commit(self.work.offer.head.clone()));
        }
        let replayed = self.replay(onto, &commits)?;
        if is_linear && matches!(replayed, Built::Commit(_)) {
            return Ok(replayed);
        }
        match (&replayed, self.merged_tree(onto)?) {
            // Its earlier steps conflict with its own outcome, which is there already.
            (Built::Conflict(_), Merge::Clean(tree)) if self.commit(onto)?.tree == tree => {
                Ok(Built::Commit(onto.clone()))
            }
            _ if is_linear => Ok(replayed),
            // A replay skips merge commits, and so would lose what was resolved in them.
            (Built::Commit(last), Merge::Clean(tree)) if self.commit(last)?.tree == tree => {
                Ok(replayed)
            }
            _ => self.squash(onto, &commits),
        }
    }

    fn replay(&mut self, onto: &Oid, commits: &[(Oid, Commit)]) -> Result<Built> {
        let (mut last, mut last_tree) = (onto.clone(), self.commit(onto)?.tree);
        for (id, commit) in commits {
            let [parent] = &commit.parents[..] else { continue };
            let parent_tree = self.commit(parent)?.tree;
            let merged = match self.splice(&parent_tree, &last_tree, &commit.tree)? {
                Some(tree) => Merge::Clean(tree),
                None => {
                    let ours = self.stand_in(&last_tree, vec![parent.clone()])?;
                    self.three_way(&ours, id)?
                }
            };
            let tree = match merged {
                Merge::Clean(tree) => tree,
                conflict => return Ok(Self::conflict(conflict)),
            };
            // As in `git rebase`, a commit that has become empty goes, and one that began so stays.
            if tree != last_tree || commit.tree == parent_tree {
                last = self.write(&Commit {
                    tree: tree.clone(),
                    parents: vec![last],
                    ..commit.clone()
                })?;
                last_tree = tree;
            }
        }
        Ok(Built::Commit(last))
    }

    fn with_merged_tree(
        &mut self,
        onto: &Oid,
        commit: impl FnOnce(&mut Self, Oid) -> Result<Oid>,
    ) -> Result<Built> {
        match self.merged_tree(onto)? {
            Merge::Clean(tree) => commit(self, tree).map(Built::Commit),
            conflict => Ok(Self::conflict(conflict)),
        }
    }

    fn merged_tree(&mut self, onto: &Oid) -> Result<Merge> {
        let Work { offer, lineage, bases, .. } = self.work;
        if lineage.descends_from(onto) {
            return Ok(Merge::Clean(self.commit(&offer.head)?.tree));
        }
        let tree = |commit| self.commit(commit).map(|commit| commit.tree);
        if let Some(fork) = self.fork()
            && let Some(tree) = self.splice(&tree(fork)?, &tree(onto)?, &tree(&offer.head)?)?
        {
            return Ok(Merge::Clean(tree));
        }
        if bases.is_empty() {
            return self.three_way(onto, &offer.head);
        }
        // With the bases as extra parents git takes them for the merge base. Otherwise a line that a
        // squashed ancestor added, and this head deleted, would come back.
        let parents = std::iter::once(onto).chain(bases).cloned().collect();
        let ours = self.stand_in(&tree(onto)?, parents)?;
        self.three_way(&ours, &offer.head)
    }

    fn fork(&self) -> Option<&Oid> {
        self.work.fork.filter(|_| self.work.bases.is_empty())
    }

    fn splice(&self, base: &Oid, ours: &Oid, theirs: &Oid) -> Result<Option<Oid>> {
        self.builder.objects.splice(&self.builder.scribe, base, ours, theirs)
    }

    fn conflict(merge: Merge) -> Built {
        Built::Conflict(if let Merge::Conflict(paths) = merge { paths } else { Vec::new() })
    }

    fn three_way(&mut self, ours: &Oid, theirs: &Oid) -> Result<Merge> {
        self.builder.merger.merge(
            &self.builder.objects,
            self.config,
            &self.target.at.tip,
            ours,
            theirs,
        )
    }

    /// The commits that the head brings, parents first.
    fn own_commits(&self, onto: &Oid) -> Result<Vec<(Oid, Commit)>> {
        let (Builder { git, objects, .. }, head) = (&*self.builder, &self.work.offer.head);
        if let Some(line) = self.fork().and_then(|fork| objects.line_above(fork, head, usize::MAX))
        {
            return Ok(line);
        }
        let ids = git.commits_beyond(head, std::iter::once(onto).chain(self.work.bases))?;
        ids.into_iter().map(|id| self.commit(&id).map(|commit| (id, commit))).collect()
    }

    fn commit(&self, id: &Oid) -> Result<Commit> {
        self.builder.objects.commit(id)
    }

    fn write(&mut self, commit: &Commit) -> Result<Oid> {
        match self.config.is_true("commit.gpgsign") {
            true => self.builder.git.write_commit(commit, true),
            false => self.builder.scribe.commit(commit, self.config),
        }
    }

    /// A commit that exists only to steer a merge base, for which git 2.39 has no option.
    fn stand_in(&mut self, tree: &Oid, parents: Vec<Oid>) -> Result<Oid> {
        let author = Person { name: "weir".into(), email: "weir".into(), date: None };
        let commit = Commit {
            tree: tree.clone(),
            parents,
            author,
            encoding: None,
            message: "stand-in\n".into(),
        };
        self.builder.scribe.commit(&commit, self.config)
    }
}
