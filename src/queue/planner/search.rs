//! Fills the slots with the runs that are expected to decide the most, and frees them of the rest.

use std::collections::BTreeSet;

use super::belief::Belief;
use super::board::Board;
use super::case::{Case, Lack, Pending};
use super::forecast::{Attempt, Forecast};
use super::proposal::Proposer;
use super::seats::Seat;
use super::trial::Trial;
use super::worlds::Worlds;
use super::{Action, Plan, TrialId, pace, rule};

/// The least that a run beside others must add, in submissions decided: checks compete for the machine.
const LEAST_GAIN: f64 = 0.1;
/// It must also add this share of what the others are worth.
const LEAST_SHARE: f64 = 0.1;
/// But a run that is all but sure to decide one more submission is always worth a free slot.
const HIGHEST_PRICE: f64 = 0.6;
/// The mean delay, in runs, that a candidate's members accept to save a run.
const TOLERATED_DELAY: f64 = 0.03;
/// A candidate this large replaces a trial that it repeats, if that has not come further than `BARELY_BEGUN`.
const BURST: usize = 12;
const BARELY_BEGUN: f64 = 0.1;
/// A running trial with less chance to pass than this does not serve the lead.
const LEAST_HOPE: f64 = 0.1;
/// How often a submission's trial may be given up for a better one before one must finish.
const MOST_RESTARTS: u32 = 3;
/// A trial is never taken to be nearer to its end than this share of a run.
const NEAREST_END: f64 = 0.05;

/// The starts and cancellations for a target that is not known to fail.
pub(super) fn plan(board: &Board, belief: &Belief, cases: &[Case], lead: Option<Seat>) -> Plan {
    let mut case_of = vec![None; board.queue.len()];
    cases.iter().for_each(|case| case_of[case.seat] = Some(case));
    let proposer = Proposer::new(board, belief, |seat| case_of[seat].is_some());
    let search = Search { board, belief, cases, case_of: &case_of, lead, proposer };

    let mut round = search.keep(None);
    let wake_at = pace::pause(board).filter(|_| !round.kept.is_empty());
    if wake_at.is_none() {
        round = search.preempt(round);
        search.fill(&mut round);
        search.absorb(&mut round);
    }
    let dropped = board
        .running
        .iter()
        .filter(|trial| !round.kept.iter().any(|kept| kept.trial.id == trial.id));
    // Whichever candidate lands can then vouch for the target in the open cases.
    let rerun: BTreeSet<_> = cases.iter().map(|case| case.check).collect();
    let starts =
        round.starts.iter().map(|seats| board.start(seats, rerun.iter().copied().collect()));
    Plan {
        actions: dropped.map(|trial| Action::Cancel(trial.id)).chain(starts).collect(),
        red: None,
        wake_at,
    }
}

struct Search<'a> {
    board: &'a Board<'a>,
    belief: &'a Belief,
    cases: &'a [Case<'a>],
    case_of: &'a [Option<&'a Case<'a>>],
    lead: Option<Seat>,
    proposer: Proposer<'a>,
}

/// What the slots will hold after this step.
struct Round<'a> {
    kept: Vec<Kept<'a>>,
    starts: Vec<Vec<Seat>>,
    forecast: Forecast<'a>,
    pending: Pending,
    /// Whether a trial that can land holds the lead.
    lead_served: bool,
}

/// A running trial that goes on.
struct Kept<'a> {
    trial: &'a Trial,
    seats: Vec<Seat>,
    /// Its gain for each run's length that it still needs; `None` if it may not be given up.
    gain_rate: Option<f64>,
}

/// A run that could be started.
struct Choice {
    seats: Vec<Seat>,
    gain: f64,
    /// Whether it is the lead's turn, which is taken whatever it gains.
    due: bool,
}

impl Round<'_> {
    fn busy(&self) -> usize {
        self.kept.len() + self.starts.len()
    }
}

