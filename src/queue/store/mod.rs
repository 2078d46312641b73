//! The record, in SQLite. It is written before weir acts, so any process can carry on from it.

mod columns;
mod database;
mod events;
mod facts;
mod journal;
mod rehearsals;
mod runs;
mod submissions;

pub use database::{Records, Store};
pub use events::Event;
pub use facts::RunnerFacts;
pub use journal::Move;
pub use rehearsals::{Rehearsal, Verdict};
pub use runs::{CheckHistory, NewRun, Run, RunId, RunResult};
