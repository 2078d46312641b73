//! The rule of evidence: the only way in which a submission comes to be blamed.
//!
//! A failure counts against S if every other member of the trial has since landed, and the target
//! was not itself failing that check. S is convicted by `retries` + 1 such failures of one check, when
//!
//! 1. one of them is of T + S alone, where T is or was the target,
//! 2. T really passed that check in a run begun after the first of them ended, and
//! 3. unless `retries` is 0, one of them began after that run of T ended.
//!
//! The last condition puts the pass between two failures, which one outage cannot explain.
//! Suspicion and hints have no part in this.

use super::trial::{Moment, Tip, Trial};
use crate::queue::SubmissionId;

/// A run, reduced to what the rule asks about it.
#[derive(Clone, Copy, Debug)]
pub(super) struct Run {
    /// For a failure, the tip on which the submission stood alone; for a pass, the tip that passed.
    pub on: Option<Tip>,
    pub began: Moment,
    pub ended: Moment,
}

impl Run {
    pub fn of(trial: &Trial) -> Self {
        Self {
            on: (trial.members.len() <= 1).then_some(trial.tip),
            began: trial.began,
            ended: trial.ended,
        }
    }
}

/// The one submission that a failure of this trial counts against, if there is one.
pub(super) fn accused(trial: &Trial) -> Option<SubmissionId> {
    match trial.open[..] {
        [id] if !trial.orphaned => Some(id),
        _ => None,
    }
}

/// The index of the failure that convicts, given the counted failures and the target's real passes of one check.
pub(super) fn conviction(failures: &[Run], passes: &[Run], retries: u32) -> Option<usize> {
    if failures.len() <= retries as usize {
        return None;
    }
    let vouches = |pass: &Run| {
        failures.iter().any(|failure| failure.ended < pass.began)
            && (retries == 0 || failures.iter().any(|failure| failure.began > pass.ended))
    };
    failures.iter().rposition(|failure| {
        failure.on.is_some() && passes.iter().any(|pass| pass.on == failure.on && vouches(pass))
    })
}
