//! What a set of trials is expected to decide, and so what one more would add.
//!
//! Worth is counted in submissions decided. A landing counts in full. A pass that cannot land
//! counts in part, since its members then land with little risk, and so does a failure that
//! brings a verdict nearer.

use super::belief::Belief;
use super::board::Board;
use super::seats::{Seat, SeatSet};
use super::worlds::Worlds;

/// The share of a landing's worth that lies in knowing that the member is good.
const KNOWING: f64 = 0.5;
/// The share of that which a failure gives when its output names the culprits.
const NAMING: f64 = 0.5;
/// A bonus on a candidate for its chance to fail, since a failure narrows the search too.
const DARING: f64 = 0.5;
/// The most runs by which a pass is expected to wait for a larger one that it would spoil.
const LONGEST_LAG: f64 = 0.3;

/// A trial, under way or imagined.
#[derive(Clone, Copy)]
pub(super) struct Attempt<'a> {
    pub seats: &'a [Seat],
    /// The same seats.
    pub members: &'a SeatSet,
    /// How many of the first seats are those of an attempt that the forecast already has.
    pub base: usize,
    pub passes: Worlds,
    /// The runs' lengths until it ends.
    pub remaining: f64,
    /// Whether its tree can become the target.
    pub valid: bool,
}

impl<'a> Attempt<'a> {
    /// An attempt that starts now, on the present target.
    pub fn new(seats: &'a [Seat], members: &'a SeatSet, passes: Worlds) -> Self {
        Self { seats, members, base: 0, passes, remaining: 1.0, valid: true }
    }
}

/// Where the target stands once the trials have ended, in some of the worlds.
pub(super) struct Prospect {
    pub seats: Vec<Seat>,
    pub worlds: Worlds,
    remaining: f64,
    members: SeatSet,
}

/// The joint outlook of the attempts added so far, which must come in the order of their start.
pub(super) struct Forecast<'a> {
    board: &'a Board<'a>,
    belief: &'a Belief,
    /// These share out the worlds; in the first, nothing lands.
    prospects: Vec<Prospect>,
    /// For each seat, the worlds in which an attempt that holds it passes.
    covered: Vec<Worlds>,
    /// For each seat, the chance of that.
    coverage: Vec<f64>,
    /// For each seat, whether an attempt holds it.
    held: Vec<bool>,
    /// For each seat, the worlds in which an attempt gives a failure that counts against it.
    accused: Vec<Worlds>,
    /// [`KNOWING`], but less where batches are so small that a known good entry still needs a run of its own.
    knowing: f64,
    /// The worth of all attempts together.
    pub worth: f64,
}

impl<'a> Forecast<'a> {
    pub fn new(board: &'a Board<'a>, belief: &'a Belief) -> Self {
        let count = board.queue.len();
        let members = board.set_of(&[]);
        Self {
            board,
            belief,
            prospects: vec![Prospect {
                seats: Vec::new(),
                worlds: Worlds::ALL,
                remaining: 0.0,
                members,
            }],
            covered: vec![Worlds::NONE; count],
            coverage: vec![0.0; count],
            held: vec![false; count],
            accused: vec![Worlds::NONE; count],
            knowing: KNOWING * board.batch as f64 / (board.batch as f64 + 1.5),
            worth: 0.0,
        }
    }

    /// The likeliest trees to land, for a candidate to build on.
    pub fn likeliest(&self, count: usize) -> Vec<&Prospect> {
        let mut prospects: Vec<_> =
            self.prospects[1..].iter().map(|p| (p.worlds.chance(), p)).collect();
        prospects.sort_by(|a, b| b.0.total_cmp(&a.0));
        prospects.into_iter().take(count).map(|(_, prospect)| prospect).collect()
    }

    /// The worlds in which the attempts land less than they do on average.
    pub fn idle(&self) -> Worlds {
        let mean: f64 =
            self.prospects.iter().map(|p| p.seats.len() as f64 * p.worlds.chance()).sum();
        let poor = self.prospects.iter().filter(|prospect| prospect.seats.len() as f64 <= mean);
        poor.fold(Worlds::NONE, |worlds, prospect| worlds | prospect.worlds)
    }

    /// The chance that the entry is good and that no attempt shows it.
    pub fn uncleared(&self, seat: Seat) -> f64 {
        (1.0 - self.belief.suspicion[seat] - self.coverage[seat]).max(0.0)
    }

    /// What a run of the entry alone would add by passing, if it did not land.
    pub fn acquittal(&self, seat: Seat) -> f64 {
        KNOWING * self.uncleared(seat)
    }

