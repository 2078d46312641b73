//! Typed calls to the git executable. No other module spawns git.

mod call;
mod checkouts;
mod config;
mod files;
mod index;
mod names;
mod network;
mod objects;
#[cfg(test)]
mod parser_tests;
mod reach;
mod refs;
mod repo;
mod status;
mod trees;
mod worktrees;

pub use call::Git;
pub use checkouts::{ForeignCall, Registration, Start, encode_index};
pub use config::{Config, check_version};
pub use index::IndexEntry;
pub use names::{Branch, Oid};
pub use objects::{Commit, Objects, Person};
pub use refs::RefEdit;
pub use repo::{Checkout, Repo};
pub use status::{Status, StatusEntry, Untracked};
pub use trees::{Change, Merge, Mode, TreeEntry};
pub use worktrees::Worktree;
