//! `gc`: finds what the manifest and the disk disagree about, and what only takes up room.

use std::collections::BTreeSet;
use std::fs;
use std::path::PathBuf;

use schemars::JsonSchema;
use serde::Serialize;

use super::Tool;
use super::files::{self, relative};
use super::fill::BASE_NOTE;
use super::kept::{Kept, RETENTION};
use super::manifest::{self, Attempt};
use super::plan::Force;
use super::store::{Stock, Store};
use super::sweep::{Mode, Skipped};
use super::usage::Usage;
use crate::base::{Result, dirs, text};
use crate::git::Checkout;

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

/// A base or a spare that no worktree needs.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Unused {
    /// Its folder.
    #[serde(serialize_with = "text::lossy_path")]
    pub path: PathBuf,
    /// The disk that it takes.
    #[serde(flatten)]
    pub usage: Usage,
}

impl Tool<'_> {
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

    /// Finds, and under [`Mode::Apply`] deletes, the bases and spares that nothing needs.
    fn free_stocks(&self, mode: Mode) -> Result<Vec<Unused>> {
        let places = self.repo.linked();
        let note = |place: &Checkout| fs::read_to_string(place.git_dir.join(BASE_NOTE)).ok();
        let in_use: BTreeSet<_> = places.iter().filter_map(note).collect();
        let is_needed = |stock: &Stock| match stock.label() {
            Some(_) if stock.is_spare() => {
                let age = stock.dir.metadata().and_then(|it| it.modified()).ok();
                let stale = age.and_then(|it| it.elapsed().ok()) > Some(RETENTION.unsigned_abs());
                !places.is_empty() && !stale
            }
            Some(label) => in_use.contains(&label.key),
            None => false,
        };
        let mut unused = Vec::new();
        for store in Store::all(&self.repo)? {
            for stock in store.stocks()? {
                if let Some(_lock) = stock.try_lock()?.filter(|_| !is_needed(&stock)) {
                    unused.push(Unused {
                        usage: Usage::of(&stock.dir, true),
                        path: stock.dir.clone(),
                    });
                    if mode == Mode::Apply {
                        stock.clear()?;
                    }
                }
            }
        }
        Ok(unused)
    }
}
