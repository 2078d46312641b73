//! What is kept of a removed worktree, so that the removal can be undone.
//!
//! Each removal has a folder under `weir/worktrees/kept/`:
//!
//! | entry | holds |
//! | --- | --- |
//! | `record.json` | the [`Record`] |
//! | `admin/` | git's admin folder: reflog, settings, submodules, an operation's state |
//! | `unsifted/` | the whole worktree, until a background job has deleted what git can write again |
//! | `files/` | the rest |
//!
//! Commits that nothing else holds are pinned under `refs/weir-kept/NAME/`.

use std::fs;
use std::path::{Path, PathBuf};

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use super::files::{self, Raw};
use super::manifest::Attempt;
use super::tool::records;

use crate::base::{IoContext, Result, crash, dirs, text};
use crate::git::{Checkout, Oid, RefEdit, Repo};

/// How long a removal can be undone.
pub const RETENTION: SignedDuration = SignedDuration::from_hours(7 * 24);
const UNSIFTED: &str = "unsifted";
const BESIDE: &str = ".weir-removed-";

/// The facts of one removal.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Record {
    pub removed_at: Timestamp,
    pub path: Raw,
    /// The name of its admin folder.
    pub admin: Raw,
    pub head: Option<Oid>,
    pub branch: Option<Raw>,
    /// Whether the branch goes too, if it still points at `head`.
    pub delete_branch: bool,
    /// Whether it had unfinished work, so that its index matters.
    pub unfinished: bool,
    /// Whether it held files or commits that its user may miss.
    pub notable: bool,
    /// False for a worktree whose creation was rolled back; it gets no `post-remove`.
    pub was_ready: bool,
    /// The policy's `cache` patterns at the time.
    pub cache: Vec<String>,
    pub port_base: Option<u16>,
    /// Its entry in the manifest.
    pub attempt: Option<Attempt>,
    /// The tracked files that its user had deleted; unknown until sifting begins.
    pub deleted: Option<Vec<Raw>>,
}

/// One removal's folder.
#[derive(Debug)]
pub struct Kept {
    repo: Repo,
    pub name: String,
    pub record: Record,
}

impl Kept {
    /// Names a removal after its worktree. Nothing is written yet.
    pub fn new(repo: &Repo, record: Record) -> Self {
        let path = record.path.path();
        let stem = path.file_name().unwrap_or_default().to_string_lossy();
        let words = stem.split(|c: char| !c.is_ascii_alphanumeric()).filter(|it| !it.is_empty());
        let unique = text::fingerprint([text::unique_name()]);
        let name = format!("{:.40}-{unique:.8}", words.collect::<Vec<_>>().join("-"));
        Self { repo: repo.clone(), name: name.trim_start_matches('-').to_owned(), record }
    }

    pub fn open(repo: &Repo, name: &str) -> Result<Option<Self>> {
        let record = files::read_record(&shelf(repo).join(name).join("record.json"))?;
        Ok(record.map(|record| Self { repo: repo.clone(), name: name.to_owned(), record }))
    }

    /// Every removal whose record this weir can read, the newest first.
    pub fn all(repo: &Repo) -> Result<Vec<Self>> {
        let folders = files::children(&shelf(repo))?.into_iter();
        let mut all: Vec<_> =
            folders.filter_map(|it| Self::open(repo, it.file_name().to_str()?).ok()?).collect();
        all.sort_by_key(|kept| std::cmp::Reverse(kept.record.removed_at));
        Ok(all)
    }

    pub fn save(&self) -> Result<()> {
        dirs::create_private(&self.dir())?;
        files::write_record(&self.dir().join("record.json"), &self.record)
    }

    /// Waits for whoever is sifting or restoring it, and reads it again; `None` if it has gone.
    pub fn lock(self) -> Result<Option<(Self, fs::File)>> {
        let dir = self.dir();
        let Some(lock) = dirs::if_present(fs::File::open(&dir)).on("open", &dir)? else {
            return Ok(None);
        };
        lock.lock().on("lock", &dir)?;
        Ok(Self::open(&self.repo, &self.name)?.map(|kept| (kept, lock)))
    }

    /// Discards it if it has expired, and otherwise sifts it if that is still to do.
    pub fn maintain(self) -> Result<()> {
        match self.lock()? {
            Some((kept, _lock)) if kept.has_expired() => kept.discard(),
            Some((mut kept, _lock)) => kept.sift(),
            None => Ok(()),
        }
    }

    pub fn dir(&self) -> PathBuf {
        shelf(&self.repo).join(&self.name)
    }

