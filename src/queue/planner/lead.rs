//! The one entry that goes first whatever the odds, so that priority holds and nobody starves.

use super::belief::Belief;
use super::board::Board;
use super::seats::Seat;

/// How many decisions on later arrivals an entry sits through before it takes the lead.
const PATIENCE: usize = 12;
/// How many runs' lengths it must also have waited, since many slots decide many things at once.
const PATIENCE_IN_RUNS: u32 = 6;

/// The entry whose next run takes the first free slot, and is spoilt by no other landing.
pub(super) fn lead(board: &Board, belief: &Belief) -> Option<Seat> {
    let mut seat = overdue(board).or_else(|| urgent(board)).or_else(|| loner(board, belief))?;
    // What it depends on must be decided first. The count only guards against a cycle.
    for _ in board.queue {
        let Some(needed) = board.entry(seat).after.first() else { break };
        seat = board.seat(*needed)?;
    }
    Some(seat)
}

/// The oldest entry, once it has been passed over too often.
///
/// Those that arrived along with it do not count: they are finitely many, and deciding the easy ones first is the point.
fn overdue(board: &Board) -> Option<Seat> {
    let oldest = board
        .queue
        .first()
        .filter(|entry| board.now >= entry.arrived + board.run * PATIENCE_IN_RUNS)?;
    let last_peer = board
        .queue
        .iter()
        .take_while(|entry| entry.arrived <= oldest.arrived + board.run)
        .last()?
        .id;
    let passed_over =
        board.evidence.decisions().filter(|decision| decision.ids.iter().any(|&id| id > last_peer));
    (passed_over.count() >= PATIENCE).then_some(0)
}

/// The first entry in rank, if it owes that to its priority.
fn urgent(board: &Board) -> Option<Seat> {
    let (&first, &last) = (board.ranked.first()?, board.ranked.last()?);
    (board.entry(first).priority > board.entry(last).priority).then_some(first)
}

/// An entry that must run alone, once its turn has come: no batch would ever take it along.
fn loner(board: &Board, belief: &Belief) -> Option<Seat> {
    board
        .ranked
        .iter()
        .copied()
        .find(|&seat| !belief.is_suspect(seat))
        .filter(|&seat| board.entry(seat).alone)
}
