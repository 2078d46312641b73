//! What in a checkout differs from its last commit.

use std::ffi::OsString;
use std::path::PathBuf;

use super::call::fields;
use super::names::unexpected;
use super::{Checkout, Git};
use crate::base::{Result, parallel, text};

/// Git matches each path against each entry, so beyond this many it is quicker to ask about all.
const MOST_PATHS: usize = 50;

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
pub struct Status {
    /// What git lists.
    pub entries: Vec<StatusEntry>,
    /// Whether there is certainly nothing else: no hidden edit, no submodule, no repository in a tracked folder.
    pub is_whole: bool,
}

impl StatusEntry {
    pub(super) fn parse_all(listing: &[u8]) -> Result<Vec<Self>> {
        let entry = |field: &[u8]| match *field {
            [staged, unstaged, b' ', ref path @ ..] => {
                Ok(Self { code: [staged, unstaged], path: text::path_of(path).to_owned() })
            }
            _ => Err(unexpected("a status line", field)),
        };
        fields(listing).map(entry).collect()
    }
}

impl Checkout {
    /// Compares the files and the index with `HEAD`, without taking a lock.
    pub fn status(&self, untracked: Untracked) -> Result<Status> {
        let (git, head) = (self.git(), self.head()?.map(|(head, _)| head));
        let (nothing_staged, scan) =
            parallel::both(|| git.index_is(head.as_ref()), || git.scan(head.as_ref()?));
        let is_whole = scan.as_ref().is_some_and(|scan| scan.nested_git_entries().count() == 0);
        let suspects =
            scan.filter(|_| is_whole && matches!(nothing_staged, Ok(true))).map(|scan| {
                Vec::from_iter(scan.strangers.into_iter().map(|(path, _)| path).chain(scan.touched))
            });
        let entries = match suspects {
            Some(paths) if paths.is_empty() => Vec::new(),
            Some(paths) if paths.len() <= MOST_PATHS => git.status(untracked, &paths)?,
            _ => git.status(untracked, &[])?,
        };
        Ok(Status { entries, is_whole })
    }
}

impl Git {
    /// Git's own status of some paths, or with none of all.
    pub(super) fn status(&self, untracked: Untracked, of: &[PathBuf]) -> Result<Vec<StatusEntry>> {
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
        let literal =
            |path: &PathBuf| OsString::from_iter([":(literal)".as_ref(), path.as_os_str()]);
        StatusEntry::parse_all(&call.arg("--").args(of.iter().map(literal)).run()?)
    }
}
