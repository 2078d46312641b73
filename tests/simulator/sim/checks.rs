//! The truth about which trees pass, and the pass cache.

use std::collections::HashSet;
use std::time::Duration;

use fastrand::Rng;
use weir_queue::planner::{CheckId, Outcome};

use super::fixed::ids;
use super::ledger::Tree;
use super::workload::{RUN, Workload};

/// The checks of a simulated repository.
pub struct Checks<'a> {
    workload: &'a Workload,
    rng: Rng,
    /// For each check, what it reads of the target.
    inputs: Vec<Tree>,
    target_is_broken: bool,
    /// The pass cache: checks and inputs that have really passed.
    pub passes: HashSet<(u64, Tree)>,
    pub outage_until: Duration,
}

/// How a trial will go, if it is left to finish.
pub struct Verdict {
    pub length: Duration,
    pub outcome: Outcome,
    /// What it adds to the pass cache.
    pub passes: Vec<(u64, Tree)>,
}

impl<'a> Checks<'a> {
    pub fn new(workload: &'a Workload) -> Self {
        Self {
            workload,
            rng: Rng::with_seed(!workload.seed),
            inputs: vec![Tree::default(); workload.spec.checks as usize],
            target_is_broken: false,
            passes: HashSet::new(),
            outage_until: Duration::ZERO,
        }
    }

    /// Runs the checks in order on the target plus `members`, up to the first failure.
    pub fn run(
        &mut self,
        members: &[usize],
        rerun: &[CheckId],
        landed: &HashSet<usize>,
        now: Duration,
    ) -> Verdict {
        let spec = &self.workload.spec;
        let flake = (self.rng.f64() < spec.flaky).then(|| self.rng.u64(..spec.checks));
        let (mut length, mut remembered, mut passes) = (Duration::ZERO, Vec::new(), Vec::new());
        for check in 0..spec.checks {
            let inputs = (check, self.inputs(check, members));
            if self.passes.contains(&inputs) && !rerun.contains(&CheckId(check)) {
                remembered.push(CheckId(check));
                continue;
            }
            let whole = RUN
                .mul_f64((1.0 + spec.uneven * (2.0 * self.rng.f64() - 1.0)) / spec.checks as f64);
            if flake == Some(check)
                || self.fails(check, members, landed)
                || (check == 0 && now < self.outage_until)
            {
                length += whole.mul_f64(1.0 - spec.early * self.rng.f64());
                let named: Vec<_> = members
                    .iter()
                    .copied()
                    .filter(|&id| self.workload.submissions[id].named)
                    .collect();
                return Verdict {
                    length,
                    outcome: Outcome::Failed { check: CheckId(check), named: ids(&named) },
                    passes,
                };
            }
            length += whole;
            passes.push(inputs);
        }
        Verdict { length, outcome: Outcome::Passed { remembered }, passes }
    }

    /// Whether every check has really passed on what it reads of the target plus `members`.
    pub fn have_passed(&self, members: &[usize]) -> bool {
        (0..self.workload.spec.checks)
            .all(|check| self.passes.contains(&(check, self.inputs(check, members))))
    }

    pub fn land(&mut self, id: usize) {
        self.inputs =
            (0..self.workload.spec.checks).map(|check| self.inputs(check, &[id])).collect();
        self.target_is_broken &= !self.workload.submissions[id].fixes;
    }

    /// Adds a change from outside the queue, which every check reads.
    pub fn push(&mut self, change: usize, breaks: bool) {
        self.inputs.iter_mut().for_each(|tree| *tree = tree.with(change));
        self.target_is_broken = breaks;
    }

    fn inputs(&self, check: u64, members: &[usize]) -> Tree {
        let read =
            members.iter().filter(|&&id| !self.workload.submissions[id].unread_by.contains(&check));
        read.fold(self.inputs[check as usize], |tree, &id| tree.with(id))
    }

    /// Whether the target plus `members` is truly broken; all but plain breakage shows in the first check.
    fn fails(&self, check: u64, members: &[usize], landed: &HashSet<usize>) -> bool {
        let submissions = &self.workload.submissions;
        let is_present = |id: usize| landed.contains(&id) || members.contains(&id);
        let clashes = || {
            submissions
                .iter()
                .enumerate()
                .any(|(id, s)| s.clashes_with.is_some_and(is_present) && is_present(id))
        };
        let is_unfixed = self.target_is_broken && !members.iter().any(|&id| submissions[id].fixes);
        members.iter().any(|&id| submissions[id].breaks == Some(check))
            || (check == 0 && (is_unfixed || clashes()))
    }
}
