//! Getting started: the policy, the agents' instructions, the guard hook, a health report and a demo.

mod init;
mod preset;

pub use init::{Change, Initialized, Wishes, init};
