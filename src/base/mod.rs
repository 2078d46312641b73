//! What several layers need: receipts, processes, locks, text and profiles.

pub mod changes;
pub mod config;
pub mod crash;
pub mod dirs;
mod error;
mod exit;
pub mod group;
pub mod lock;
pub mod parallel;
pub mod patterns;
pub mod ports;
pub mod process;
pub mod process_table;
pub mod profiles;
pub mod settings;
pub mod signals;
pub mod text;

pub use error::{Category, Cleanup, Error, IoContext, Receipt, Recovery, Result};
pub use exit::Exit;
