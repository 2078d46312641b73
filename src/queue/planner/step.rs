//! One planning step: land, else blame, else choose what to run.

use super::board::Board;
use super::{Action, Plan, Situation, case, landing, red, search};

/// The next actions for one target.
///
/// Call it again after a `Land` or `Blame`, whenever the queue or the evidence changes, and at `wake_at`.
pub fn plan(situation: &Situation) -> Plan {
    let board = Board::new(situation);
    Plan { red: red::shown_by(&board), ..choose(&board) }
}

fn choose(board: &Board) -> Plan {
    if let Some(trial) = landing::ready(board) {
        return Plan { actions: vec![Action::Land(trial.members.clone())], ..Plan::default() };
    }
    if !board.evidence.health().is_sound() {
        return red::plan(board);
    }
    let cases = case::open_cases(board);
    match cases.iter().find_map(|case| case.blame(board)) {
        Some(blame) => Plan { actions: vec![blame], ..Plan::default() },
        None => search::plan(board, &cases),
    }
}
