//! Finds the candidate that would add the most to a forecast.
//!
//! It lines the entries up in a few ways, puts each line on the target and on the trees that are
//! likeliest to land, and weighs the prefixes.

use std::cmp::Reverse;

use super::belief::Belief;
use super::board::{Board, Draft};
use super::forecast::{Attempt, Forecast};
use super::seats::{Seat, SeatSet};
use super::worlds::Worlds;

/// How many of the likeliest trees are tried as a base.
const BASES: usize = 2;
/// The most entries in a line that is made anew for each slot.
const LONGEST_SIDE_LINE: usize = 128;
/// Each prefix that is weighed is longer than the last by this share.
const STEP: f64 = 0.25;
/// A line is followed until its chance to pass falls below this.
const HOPELESS: f64 = 0.04;

/// A candidate and what it would add.
#[derive(Clone, Debug)]
pub(super) struct Proposal {
    pub seats: Vec<Seat>,
    /// How many of the seats are those of a trial that it builds on.
    base: usize,
    pub gain: f64,
}

/// The start of a candidate, which each line extends.
#[derive(Clone)]
struct Stem<'a> {
    draft: Draft<'a>,
    /// How many of the draft's seats are those of the trial that it builds on.
    base: usize,
    /// The most seats that it may grow to.
    limit: usize,
    /// The seats of the base, and the worlds in which they pass.
    members: SeatSet,
    passes: Worlds,
}

/// Makes proposals for one planning step.
pub(super) struct Proposer<'a> {
    board: &'a Board<'a>,
    belief: &'a Belief,
    /// Entries that may share a candidate: by priority, then least suspected, then by arrival.
    safest: Vec<Seat>,
    /// Entries that are only tried one at a time, and have no case against them yet.
    singles: Vec<Seat>,
}

impl<'a> Proposer<'a> {
    pub fn new(board: &'a Board<'a>, belief: &'a Belief, has_case: impl Fn(Seat) -> bool) -> Self {
        // A stack is as doubtful as its most doubtful part.
        let mut doubt = Vec::with_capacity(board.queue.len());
        for (seat, entry) in board.queue.iter().enumerate() {
            let own =
                if entry.alone || belief.is_suspect(seat) { 1.0 } else { belief.suspicion[seat] };
            let below = board
                .seats(&entry.after)
                .into_iter()
                .filter_map(|needed| doubt.get(needed).copied());
            doubt.push(below.fold(own, f64::max));
        }
        let (mut safest, mut singles): (Vec<Seat>, Vec<Seat>) =
            board.ranked.iter().partition(|&&seat| doubt[seat] < 1.0);
        singles.retain(|&seat| !has_case(seat) && board.entry(seat).after.is_empty());
        safest.sort_by_key(|&seat| (Reverse(board.entry(seat).priority), doubt[seat].to_bits()));
        Self { board, belief, safest, singles }
    }

    /// The best candidate, which holds `first` if that is given.
    pub fn best(&self, forecast: &Forecast, first: Option<Seat>) -> Option<Proposal> {
        let mut best = None;
        let bases = forecast.likeliest(BASES);
        let lines = self.lines(forecast);
        for base in [&[][..]].into_iter().chain(bases.iter().map(|prospect| &prospect.seats[..])) {
            let Some(stem) = self.stem(base, first) else { continue };
            for line in &lines {
                self.weigh_prefixes(forecast, stem.clone(), line, &mut best);
            }
        }
        best.map(|proposal| self.in_landing_order(proposal))
    }

    fn lines(&self, forecast: &Forecast) -> Vec<Vec<Seat>> {
        let mut lines = vec![self.safest.clone()];
        if forecast.worth > 0.0 {
            lines.extend(self.lines_beside(forecast));
        }
        let worth =
            |&seat: &Seat| (forecast.accusation_worth(seat) + forecast.acquittal(seat)).to_bits();
        lines.extend(self.singles.iter().copied().rev().max_by_key(worth).map(|seat| vec![seat]));
        lines
    }

