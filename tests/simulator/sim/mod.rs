//! A simulated runner for the planner and for three fixed policies, with an audit of every verdict.

mod checks;
mod engine;
mod fixed;
mod ledger;
mod report;
mod suite;
mod workload;

pub use engine::simulate;
pub use fixed::Policy;
pub use report::{Fate, Report};
pub use suite::{GOALS, RATES, mean, steady};
pub use workload::{Arrivals, Incident, RUN, Spec, Submission, Workload};
