//! Short pauses before a start, when the situation is about to change.
//!
//! There is never a pause while nothing runs, so a lone submission starts at once.

use std::time::Duration;

use super::board::Board;

/// Events within this share of a run belong together.
const TOGETHER: f64 = 0.05;
/// A burst holds back starts until the latest trial has come this far.
const LONGEST_BURST: f64 = 0.5;

/// The time until which nothing should be started, if it is still to come.
pub(super) fn pause(board: &Board) -> Option<Duration> {
    let together = board.run.mul_f64(TOGETHER);
    burst_ends(board, together)
        .max(siblings_end(board, together))
        .filter(|&until| until > board.now)
}

/// While submissions pour in, one restart at the end serves them all.
fn burst_ends(board: &Board, together: Duration) -> Option<Duration> {
    let [.., previous, newest] = board.queue else { return None };
    let limit =
        board.running.last()?.started_at + board.run.mul_f64(LONGEST_BURST * board.thrift());
    (newest.arrived <= previous.arrived + together).then_some(limit.min(newest.arrived + together))
}

/// Trials that began together end together, and the next round is best planned on all their answers.
fn siblings_end(board: &Board, together: Duration) -> Option<Duration> {
    let last = board.evidence.last_run()?;
    let due = |started: Duration| started.abs_diff(last.start) <= together;
    let timely = last.end.saturating_sub(last.start) > board.run / 2;
    (timely && board.running.iter().any(|trial| due(trial.started_at)))
        .then_some(last.end + together)
}
