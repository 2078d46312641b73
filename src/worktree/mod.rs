//! The worktree tool: makes worktrees cheaply, keeps their manifest, and removes them safely.

mod files;
mod hooks;
mod ignored;
mod jobs;
mod journal;
mod kept;
mod manifest;
mod plan;
mod readiness;
mod remove;
mod safety;
mod sift;
mod tool;

pub use jobs::run_job;
pub use kept::is_removed_folder;
pub use manifest::{Attempt, AttemptStatus};
pub use plan::Force;
pub use readiness::{DestinationReadiness, Readiness, ReadinessStatus};
pub use remove::{Removed, Remover};
pub use tool::{Settings, Standing, Tenancy, Tool};
