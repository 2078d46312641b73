//! Whether the target passes its own checks.

use std::collections::BTreeMap;
use std::time::Duration;

use super::trial::{Moment, Trial};
use super::{CheckId, TrialId};

/// The failures of the present tip since it last passed.
#[derive(Clone, Copy, Debug)]
pub(super) struct Streak {
    pub failures: u32,
    pub latest: TrialId,
    pub ended_at: Duration,
    /// Whether a user has asked for another try since.
    pub probe_wanted: bool,
}

/// What runs of the target itself have shown.
#[derive(Clone, Debug, Default)]
pub(super) struct Health {
    /// Checks that the target failed and has not really passed since, and when that run began.
    failing: BTreeMap<CheckId, Moment>,
    pub streak: Option<Streak>,
}

impl Health {
    pub fn failing(&self) -> impl Iterator<Item = CheckId> {
        self.failing.keys().copied()
    }

    pub fn is_sound(&self) -> bool {
        self.failing.is_empty()
    }

    /// Notes that the present tip failed `check`.
    pub fn failed(&mut self, trial: &Trial, check: CheckId, now: Duration) {
        self.failing.insert(check, trial.began);
        let failures = self.streak.map_or(1, |streak| streak.failures.saturating_add(1));
        self.streak =
            Some(Streak { failures, latest: trial.id, ended_at: now, probe_wanted: false });
    }

    /// Notes that the present tip passed, and returns the checks that have thereby recovered.
    pub fn passed(&mut self, trial: &Trial) -> Vec<CheckId> {
        let recovered = self
            .failing
            .extract_if(.., |&check, since| *since < trial.began && trial.really_passed(check))
            .map(|(check, _)| check)
            .collect();
        if self.is_sound() {
            self.streak = None;
        }
        recovered
    }
}
