//! The command line: parses, prints and picks the exit code.

pub mod context;
pub mod style;
