//! Who is probably broken, given the trials so far.
//!
//! The model: each submission is broken at a rate learned from the record and the trials; a
//! candidate fails if it holds a broken one, or else at the rate of flakes. Gibbs sampling turns
//! that into a few hundred worlds, each of which explains every failure. Counting worlds then
//! gives the chance that any candidate passes, overlaps between candidates included.

use std::collections::BTreeMap;

use super::board::Board;
use super::seats::Seat;
use super::worlds::{Dice, Worlds};

/// The odds that a submission which has passed fails beside others, or on a later tip.
const CLEARED_ODDS: f64 = 0.001;
/// The factor on the odds of a member that a failure's output names.
const NAMED: f64 = 100.0;
/// The factor on the odds of a member when a failure's output names only others.
const UNNAMED: f64 = 0.1;
/// The share of broken submissions that is assumed until the record says otherwise, and on how many cases.
const USUAL_RATE: f64 = 0.075;
const USUAL_RATE_WEIGHT: f64 = 4.0;
/// The same for the share of runs that are flakes.
const USUAL_FLAKES: f64 = 0.005;
const USUAL_FLAKES_WEIGHT: f64 = 20.0;
/// The suspicion from which an entry is only tried by itself.
const SUSPECT: f64 = 0.6;
/// How many landings without a failure show that a repository's work is usually good.
const TRUSTED_RECORD: u32 = 10;
const LARGE_BURST: usize = 16;
const SWEEPS: usize = 6;

/// What is believed about each seat.
pub(super) struct Belief {
    /// The worlds in which the entry is broken.
    pub broken: Vec<Worlds>,
    /// The chance of that, equal among entries that the evidence cannot tell apart.
    pub suspicion: Vec<f64>,
    /// Whether the entry has been in a trial that passed.
    pub cleared: Vec<bool>,
    /// Whether the entry has been in a trial that failed.
    pub has_failed: Vec<bool>,
}

impl Belief {
    pub fn new(board: &Board) -> Self {
        let mut sampler = Sampler::new(board);
        // Until something has failed, all is taken to be good, and so is tried as one candidate.
        if board.record.failed > 0 || !sampler.failures.is_empty() {
            sampler.sample();
        } else if is_leap_in_the_dark(board) {
            sampler.sample();
            let unlucky = sampler.dice.roll(0.5);
            sampler.broken.iter_mut().for_each(|broken| *broken = *broken & unlucky);
        }
        let has_failed = sampler.failed_in.iter().map(|failures| !failures.is_empty()).collect();
        Self {
            has_failed,
            suspicion: sampler.suspicions(),
            broken: sampler.broken,
            cleared: sampler.cleared,
        }
    }

    /// Whether the entry is too likely to be broken to share a candidate with others.
    pub fn is_suspect(&self, seat: Seat) -> bool {
        self.suspicion[seat] >= SUSPECT
    }

    /// The worlds in which a candidate passes.
    pub fn passes(&self, seats: &[Seat]) -> Worlds {
        !seats.iter().fold(Worlds::NONE, |fails, &seat| fails | self.broken[seat])
    }
}

/// Whether a large burst meets a record too short to trust, with slots to spare for a hedge.
fn is_leap_in_the_dark(board: &Board) -> bool {
    board.record.landed < TRUSTED_RECORD && board.queue.len() >= LARGE_BURST && board.slots > 2
}

struct Sampler<'a> {
    board: &'a Board<'a>,
    /// The members of each failed trial, in order of seats.
    failures: Vec<Vec<Seat>>,
    /// For each seat, the failures that hold it.
    failed_in: Vec<Vec<usize>>,
    cleared: Vec<bool>,
    /// For each seat, the factor that hints put on its odds.
    hint: Vec<f64>,
    flake: f64,
    /// The present estimate of the share of submissions that are broken.
    rate: f64,
    broken: Vec<Worlds>,
    dice: Dice,
}

impl<'a> Sampler<'a> {
    fn new(board: &'a Board<'a>) -> Self {
        let count = board.queue.len();
        let flake = (f64::from(board.record.flakes) + USUAL_FLAKES * USUAL_FLAKES_WEIGHT)
            / (f64::from(board.record.runs) + USUAL_FLAKES_WEIGHT);
        let mut sampler = Self {
            board,
            failures: Vec::new(),
            failed_in: vec![Vec::new(); count],
            cleared: vec![false; count],
            hint: vec![1.0; count],
            flake: flake.clamp(0.002, 0.3),
            rate: 0.0,
            broken: vec![Worlds::NONE; count],
            dice: Dice::new(0),
        };
        let trials = board.evidence.trials();
        for trial in trials.iter().filter(|t| t.passed()) {
            board.seats(&trial.open).into_iter().for_each(|seat| sampler.cleared[seat] = true);
        }
        for trial in trials.iter().filter(|t| t.failed_check().is_some()) {
            let seats = board.seats(&trial.open);
            // A member that is out of the queue for a while may be the cause.
            if !seats.is_empty() && seats.len() == trial.open.len() {
                sampler.add_failure(seats, &board.seats(trial.named()));
            }
        }
        sampler
    }

