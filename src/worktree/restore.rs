//! Undoes a removal.
//!
//! The worktree is made like any other, from copies of what was kept. Only once it is whole is that
//! discarded, so a crash on the way loses nothing.

use std::fs;
use std::path::{Path, PathBuf};

use bstr::ByteSlice;
use schemars::JsonSchema;
use serde::Serialize;

use super::Tool;
use super::build::Creation;
use super::files::{self, Raw, relative};
use super::journal::Claim;
use super::kept::Kept;
use super::manifest::{Attempt, AttemptStatus};
use super::plan::OWN_BRANCH;
use super::readiness::require_room;
use crate::base::{Error, IoContext, Result, crash, dirs, text};
use crate::git::{Branch, Checkout, Git, RefEdit, Start};

/// A removal that can be undone.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Restorable {
    /// What `restore` takes.
    pub name: String,
    /// Where the worktree was.
    #[serde(serialize_with = "text::lossy_path")]
    pub path: PathBuf,
    /// Its branch.
    pub branch: Option<Branch>,
    /// When it was removed.
    #[schemars(with = "String")]
    pub removed_at: jiff::Timestamp,
    /// When what was kept is deleted.
    #[schemars(with = "String")]
    pub expires_at: jiff::Timestamp,
}

/// A worktree that is back.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Restored {
    /// The removal that was undone.
    pub name: String,
    /// Where it is.
    #[serde(serialize_with = "text::lossy_path")]
    pub path: PathBuf,
    /// Its branch; null if it had none, or that branch has moved or is checked out elsewhere.
    pub branch: Option<Branch>,
}

impl Tool<'_> {
    /// The removals that can be undone, the newest first.
    pub fn restorable(&self) -> Result<Vec<Restorable>> {
        let describe = |kept: Kept| Restorable {
            path: kept.record.path.path(),
            branch: kept.record.branch.as_ref().map(Raw::branch),
            removed_at: kept.record.removed_at,
            expires_at: kept.expires_at(),
            name: kept.name,
        };
        Ok(Kept::all(&self.repo)?.into_iter().map(describe).collect())
    }

    /// Brings a worktree back, where it was or at `to`.
    ///
    /// `name` is a removal's, or else the folder name or branch of the newest that had it, or its path,
    /// which `as_path` gives in full.
    pub fn restore(&self, name: &Path, as_path: &Path, to: Option<&Path>) -> Result<Restored> {
        let unknown = || {
            let message = format!("nothing is kept as `{}`", text::one_line(name.display()));
            Error::usage("unknown-name", message).next("weir worktree restore")
        };
        let kept = self.find_kept(name, as_path)?.ok_or_else(unknown)?;
        let was = kept.record.path.path();
        let mut claim = Claim::now(&self.repo, &was)?;
        self.settle(&claim)?;
        if let Some(path) = to.filter(|path| *path != was) {
            claim = Claim::now(&self.repo, path)?;
            self.settle(&claim)?;
        }
        let elsewhere = format!("weir worktree restore {} --to PATH", kept.name);
        require_room(&claim.path).map_err(|error| error.next(elsewhere))?;
        self.drop_stale_record(&claim)?;
        let (mut kept, _lock) = kept.lock()?.ok_or_else(unknown)?;
        kept.sift()?;

        let git = self.repo.git();
        let unborn = || Error::refused("no-commit", "the repository has no commit");
        let start = kept.record.head.clone().or(git.resolve("HEAD")?).ok_or_else(unborn)?;
        let (branch, is_new) = self.branch_for(&kept)?.unzip();
        let made = branch.as_ref().filter(|_| is_new == Some(true));
        let made = made.map(|branch| (Raw::new(branch), start.clone()));
        let creation = Creation::new(made, self.attempt_for(&kept, &claim.path)?);
        let (place, ()) = self.raise(
            &claim,
            &creation,
            |how| git.add_worktree(&claim.path, &Start::Detached(start.clone()), how),
            |place| refill(&kept, place, branch.as_ref(), &creation),
        )?;
        self.open(&claim, &place, &creation)?;
        claim.end()?;
        crash::point("restore-whole");
        self.warn_if_failed(kept.discard());
        Ok(Restored { name: kept.name, path: place.path, branch })
    }

    fn find_kept(&self, name: &Path, as_path: &Path) -> Result<Option<Kept>> {
        let exact = name
            .to_str()
            .filter(|it| it.len() < 64 && it.chars().all(|c| c.is_alphanumeric() || c == '-'));
        if let Some(kept) = exact.map(|it| Kept::open(&self.repo, it)).transpose()?.flatten() {
            return Ok(Some(kept));
        }
        let mut all = Kept::all(&self.repo)?;
        // What is left of a failed restore must not hide the removal that it was to undo.
        all.sort_by_key(|kept| !kept.record.was_ready);
        Ok(all.into_iter().find(|kept| {
            let branch = kept.record.branch.as_ref().map(Raw::path);
            let path = kept.record.path.path();
            path == as_path || path.ends_with(name) || branch.as_deref() == Some(name)
        }))
    }

    /// The branch to come back on, and whether it has to be made.
    fn branch_for(&self, kept: &Kept) -> Result<Option<(Branch, bool)>> {
        let Some(branch) = kept.record.branch.as_ref().map(Raw::branch) else { return Ok(None) };
        let tip = self.repo.git().resolve(branch.to_ref())?;
        if tip.is_none() || tip == kept.record.head && self.require_not_checked_out(&branch).is_ok()
        {
            return Ok(Some((branch, tip.is_none())));
        }
        (self.narrate)(&format!("{branch} has moved or is checked out, so HEAD is detached."));
        Ok(None)
    }

    /// Its entry in the manifest, as `active`, so that the next sweep does not take it again.
    fn attempt_for(&self, kept: &Kept, path: &Path) -> Result<Option<Attempt>> {
        let Some(attempt) = kept.record.attempt.clone() else { return Ok(None) };
        let manifest = self.manifest();
        let id = match manifest.require_free(&manifest.attempts()?, &attempt.id) {
            Ok(()) => attempt.id.clone(),
            Err(_) => kept.name.clone(),
        };
        let path = relative(&manifest.root, path).to_string_lossy().into();
        Ok(Some(Attempt { id, path, status: AttemptStatus::Active, ..attempt }))
    }
}

