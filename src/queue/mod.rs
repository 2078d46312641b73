//! The core: policy, store, planner, runner, checks, landing and release.

mod id;
pub mod planner;

pub use id::SubmissionId;
