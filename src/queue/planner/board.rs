//! The situation, indexed for one planning step.

use std::cmp::Reverse;
use std::ops::Deref;
use std::time::Duration;

use super::seats::{Seat, SeatSet};
use super::trial::Trial;
use super::{Action, CheckId, Entry, Situation};
use crate::queue::SubmissionId;

/// How long a run is taken to last until one has been timed.
const UNTIMED_RUN: Duration = Duration::from_secs(5);
/// Up to this many slots are taken to share one machine.
const FEW_SLOTS: f64 = 4.0;
const SHORTEST_RUN: Duration = Duration::from_millis(1);

/// A situation with its queue ranked and its relations resolved.
pub(super) struct Board<'a> {
    situation: Situation<'a>,
    /// Every seat, by priority and then by arrival.
    pub ranked: Vec<Seat>,
    pub running: Vec<&'a Trial>,
    /// How long a run is expected to last.
    pub run: Duration,
    after: Vec<Vec<Seat>>,
    conflicts: Vec<Vec<Seat>>,
}

impl<'a> Deref for Board<'a> {
    type Target = Situation<'a>;

    fn deref(&self) -> &Self::Target {
        &self.situation
    }
}

impl<'a> Board<'a> {
    pub fn new(situation: &Situation<'a>) -> Self {
        let queue = situation.queue;
        let mut board = Self {
            situation: Situation { batch: situation.batch.max(1), ..*situation },
            ranked: Vec::new(),
            running: situation.evidence.trials().iter().filter(|t| t.is_running()).collect(),
            run: situation.record.typical_run.unwrap_or(UNTIMED_RUN).max(SHORTEST_RUN),
            after: Vec::new(),
            conflicts: vec![Vec::new(); queue.len()],
        };
        for (seat, entry) in queue.iter().enumerate() {
            board.after.push(board.seats(&entry.after));
            for other in board.seats(&entry.conflicts) {
                board.conflicts[seat].push(other);
                board.conflicts[other].push(seat);
            }
        }
        let mut ranked: Vec<_> = (0..queue.len()).collect();
        board.sort_by_rank(&mut ranked);
        Self { ranked, ..board }
    }

    pub fn entry(&self, seat: Seat) -> &'a Entry {
        &self.situation.queue[seat]
    }

    pub fn seat(&self, id: SubmissionId) -> Option<Seat> {
        self.queue.binary_search_by_key(&id, |entry| entry.id).ok()
    }

    /// The seats of those of `ids` that are queued.
    pub fn seats(&self, ids: &[SubmissionId]) -> Vec<Seat> {
        ids.iter().filter_map(|&id| self.seat(id)).collect()
    }

    pub fn set_of(&self, seats: &[Seat]) -> SeatSet {
        SeatSet::new(seats, self.queue.len())
    }

    /// Whether the trial's tree could become the target, were it to pass and were `batch` no limit.
    pub fn could_land(&self, trial: &Trial) -> bool {
        let fits = |(position, &id): (usize, &SubmissionId)| {
            self.seat(id).map(|seat| self.entry(seat)).is_some_and(|entry| {
                (!entry.alone || trial.members.len() == 1)
                    && entry.after.iter().all(|needed| trial.members[..position].contains(needed))
            })
        };
        self.evidence.is_valid(trial)
            && !trial.members.is_empty()
            && trial.members.iter().enumerate().all(fits)
    }

    /// How much of a typical run has gone by since the trial began; more than 1 if it is late.
    pub fn progress(&self, trial: &Trial) -> f64 {
        self.now.saturating_sub(trial.started_at).div_duration_f64(self.run)
    }

    /// How dear a run is, from 0 to 1: whoever grants many slots has the machines for them.
    pub fn thrift(&self) -> f64 {
        (FEW_SLOTS / self.slots.max(1) as f64).min(1.0)
    }

    /// Sorts seats into landing order, as far as dependencies allow.
    pub fn sort_by_rank(&self, seats: &mut [Seat]) {
        seats.sort_unstable_by_key(|&seat| (Reverse(self.entry(seat).priority), seat));
    }

    pub fn start(&self, seats: &[Seat], rerun: Vec<CheckId>) -> Action {
        Action::Start { members: seats.iter().map(|&seat| self.entry(seat).id).collect(), rerun }
    }
}

/// A candidate being put together, which only ever grows into one that the queue allows.
#[derive(Clone)]
pub(super) struct Draft<'a> {
    board: &'a Board<'a>,
    /// In landing order.
    pub seats: Vec<Seat>,
    held: Vec<bool>,
}

impl<'a> Draft<'a> {
    pub fn new(board: &'a Board<'a>) -> Self {
        Self { board, seats: Vec::new(), held: vec![false; board.queue.len()] }
    }

    /// Adds an entry behind all that it depends on, or nothing if that is not allowed or exceeds `limit`.
    pub fn add(&mut self, seat: Seat, limit: usize) -> bool {
        let before = self.seats.len();
        let (mut next, mut pending) = (seat, Vec::new());
        loop {
            if self.held[next] {
                let Some(dependant) = pending.pop() else { return self.seats.len() > before };
                next = dependant;
            } else if self.seats.len() >= limit
                || pending.len() > self.held.len()
                || !self.admits(next)
            {
                self.seats.drain(before..).for_each(|seat| self.held[seat] = false);
                return false;
            } else if let Some(&needed) =
                self.board.after[next].iter().find(|&&needed| !self.held[needed])
            {
                pending.push(std::mem::replace(&mut next, needed));
            } else {
                self.held[next] = true;
                self.seats.push(next);
            }
        }
    }

    fn admits(&self, seat: Seat) -> bool {
        let alone = |seat| self.board.entry(seat).alone;
        self.seats.first().is_none_or(|&first| !alone(first) && !alone(seat))
            && self.board.after[seat].len() == self.board.entry(seat).after.len()
            && !self.board.conflicts[seat].iter().any(|&other| self.held[other])
    }
}
