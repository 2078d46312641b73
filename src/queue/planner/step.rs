//! One planning step: land, else blame, else choose what to run.

use super::belief::Belief;
use super::board::Board;
use super::landing::Landing;
use super::{Action, Plan, Situation, case, landing, lead, red, search};

/// The next actions for one target.
///
/// Call it again after a `Land` or `Blame`, whenever the queue or the evidence changes, and at `wake_at`.
pub fn plan(situation: &Situation) -> Plan {
    let board = Board::new(situation);
    Plan { red: red::shown_by(&board), ..choose(&board) }
}

fn choose(board: &Board) -> Plan {
    let only = |action| Plan { actions: vec![action], ..Plan::default() };
    let belief = Belief::new(board);
    let lead = lead::lead(board, &belief);
    let land_by = match landing::choose(board, &belief, lead) {
        Landing::Now(trial) => return only(Action::Land(trial.members.clone())),
        Landing::Later(deadline) => deadline,
    };
    if !board.evidence.health().is_sound() {
        return red::plan(board);
    }
    let cases = case::open_cases(board);
    if let Some(blame) = cases.iter().find_map(|case| case.blame(board)) {
        return only(blame);
    }
    let plan = search::plan(board, &belief, &cases, lead);
    Plan { wake_at: plan.wake_at.into_iter().chain(land_by).min(), ..plan }
}
