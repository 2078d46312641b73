//! Moves a target forward: by compare-and-swap, journal first.

mod followers;
mod local;
mod obstacles;
mod racers;
mod remote;
mod swept;
mod turn;

use std::path::PathBuf;

pub use remote::Remote;

use super::store::Store;
use super::{Code, Reason};
use crate::base::Result;
use crate::git::{Branch, Config, Objects, Oid, Repo};

/// What a landing works on.
#[derive(Clone, Copy)]
pub struct Site<'a> {
    /// The repository.
    pub repo: &'a Repo,
    /// Its record.
    pub store: &'a Store,
    /// Its objects and refs.
    pub objects: &'a Objects,
    /// Its configuration.
    pub config: &'a Config,
    /// The target.
    pub branch: &'a Branch,
}

/// What came of an attempt to move a branch.
#[derive(Debug)]
pub enum Moved {
    /// It moved, and its submissions are recorded as landed.
    Done,
    /// The branch or the queue changed first; nothing was done.
    Overtaken,
    /// Something is in the way, at these paths if it is about some; nothing was done.
    Blocked(Reason, Vec<PathBuf>),
    /// A hook said no, perhaps to what one of the submissions holds; nothing was done.
    Refused(Reason),
}

impl Moved {
    fn blocked(code: Code, message: impl Into<String>) -> Self {
        Self::Blocked(Reason::new(code, message), Vec::new())
    }
}

impl Site<'_> {
    /// Whether a ref now has a commit in its history.
    fn has(&self, name: impl AsRef<std::ffi::OsStr>, commit: &Oid) -> Result<bool> {
        match self.objects.resolve(name)?.zip(self.objects.resolve(commit)?) {
            Some((tip, _)) => self.repo.git().contains(&tip, commit),
            None => Ok(false),
        }
    }
}
