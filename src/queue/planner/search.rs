//! Chooses the candidates to run.

use super::board::{Board, Draft};
use super::case::Case;
use super::{Action, Plan};

pub(super) fn plan(board: &Board, cases: &[Case]) -> Plan {
    let (useful, useless): (Vec<_>, Vec<_>) =
        board.running.iter().copied().partition(|t| !t.orphaned);
    let mut plan =
        Plan { actions: useless.iter().map(|t| Action::Cancel(t.id)).collect(), ..Plan::default() };
    if !useful.is_empty() || board.slots == 0 {
        return plan;
    }
    if let Some((case, lack)) =
        cases.iter().find_map(|case| Some((case, case.lack(board, &useful)?)))
    {
        let seats = if lack.vouch { Vec::new() } else { vec![case.seat] };
        plan.actions.push(board.start(&seats, vec![case.check]));
        return plan;
    }
    let failures = board.evidence.trials().iter().filter(|t| t.failed_check().is_some());
    let failed = failures
        .map(|t| board.seats(&t.open))
        .filter(|seats| !seats.is_empty())
        .min_by_key(Vec::len);
    let limit =
        failed.as_ref().map_or(board.batch, |seats| seats.len().div_ceil(2).min(board.batch));
    let mut draft = Draft::new(board);
    for &seat in failed.iter().flatten().chain(&board.ranked) {
        draft.add(seat, limit);
    }
    if !draft.seats.is_empty() {
        plan.actions.push(board.start(&draft.seats, Vec::new()));
    }
    plan
}
