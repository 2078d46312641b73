//! The real executables, on real git.

#![allow(clippy::unwrap_used)]

mod lab;
mod queue;
mod ui;
mod worktree;
