//! The driver: follows a submission to its verdict, then releases and removes the worktree.
//!
//! It joins the core, which never removes a worktree, and the worktree tool, which knows no queue.

mod profile;
mod removal;
mod submit;
mod tenancy;
mod tidy;

pub use profile::WorktreeProfile;
pub use removal::{Disposal, Fate, Kept, RemovalOptions};
pub use submit::{Driver, Place};
pub use tenancy::{tool_under, worktree_tool};
pub use tidy::{Untidied, landed_worktrees};
