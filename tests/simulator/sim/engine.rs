//! Plays the runner's part, and panics at any action that breaks a promise.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use weir_queue::SubmissionId;
use weir_queue::planner::{
    self, Action, CheckId, Entry, Evidence, Outcome, Plan, Record, Situation, TrialId,
};

use super::checks::{Checks, Verdict};
use super::fixed::{Fixed, Policy, ids};
use super::ledger::{Ledger, Tree};
use super::report::{Fate, Report};
use super::workload::{Incident, RUN, Workload};

/// Runs a workload until all is decided, or for as long as the slowest sound policy could need.
pub fn simulate(workload: &Workload, policy: Policy) -> Report {
    let mut incidents = workload.incidents.clone();
    incidents.sort_by_key(|(time, _)| *time);
    let last_event = incidents
        .iter()
        .map(|(time, _)| *time)
        .chain(workload.submissions.iter().map(|s| s.arrives))
        .max();
    let runs = (workload.submissions.len() as u32 + 20) * 4 * (workload.spec.retries + 2);
    let deadline = last_event.unwrap_or_default()
        + RUN.max(workload.spec.record.typical_run.unwrap_or_default()) * runs;
    let mut engine = Engine {
        workload,
        policy,
        incidents: incidents.into(),
        checks: Checks::new(workload),
        record: workload.spec.record,
        report: Report { decided: vec![None; workload.submissions.len()], ..Report::default() },
        state: State::default(),
    };
    while engine.state.now <= deadline && engine.report.decided.contains(&None) {
        engine.take_events();
        let wake_at = engine.settle();
        let Some(next) = engine.next_event().into_iter().chain(wake_at).min() else { break };
        engine.report.busy += (next - engine.state.now) * engine.state.running.len() as u32;
        engine.state.now = next;
    }
    engine.report
}

struct Engine<'a> {
    workload: &'a Workload,
    policy: Policy,
    incidents: VecDeque<(Duration, Incident)>,
    checks: Checks<'a>,
    record: Record,
    report: Report,
    state: State,
}

#[derive(Default)]
struct State {
    now: Duration,
    arrived: usize,
    queue: Vec<Entry>,
    /// Entries whose landing did not go through.
    held: Vec<Entry>,
    running: Vec<Running>,
    evidence: Evidence,
    fixed: Fixed,
    ledger: Ledger,
    blocked_until: Duration,
}

struct Running {
    trial: usize,
    ends: Duration,
    outcome: Outcome,
    passes: Vec<(u64, Tree)>,
}

