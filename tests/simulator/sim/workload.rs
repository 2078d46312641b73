//! What happens to a queue: who arrives when, what is wrong with them, and what else goes wrong.

use std::ops::Range;
use std::time::Duration;

use fastrand::Rng;
use weir_queue::planner::Record;

/// How long all checks take together.
pub const RUN: Duration = Duration::from_secs(2);

/// How submissions arrive.
#[derive(Clone, Copy, Debug)]
pub enum Arrivals {
    /// At even odds within this time.
    Within(Duration),
    /// At random, this far apart on average.
    Apart(Duration),
}

/// The recipe for a workload; shares and chances run from 0 to 1.
#[derive(Clone, Debug)]
pub struct Spec {
    pub count: usize,
    pub arrivals: Arrivals,
    /// The share of submissions that are broken.
    pub broken: f64,
    /// The chance that the output names a broken submission.
    pub named: f64,
    /// The share of submissions that fail together with an earlier one.
    pub clashing: f64,
    /// The share that does not merge with an earlier one.
    pub conflicting: f64,
    /// The chance that a run of good work fails.
    pub flaky: f64,
    /// The share of a check's length by which it may be shorter or longer.
    pub uneven: f64,
    /// The share of a failing check's length that it may leave out.
    pub early: f64,
    pub checks: u64,
    pub slots: usize,
    pub batch: usize,
    pub retries: u32,
    pub record: Record,
}

impl Default for Spec {
    /// A burst of good work, in a repository that has had one landing.
    fn default() -> Self {
        Self {
            count: 24,
            arrivals: Arrivals::Within(RUN / 4),
            broken: 0.0,
            named: 0.0,
            clashing: 0.0,
            conflicting: 0.0,
            flaky: 0.0,
            uneven: 0.01,
            early: 0.0,
            checks: 1,
            slots: 1,
            batch: 64,
            retries: 1,
            record: Record { landed: 1, runs: 1, typical_run: Some(RUN), ..Record::default() },
        }
    }
}

/// The truth about one submission, whose id is its index.
#[derive(Clone, Debug, Default)]
pub struct Submission {
    pub arrives: Duration,
    pub priority: i32,
    pub alone: bool,
    /// The check that it fails.
    pub breaks: Option<u64>,
    /// Whether a failure's output names it, rightly or not.
    pub named: bool,
    pub clashes_with: Option<usize>,
    pub conflicts_with: Option<usize>,
    pub after: Option<usize>,
    /// Checks whose inputs it leaves alone.
    pub unread_by: Vec<u64>,
    /// Whether it repairs a target that someone broke.
    pub fixes: bool,
}

/// Something that happens from outside.
#[derive(Clone, Debug)]
pub enum Incident {
    Withdraw(usize),
    /// Someone pushes to the target, and may break it.
    Push {
        breaks: bool,
    },
    /// Runs of the first check that begin before this time fail.
    OutageUntil(Duration),
    /// Landings before this time do not go through.
    BlockedUntil(Duration),
    /// The oldest running trial is lost.
    MachineFault,
    Probe,
}

/// One drawn instance of a [`Spec`].
#[derive(Clone, Debug)]
pub struct Workload {
    pub spec: Spec,
    pub seed: u64,
    /// In order of arrival.
    pub submissions: Vec<Submission>,
    pub incidents: Vec<(Duration, Incident)>,
}

impl Spec {
    pub fn draw(&self, seed: u64) -> Workload {
        let mut rng = Rng::with_seed(seed);
        let mut times: Vec<_> = match self.arrivals {
            Arrivals::Within(span) => (0..self.count).map(|_| span.mul_f64(rng.f64())).collect(),
            Arrivals::Apart(gap) => (0..self.count)
                .scan(Duration::ZERO, |time, _| {
                    Some(std::mem::replace(time, *time + gap.mul_f64(-(1.0 - rng.f64()).ln())))
                })
                .collect(),
        };
        times.sort_unstable();
        let mut submissions: Vec<_> = times
            .into_iter()
            .map(|arrives| Submission { arrives, ..Submission::default() })
            .collect();
        // The count is rounded at random, so that it is right on average and varies little.
        let broken = (self.broken * self.count as f64 + rng.f64() * 0.999 + 1e-9) as usize;
        for index in rng.choose_multiple(0..self.count, broken) {
            submissions[index].breaks = Some(rng.u64(..self.checks));
            submissions[index].named = rng.f64() < self.named;
        }
        for (index, submission) in submissions.iter_mut().enumerate().skip(1) {
            submission.clashes_with =
                (rng.f64() < self.clashing).then(|| rng.usize(neighbours(index)));
            submission.conflicts_with =
                (rng.f64() < self.conflicting).then(|| rng.usize(neighbours(index)));
        }
        Workload { spec: self.clone(), seed, submissions, incidents: Vec::new() }
    }
}

/// The earlier submissions that are likely to be queued at the same time.
fn neighbours(index: usize) -> Range<usize> {
    index.saturating_sub(8)..index
}