    fn add_failure(&mut self, mut seats: Vec<Seat>, named: &[Seat]) {
        seats.sort_unstable();
        // Output that names most members, or only those that have passed since, points at nobody.
        let telling =
            named.len() * 2 <= seats.len() && named.iter().any(|&seat| !self.cleared[seat]);
        for &seat in &seats {
            self.failed_in[seat].push(self.failures.len());
            if telling && named.contains(&seat) {
                self.hint[seat] = NAMED;
            } else if telling && self.hint[seat] < NAMED {
                self.hint[seat] = UNNAMED;
            }
        }
        self.failures.push(seats);
    }

    fn sample(&mut self) {
        let (suspects, others): (Vec<_>, Vec<_>) =
            (0..self.broken.len()).partition(|&s| !self.failed_in[s].is_empty());
        self.estimate_rate();
        self.explain_failures();
        for _ in 0..SWEEPS {
            self.estimate_rate();
            self.sweep(&suspects);
        }
        for seat in others {
            self.broken[seat] = Dice::new(self.board.entry(seat).id.0.cast_unsigned())
                .roll(chance(self.odds(seat)));
        }
    }

    fn estimate_rate(&mut self) {
        let record = self.board.record;
        let mut broken = f64::from(record.failed) + USUAL_RATE * USUAL_RATE_WEIGHT;
        let mut seen = f64::from(record.failed) + f64::from(record.landed) + USUAL_RATE_WEIGHT;
        for seat in (0..self.broken.len())
            .filter(|&seat| self.cleared[seat] || !self.failed_in[seat].is_empty())
        {
            broken += self.broken[seat].chance();
            seen += 1.0;
        }
        self.rate = broken / seen;
    }

    fn odds(&self, seat: Seat) -> f64 {
        let plain = self.rate / (1.0 - self.rate);
        if self.cleared[seat] {
            CLEARED_ODDS * self.hint[seat].max(1.0)
        } else {
            plain * self.hint[seat]
        }
    }

    /// Gives the sampling a fair start: each failure, smallest first, gets a culprit where it has none.
    fn explain_failures(&mut self) {
        let mut smallest_first: Vec<_> = self.failures.iter().collect();
        smallest_first.sort_by_key(|seats| seats.len());
        for seats in smallest_first {
            let mut unexplained =
                seats.iter().fold(Worlds::ALL, |worlds, &seat| worlds & !self.broken[seat]);
            let mut weight_left =
                self.flake + seats.iter().map(|&seat| self.odds(seat)).sum::<f64>();
            for &seat in seats {
                if unexplained.is_empty() {
                    break;
                }
                let weight = self.odds(seat);
                let chosen = unexplained & self.dice.roll(weight / weight_left);
                self.broken[seat] = self.broken[seat] | chosen;
                unexplained = unexplained & !chosen;
                weight_left -= weight;
            }
        }
    }

    /// Draws each suspect again, in all worlds at once, given all the others.
    fn sweep(&mut self, suspects: &[Seat]) {
        // Per failure, the worlds explained by members already drawn, and a stack of those explained by the rest.
        let mut by_earlier = vec![Worlds::NONE; self.failures.len()];
        let mut by_later = vec![vec![Worlds::NONE]; self.failures.len()];
        for (stack, seats) in by_later.iter_mut().zip(&self.failures) {
            seats[1..]
                .iter()
                .rev()
                .for_each(|&seat| stack.push(stack[stack.len() - 1] | self.broken[seat]));
        }
        for &seat in suspects {
            // The worlds in which at least one, two and three failures have no other culprit.
            let mut rests_on = [Worlds::NONE; 3];
            for &failure in &self.failed_in[seat] {
                let sole = !(by_earlier[failure] | by_later[failure].pop().unwrap_or(Worlds::NONE));
                rests_on = [
                    rests_on[0] | sole,
                    rests_on[1] | rests_on[0] & sole,
                    rests_on[2] | rests_on[1] & sole,
                ];
            }
            let mut odds = self.odds(seat);
            let mut broken = self.dice.roll(chance(odds));
            for worlds in rests_on.into_iter().take_while(|worlds| !worlds.is_empty()) {
                odds /= self.flake;
                broken = broken & !worlds | worlds & self.dice.roll(chance(odds));
            }
            self.broken[seat] = broken;
            for &failure in &self.failed_in[seat] {
                by_earlier[failure] = by_earlier[failure] | broken;
            }
        }
    }

    /// Averages over entries with the same evidence, so that chance never reorders equals.
    fn suspicions(&self) -> Vec<f64> {
        let likeness =
            |seat: Seat| (&self.failed_in[seat], self.cleared[seat], self.hint[seat].to_bits());
        let mut groups: BTreeMap<_, (f64, f64)> = BTreeMap::new();
        for (seat, broken) in self.broken.iter().enumerate() {
            let (sum, count) = groups.entry(likeness(seat)).or_default();
            *sum += broken.chance();
            *count += 1.0;
        }
        (0..self.broken.len())
            .map(|seat| groups[&likeness(seat)])
            .map(|(sum, count)| sum / count)
            .collect()
    }
}

fn chance(odds: f64) -> f64 {
    odds / (1.0 + odds)
}
