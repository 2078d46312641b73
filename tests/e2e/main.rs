//! The real executables, on real git.

#![allow(clippy::unwrap_used)]

mod executors;
mod lab;
mod queue;
mod readme;
mod remote;
mod ui;
mod worktree;
