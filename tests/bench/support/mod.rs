//! What the benchmarks share: the tests' lab, large repositories, processes and tables.

#![allow(dead_code, unused_imports, reason = "each benchmark uses a part")]

mod fixtures;
#[path = "../../e2e/lab/mod.rs"]
mod lab;
mod processes;
mod report;

pub use fixtures::{Import, repository, source_file};
pub use lab::{Cmd, Dir, Gate, Lab, Run, WEIR};
pub use processes::{Process, Role, processes, settle};
pub use report::{arguments, median, print_table, timed};
