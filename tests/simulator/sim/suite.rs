//! The workloads on which waits are measured.

use std::ops::Range;

use weir_queue::planner::Record;

use super::engine::simulate;
use super::fixed::Policy;
use super::workload::{Arrivals, RUN, Spec};

/// The shares of broken submissions at which policies are compared.
pub const RATES: [f64; 7] = [0.0, 0.02, 0.05, 0.1, 0.2, 0.35, 0.5];

/// A workload of the real benchmark, and the mean wait that it must reach there.
pub struct Goal {
    pub name: &'static str,
    /// In seconds, less the half second that git and the processes add.
    pub wait: f64,
    broken: u32,
    named: bool,
    streaming: bool,
    slots: usize,
}

pub const GOALS: [Goal; 6] = [
    Goal {
        name: "at once, all good, 1 slot",
        wait: 3.0,
        broken: 0,
        named: false,
        streaming: false,
        slots: 1,
    },
    Goal {
        name: "at once, 2 named, 1 slot",
        wait: 6.2,
        broken: 2,
        named: true,
        streaming: false,
        slots: 1,
    },
    Goal {
        name: "at once, 2 unnamed, 1 slot",
        wait: 12.9,
        broken: 2,
        named: false,
        streaming: false,
        slots: 1,
    },
    Goal {
        name: "at once, 2 unnamed, 4 slots",
        wait: 6.2,
        broken: 2,
        named: false,
        streaming: false,
        slots: 4,
    },
    Goal {
        name: "stream, 2 named, 1 slot",
        wait: 6.2,
        broken: 2,
        named: true,
        streaming: true,
        slots: 1,
    },
    Goal {
        name: "stream, 2 unnamed, 4 slots",
        wait: 3.5,
        broken: 2,
        named: false,
        streaming: true,
        slots: 4,
    },
];

impl Goal {
    pub fn spec(&self) -> Spec {
        let burst = Spec::default();
        Spec {
            broken: f64::from(self.broken) / burst.count as f64,
            named: f64::from(self.named),
            arrivals: if self.streaming { Arrivals::Apart(RUN / 4) } else { burst.arrivals },
            slots: self.slots,
            ..burst
        }
    }
}

/// Work in a repository whose record of 50 decisions shows the same share of broken submissions.
pub fn steady(broken: f64) -> Spec {
    let failed = (broken * 50.0).round() as u32;
    let record =
        Record { landed: 50 - failed, failed, runs: 50, flakes: 0, typical_run: Some(RUN) };
    Spec { broken, record, uneven: 0.1, ..Spec::default() }
}

/// Figures for one policy on one kind of workload.
#[derive(Clone, Copy, Debug, Default)]
pub struct Mean {
    /// In seconds, over good and broken submissions alike.
    pub wait: f64,
    /// The slots' busy time, in whole runs.
    pub runs: f64,
}

pub fn mean(spec: &Spec, policy: Policy, seeds: Range<u64>) -> Mean {
    let count = seeds.clone().count() as f64;
    let mut mean = Mean::default();
    for seed in seeds {
        let report = simulate(&spec.draw(seed), policy);
        mean.wait += (0..spec.count).map(|id| report.wait(id).as_secs_f64()).sum::<f64>()
            / spec.count as f64
            / count;
        mean.runs += report.busy.div_duration_f64(RUN) / count;
    }
    mean
}
