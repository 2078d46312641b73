//! What the benchmarks share: the tests' lab, a view of its processes, and the printing of results.

#![allow(dead_code, unused_imports, reason = "each benchmark uses a part")]

#[path = "../../e2e/lab/mod.rs"]
mod lab;
mod processes;
mod report;

pub use lab::{Cmd, Dir, Lab, Run, Running, WEIR};
pub use processes::{Process, Role, processes, settle};
pub use report::{arguments, median, print_table};