fn refill(
    kept: &Kept,
    place: &Checkout,
    branch: Option<&Branch>,
    creation: &Creation,
) -> Result<()> {
    let git = place.git().on_idle_cores(&place.git().config()?);
    for part in files::children(&kept.admin())? {
        let name = part.file_name();
        // To the queue it is a new place, with no submission and no ports.
        let weirs = name.as_encoded_bytes().starts_with(b"weir") && name != OWN_BRANCH;
        let stale = name.as_encoded_bytes().ends_with(b".lock");
        if !weirs && !stale && !["gitdir", "commondir", "locked"].iter().any(|own| name == *own) {
            files::mirror(&part.path(), &place.git_dir.join(name), &files::link_or_copy)?;
        }
    }
    if let Some((branch, commit)) = &creation.new_branch {
        let edit = RefEdit { name: branch.branch().to_ref(), new: Some(commit.clone()), old: None };
        git.edit_refs(&[edit], "weir: restore worktree")?;
    }
    match (branch, &kept.record.head) {
        (Some(branch), _) => git.attach_head(branch)?,
        (None, Some(head)) => git.detach_head(head)?,
        (None, None) => {}
    }
    match &kept.record.head {
        Some(head) if !place.git_dir.join("index").exists() => git.force_files(head)?,
        _ => git.check_out_index()?,
    }
    for deleted in kept.record.deleted.iter().flatten() {
        dirs::delete(&place.path.join(deleted.path()))?;
    }
    files::mirror(&kept.files(), &place.path, &files::link_or_copy)?;
    reconnect_submodules(kept, place)?;
    git.refresh_index()
}

/// Joins each submodule's files and repository again; either may have a new path.
fn reconnect_submodules(kept: &Kept, place: &Checkout) -> Result<()> {
    let admin = kept.record.admin.path();
    let old = [b"/worktrees/", admin.as_os_str().as_encoded_bytes(), b"/modules/"];
    let (old, top) = (old.concat(), kept.files());
    let entries = walkdir::WalkDir::new(&top).into_iter().flatten();
    for entry in entries.filter(|entry| entry.path().ends_with(".git") && entry.path().is_file()) {
        let line = fs::read(entry.path()).on("read", entry.path())?;
        let Some((_, name)) = line.trim_ascii_end().split_once_str(&old) else { continue };
        let git_dir = place.git_dir.join("modules").join(text::path_of(name));
        let pointer = place.path.join(relative(&top, entry.path()));
        let files = pointer.parent().unwrap_or(&place.path);
        let way = relative(files, &git_dir);
        let line = [b"gitdir: ", way.as_os_str().as_encoded_bytes(), b"\n"].concat();
        files::replace(&pointer, &line)?;
        Git::explicit(&git_dir, files).set_work_tree(&relative(&git_dir, files))?;
    }
    Ok(())
}
