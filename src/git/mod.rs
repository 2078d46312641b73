//! Typed calls to the git executable. No other module spawns git.

#[cfg(test)]
mod agreement_tests;
mod attributes;
mod call;
mod checkouts;
mod commit;
mod config;
mod durable;
mod files;
mod index;
mod index_file;
mod levels;
mod names;
mod network;
mod objects;
#[cfg(test)]
mod parser_tests;
mod reach;
mod refs;
mod repo;
mod scan;
mod scribe;
mod status;
mod talk;
mod trees;
mod worktrees;

pub use call::Git;
pub use checkouts::{ForeignCall, Registration, Start};
pub use commit::{Commit, Person};
pub use config::{Config, check_version};
pub use index::IndexEntry;
pub use index_file::encode_index;
pub use names::{Branch, Oid};
pub use objects::Objects;
pub use refs::{PreparedUpdate, RefEdit};
pub use repo::{Checkout, Repo};
pub use scribe::Scribe;
pub use status::{StatusEntry, Untracked};
pub use trees::{Change, Merge, Mode, TreeEntry};
pub use worktrees::Worktree;
