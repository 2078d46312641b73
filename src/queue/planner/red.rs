//! Plans for a target that has failed a check of its own.
//!
//! Nobody is blamed meanwhile. The failure gets its second opinions first. Then the target is red:
//! it is probed with back-off, and each entry is tried once in case it is the fix.

use std::collections::BTreeSet;
use std::time::Duration;

use super::board::{Board, Draft};
use super::health::Streak;
use super::{Action, Plan, TrialId};

const SHORTEST_PAUSE: Duration = Duration::from_secs(1);
const LONGEST_PAUSE: Duration = Duration::from_secs(300);

/// The trial that shows the target to be red, once second opinions agree.
pub(super) fn shown_by(board: &Board) -> Option<TrialId> {
    confirmed(board).map(|streak| streak.latest)
}

pub(super) fn plan(board: &Board) -> Plan {
    let red = confirmed(board);
    let mut plan = Plan::default();
    let (useful, useless): (Vec<_>, Vec<_>) = (board.running.iter().copied())
        .partition(|t| board.could_land(t) || (board.evidence.is_valid(t) && t.is_of_target()));
    plan.actions.extend(useless.iter().map(|t| Action::Cancel(t.id)));

    let mut wanted = Vec::new();
    if !board.queue.is_empty() && !useful.iter().any(|t| t.is_of_target()) {
        plan.wake_at = red.map(|streak| next_probe(board, streak)).filter(|&due| due > board.now);
        if plan.wake_at.is_none() {
            wanted.push(Vec::new());
        }
    }
    let free = board.slots.saturating_sub(useful.len());
    if red.is_some() {
        let trials = board.evidence.trials().iter().filter(|t| board.evidence.is_valid(t));
        let tried: BTreeSet<_> = trials.map(|t| &t.members[..]).collect();
        let untried = board.ranked.iter().filter_map(|&seat| {
            let mut draft = Draft::new(board);
            draft.add(seat, board.batch).then_some(draft.seats).filter(|seats| {
                !tried.contains(
                    &seats.iter().map(|&seat| board.entry(seat).id).collect::<Vec<_>>()[..],
                )
            })
        });
        wanted.extend(untried.take(free));
        // Where a run outlasts the pause, a user's probes could otherwise keep a fix from its turn.
        let latest = board.evidence.trials().last();
        if latest.is_some_and(|t| t.is_of_target())
            && wanted.first().is_some_and(Vec::is_empty)
            && wanted.len() > 1
        {
            wanted.swap(0, 1);
        }
    }
    let failing: Vec<_> = board.evidence.health().failing().collect();
    plan.actions.extend(wanted.iter().take(free).map(|seats| board.start(seats, failing.clone())));
    plan
}

fn confirmed(board: &Board) -> Option<Streak> {
    board.evidence.health().streak.filter(|streak| streak.failures > board.retries)
}

fn next_probe(board: &Board, streak: Streak) -> Duration {
    if streak.probe_wanted {
        return board.now;
    }
    let first = board.record.typical_run.unwrap_or_default().max(SHORTEST_PAUSE);
    let probes = streak.failures - board.retries - 1;
    streak.ended_at + first.saturating_mul(2_u32.saturating_pow(probes)).min(LONGEST_PAUSE)
}
