//! A merge queue for coding agents that work in git worktrees.
//!
//! weir's interface is its command line and its JSON. The library offers the two executables' entry
//! points, and the [`planner`], which is pure and can be driven by a simulator.
//! `docs/architecture.md` is the map of the rest.

#![warn(missing_docs)]

mod base;
mod cli;
mod driver;
mod git;
mod queue;
mod setup;
mod worktree;

pub use cli::{weir, wt_submit};
pub use queue::{SubmissionId, planner};

/// What the tests and benchmarks need to recognise and clean up after weir. Not for other use.
#[doc(hidden)]
pub mod harness {
    pub use crate::base::dirs::delete;
    pub use crate::base::process::INTERNAL;
    pub use crate::base::process_table::kill_marked;
    pub use crate::base::text::unique_name;
    pub use crate::queue::RUNNER_JOB;
}
