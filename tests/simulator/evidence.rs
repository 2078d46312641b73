//! The rule of evidence, on histories written out by hand.

use std::time::Duration;

use weir_queue::SubmissionId;
use weir_queue::planner::{
    Action, CheckId, Entry, Evidence, Outcome, Plan, Record, Situation, TrialId, plan,
};

const CHECK: CheckId = CheckId(0);
const S: SubmissionId = SubmissionId(1);
const OTHER: SubmissionId = SubmissionId(2);

/// A history in which only `S` is still queued.
#[derive(Default)]
struct History {
    evidence: Evidence,
    trials: u64,
}

impl History {
    fn start(&mut self, members: &[SubmissionId]) -> TrialId {
        self.trials += 1;
        self.evidence.started(TrialId(self.trials), members.to_vec(), Duration::ZERO);
        TrialId(self.trials)
    }

    fn end(&mut self, trial: TrialId, outcome: Outcome) -> &mut Self {
        self.evidence.finished(trial, outcome, Duration::ZERO);
        self
    }

    fn fails(&mut self, members: &[SubmissionId]) -> &mut Self {
        let trial = self.start(members);
        self.end(trial, failed())
    }

    fn passes(&mut self, members: &[SubmissionId]) -> &mut Self {
        let trial = self.start(members);
        self.end(trial, Outcome::Passed { remembered: Vec::new() })
    }

    fn lands(&mut self, members: &[SubmissionId]) -> &mut Self {
        self.passes(members).evidence.landed(members);
        self
    }

    fn plan(&self, slots: usize, retries: u32) -> Plan {
        let now = Duration::ZERO;
        let queue = &[Entry {
            id: S,
            priority: 0,
            arrived: now,
            after: Vec::new(),
            conflicts: Vec::new(),
            alone: false,
        }];
        plan(&Situation {
            now,
            queue,
            evidence: &self.evidence,
            slots,
            batch: 64,
            retries,
            record: Record::default(),
        })
    }

    fn convicts(&self, retries: u32) -> bool {
        matches!(self.plan(1, retries).actions[..], [Action::Blame { id: S, .. }])
    }
}

fn failed() -> Outcome {
    Outcome::Failed { check: CHECK, named: vec![S] }
}

#[test]
fn a_pass_of_the_target_between_two_failures_convicts() {
    let mut history = History::default();
    history.fails(&[S]).passes(&[]).fails(&[S]);
    assert_eq!(
        history.plan(1, 1).actions,
        [Action::Blame { id: S, trial: TrialId(3), clashed_with: Vec::new() }]
    );
    assert!(!history.convicts(2));
}

#[test]
fn a_landed_candidate_vouches_for_the_target_that_it_became() {
    assert!(History::default().fails(&[S]).lands(&[OTHER]).fails(&[S]).convicts(1));
}

#[test]
fn a_failure_behind_work_that_then_lands_counts_as_alone() {
    assert!(History::default().fails(&[OTHER, S]).lands(&[OTHER]).convicts(0));
}

#[test]
fn a_pass_before_or_after_all_failures_does_not_convict() {
    assert!(!History::default().passes(&[]).fails(&[S]).fails(&[S]).convicts(0));
    assert!(!History::default().fails(&[S]).fails(&[S]).passes(&[]).convicts(1));
}

#[test]
fn a_pass_of_another_tip_does_not_convict() {
    let mut history = History::default();
    history.fails(&[S]).lands(&[OTHER]);
    assert!(!history.convicts(0));
    history.evidence.target_moved();
    assert!(!history.fails(&[S]).convicts(1));
}

#[test]
fn a_remembered_pass_does_not_convict() {
    let mut history = History::default();
    let trial = history.fails(&[S]).start(&[]);
    history.end(trial, Outcome::Passed { remembered: vec![CHECK] }).fails(&[S]);
    assert_eq!(
        history.plan(1, 1).actions,
        [Action::Start { members: Vec::new(), rerun: vec![CHECK] }]
    );
}

#[test]
fn a_batch_that_failed_for_another_and_one_flake_do_not_convict() {
    let mut history = History::default();
    history.fails(&[S, OTHER]).evidence.forget(OTHER);
    assert!(!history.passes(&[]).fails(&[S]).convicts(1));
}

#[test]
fn a_failure_that_began_before_the_pass_is_no_second_opinion() {
    let mut history = History::default();
    let slow = history.fails(&[S]).start(&[S]);
    assert!(!history.passes(&[]).end(slow, failed()).convicts(1));
}

#[test]
fn a_failure_that_overlaps_the_pass_may_be_the_same_outage() {
    let mut history = History::default();
    let of_target = history.fails(&[S]).start(&[]);
    history.fails(&[S]).end(of_target, Outcome::Passed { remembered: Vec::new() });
    assert!(!history.convicts(1));
    assert!(history.fails(&[S]).convicts(1));
}

#[test]
fn failures_during_an_outage_of_the_target_are_void() {
    assert!(
        !History::default().fails(&[S]).fails(&[]).fails(&[S]).passes(&[]).fails(&[S]).convicts(1)
    );
    let mut history = History::default();
    let slow = history.fails(&[]).start(&[S]);
    assert!(!history.passes(&[]).end(slow, failed()).passes(&[]).fails(&[S]).convicts(1));
}

#[test]
fn the_target_is_red_only_after_second_opinions_and_until_it_passes_or_moves() {
    let mut history = History::default();
    assert_eq!(history.fails(&[]).plan(1, 1).red, None);
    assert_eq!(history.fails(&[]).plan(1, 1).red, Some(TrialId(2)));
    assert!(history.evidence.knows(TrialId(2)));
    assert_eq!(history.passes(&[]).plan(1, 1).red, None);
    history.fails(&[]).fails(&[]).evidence.target_moved();
    assert_eq!(history.plan(1, 1).red, None);
}

#[test]
fn a_stale_pass_never_lands() {
    let mut history = History::default();
    assert_eq!(history.passes(&[S]).plan(0, 1).actions, [Action::Land(vec![S])]);
    assert_eq!(history.lands(&[OTHER]).plan(0, 1).actions, []);
}
