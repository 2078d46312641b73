//! The case against a submission: whether it is proven, and what it still lacks.

use std::collections::BTreeMap;

use super::board::Board;
use super::rule::{self, Run};
use super::seats::Seat;
use super::trial::{Moment, Trial};
use super::{Action, CheckId, Evidence};
use crate::queue::SubmissionId;

/// The failures of one check that count against one submission.
pub(super) struct Case<'a> {
    pub seat: Seat,
    pub check: CheckId,
    id: SubmissionId,
    failures: Vec<&'a Trial>,
    /// The target's real passes of the check.
    passes: Vec<Run>,
}

/// The runs that a case needs beyond those under way.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Lack {
    /// Whether the target must pass first.
    pub vouch: bool,
    /// How many more times the submission must fail alone.
    pub failures: u32,
}

/// The runs under way that bear on cases.
#[derive(Default)]
pub(super) struct Pending {
    of_target: Vec<Run>,
    accusing: Vec<(SubmissionId, Run)>,
}

impl Pending {
    pub fn add(&mut self, trial: &Trial) {
        self.of_target.extend(trial.is_of_target().then(|| Run::of(trial)));
        self.accusing.extend(rule::accused(trial).map(|id| (id, Run::of(trial))));
    }

    /// Adds a run that this step starts, after all that began before.
    pub fn add_new(&mut self, board: &Board, seats: &[Seat]) {
        let began =
            Moment(Moment::FUTURE.0 / 2 + (self.of_target.len() + self.accusing.len()) as u64);
        let run = Run { on: Some(board.evidence.tip()), began, ended: Moment::FUTURE };
        match *seats {
            [] => self.of_target.push(run),
            [seat] => self.accusing.push((board.entry(seat).id, run)),
            _ => {}
        }
    }
}

/// The strongest case against each entry that has one and depends on nothing undecided.
pub(super) fn open_cases<'a>(board: &Board<'a>) -> Vec<Case<'a>> {
    let trials = board.evidence.trials();
    let mut counted: BTreeMap<_, BTreeMap<_, Vec<_>>> = BTreeMap::new();
    for trial in trials {
        if let (Some(id), Some(check)) = (rule::accused(trial), trial.failed_check()) {
            counted.entry(id).or_default().entry(check).or_default().push(trial);
        }
    }
    let of_target: Vec<_> = trials.iter().filter(|t| t.is_of_target()).collect();
    let strongest = |(id, by_check): (SubmissionId, BTreeMap<CheckId, Vec<&'a Trial>>)| {
        let seat = board.seat(id).filter(|&seat| board.entry(seat).after.is_empty())?;
        let cases = by_check.into_iter().map(|(check, failures)| {
            let passes =
                of_target.iter().filter(|t| t.really_passed(check)).map(|t| Run::of(t)).collect();
            Case { seat, check, id, failures, passes }
        });
        cases.max_by_key(|case| (case.proof(board.retries).is_some(), case.failures.len()))
    };
    counted.into_iter().filter_map(strongest).collect()
}

impl Case<'_> {
    /// The verdict, if the rule of evidence is met.
    pub fn blame(&self, board: &Board) -> Option<Action> {
        let trial = self.proof(board.retries)?.id;
        Some(Action::Blame { id: self.id, trial, clashed_with: self.clashed_with(board.evidence) })
    }

    /// What is missing even if the runs under way go as the case expects.
    pub fn lack(&self, board: &Board, pending: &Pending) -> Option<Lack> {
        let accusing =
            pending.accusing.iter().filter(|(id, _)| *id == self.id).map(|&(_, run)| run);
        let failures: Vec<_> = self.failures.iter().map(|t| Run::of(t)).chain(accusing).collect();
        let mut passes = [&self.passes[..], &pending.of_target].concat();
        if rule::conviction(&failures, &passes, board.retries).is_some() {
            return None;
        }
        let on = Some(board.evidence.tip());
        let follows_a_failure =
            |pass: &&Run| pass.on == on && failures.iter().any(|f| f.ended < pass.began);
        let vouched_at = passes.iter().filter(follows_a_failure).map(|pass| pass.ended).min();
        let vouch = vouched_at.is_none();
        if vouch {
            passes.push(Run { on, began: Moment(Moment::FUTURE.0 - 1), ended: Moment::FUTURE });
        }
        if rule::conviction(&failures, &passes, board.retries).is_some() {
            return Some(Lack { vouch, failures: 0 });
        }
        let counted = u32::try_from(failures.len()).unwrap_or(u32::MAX);
        // The last failure has to wait until the target's run is over.
        let waits =
            board.retries > 0 && vouched_at == Some(Moment::FUTURE) && counted > board.retries;
        (!waits).then_some(Lack { vouch, failures: board.retries.saturating_sub(counted) + 1 })
    }

    fn proof(&self, retries: u32) -> Option<&Trial> {
        let failures: Vec<_> = self.failures.iter().map(|t| Run::of(t)).collect();
        rule::conviction(&failures, &self.passes, retries).map(|index| self.failures[index])
    }

    /// Landed work that was in every failure and in no pass, or else that a failure's output names.
    fn clashed_with(&self, evidence: &Evidence) -> Vec<SubmissionId> {
        let passes: Vec<_> =
            evidence.trials().iter().filter(|t| t.passed() && t.open.contains(&self.id)).collect();
        let mut clashed = Vec::new();
        for decision in evidence.decisions() {
            let Some(made) = decision.made else { continue };
            clashed.extend(decision.ids.iter().filter(|id| {
                let holds = |trial: &&Trial| made <= trial.tip || trial.members.contains(id);
                let pointed_at = match passes[..] {
                    [] => self.failures.iter().any(|t| t.named().contains(id)),
                    _ => !passes.iter().any(holds),
                };
                pointed_at && self.failures.iter().all(holds)
            }));
        }
        clashed
    }
}
