//! A merge queue for coding agents that work in git worktrees.

pub mod queue;
