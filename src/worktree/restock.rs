//! Prepares a spare in the background, for the next worktree.

use std::ffi::OsString;
use std::fs::File;
use std::time::Duration;

use super::fill::Filled;
use super::recipe::Recipe;
use super::store::{Label, Store};
use super::tool::records;
use super::{Tool, jobs};
use crate::base::{IoContext, Result};
use crate::git::{Oid, Repo};

const SHARED: &str = "shared";

impl Tool<'_> {
    /// Has a spare prepared for the next worktree, if that is worth it.
    pub(super) fn restock(&self, head: &Oid, filled: &Filled) -> Result<()> {
        let Some(store) = &filled.restock else { return Ok(()) };
        let kind = if filled.shares_blocks { SHARED } else { "plain" };
        jobs::start(jobs::RESTOCK, &self.repo, &[store.dir.as_ref(), head.as_ref(), kind.as_ref()])
    }
}

/// The background job that prepares a spare. It takes the store, the commit and the kind.
pub fn prepare_spare(repo: &Repo, args: &[OsString]) -> Result<()> {
    let [store, commit, kind] = args else { return Ok(()) };
    let (store, shares_blocks) = (Store::at(repo, store.into()), kind == SHARED);
    let spare = store.spare();
    // Worktrees that somebody waits for come first.
    activity(repo)?.lock().trying_to("lock the store")?;
    let Some(_lock) = spare.try_lock()? else { return Ok(()) };
    let (git, commit) = (repo.git(), Oid::parse(commit.as_encoded_bytes())?);
    let recipe = Recipe::read(repo, &git, &git.config()?, &commit)?;
    if spare.label().is_some_and(|it| it.key == recipe.key && it.shares_blocks == shares_blocks) {
        return Ok(());
    }
    let prepare = || {
        let mut born = spare.begin()?;
        if shares_blocks {
            let Some(label) = store.base(&recipe).clone_unlocked(&spare)? else {
                return spare.clear();
            };
            born = label.born;
        }
        spare.git().force_files(&commit)?;
        // Git distrusts files from the second in which their index was written.
        std::thread::sleep(Duration::from_secs(1));
        spare.git().refresh_index()?;
        spare.set_label(Some(&Label {
            key: recipe.key.clone(),
            commit: commit.clone(),
            shares_blocks,
            born,
        }))
    };
    prepare().inspect_err(|_| drop(spare.clear()))
}

/// The file on which each process that is filling a worktree holds a shared lock.
pub fn activity(repo: &Repo) -> Result<File> {
    let path = records(repo).join("filling.lock");
    File::options().append(true).create(true).open(&path).on("open", &path)
}
