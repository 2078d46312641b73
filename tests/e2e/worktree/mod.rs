//! `weir worktree`, and the removal that `weir submit` shares with it.

mod attempts;
mod crashes;
mod create;
mod exec;
mod landed;
mod reflinks;
mod removal;
mod restore;
mod spare;
mod support;
mod sweeps;
