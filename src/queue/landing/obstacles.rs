//! Finds what a fast-forward of a checkout would destroy.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use crate::base::Result;
use crate::git::{Change, Checkout, Mode, StatusEntry, Untracked};

/// Files that git does not track and that the changes would overwrite. Git itself spares no ignored file.
pub fn untracked_in_the_way(checkout: &Checkout, changes: &[Change]) -> Result<Vec<PathBuf>> {
    let is_file =
        |side: &Option<(Mode, _)>| side.as_ref().is_some_and(|(mode, _)| *mode != Mode::Submodule);
    let stat = |path: &Path| checkout.path.join(path).symlink_metadata().ok();
    let mut found = BTreeSet::new();
    for Change { path, new, .. } in
        changes.iter().filter(|change| change.new.is_some() && !is_file(&change.old))
    {
        let mut above: Vec<_> = path.ancestors().collect();
        above.reverse();
        if let Some(file) =
            above.into_iter().find(|part| stat(part).is_some_and(|found| !found.is_dir()))
        {
            found.insert(file.to_owned());
        } else if is_file(new) {
            let within = WalkDir::new(checkout.path.join(path))
                .into_iter()
                .flatten()
                .filter(|entry| !entry.file_type().is_dir());
            found.extend(within.filter_map(|entry| {
                Some(entry.path().strip_prefix(&checkout.path).ok()?.to_owned())
            }));
        }
    }
    if found.is_empty() {
        return Ok(Vec::new());
    }
    let index = checkout.git().index()?;
    let tracked: HashSet<_> = index.entries()?.into_iter().map(|entry| entry.path).collect();
    // Where names ignore case, a file that is only renamed is found under its new name too.
    let inode = |path: &Path| stat(path).filter(|file| file.nlink() == 1).map(|file| file.ino());
    let leaving =
        changes.iter().filter(|change| change.new.is_none() && tracked.contains(&*change.path));
    let leaving: HashSet<_> = leaving.filter_map(|change| inode(&change.path)).collect();
    Ok(found
        .into_iter()
        .filter(|path| {
            !tracked.contains(&**path) && inode(path).is_none_or(|file| !leaving.contains(&file))
        })
        .collect())
}

/// Local edits, staged or not, for which git would refuse the changes. It takes no lock.
pub fn edits_in_the_way(checkout: &Checkout, changes: &[Change]) -> Result<Vec<PathBuf>> {
    let touched: HashMap<_, _> =
        changes.iter().map(|change| (change.path.as_path(), change)).collect();
    let is_in_the_way = |entry: &StatusEntry| match (touched.get(entry.path.as_path()), &entry.code)
    {
        (None, _) | (_, b" D") => false,
        // What is staged may be the very change that is coming.
        (Some(change), [_, b' ']) => !is_written(checkout, change),
        (Some(_), _) => true,
    };
    let edited =
        checkout.status(Untracked::AsConfigured)?.entries.into_iter().filter(is_in_the_way);
    // Git leaves a submodule's files alone.
    Ok(edited
        .map(|entry| entry.path)
        .filter(|path| !checkout.path.join(path).join(".git").exists())
        .collect())
}

/// Edits under `skip-worktree` or `assume-unchanged` that the changes would overwrite.
///
/// Git judges these by `stat` alone, and so misses one of the same size made in the same second.
pub fn hidden_edits_in_the_way(checkout: &Checkout, changes: &[Change]) -> Result<Vec<PathBuf>> {
    let replaced: HashSet<_> = changes
        .iter()
        .filter(|change| change.old.is_some())
        .map(|change| change.path.as_os_str())
        .collect();
    let sample = changes.iter().find_map(|change| change.old.as_ref());
    if sample.is_none_or(|(_, blob)| checkout.git().plain_index(blob).is_some()) {
        return Ok(Vec::new());
    }
    let index = checkout.git().index()?;
    let mut hidden = index.entries()?;
    hidden.retain(|entry| {
        entry.hidden
            && replaced.contains(entry.path.as_os_str())
            && checkout.path.join(entry.path).exists()
    });
    checkout.git().edited_among(&hidden)
}

/// Whether the checkout's file is already as a change would leave it.
pub fn is_written(checkout: &Checkout, Change { path, new, .. }: &Change) -> bool {
    match (new, checkout.path.join(path).symlink_metadata()) {
        (None, found) => found.is_err(),
        (Some((_, blob)), Ok(file)) if file.is_file() => {
            checkout.git().hash_file(path).is_ok_and(|id| id == *blob)
        }
        (Some(_), _) => false,
    }
}
