//! Runs a check through an executor's command, by talking to the shell at its far end.
//!
//! `line` carries the talk, `far.sh` is what the shell is taught first, `parcel` sends the candidate
//! where there is no shared file system, `hosts` knows which route to trust, and `visit` goes through
//! the steps of one run.

mod hosts;
mod line;
mod parcel;
mod visit;

pub use visit::run;
