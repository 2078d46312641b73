//! A merge queue for coding agents that work in git worktrees.

pub mod base;
pub mod cli;
pub mod driver;
pub mod git;
pub mod queue;
mod setup;
pub mod worktree;