impl Engine<'_> {
    fn next_event(&self) -> Option<Duration> {
        let arrival =
            self.workload.submissions.get(self.state.arrived).map(|submission| submission.arrives);
        let unblocked = (!self.state.held.is_empty()).then_some(self.state.blocked_until);
        let others = [arrival, unblocked, self.incidents.front().map(|(time, _)| *time)];
        self.state
            .running
            .iter()
            .map(|running| running.ends)
            .chain(others.into_iter().flatten())
            .min()
    }

    fn take_events(&mut self) {
        let now = self.state.now;
        while let Some((_, incident)) = self.incidents.pop_front_if(|(time, _)| *time <= now) {
            self.suffer(&incident);
        }
        if now >= self.state.blocked_until && !self.state.held.is_empty() {
            self.state.queue.append(&mut self.state.held);
            self.state.queue.sort_by_key(|entry| entry.id);
        }
        while self
            .workload
            .submissions
            .get(self.state.arrived)
            .is_some_and(|submission| submission.arrives <= now)
        {
            self.arrive();
        }
        for running in
            self.state.running.extract_if(.., |running| running.ends <= now).collect::<Vec<_>>()
        {
            let run = &self.state.ledger.runs[running.trial];
            let failed_before =
                self.state.ledger.of_tree(run.tree).last().is_some_and(|run| run.failed.is_some());
            self.record.flakes += u32::from(failed_before && run.failed.is_none());
            self.record.runs += 1;
            self.checks.passes.extend(running.passes);
            self.state.ledger.end(running.trial);
            self.state.evidence.finished(TrialId(running.trial as u64), running.outcome, now);
        }
    }

    fn suffer(&mut self, incident: &Incident) {
        let state = &mut self.state;
        match *incident {
            Incident::Withdraw(id) if id < state.arrived => self.reject(id, Fate::Dropped),
            Incident::Push { breaks } => {
                let change = usize::MAX - self.incidents.len();
                self.checks.push(change, breaks);
                state.ledger.move_target(state.ledger.target.with(change));
                state.evidence.target_moved();
            }
            Incident::OutageUntil(time) => self.checks.outage_until = time,
            Incident::BlockedUntil(time) => state.blocked_until = time,
            Incident::MachineFault if !state.running.is_empty() => {
                state.evidence.discard(TrialId(state.running.remove(0).trial as u64));
            }
            Incident::Probe => state.evidence.probe(),
            Incident::Withdraw(_) | Incident::MachineFault => {}
        }
    }

    fn arrive(&mut self) {
        let id = self.state.arrived;
        self.state.arrived += 1;
        let submission = &self.workload.submissions[id];
        let has_landed = |other: &usize| self.state.ledger.landed.contains(other);
        let after = submission.after.filter(|other| !has_landed(other));
        if submission.conflicts_with.as_ref().is_some_and(has_landed)
            || after.is_some_and(|other| self.is_decided(other))
        {
            self.decide(id, Fate::Dropped);
        } else if submission.unread_by.len() as u64 == self.workload.spec.checks {
            self.state.evidence.landed_unread(SubmissionId(id as i64));
            self.admit(id);
        } else {
            self.state.queue.push(Entry {
                id: SubmissionId(id as i64),
                priority: submission.priority,
                arrived: submission.arrives,
                after: ids(after.as_slice()),
                conflicts: Vec::new(),
                alone: submission.alone,
            });
        }
    }

    /// Plans and acts until there is nothing more to do at this instant.
    fn settle(&mut self) -> Option<Duration> {
        for _ in 0..10_000 {
            let plan = self.plan();
            assert!(plan.wake_at.is_none_or(|time| time > self.state.now), "wake-up in the past");
            self.report.was_red |= plan.red.is_some();
            let mut again = false;
            for action in plan.actions {
                again |= self.apply(action, plan.red.is_some());
            }
            if !again {
                return plan.wake_at;
            }
            self.take_events();
        }
        panic!("the policy acts without end at {:?}", self.state.now);
    }

    fn plan(&mut self) -> Plan {
        let (spec, state) = (&self.workload.spec, &mut self.state);
        let situation = Situation {
            now: state.now,
            queue: &state.queue,
            evidence: &state.evidence,
            slots: spec.slots,
            batch: spec.batch,
            retries: spec.retries,
            record: self.record,
        };
        let running: Vec<_> = state.running.iter().map(|running| running.trial).collect();
        let clock = Instant::now();
        let plan = match self.policy {
            Policy::Planner => planner::plan(&situation),
            policy => state.fixed.plan(policy, &situation, &state.ledger, &running),
        };
        self.report.steps.push(clock.elapsed());
        plan
    }

    /// Carries out an action, and says whether that calls for a new plan.
    fn apply(&mut self, action: Action, is_red: bool) -> bool {
        let indices =
            |ids: Vec<SubmissionId>| ids.into_iter().map(|id| id.0 as usize).collect::<Vec<_>>();
        match action {
            Action::Start { members, rerun } => return self.start(indices(members), &rerun),
            Action::Cancel(trial) => {
                let position =
                    self.state.running.iter().position(|running| running.trial as u64 == trial.0);
                self.state.running.remove(position.expect("only a running trial is cancelled"));
                self.state.evidence.cancelled(trial);
                return false;
            }
            Action::Land(members) => self.land(&indices(members)),
            Action::Blame { id, trial, clashed_with } => {
                let (ledger, id) = (&self.state.ledger, id.0 as usize);
                assert!(!is_red, "{id} is blamed on a red target");
                assert!(
                    self.entry(id).after.is_empty(),
                    "{id} is blamed before what it depends on has landed"
                );
                let shown = &ledger.runs[trial.0 as usize];
                assert!(
                    ledger.convicts(id, shown, self.workload.spec.retries),
                    "{id} is blamed without evidence"
                );
                let clashed_with = indices(clashed_with);
                assert!(
                    clashed_with.iter().all(|other| ledger.landed.contains(other)),
                    "a clash with unlanded work"
                );
                self.record.failed += 1;
                self.reject(id, Fate::Blamed { clashed_with });
            }
        }
        // Counting is slow, so it is only done now and then.
        let known = (0..self.state.ledger.runs.len() as u64)
            .filter(|&trial| self.state.evidence.knows(TrialId(trial)));
        if self.policy == Policy::Planner && self.state.ledger.runs.len().is_multiple_of(16) {
            self.report.most_known = self.report.most_known.max(known.count());
        }
        true
    }

    fn start(&mut self, asked: Vec<usize>, rerun: &[CheckId]) -> bool {
        assert!(self.state.running.len() < self.workload.spec.slots, "a start without a free slot");
        self.assert_allowed(&asked);
        let members = self.merge(&asked);
        let now = self.state.now;
        let Verdict { length, outcome, passes } =
            self.checks.run(&members, rerun, &self.state.ledger.landed, now);
        let (ends, failed) = (
            now + length,
            if let Outcome::Failed { check, .. } = outcome { Some(check.0) } else { None },
        );
        let tree = members.iter().fold(self.state.ledger.target, |tree, &id| tree.with(id));
        let trial = self.state.ledger.begin(
            members.clone(),
            tree,
            passes.iter().map(|pass| pass.0).collect(),
            failed,
        );
        self.state.evidence.started(TrialId(trial as u64), ids(&members), now);
        self.state.running.push(Running { trial, ends, outcome, passes });
        let changed = ends == now || members != asked;
        self.report.started.push((now, members));
        changed
    }

    /// Leaves out what does not merge, which is how conflicts come to be known.
    fn merge(&mut self, asked: &[usize]) -> Vec<usize> {
        let submissions = &self.workload.submissions;
        let mut members: Vec<usize> = Vec::new();
        for &id in asked {
            let collides =
                |&other: &usize| submissions[id.max(other)].conflicts_with == Some(id.min(other));
            if let Some(other) = members.iter().copied().find(collides) {
                let seat = self.seat(id.max(other));
                self.state.queue[seat].conflicts = ids(&[id.min(other)]);
            } else if self
                .entry(id)
                .after
                .iter()
                .all(|needed| members.contains(&(needed.0 as usize)))
            {
                members.push(id);
            }
        }
        members
    }

    fn assert_allowed(&self, members: &[usize]) {
        for (position, &id) in members.iter().enumerate() {
            let (entry, ahead) = (self.entry(id), &members[..position]);
            assert!(!ahead.contains(&id), "{id} stands twice in {members:?}");
            assert!(!entry.alone || members.len() == 1, "{id} is not alone in {members:?}");
            assert!(
                entry.after.iter().all(|other| ahead.contains(&(other.0 as usize))),
                "{id} lacks its base in {members:?}"
            );
        }
    }

    fn land(&mut self, members: &[usize]) {
        self.assert_allowed(members);
        assert!((1..=self.workload.spec.batch).contains(&members.len()), "{members:?} is no batch");
        assert!(self.checks.have_passed(members), "{members:?} lands unchecked");
        if self.state.now < self.state.blocked_until {
            let mut waiting = ids(members);
            let held = self.state.queue.extract_if(.., |entry| {
                let is_held = waiting.contains(&entry.id)
                    || entry.after.iter().any(|other| waiting.contains(other));
                waiting.extend(is_held.then_some(entry.id));
                is_held
            });
            return self.state.held.extend(held);
        }
        self.state.evidence.landed(&ids(members));
        self.state
            .ledger
            .move_target(members.iter().fold(self.state.ledger.target, |tree, &id| tree.with(id)));
        for &id in members {
            self.admit(id);
        }
    }

    /// Books one landed submission, and rejects what can no longer merge.
    fn admit(&mut self, id: usize) {
        let submissions = &self.workload.submissions;
        self.checks.land(id);
        self.state.ledger.landed.insert(id);
        self.record.landed += 1;
        self.decide(id, Fate::Landed);
        for entry in self.state.queue.iter_mut().chain(&mut self.state.held) {
            entry.after.retain(|other| other.0 as usize != id);
        }
        let later =
            (id..self.state.arrived).filter(|&other| submissions[other].conflicts_with == Some(id));
        for other in later.chain(submissions[id].conflicts_with) {
            self.reject(other, Fate::Dropped);
        }
    }

    fn reject(&mut self, id: usize, fate: Fate) {
        if self.is_decided(id) {
            return;
        }
        self.decide(id, fate);
        self.state.evidence.forget(SubmissionId(id as i64));
        for other in (id..self.state.arrived)
            .filter(|&other| self.workload.submissions[other].after == Some(id))
        {
            self.reject(other, Fate::Dropped);
        }
    }

    fn decide(&mut self, id: usize, fate: Fate) {
        assert!(!self.is_decided(id), "{id} is decided twice");
        self.report.decided[id] =
            Some((fate, self.state.now - self.workload.submissions[id].arrives));
        self.state.queue.retain(|entry| entry.id.0 as usize != id);
        self.state.held.retain(|entry| entry.id.0 as usize != id);
    }

    fn is_decided(&self, id: usize) -> bool {
        self.report.decided[id].is_some()
    }

    fn seat(&self, id: usize) -> usize {
        let seat = self.state.queue.binary_search_by_key(&id, |entry| entry.id.0 as usize);
        seat.unwrap_or_else(|_| panic!("{id} is not queued"))
    }

    fn entry(&self, id: usize) -> &Entry {
        &self.state.queue[self.seat(id)]
    }
}
