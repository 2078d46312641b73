//! One lock and one journal entry for each worktree path that is being changed.
//!
//! The entry is written before the first change and deleted after the last. Whoever next claims
//! the path and finds an entry knows that its writer died, and settles it.

use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::build::Creation;
use super::files::{self, Raw};
use super::tool::records;
use crate::base::lock::Lock;
use crate::base::{Cleanup, Error, IoContext, Result, dirs, text};
use crate::git::Repo;

/// What a process set out to do to a worktree.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(tag = "operation", rename_all = "kebab-case")]
pub enum Intent {
    /// Put it on record and give it its files.
    Create(Creation),
    /// List it and run its hooks, now that it has its files.
    SetUp(Creation),
    /// Remove it, into the kept record of this name.
    Remove { kept: String },
}

#[derive(Serialize, Deserialize)]
struct Entry {
    path: Raw,
    #[serde(flatten)]
    intent: Intent,
}

/// The sole right to change the worktree at a path.
#[derive(Debug)]
pub struct Claim {
    pub path: PathBuf,
    lock_file: PathBuf,
    _lock: Lock,
}

impl Claim {
    /// Waits for whoever has the path.
    pub fn wait(repo: &Repo, path: &Path) -> Result<Self> {
        let lock_file = lock_file(repo, path);
        loop {
            if let Some(claim) = Self::confirm(path, &lock_file, Lock::acquire(&lock_file)?)? {
                return Ok(claim);
            }
        }
    }

    /// Takes the path, or fails with `worktree-busy` if another process has it.
    pub fn now(repo: &Repo, path: &Path) -> Result<Self> {
        let lock_file = lock_file(repo, path);
        while let Some(lock) = Lock::try_acquire(&lock_file)? {
            if let Some(claim) = Self::confirm(path, &lock_file, lock)? {
                return Ok(claim);
            }
        }
        let message = format!("another process is creating or removing {}", path.display());
        Err(Error::operational("worktree-busy", message).phase("lock").cleanup(Cleanup::NotNeeded))
    }

    /// Lock files are deleted after use, so a lock counts only if its file still has the name.
    fn confirm(path: &Path, lock_file: &Path, lock: Lock) -> Result<Option<Self>> {
        let held = lock.share()?.metadata().on("read", lock_file)?;
        let current = lock_file.metadata().is_ok_and(|named| named.ino() == held.ino());
        Ok(current.then(|| Self { path: path.into(), lock_file: lock_file.into(), _lock: lock }))
    }

    /// What a process that died had set out to do here.
    pub fn unfinished(&self) -> Result<Option<Intent>> {
        read_intent(&self.entry())
    }

    /// Notes what is about to be done.
    pub fn begin(&self, intent: Intent) -> Result<()> {
        files::write_record(&self.entry(), &Entry { path: Raw::new(&self.path), intent })
    }

    /// Notes that nothing is half done.
    pub fn end(&self) -> Result<()> {
        dirs::delete(&self.entry())
    }

    fn entry(&self) -> PathBuf {
        self.lock_file.with_extension("json")
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        let _ = std::fs::remove_file(&self.lock_file);
    }
}

/// What has been begun at a path, and not ended.
pub fn intent_at(repo: &Repo, path: &Path) -> Result<Option<Intent>> {
    read_intent(&lock_file(repo, path).with_extension("json"))
}

fn read_intent(entry: &Path) -> Result<Option<Intent>> {
    Ok(files::read_record(entry)?.map(|entry: Entry| entry.intent))
}

/// The paths at which something has been begun and not ended.
pub fn unfinished_paths(repo: &Repo) -> Result<Vec<PathBuf>> {
    let files = files::children(&folder(repo))?.into_iter().map(|file| file.path());
    let entries = files.filter(|file| file.extension().is_some_and(|it| it == "json"));
    let read = |file: PathBuf| files::read_record::<Entry>(&file).transpose();
    entries.filter_map(read).map(|entry| Ok(entry?.path.path())).collect()
}

fn folder(repo: &Repo) -> PathBuf {
    records(repo).join("journal")
}

fn lock_file(repo: &Repo, path: &Path) -> PathBuf {
    folder(repo).join(text::fingerprint([path.as_os_str().as_bytes()])).with_extension("lock")
}
