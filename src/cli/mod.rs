//! The command line: parses, prints and picks the exit code.

mod args;
mod context;
mod control;
mod dispatch;
mod progress;
mod setup;
mod status;
mod style;
mod submit;
mod tail;
mod tidy;
mod verdict;
mod worktree;

pub use dispatch::{weir, wt_submit};