    /// What a run of the entry alone would add by failing.
    pub fn accusation_worth(&self, seat: Seat) -> f64 {
        self.step_to_verdict() * self.unaccused(seat).chance()
    }

    /// A verdict takes its failures, and a share in a run of the target.
    fn step_to_verdict(&self) -> f64 {
        1.0 / (f64::from(self.board.retries) + 1.5)
    }

    /// The worlds in which the entry is broken and no attempt would show it.
    fn unaccused(&self, seat: Seat) -> Worlds {
        self.belief.broken[seat] & !self.accused[seat]
    }

    /// What the attempt would add.
    pub fn gain(&self, attempt: Attempt) -> f64 {
        let (mut landed, mut lands) = (0.0, Worlds::NONE);
        for prospect in &self.prospects {
            if let Some(more) = self.advance(prospect, attempt) {
                let worlds = prospect.worlds & attempt.passes;
                landed += more * worlds.chance();
                lands = lands | worlds;
            }
        }
        let (passes, lands_chance) = (attempt.passes.chance(), lands.chance());
        let named = NAMING * self.board.evidence.naming() * (1.0 - passes);
        let mut known = 0.0;
        for &seat in &attempt.seats[attempt.base..] {
            let cleared = self.belief.cleared[seat];
            known += match (self.held[seat], cleared) {
                (false, false) if self.belief.has_failed[seat] => passes,
                (false, false) => passes + named * (1.0 - self.belief.suspicion[seat]),
                (false, true) => lands_chance,
                (true, _) => {
                    (if cleared { lands } else { attempt.passes } & !self.covered[seat]).chance()
                }
            };
        }
        let accusing = self.accusation(attempt).map_or(0.0, |(_, worlds)| worlds.chance());
        ((1.0 - self.knowing) * landed + self.knowing * known) * (1.0 + DARING * (1.0 - passes))
            + self.step_to_verdict() * accusing
    }

    /// What a run that starts now on `seats` would add.
    pub fn gain_of_new(&self, seats: &[Seat]) -> f64 {
        self.gain(Attempt::new(seats, &self.board.set_of(seats), self.belief.passes(seats)))
    }

    /// Takes the attempt in.
    pub fn add(&mut self, attempt: Attempt) {
        self.worth += self.gain(attempt);
        if let Some((seat, worlds)) = self.accusation(attempt) {
            self.accused[seat] = self.accused[seat] | worlds;
        }
        for &seat in
            attempt.seats.iter().filter(|&&seat| attempt.valid || !self.belief.cleared[seat])
        {
            self.covered[seat] = self.covered[seat] | attempt.passes;
            self.coverage[seat] = self.covered[seat].chance();
            self.held[seat] = true;
        }
        let mut worlds = Worlds::NONE;
        for index in 0..self.prospects.len() {
            if self.advance(&self.prospects[index], attempt).is_some() {
                let earlier = &mut self.prospects[index].worlds;
                worlds = worlds | *earlier & attempt.passes;
                *earlier = *earlier & !attempt.passes;
            }
        }
        let members = attempt.members.clone();
        self.prospects.push(Prospect {
            seats: attempt.seats.to_vec(),
            worlds,
            remaining: attempt.remaining,
            members,
        });
        self.prospects.retain(|prospect| prospect.seats.is_empty() || !prospect.worlds.is_empty());
    }

    /// How many more land if the attempt passes where `prospect` stood, if it lands there at all.
    fn advance(&self, prospect: &Prospect, attempt: Attempt) -> Option<f64> {
        let more = attempt
            .seats
            .len()
            .checked_sub(prospect.seats.len())
            .filter(|&more| more > 0 && attempt.valid)?;
        if more > self.board.batch {
            return None;
        }
        if prospect.members.is_within(attempt.members) {
            return Some(more as f64);
        }
        let lag = attempt.remaining - prospect.remaining;
        let net = more as f64 - lag * prospect.seats.len() as f64;
        (lag <= LONGEST_LAG && net > 0.0 && attempt.seats.len() <= self.board.batch).then_some(net)
    }

    /// The member that the attempt adds to a prospect, and the worlds in which it newly fails there.
    fn accusation(&self, attempt: Attempt) -> Option<(Seat, Worlds)> {
        if let [seat] = *attempt.seats {
            return Some((seat, self.unaccused(seat)));
        }
        let is_base = |p: &&Prospect| {
            p.seats.len() + 1 == attempt.seats.len() && p.members.is_within(attempt.members)
        };
        let base = self.prospects.iter().find(is_base)?;
        let seat = *attempt.seats.iter().find(|&&seat| !base.members.contains(seat))?;
        Some((seat, base.worlds & self.unaccused(seat)))
    }
}
