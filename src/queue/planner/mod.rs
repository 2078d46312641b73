//! Decides what to check, land and blame next.
//!
//! [`plan`] is a pure function of a [`Situation`]: it has no I/O and no clock, and equal situations
//! give equal plans. The caller carries out the actions and writes what happened into [`Evidence`].
//! Only `rule` can convict and only `landing` can land; the other modules choose what to try.

mod belief;
mod board;
mod case;
mod evidence;
mod forecast;
mod health;
mod landing;
mod lead;
mod pace;
mod proposal;
mod red;
mod rule;
mod search;
mod seats;
mod step;
mod trial;
mod types;
mod worlds;

pub use evidence::Evidence;
pub use step::plan;
pub use types::{Action, CheckId, Entry, Outcome, Plan, Record, Situation, TrialId};