    pub fn admin(&self) -> PathBuf {
        self.dir().join("admin")
    }

    pub fn files(&self) -> PathBuf {
        self.dir().join("files")
    }

    /// The worktree as it was.
    pub fn place(&self) -> Checkout {
        let git_dir = self.repo.common_dir().join("worktrees").join(self.record.admin.path());
        Checkout { path: self.record.path.path(), git_dir }
    }

    /// The name that the worktree's folder is given first, beside its old one.
    pub fn beside(&self) -> PathBuf {
        self.record.path.path().with_file_name(format!("{BESIDE}{}", self.name))
    }

    /// Where the worktree waits, if it has not been sifted.
    pub fn unsifted(&self) -> Option<PathBuf> {
        [self.dir().join(UNSIFTED), self.beside()].into_iter().find(|room| files::exists(room))
    }

    /// Moves the worktree's contents here, unless they are on another file system.
    ///
    /// The folder itself is deleted where it stood, so `cd ..` still works for a shell that is in it.
    pub fn gather(&self) -> Result<()> {
        let (beside, here) = (self.beside(), self.dir().join(UNSIFTED));
        let Ok(top) = beside.metadata() else { return Ok(()) };
        fs::create_dir_all(&here).on("create", &here)?;
        let crossed = fs::rename(beside.join(".git"), here.join(".git"));
        if crossed.is_err() && fs::remove_dir(&here).is_ok() {
            return Ok(());
        }
        crash::point("remove-gathering");
        fs::set_permissions(&here, top.permissions()).on("change", &here)?;
        files::move_over(&beside, &here)
    }

    /// Keeps commits from git's garbage collection.
    pub fn pin(&self, commits: &[Oid]) -> Result<()> {
        let pin = |commit: &Oid| RefEdit {
            name: format!("{}{commit}", self.pins()).into(),
            new: Some(commit.clone()),
            old: None,
        };
        self.repo.git().edit_refs(&commits.iter().map(pin).collect::<Vec<_>>(), "weir: keep aside")
    }

    fn pins(&self) -> String {
        format!("refs/weir-kept/{}/", self.name)
    }

    /// Deletes all of it, the record last.
    pub fn discard(&self) -> Result<()> {
        let git = self.repo.git();
        let unpin = |(name, _): (String, Oid)| RefEdit { name: name.into(), new: None, old: None };
        let edits: Vec<_> = git.refs_under(&self.pins())?.into_iter().map(unpin).collect();
        git.edit_refs(&edits, "weir: discard")?;
        let parts =
            [self.beside(), self.dir().join(UNSIFTED), self.files(), self.admin(), self.dir()];
        parts.into_iter().try_for_each(|part| dirs::delete(&part))
    }

    pub fn expires_at(&self) -> Timestamp {
        self.record.removed_at.checked_add(RETENTION).unwrap_or(Timestamp::MAX)
    }

    pub fn has_expired(&self) -> bool {
        self.expires_at() < Timestamp::now()
    }
}

/// Discards what has expired and sifts what a killed job has left, at most once in an hour.
pub fn maintain_now_and_then(repo: &Repo) -> Result<()> {
    const HOUR: SignedDuration = SignedDuration::from_hours(1);
    let stamp = records(repo).join("maintained");
    let age = stamp.metadata().and_then(|it| it.modified()).ok().and_then(|it| it.elapsed().ok());
    if age.is_some_and(|age| age < HOUR.unsigned_abs()) {
        return Ok(());
    }
    fs::write(&stamp, "\n").on("write", &stamp)?;
    // A younger one may belong to a removal that is still under way.
    let settled = |kept: &Kept| Timestamp::now().duration_since(kept.record.removed_at) > HOUR;
    Kept::all(repo)?.into_iter().filter(settled).map(Kept::maintain).fold(Ok(()), Result::and)
}

/// Whether a folder belongs to a worktree that has been removed, and only waits to be deleted.
///
/// A shell that stood in the worktree stands there now, and should be told that its folder is gone.
pub fn is_removed_folder(dir: &Path) -> bool {
    dir.ancestors().any(|dir| {
        let shelved = || dir.ancestors().nth(2).is_some_and(|it| it.ends_with("worktrees/kept"));
        dir.ends_with(UNSIFTED) && shelved()
            || dir
                .file_name()
                .is_some_and(|it| it.as_encoded_bytes().starts_with(BESIDE.as_bytes()))
    })
}

fn shelf(repo: &Repo) -> PathBuf {
    records(repo).join("kept")
}
