//! Chooses the passed tree that becomes the target, and when.

use std::time::Duration;

use super::belief::Belief;
use super::board::Board;
use super::seats::{Seat, SeatSet};
use super::trial::Trial;

/// How far into a typical run a trial may be before a pass stops waiting for it.
const LATEST: f64 = 1.3;

/// What to do about the trials that have passed.
pub(super) enum Landing<'a> {
    Now(&'a Trial),
    /// Nothing is ready, or a landing would spoil a run that matters more; ask again by this time.
    Later(Option<Duration>),
}

/// A trial of the present target that has passed, or still may.
struct Contender<'a> {
    trial: &'a Trial,
    members: SeatSet,
    size: f64,
    chance: f64,
}

/// Picks among the passed trials of the present target; nothing else can ever land.
pub(super) fn choose<'a>(board: &Board<'a>, belief: &Belief, lead: Option<Seat>) -> Landing<'a> {
    let contenders = contenders(board, belief);
    let fits = |contender: &&Contender| contender.trial.members.len() <= board.batch;
    let holds_lead =
        |contender: &Contender| lead.is_some_and(|seat| contender.members.contains(seat));
    // How many can be expected to land by way of a contender, with the trials that build on it.
    let reach = |contender: &Contender| {
        let above = contenders.iter().filter(|other| contender.members.is_within(&other.members));
        above.map(|other| other.chance * other.size).fold(0.0, f64::max)
    };
    let passes = contenders.iter().rev().filter(|contender| contender.trial.passed()).filter(fits);
    let best = passes
        .max_by_key(|pass| (holds_lead(pass), reach(pass).to_bits(), pass.trial.members.len()));
    let Some(pass) = best else { return Landing::Later(None) };
    if holds_lead(pass) || !board.evidence.health().is_sound() {
        return Landing::Now(pass.trial);
    }

    let running = contenders.iter().filter(|contender| contender.trial.is_running());
    let (spared, spoilt): (Vec<_>, Vec<_>) =
        running.partition(|other| pass.members.is_within(&other.members));
    let lead_is_hopeful = lead.is_some_and(|seat| !belief.is_suspect(seat));
    if lead_is_hopeful
        && spoilt.iter().copied().any(holds_lead)
        && !spared.into_iter().any(holds_lead)
    {
        return Landing::Later(None);
    }
    let in_hand = reach(pass);
    let is_worth_the_wait = |other: &&Contender| {
        reach(other) - other.chance * in_hand
            > pass.size * (1.0 - board.progress(other.trial)).abs()
    };
    let awaited = spoilt.into_iter().filter(fits).filter(is_worth_the_wait);
    let deadlines = awaited.map(|other| other.trial.started_at + board.run.mul_f64(LATEST));
    match deadlines.filter(|&deadline| deadline > board.now).min() {
        Some(deadline) if board.progress(pass.trial) < 1.0 + LATEST => {
            Landing::Later(Some(deadline))
        }
        _ => Landing::Now(pass.trial),
    }
}

fn contenders<'a>(board: &Board<'a>, belief: &Belief) -> Vec<Contender<'a>> {
    let contender = |trial: &'a Trial| {
        let seats = board.seats(&trial.members);
        let chance = if trial.passed() { 1.0 } else { belief.passes(&seats).chance() };
        Contender { trial, members: board.set_of(&seats), size: seats.len() as f64, chance }
    };
    board
        .evidence
        .trials()
        .iter()
        .filter(|t| (t.passed() || t.is_running()) && board.could_land(t))
        .map(contender)
        .collect()
}