impl<'a> Search<'a> {
    /// Keeps the running trials whose answers still matter, but for `given_up`.
    fn keep(&self, given_up: Option<TrialId>) -> Round<'a> {
        let board = self.board;
        let mut round = Round {
            kept: Vec::new(),
            starts: Vec::new(),
            forecast: Forecast::new(board, self.belief),
            pending: Pending::default(),
            lead_served: false,
        };
        for trial in board
            .evidence
            .trials()
            .iter()
            .filter(|t| t.is_running() || (t.passed() && board.could_land(t)))
        {
            if given_up == Some(trial.id) {
                continue;
            }
            let (seats, valid) = (board.seats(&trial.open), board.could_land(trial));
            let serves_lead = valid && self.lead.is_some_and(|lead| seats.contains(&lead));
            let members = board.set_of(&seats);
            if trial.passed() {
                round
                    .forecast
                    .add(Attempt { remaining: 0.0, ..Attempt::new(&seats, &members, Worlds::ALL) });
                continue;
            }
            let remaining = (1.0 - board.progress(trial)).max(NEAREST_END);
            let attempt = Attempt {
                remaining,
                valid,
                ..Attempt::new(&seats, &members, self.belief.passes(&seats))
            };
            let needed = self.confirms(trial)
                || (serves_lead && !round.lead_served && attempt.passes.chance() > LEAST_HOPE);
            let rate = if trial.orphaned { 0.0 } else { round.forecast.gain(attempt) / remaining };
            // The first trial that can land is only ever given up for a better one.
            let sole = valid && round.kept.is_empty() && rate > 0.0;
            if needed || sole || rate >= LEAST_GAIN / 2.0 {
                round.forecast.add(attempt);
                round.pending.add(trial);
                round.lead_served |= serves_lead;
                let restarted =
                    trial.open.iter().any(|&id| board.evidence.restarts(id) >= MOST_RESTARTS);
                round.kept.push(Kept {
                    trial,
                    seats,
                    gain_rate: (!needed && !restarted).then_some(rate),
                });
            }
        }
        round
    }

    /// Whether the trial may complete an open case.
    fn confirms(&self, trial: &Trial) -> bool {
        let accused = rule::accused(trial).and_then(|id| self.board.seat(id));
        accused.is_some_and(|seat| self.case_of[seat].is_some())
            || (trial.is_of_target() && !self.cases.is_empty())
    }

    /// With every slot taken, gives up the slowest trial if a new one would decide more in the time.
    fn preempt(&self, round: Round<'a>) -> Round<'a> {
        let rates = round.kept.iter().filter_map(|kept| Some((kept.gain_rate?, kept.trial)));
        let slowest =
            rates.min_by(|a, b| a.0.total_cmp(&b.0)).filter(|_| round.busy() == self.board.slots);
        let Some((rate, trial)) = slowest else { return round };
        let without = self.keep(Some(trial.id));
        // Trials that build on this one may lose by its absence too.
        let loss = rate.max(round.forecast.worth - without.forecast.worth);
        match self.choose(&without) {
            Some(choice) if choice.gain > loss + LEAST_GAIN => without,
            _ => round,
        }
    }

    fn fill(&self, round: &mut Round<'a>) {
        while round.busy() < self.board.slots {
            let Some(choice) = self.choose(round) else { break };
            let price = (LEAST_SHARE * self.board.thrift() * round.forecast.worth)
                .clamp(LEAST_GAIN, HIGHEST_PRICE);
            if !choice.due && round.busy() > 0 && choice.gain < price {
                break;
            }
            let members = self.board.set_of(&choice.seats);
            round.forecast.add(Attempt::new(
                &choice.seats,
                &members,
                self.belief.passes(&choice.seats),
            ));
            round.pending.add_new(self.board, &choice.seats);
            round.lead_served |= self.lead.is_some_and(|lead| choice.seats.contains(&lead));
            round.starts.push(choice.seats);
        }
    }

    /// Gives up trials that a new one repeats, where that delays next to nothing.
    fn absorb(&self, round: &mut Round<'a>) {
        let Some(new) = round.starts.first().filter(|new| new.len() <= self.board.batch) else {
            return;
        };
        let (thrift, passes) = (self.board.thrift(), self.belief.passes(new).chance());
        let tolerated = thrift * LEAST_GAIN.max(TOLERATED_DELAY * new.len() as f64);
        let overlooked = if new.len() >= BURST { thrift * BARELY_BEGUN } else { 0.0 };
        round.kept.retain(|kept| {
            let hedge = self.belief.passes(&kept.seats).chance() - passes;
            let head_start = (self.board.progress(kept.trial) - overlooked).max(0.0);
            let delay = kept.seats.len() as f64 * (hedge + passes * head_start);
            kept.gain_rate.is_none()
                || delay >= tolerated
                || !kept.seats.iter().all(|seat| new.contains(seat))
        });
    }

    fn choose(&self, round: &Round) -> Option<Choice> {
        if let Some(choice) = self.lead.and_then(|lead| self.serve(round, lead)) {
            return Some(choice);
        }
        let group = self.proposer.best(&round.forecast, None);
        let group =
            group.map(|proposal| Choice { seats: proposal.seats, gain: proposal.gain, due: false });
        self.confirmation(round, group.as_ref().map_or(0.0, |group| group.gain)).or(group)
    }

    /// The lead's next run, unless it is under way.
    fn serve(&self, round: &Round, lead: Seat) -> Option<Choice> {
        let alone = self.belief.is_suspect(lead) || self.board.entry(lead).alone;
        let seats = match self.case_of[lead] {
            Some(case) if alone => next_run(case, case.lack(self.board, &round.pending)?),
            _ if round.lead_served => return None,
            _ if alone => vec![lead],
            _ => self.proposer.best(&round.forecast, Some(lead))?.seats,
        };
        Some(Choice { gain: round.forecast.gain_of_new(&seats), seats, due: true })
    }

    /// The next run of the case that is nearest to a verdict, if it gains more than `to_beat`.
    fn confirmation(&self, round: &Round, to_beat: f64) -> Option<Choice> {
        // No single submission is worth more than one.
        if to_beat >= 1.0 {
            return None;
        }
        let choices = self.cases.iter().rev().filter_map(|case| {
            let lack = case.lack(self.board, &round.pending)?;
            let runs = f64::from(lack.failures) + f64::from(lack.vouch) / self.cases.len() as f64;
            let suspicion = self.belief.suspicion[case.seat];
            let gain = (suspicion + round.forecast.acquittal(case.seat)) / runs.max(1.0);
            Some(Choice { seats: next_run(case, lack), gain, due: false })
        });
        choices.filter(|choice| choice.gain >= to_beat).max_by(|a, b| a.gain.total_cmp(&b.gain))
    }
}

/// The target first where it must vouch, since a failure has to follow that.
fn next_run(case: &Case, lack: Lack) -> Vec<Seat> {
    if lack.vouch { Vec::new() } else { vec![case.seat] }
}