    /// Two lines for use beside other trials: what they leave out, and what passes where they fail.
    fn lines_beside(&self, forecast: &Forecast) -> [Vec<Seat>; 2] {
        let (mut cleared, unknown): (Vec<Seat>, Vec<Seat>) =
            self.safest.iter().partition(|&&seat| self.belief.cleared[seat]);
        // Cleared entries ride along at no risk, unless they would take up the batch.
        if cleared.len() * 2 > self.board.batch {
            cleared.clear();
        }
        let key = |(place, &seat): (usize, &Seat)| {
            (Reverse(forecast.uncleared(seat).to_bits()), place, seat)
        };
        let mut keyed: Vec<_> = unknown.iter().enumerate().map(key).collect();
        let longest = self.board.batch.saturating_mul(2).min(LONGEST_SIDE_LINE);
        if keyed.len() > longest {
            keyed.select_nth_unstable(longest);
            keyed.truncate(longest);
        }
        keyed.sort_unstable();
        let left_out: Vec<_> = keyed.into_iter().map(|(_, _, seat)| seat).collect();
        let (mut across, idle) = (left_out.clone(), forecast.idle());
        across.sort_by_cached_key(|&seat| (self.belief.broken[seat] & idle).chance().to_bits());
        [left_out, across].map(|rest| [&cleared[..], &rest].concat())
    }

    fn stem(&self, base: &[Seat], first: Option<Seat>) -> Option<Stem<'a>> {
        let limit = base.len().saturating_add(self.board.batch);
        let mut draft = Draft::new(self.board);
        let is_allowed = base.iter().chain(&first).all(|&seat| draft.add(seat, limit));
        let (members, passes) = (self.board.set_of(base), self.belief.passes(base));
        is_allowed.then_some(Stem { draft, base: base.len(), limit, members, passes })
    }

    /// Raises `best` to the best candidate that a prefix of `line` makes of the stem.
    fn weigh_prefixes(
        &self,
        forecast: &Forecast,
        stem: Stem,
        line: &[Seat],
        best: &mut Option<Proposal>,
    ) {
        let Stem { mut draft, base, limit, mut members, mut passes } = stem;
        let suspicion = &self.belief.suspicion;
        let shortest = draft.seats.len().max(base + 1);
        let mut line = line.iter();
        let mut reaches = |draft: &mut Draft, length: usize| {
            length < draft.seats.len()
                || (length < limit && line.any(|&seat| draft.add(seat, limit)))
        };
        let (mut length, mut weighed) = (base, base);
        let mut goes_on = reaches(&mut draft, length);
        while goes_on {
            let last = draft.seats[length];
            members.insert(last);
            passes = passes & !self.belief.broken[last];
            length += 1;
            goes_on = reaches(&mut draft, length);
            // The best length lies where suspicion steps up, or on a gentle slope that coarse steps find.
            let is_stop = !goes_on
                || (length - weighed) as f64 >= STEP * (length - base) as f64
                || suspicion[draft.seats[length]] > 1.5 * suspicion[last] + 0.005;
            if length >= shortest && is_stop {
                let seats = &draft.seats[..length];
                let gain = forecast.gain(Attempt { base, ..Attempt::new(seats, &members, passes) });
                if best.as_ref().is_none_or(|best| gain > best.gain) {
                    *best = Some(Proposal { seats: seats.to_vec(), base, gain });
                }
                weighed = length;
                // Where failures name their culprits, even a candidate that is sure to fail tells a lot.
                goes_on &= passes.chance() >= HOPELESS || self.board.evidence.naming() >= 0.5;
            }
        }
    }

    fn in_landing_order(&self, mut proposal: Proposal) -> Proposal {
        self.board.sort_by_rank(&mut proposal.seats[proposal.base..]);
        let mut draft = Draft::new(self.board);
        for &seat in &proposal.seats {
            draft.add(seat, usize::MAX);
        }
        Proposal { seats: draft.seats, ..proposal }
    }
}
