//! Chooses the passed tree that becomes the target.

use super::board::Board;
use super::trial::Trial;

/// The largest passed trial that may land now.
pub(super) fn ready<'a>(board: &Board<'a>) -> Option<&'a Trial> {
    let trials = board.evidence.trials().iter().rev();
    trials
        .filter(|t| t.passed() && t.members.len() <= board.batch && board.could_land(t))
        .max_by_key(|t| t.members.len())
}
