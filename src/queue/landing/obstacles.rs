//! Finds what a fast-forward of a checkout would destroy.

use std::collections::{BTreeSet, HashSet};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use crate::base::Result;
use crate::git::{Change, Checkout, Mode, Untracked};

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
    let tracked = checkout.git().indexed_paths()?;
    // Where names ignore case, a file that is only renamed is found under its new name too.
    let inode = |path: &Path| stat(path).filter(|file| file.nlink() == 1).map(|file| file.ino());
    let leaving =
        changes.iter().filter(|change| change.new.is_none() && tracked.contains(&change.path));
    let leaving: HashSet<_> = leaving.filter_map(|change| inode(&change.path)).collect();
    Ok(found
        .into_iter()
        .filter(|path| {
            !tracked.contains(path) && inode(path).is_none_or(|file| !leaving.contains(&file))
        })
        .collect())
}

/// Local edits, staged or not, to paths that the changes touch.
pub fn edits_in_the_way(checkout: &Checkout, changes: &[Change]) -> Result<Vec<PathBuf>> {
    let touched: HashSet<_> = changes.iter().map(|change| change.path.as_path()).collect();
    let edited =
        checkout.git().status(Untracked::AsConfigured)?.0.into_iter().map(|entry| entry.path);
    Ok(edited.filter(|path| path.ancestors().any(|part| touched.contains(part))).collect())
}

/// The paths at which an interrupted fast-forward has already done its work on the files.
pub fn already_written<'a>(checkout: &Checkout, changes: &'a [Change]) -> Vec<&'a Path> {
    let is_written = |Change { path, new, .. }: &&Change| match (
        new,
        checkout.path.join(path).symlink_metadata(),
    ) {
        (None, found) => found.is_err(),
        (Some((_, blob)), Ok(file)) if file.is_file() => {
            checkout.git().hash_file(path).is_ok_and(|id| id == *blob)
        }
        (Some(_), _) => false,
    };
    changes.iter().filter(is_written).map(|change| change.path.as_path()).collect()
}
