//! The policies of other merge queues, held to the planner's rule of evidence.
//!
//! They are given every cheap advantage: spare slots confirm failures while the queue moves on,
//! useless runs are cancelled, and a tree that is known to fail is not run again.

use weir_queue::SubmissionId;
use weir_queue::planner::{Action, CheckId, Entry, Plan, Situation, TrialId};

use super::ledger::{Ledger, Run};

/// Who decides what runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Policy {
    Planner,
    OneAtATime,
    /// Each slot checks one more prefix of the queue; an entry whose prefix fails is left out of later ones.
    Prefixes,
    /// All that is queued is one batch; a batch that fails is halved.
    Bisect,
}

impl Policy {
    pub const FIXED: [Self; 3] = [Self::OneAtATime, Self::Prefixes, Self::Bisect];
}

/// The state of a fixed policy.
#[derive(Default)]
pub struct Fixed {
    /// The batches that are still to be tried, the next one last.
    batches: Vec<Vec<usize>>,
}

impl Fixed {
    pub fn plan(
        &mut self,
        policy: Policy,
        situation: &Situation,
        ledger: &Ledger,
        running: &[usize],
    ) -> Plan {
        let step = Step { situation, ledger, running };
        let (accused, queue): (Vec<_>, Vec<_>) =
            situation.queue.iter().partition(|entry| step.is_accused(index(entry)));
        if let Some(verdict) = situation.queue.iter().find_map(|entry| step.verdict(index(entry))) {
            return Plan { actions: vec![verdict], ..Plan::default() };
        }
        let candidates = match policy {
            Policy::Bisect => self.bisect(&step, &queue),
            Policy::Prefixes => step.prefixes(&queue, situation.slots),
            _ => step.prefixes(&queue, 1),
        };
        let landable = |members: &&Vec<usize>| {
            members.len() <= situation.batch && step.passed(members) == Some(true)
        };
        let actions = match candidates.iter().rfind(landable) {
            Some(members) => vec![Action::Land(ids(members))],
            None => step.fill(&accused, candidates),
        };
        Plan { actions, ..Plan::default() }
    }

    fn bisect(&mut self, step: &Step, queue: &[&Entry]) -> Vec<Vec<usize>> {
        while let Some(mut batch) = self.batches.pop() {
            batch.retain(|&id| queue.binary_search_by_key(&id, |entry| index(entry)).is_ok());
            if batch.len() > 1 && step.passed(&batch) == Some(false) {
                self.batches.extend([batch.split_off(batch.len() / 2), batch]);
            } else if !batch.is_empty() && step.merging(&batch) == batch {
                self.batches.push(batch.clone());
                return vec![batch];
            }
        }
        let mut batch = step.merging(&queue.iter().map(|entry| index(entry)).collect::<Vec<_>>());
        batch.truncate(step.situation.batch);
        self.batches.extend((!batch.is_empty()).then_some(batch));
        match &self.batches[..] {
            [batch] if batch.len() > 1 && step.passed(batch) == Some(false) => {
                self.bisect(step, queue)
            }
            batches => batches.to_vec(),
        }
    }
}

struct Step<'a> {
    situation: &'a Situation<'a>,
    ledger: &'a Ledger,
    running: &'a [usize],
}

