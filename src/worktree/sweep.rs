//! `cleanup` and `gc`: remove many worktrees, and say which were left alone and why.

use std::path::{Path, PathBuf};
use std::time::Duration;

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::Serialize;

use super::disk::Unused;
use super::files::relative;
use super::journal::Claim;
use super::kept::Kept;
use super::manifest::{self, Attempt, AttemptStatus};
use super::plan::{Force, Grounds};
use super::safety::refusal;
use super::tool::linked_at;
use super::{Removed, Remover, Tool, files};
use crate::base::{Error, Result, dirs, text};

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

/// What `gc` found, and did.
#[derive(Clone, Debug, Default, Serialize, JsonSchema)]
pub struct Collection {
    /// Whether it acted.
    pub applied: bool,
    /// Worktrees under `.loop-worktrees` that the manifest lacks, from the top of the main worktree.
    pub orphans: Vec<String>,
    /// The orphans that were removed.
    pub removed_orphans: Vec<String>,
    /// Entries of the manifest whose worktree is gone.
    pub dropped: Vec<Attempt>,
    /// Orphans and entries that have to stay.
    pub skipped: Vec<Skipped>,
    /// Bases and spares that no worktree needs.
    pub unused_bases: Vec<Unused>,
    /// Removals that are too old to be undone.
    pub expired: Vec<String>,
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

    /// Compares the manifest with the disk, and looks for what only takes up room.
    pub fn gc(&self, mode: Mode) -> Result<Collection> {
        let manifest = self.manifest();
        let (attempts, folder) = (manifest.attempts()?, manifest.root.join(manifest::FOLDER));
        let listed: Vec<_> = attempts.iter().map(|attempt| manifest.path_of(attempt)).collect();
        let mut found = Collection { applied: mode == Mode::Apply, ..Collection::default() };
        let folder = dirs::resolve(&folder)?;
        let paths = self.repo.linked().into_iter().map(|place| place.path);
        for path in paths.filter(|path| path.starts_with(&folder) && !listed.contains(path)) {
            let name = relative(&manifest.root, &path).to_string_lossy().into_owned();
            match self.sweep(&path, Force::No, mode, || Ok(manifest.at(&path)?.is_none())) {
                Ok(None) => continue,
                Ok(Some(_)) => found.removed_orphans.extend(found.applied.then(|| name.clone())),
                Err(cause) => found.skipped.push(Skipped::new(&path, None, &cause)),
            }
            found.orphans.push(name);
        }
        for (attempt, path) in attempts.into_iter().zip(listed).filter(|it| !files::exists(&it.1)) {
            match self.sweep(&path, Force::No, mode, || Ok(!files::exists(&path))) {
                Ok(swept) => found.dropped.extend(swept.map(|_| attempt)),
                Err(cause) => found.skipped.push(Skipped::new(&path, Some(&attempt.id), &cause)),
            }
        }
        found.unused_bases = self.free_stocks(mode)?;
        for kept in Kept::all(&self.repo)?.into_iter().filter(Kept::has_expired) {
            found.expired.push(kept.name.clone());
            if mode == Mode::Apply {
                kept.maintain()?;
            }
        }
        Ok(found)
    }

    /// Removes a worktree that is not in use, if it is still due once nobody else can change it.
    fn sweep(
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
