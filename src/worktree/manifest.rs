//! `.loop-worktrees/manifest.json`: the record of attempts, shared with loop-worktree.
//!
//! It is changed under a lock and replaced in one step. Fields that weir does not know are kept,
//! and a file that it cannot read is never overwritten.

use std::fs;
use std::path::{Path, PathBuf};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::tool::{records, root};
use super::{Tool, files};
use crate::base::lock::Lock;
use crate::base::{Error, IoContext, Result, dirs, text};

/// The folder, under the main worktree, that holds the manifest and the attempts.
pub const FOLDER: &str = ".loop-worktrees";
const VERSION: u64 = 1;

/// What has become of an attempt.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum AttemptStatus {
    /// Someone is working in it. It is never swept.
    Active,
    /// A verifier has turned it down.
    Rejected,
    /// It was handed to a person.
    Escalated,
    /// Its work has landed.
    Merged,
    /// It was given up.
    Stale,
}

impl std::fmt::Display for AttemptStatus {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.serialize(f)
    }
}

/// One entry of the manifest.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Attempt {
    /// The run id.
    pub id: String,
    /// The worktree, from the top of the main one.
    pub path: String,
    /// Its branch.
    pub branch: String,
    /// What it began from.
    pub base_branch: String,
    /// The loop that made it.
    pub pattern: String,
    /// When it was made, in RFC 3339.
    pub created_at: String,
    /// What has become of it.
    pub status: AttemptStatus,
    /// Fields that other tools have added.
    #[serde(flatten)]
    pub other: Map<String, Value>,
}

#[derive(Serialize, Deserialize)]
struct Document {
    version: u64,
    worktrees: Vec<Attempt>,
    #[serde(flatten)]
    other: Map<String, Value>,
}

/// A repository's manifest, which need not exist yet.
pub struct Manifest {
    pub root: PathBuf,
    lock: PathBuf,
}

impl Manifest {
    /// Where an attempt's worktree is.
    pub fn path_of(&self, attempt: &Attempt) -> PathBuf {
        let path = self.root.join(&attempt.path);
        dirs::resolve(&path).unwrap_or(path)
    }

    pub fn attempts(&self) -> Result<Vec<Attempt>> {
        Ok(self.read()?.worktrees)
    }

    /// The attempt whose worktree is at a path.
    pub fn at(&self, path: &Path) -> Result<Option<Attempt>> {
        Ok(self.attempts()?.into_iter().find(|attempt| self.path_of(attempt) == path))
    }

    /// Changes the entries; nothing is written if `change` fails.
    pub fn edit<T>(&self, change: impl FnOnce(&mut Vec<Attempt>) -> Result<T>) -> Result<T> {
        let _lock = Lock::acquire(&self.lock)?;
        let mut document = self.read()?;
        let answer = change(&mut document.worktrees)?;
        let file = self.file();
        let json = serde_json::to_string_pretty(&document).on("write", &file)? + "\n";
        self.create_folder()?;
        dirs::replace(&file, json.as_bytes(), 0o666)?;
        Ok(answer)
    }

    /// Refuses a run id whose worktree is still there.
    pub fn require_free(&self, attempts: &[Attempt], id: &str) -> Result<()> {
        let Some(holder) = attempts.iter().find(|it| it.id == id && self.path_of(it).exists())
        else {
            return Ok(());
        };
        let (id, status, path) = (text::one_line(id), holder.status, self.path_of(holder));
        let message = format!("the run id `{id}` already has a worktree, which is {status}");
        let next = format!("weir worktree remove {}", text::quote(&path));
        let error = Error::refused("run-id-in-use", format!("{message}: {}", path.display()));
        Err(if status == AttemptStatus::Active { error } else { error.next(next) })
    }

    /// Lists a new attempt, in the place of any whose worktree is gone. It can be repeated.
    pub fn enter(&self, new: &Attempt) -> Result<()> {
        self.edit(|attempts| {
            if !attempts
                .iter()
                .any(|it| it.id == new.id && it.created_at == new.created_at && it.path == new.path)
            {
                attempts.retain(|it| it.path != new.path);
                self.require_free(attempts, &new.id)?;
                attempts.retain(|it| it.id != new.id);
                attempts.push(new.clone());
            }
            Ok(())
        })
    }

    /// Drops the entry of the worktree at a path, if it has one.
    pub fn forget(&self, path: &Path) -> Result<()> {
        if self.at(path)?.is_none() {
            return Ok(());
        }
        self.edit(|attempts| {
            attempts.retain(|attempt| self.path_of(attempt) != path);
            Ok(())
        })
    }

    /// Makes the folder, which hides itself from `git status`.
    pub fn create_folder(&self) -> Result<()> {
        let ignore = self.root.join(FOLDER).join(".gitignore");
        files::create_parents(&ignore)?;
        if files::exists(&ignore) { Ok(()) } else { fs::write(&ignore, "*\n").on("write", &ignore) }
    }

    fn file(&self) -> PathBuf {
        self.root.join(FOLDER).join("manifest.json")
    }

    fn read(&self) -> Result<Document> {
        let file = self.file();
        let Some(bytes) = dirs::if_present(fs::read(&file)).on("read", &file)? else {
            return Ok(Document { version: VERSION, worktrees: Vec::new(), other: Map::new() });
        };
        let json = text::without_bom(&bytes);
        let damaged = |cause| {
            let advice = "Mend it, or move it away; `weir worktree gc` then lists the worktrees.";
            let message = format!("{} is damaged: {cause}\n{advice}", file.display());
            Error::refused("manifest-damaged", message)
        };
        match serde_json::from_slice::<Map<_, _>>(json).map_err(damaged)?.get("version") {
            Some(version) if *version != VERSION => Err(Error::refused(
                "manifest-version",
                format!("{} has version {version}, and weir knows {VERSION}", file.display()),
            )),
            _ => serde_json::from_slice(json).map_err(damaged),
        }
    }
}

impl Tool<'_> {
    pub(super) fn manifest(&self) -> Manifest {
        Manifest { root: root(&self.repo), lock: records(&self.repo).join("manifest.lock") }
    }

    /// Sets an attempt's status. Its worktree stays as it is.
    pub fn mark(&self, run_id: &str, status: AttemptStatus) -> Result<Attempt> {
        self.manifest().edit(|attempts| {
            let attempt = attempts.iter_mut().find(|it| it.id == run_id).ok_or_else(|| {
                let message = format!("no worktree has the run id `{}`", text::one_line(run_id));
                Error::usage("unknown-run-id", message).next("weir worktree list")
            })?;
            attempt.status = status;
            Ok(attempt.clone())
        })
    }

    /// Notes that the work of the worktree at a path has landed, if the manifest lists it.
    pub fn mark_merged(&self, path: &Path) -> Result<()> {
        let listed = self.manifest().at(path)?.filter(|it| it.status != AttemptStatus::Merged);
        match listed.map(|attempt| self.mark(&attempt.id, AttemptStatus::Merged)) {
            // A racing remover may have dropped the entry since.
            Some(Err(error)) if error.code() != "unknown-run-id" => Err(error),
            _ => Ok(()),
        }
    }
}
