//! The core: policy, store, planner, runner, checks, landing and release.
//!
//! It never removes a user's worktree or branch, and knows no worktree tool. Commands go through
//! [`Queue`], which writes to the store and wakes the runner; the runner does the rest.

mod candidate;
mod checks;
mod collisions;
mod commands;
mod id;
mod landing;
mod link;
mod place;
pub mod planner;
pub mod policy;
mod reason;
mod runner;
pub mod store;
mod submission;
mod target;
mod waiter;

pub use commands::{
    Followed, Forecast, LogPiece, Outlook, Overview, Progress, Queue, Rehearsed, Request, Stats,
};
pub use id::SubmissionId;
pub use link::RUNNER_JOB;
pub use reason::{Code, Failure, Reason};
pub use runner::{run_detached, run_resident, run_until_settled};
pub use submission::{Offer, State, StateName, Step, Submission, SubmissionView, Terms};
pub use target::{Location, Target};
