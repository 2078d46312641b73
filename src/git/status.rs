//! What in a checkout differs from its last commit.

use std::path::PathBuf;

use super::Git;
use super::call::fields;
use super::names::unexpected;
use crate::base::{Result, text};

/// How hard to look for files that git does not track.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Untracked {
    /// As the user's `git status` does.
    AsConfigured,
    /// Whatever the configuration hides, in submodules too, and ignored files as well.
    Everything,
}

/// One line of `git status`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct StatusEntry {
    /// Git's two letters: `??` is untracked and `!!` is ignored.
    pub code: [u8; 2],
    /// The path from the top of the checkout. A folder stands for all within it.
    pub path: PathBuf,
}

/// The paths that differ from the last commit.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Status(pub Vec<StatusEntry>);

impl Status {
    pub(super) fn parse(listing: &[u8]) -> Result<Self> {
        let entry = |field: &[u8]| match *field {
            [staged, unstaged, b' ', ref path @ ..] => {
                Ok(StatusEntry { code: [staged, unstaged], path: text::path_of(path).to_owned() })
            }
            _ => Err(unexpected("a status line", field)),
        };
        fields(listing).map(entry).collect::<Result<_>>().map(Self)
    }
}

impl Git {
    /// Compares the files and the index with `HEAD`, without taking a lock.
    pub fn status(&self, untracked: Untracked) -> Result<Status> {
        const STATUS: &str = "status --porcelain -z --no-renames";
        let call = match untracked {
            Untracked::AsConfigured => self.call(STATUS),
            Untracked::Everything => {
                let distrust = [
                    "core.fsmonitor=false",
                    "core.untrackedCache=false",
                    "status.showUntrackedFiles=normal",
                ];
                let call = self.clone().with_config(&distrust).call(STATUS);
                call.args(["--ignored=matching", "--ignore-submodules=none"])
            }
        };
        Status::parse(&call.run()?)
    }
}
