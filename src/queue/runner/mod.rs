//! The runner: the one process of a repository that checks, lands and gives verdicts.
//!
//! `serve` is the event loop. Each event ends in one `tick`, which reconciles every target's `lane`
//! with the store and the refs: `observe` reads the target, `admission` takes in new entries, the planner
//! says what to do, `trials` and `verdicts` do it, and `display` writes down where each entry stands.

mod admission;
mod assembly;
mod clients;
mod display;
mod entry;
mod kinship;
mod lane;
mod observe;
mod pins;
mod refusals;
mod rehearsals;
mod serve;
mod shop;
mod start;
mod tick;
mod trials;
mod verdicts;

pub use pins::head_pin;
pub use start::{run_detached, run_resident, run_until_settled};
