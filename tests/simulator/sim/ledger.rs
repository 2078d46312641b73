//! The simulator's own account of runs and landings, which shares nothing with the planner's.

use std::collections::{HashMap, HashSet};

/// Stands for a tree: the sum of the marks of the changes in it, so their order does not matter.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Tree(u64);

impl Tree {
    pub fn with(self, change: usize) -> Self {
        Self(self.0.wrapping_add(fastrand::Rng::with_seed(change as u64).u64(..)))
    }
}

/// One trial; its index is its id.
#[derive(Clone, Debug)]
pub struct Run {
    pub members: Vec<usize>,
    pub tree: Tree,
    /// The checks that really ran and passed.
    pub passed: Vec<u64>,
    pub failed: Option<u64>,
    /// Places in the order of all starts and ends.
    pub began: u64,
    pub ended: Option<u64>,
}

#[derive(Default)]
pub struct Ledger {
    pub runs: Vec<Run>,
    pub landed: HashSet<usize>,
    pub target: Tree,
    /// Every tree that the target has had.
    history: Vec<Tree>,
    by_tree: HashMap<Tree, Vec<usize>>,
    by_member: HashMap<usize, Vec<usize>>,
    clock: u64,
}

impl Ledger {
    pub fn begin(
        &mut self,
        members: Vec<usize>,
        tree: Tree,
        passed: Vec<u64>,
        failed: Option<u64>,
    ) -> usize {
        self.clock += 1;
        self.runs.push(Run { members, tree, passed, failed, began: self.clock, ended: None });
        self.runs.len() - 1
    }

    pub fn end(&mut self, index: usize) {
        self.clock += 1;
        let run = &mut self.runs[index];
        run.ended = Some(self.clock);
        self.by_tree.entry(run.tree).or_default().push(index);
        run.members
            .iter()
            .for_each(|&member| self.by_member.entry(member).or_default().push(index));
    }

    pub fn move_target(&mut self, tree: Tree) {
        self.history.push(std::mem::replace(&mut self.target, tree));
    }

    /// The finished runs of a tree, in order of their end.
    pub fn of_tree(&self, tree: Tree) -> impl Iterator<Item = &Run> {
        self.by_tree.get(&tree).into_iter().flatten().map(|&index| &self.runs[index])
    }

    /// The finished runs that held a submission and whose other members have all landed, in order of their end.
    pub fn about(&self, id: usize) -> impl Iterator<Item = (usize, &Run)> {
        let runs =
            self.by_member.get(&id).into_iter().flatten().map(|&index| (index, &self.runs[index]));
        runs.filter(move |(_, run)| {
            run.members.iter().all(|other| *other == id || self.landed.contains(other))
        })
    }

    /// The rule of evidence: whether `shown` is a failure of the submission alone that convicts it.
    pub fn convicts(&self, id: usize, shown: &Run, retries: u32) -> bool {
        let Some(check) = shown.failed.filter(|_| shown.ended.is_some()) else { return false };
        let failures: Vec<_> =
            self.about(id).map(|(_, run)| run).filter(|run| run.failed == Some(check)).collect();
        let mut targets = [&self.target].into_iter().chain(self.history.iter().rev());
        let Some(&base) = targets.find(|base| base.with(id) == shown.tree) else { return false };
        failures.len() > retries as usize
            && self.of_tree(base).filter(|run| run.passed.contains(&check)).any(|pass| {
                failures.iter().any(|failure| failure.ended < Some(pass.began))
                    && (retries == 0
                        || failures.iter().any(|failure| Some(failure.began) > pass.ended))
            })
    }
}
