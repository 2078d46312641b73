//! Runs checks on candidates, in slots.

mod away;
mod environment;
mod excerpt;
mod execute;
mod executor;
mod hints;
mod job;
mod keys;
mod log;
mod shadow;
mod slot;
mod submodules;

pub use environment::{Environment, Variables};
pub use executor::Executor;
pub use hints::Mentions;
pub use job::{Canceller, Ending, Failed, Job};
pub use keys::{Keyed, check_id, keyed, reads};
pub use slot::{Slot, sweep_slots};
