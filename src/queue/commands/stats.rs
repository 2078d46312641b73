//! Figures about the recent past. The window is bounded, so they cost the same however old the queue is.

use std::time::Duration;

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::Serialize;

use super::Queue;
use crate::base::Result;
use crate::queue::store::CheckHistory;
use crate::queue::{StateName, Submission};

const VERDICTS: u32 = 500;
const RUNS: u32 = 2000;

/// How the queue has fared lately.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Stats {
    /// When the oldest submission that is counted was queued; null if there is none.
    #[schemars(with = "Option<String>")]
    pub since: Option<Timestamp>,
    /// The submissions that landed.
    pub landed: Waits,
    /// Those that failed a check.
    pub failed: Waits,
    /// Those that conflicted.
    pub conflicted: Waits,
    /// Landings for each hour in which one of the counted submissions was waiting.
    pub landed_per_busy_hour: Option<f64>,
    /// Each check's record.
    pub checks: Vec<CheckStats>,
    /// The runs of checks that were begun, second opinions and cancelled ones included.
    pub runs: u32,
    /// The fewest runs that checking one submission at a time would have taken, less `runs`.
    pub runs_saved: i64,
}

/// The time from submission to verdict, for one kind of verdict.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Waits {
    /// How many there were.
    pub count: u32,
    /// The median.
    pub median_seconds: Option<f64>,
    /// The 90th percentile.
    pub p90_seconds: Option<f64>,
    /// The longest.
    pub max_seconds: Option<f64>,
}

/// One check's record.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct CheckStats {
    /// Its name.
    pub name: String,
    /// Its runs that passed or failed.
    pub runs: u32,
    /// The share of those that failed, flakes included.
    pub failure_rate: f64,
    /// The share that failed on work that passed later.
    pub flake_rate: f64,
    /// The mean length of a pass, or of a failure if none has passed.
    pub typical_seconds: f64,
}

impl Queue {
    /// Figures for the latest 500 verdicts, or for as many as the latest 2,000 runs cover.
    pub fn stats(&self) -> Result<Stats> {
        self.store.read(|records| {
            let (mut decided, mut starts) = (records.decided(VERDICTS)?, records.run_starts(RUNS)?);
            if let Some(oldest) = starts.get(RUNS as usize - 1) {
                decided.retain(|submission| submission.submitted_at >= *oldest);
            }
            let since = decided.iter().map(|submission| submission.submitted_at).min();
            starts.retain(|start| since.is_none_or(|since| *start >= since));
            let runs = starts.len() as u32;
            let checks: Vec<_> = records.check_history(runs)?.into_iter().map(Into::into).collect();
            let (landed, failed) =
                (Waits::of(&decided, StateName::Landed), Waits::of(&decided, StateName::Failed));
            // A failure needs one run at least, and a landing one of every check.
            let one_at_a_time =
                i64::from(landed.count) * checks.len() as i64 + i64::from(failed.count);
            let hours = busy_time(&decided).as_secs_f64() / 3600.0;
            Ok(Stats {
                since,
                landed_per_busy_hour: (hours > 0.0).then(|| f64::from(landed.count) / hours),
                landed,
                failed,
                conflicted: Waits::of(&decided, StateName::Conflict),
                checks,
                runs,
                runs_saved: one_at_a_time - i64::from(runs),
            })
        })
    }
}

impl Waits {
    fn of(decided: &[Submission], state: StateName) -> Self {
        let alike = decided.iter().filter(|submission| submission.state.name() == state);
        let mut waits: Vec<_> =
            alike.filter_map(|it| Some(between(it.submitted_at, it.decided_at?))).collect();
        waits.sort();
        let percentile = |percent: usize| {
            waits
                .get((waits.len() * percent).div_ceil(100).checked_sub(1)?)
                .map(Duration::as_secs_f64)
        };
        Self {
            count: waits.len() as u32,
            median_seconds: percentile(50),
            p90_seconds: percentile(90),
            max_seconds: percentile(100),
        }
    }
}

impl From<CheckHistory> for CheckStats {
    fn from(CheckHistory { name, runs, failures, flakes, typical }: CheckHistory) -> Self {
        let rate = |count| f64::from(count) / f64::from(runs);
        let (failure_rate, flake_rate) = (rate(failures), rate(flakes));
        Self { name, runs, failure_rate, flake_rate, typical_seconds: typical.as_secs_f64() }
    }
}

/// The time during which at least one of these waited.
fn busy_time(decided: &[Submission]) -> Duration {
    let mut spans: Vec<_> =
        decided.iter().filter_map(|it| Some((it.submitted_at, it.decided_at?))).collect();
    spans.sort();
    let (mut busy, mut counted_to) = (Duration::ZERO, Timestamp::MIN);
    for (from, to) in spans {
        busy += between(from.max(counted_to), to);
        counted_to = counted_to.max(to);
    }
    busy
}

fn between(from: Timestamp, to: Timestamp) -> Duration {
    to.duration_since(from).try_into().unwrap_or_default()
}
