//! `cleanup`: removes many worktrees, and says which were left alone and why.

use std::path::{Path, PathBuf};
use std::time::Duration;

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::Serialize;

use super::journal::Claim;
use super::manifest::{Attempt, AttemptStatus};
use super::plan::{Force, Grounds};
use super::safety::refusal;
use super::tool::linked_at;
use super::{Removed, Remover, Tool, files};
use crate::base::{Error, Result, text};

/// Whether a sweep acts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    /// It says what it would do, and writes nothing.
    Report,
    /// It does it.
    Apply,
}

/// Which attempts `cleanup` takes.
#[derive(Clone, Debug)]
pub struct Selection {
    /// Those with one of these statuses.
    pub statuses: Vec<AttemptStatus>,
    /// Only those that were made at least this long ago.
    pub older_than: Option<Duration>,
    /// Whether unfinished work is kept aside, or saves the worktree.
    pub force: Force,
}

/// A worktree that was left alone.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Skipped {
    /// Its run id, if it is an attempt.
    pub id: Option<String>,
    /// Where it is.
    #[serde(serialize_with = "text::lossy_path")]
    pub path: PathBuf,
    /// A stable name for the cause.
    pub code: &'static str,
    /// The cause, for people.
    pub message: String,
}

impl Skipped {
    pub(super) fn new(path: &Path, id: Option<&str>, cause: &Error) -> Self {
        let (id, path) = (id.map(str::to_owned), path.to_owned());
        Self { id, path, code: cause.code(), message: cause.to_string() }
    }
}

/// An attempt that `cleanup` took.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Swept {
    /// Its run id.
    pub id: String,
    /// What became of its worktree.
    #[serde(flatten)]
    pub worktree: Removed,
}

/// What `cleanup` did, or would do.
#[derive(Clone, Debug, Default, Serialize, JsonSchema)]
pub struct Sweep {
    /// Whether nothing was changed.
    pub dry_run: bool,
    /// The attempts that were taken.
    pub removed: Vec<Swept>,
    /// Those that matched, but were left alone.
    pub skipped: Vec<Skipped>,
}

impl Tool<'_> {
    /// Removes the attempts that are over.
    pub fn cleanup(&self, selection: &Selection, mode: Mode) -> Result<Sweep> {
        let manifest = self.manifest();
        let mut sweep = Sweep { dry_run: mode == Mode::Report, ..Sweep::default() };
        for attempt in manifest.attempts()? {
            let path = manifest.path_of(&attempt);
            let still_due =
                || manifest.at(&path)?.map_or(Ok(false), |it| selection.takes(&it, &path));
            let swept = match selection.takes(&attempt, &path) {
                Ok(true) => self.sweep(&path, selection.force, mode, still_due),
                other => other.map(|_| None),
            };
            match swept {
                Ok(Some(worktree)) => sweep.removed.push(Swept { id: attempt.id, worktree }),
                Ok(None) => {}
                Err(cause) => sweep.skipped.push(Skipped::new(&path, Some(&attempt.id), &cause)),
            }
        }
        Ok(sweep)
    }

    /// Removes a worktree that is not in use, if it is still due once nobody else can change it.
    pub(super) fn sweep(
        &self,
        path: &Path,
        force: Force,
        mode: Mode,
        still_due: impl Fn() -> Result<bool>,
    ) -> Result<Option<Removed>> {
        let claim = (mode == Mode::Apply).then(|| Claim::now(&self.repo, path)).transpose()?;
        if let Some(removed) = claim.as_ref().map(|it| self.settle(it)).transpose()?.flatten() {
            return Ok(Some(removed));
        }
        if !still_due()? {
            return Ok(None);
        }
        let unchanged = Removed { path: path.to_owned(), ..Removed::default() };
        let grounds = Grounds::Swept(force);
        let removed = match (linked_at(&self.repo, path), claim) {
            (Some(place), Some(claim)) => {
                self.remove_claimed(&claim, &place, grounds, Remover::Own)?
            }
            (Some(place), None) => {
                let plan = self.plan(&place, grounds)?;
                Removed { branch: plan.branch, branch_deleted: plan.delete_branch, ..unchanged }
            }
            (None, _) if files::exists(path) => {
                let cause = "is not a linked worktree of this repository";
                return Err(refusal("not-a-worktree", path, cause, ""));
            }
            (None, Some(_claim)) => self.manifest().forget(path).map(|()| unchanged)?,
            (None, None) => unchanged,
        };
        Ok(Some(removed))
    }
}

impl Selection {
    /// Whether it takes an attempt; an error if the attempt matches but may not be taken.
    fn takes(&self, attempt: &Attempt, path: &Path) -> Result<bool> {
        if !self.statuses.contains(&attempt.status) {
            return Ok(false);
        } else if attempt.status == AttemptStatus::Active {
            return Err(refusal("active", path, "is active", "Mark it first."));
        }
        let Some(wanted) = self.older_than else { return Ok(true) };
        let created: Timestamp = attempt.created_at.parse().map_err(|cause| {
            refusal("unknown-age", path, format!("has a createdAt that is no time: {cause}"), "")
        })?;
        Ok(Duration::try_from(Timestamp::now().duration_since(created)).unwrap_or_default()
            >= wanted)
    }
}