impl Step<'_> {
    fn is_accused(&self, id: usize) -> bool {
        self.ledger.about(id).last().is_some_and(|(_, run)| run.failed.is_some())
    }

    /// Blames an entry, or lands one whose second opinion passed.
    fn verdict(&self, id: usize) -> Option<Action> {
        if !self.is_accused(id) {
            let acquitted =
                self.ledger.about(id).any(|(_, run)| run.failed.is_some()) && self.passed(&[id])?;
            return acquitted.then(|| Action::Land(ids(&[id])));
        }
        let (trial, _) = self
            .ledger
            .about(id)
            .find(|(_, run)| self.ledger.convicts(id, run, self.situation.retries))?;
        Some(Action::Blame {
            id: SubmissionId(id as i64),
            trial: TrialId(trial as u64),
            clashed_with: Vec::new(),
        })
    }

    fn is_run_of(&self, run: &Run, members: &[usize]) -> bool {
        run.tree == members.iter().fold(self.ledger.target, |tree, &id| tree.with(id))
    }

    fn passed(&self, members: &[usize]) -> Option<bool> {
        let tree = members.iter().fold(self.ledger.target, |tree, &id| tree.with(id));
        self.ledger.of_tree(tree).last().map(|run| run.failed.is_none())
    }

    /// Those of `members` that are not known to conflict with an earlier one.
    fn merging(&self, members: &[usize]) -> Vec<usize> {
        let queue = self.situation.queue;
        let merges = |id: &usize| {
            let conflicts = queue
                .binary_search_by_key(id, index)
                .map_or(&[][..], |seat| &queue[seat].conflicts);
            conflicts.iter().all(|other| !members.contains(&(other.0 as usize)))
        };
        members.iter().copied().filter(merges).collect()
    }

    fn prefixes(&self, queue: &[&Entry], depth: usize) -> Vec<Vec<usize>> {
        let (mut chain, mut prefixes, mut unknown) = (Vec::new(), Vec::new(), 0);
        for entry in queue {
            if unknown == depth {
                break;
            }
            chain.push(index(entry));
            let passed = self.passed(&chain);
            if passed == Some(false)
                || entry.conflicts.iter().any(|other| chain.contains(&(other.0 as usize)))
            {
                chain.pop();
            } else {
                unknown += usize::from(passed.is_none());
                prefixes.push(chain.clone());
            }
        }
        prefixes
    }

    /// The runs that the case against `id` needs now: the target's, then its own.
    fn confirmations(&self, id: usize) -> Vec<Vec<usize>> {
        let failures: Vec<_> =
            self.ledger.about(id).map(|(_, run)| run).filter(|run| run.failed.is_some()).collect();
        let vouched = self.ledger.of_tree(self.ledger.target).any(|pass| {
            failures.iter().any(|run| {
                run.ended < Some(pass.began) && run.failed.is_some_and(|c| pass.passed.contains(&c))
            })
        });
        let has_failed_enough = match self.situation.retries {
            0 => self.passed(&[id]) == Some(false),
            // The last failure has to follow the target's pass.
            retries => !vouched && failures.len() > retries as usize,
        };
        [(!vouched).then(Vec::new), (!has_failed_enough).then(|| vec![id])]
            .into_iter()
            .flatten()
            .collect()
    }

    fn fill(&self, accused: &[&Entry], candidates: Vec<Vec<usize>>) -> Vec<Action> {
        let runs = || self.running.iter().map(|&trial| (trial, &self.ledger.runs[trial]));
        let confirms = |run: &Run, entry: &Entry| run.members == [index(entry)];
        let mut wanted = Vec::new();
        for entry in accused.iter().filter(|entry| !runs().any(|(_, run)| confirms(run, entry))) {
            let needed: Vec<_> = self
                .confirmations(index(entry))
                .into_iter()
                .filter(|m| !wanted.contains(m))
                .collect();
            wanted.extend(needed);
        }
        wanted.extend(candidates.into_iter().filter(|members| self.passed(members).is_none()));
        let (kept, useless): (Vec<_>, Vec<_>) = runs().partition(|(_, run)| {
            (run.members.is_empty() && !accused.is_empty())
                || accused.iter().any(|entry| confirms(run, entry))
                || wanted.iter().any(|members| self.is_run_of(run, members))
        });
        wanted.retain(|members| !kept.iter().any(|(_, run)| self.is_run_of(run, members)));
        let failures = accused.iter().flat_map(|entry| self.ledger.about(index(entry)));
        let rerun: Vec<_> = failures.filter_map(|(_, run)| run.failed.map(CheckId)).collect();
        let starts = wanted.iter().take(self.situation.slots - kept.len());
        let starts =
            starts.map(|members| Action::Start { members: ids(members), rerun: rerun.clone() });
        useless
            .iter()
            .map(|&(trial, _)| Action::Cancel(TrialId(trial as u64)))
            .chain(starts)
            .collect()
    }
}

fn index(entry: &Entry) -> usize {
    entry.id.0 as usize
}

pub fn ids(members: &[usize]) -> Vec<SubmissionId> {
    members.iter().map(|&id| SubmissionId(id as i64)).collect()
}
