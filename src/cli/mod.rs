//! The command line: parses, prints and picks the exit code.

mod args;
mod board;
mod context;
mod control;
mod dispatch;
mod forecast;
mod hook;
mod manual;
mod progress;
mod rehearsal;
mod schema;
mod setup;
mod stats;
mod status;
mod style;
mod submit;
mod tail;
mod tidy;
mod verdict;
mod worktree;

pub use dispatch::{weir, wt_submit};
