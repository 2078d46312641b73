//! One soak: the plan, the agents that follow it, the mishaps, and the checker.

mod agent;
mod checker;
mod ledger;
mod mishaps;
mod plan;
mod scene;

#[allow(unused_imports, reason = "only the tests tell faults apart")]
pub use checker::Fault;
pub use checker::check;
pub use scene::{Size, Soak};
