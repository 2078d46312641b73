//! Getting started: the policy, the harness's files, the guard hooks, a health report and a demo.

mod agents;
mod claude_code;
mod demo;
mod doctor;
mod guard;
mod init;
mod preset;
mod protect;

pub use claude_code::{create_for_claude, remove_for_claude};
pub use demo::{Demo, Scene, demo};
pub use doctor::{Diagnosis, Health, doctor};
pub use guard::{guard_push, guard_transaction};
pub use init::{Change, Initialized, Wishes, init};
pub use protect::{Protection, protect, unprotect};
