//! `weir worktree`: the commands of the worktree tool.

mod args;
mod commands;
mod report;

pub use args::Command;
pub use commands::{Marked, Restorables, Worktrees, run};
