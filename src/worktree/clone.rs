//! Clones a checkout's files by reflink, and writes the index that goes with the clones.

use std::collections::{HashMap, HashSet};
use std::fs::{self, File, Metadata};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt, symlink};
use std::path::Path;
use std::time::SystemTime;

use super::files;
use super::recipe::Recipe;
use super::store::{Label, Stock};
use crate::base::{Error, IoContext, Result, parallel};
use crate::git::{self, Checkout, Git, Mode, TreeEntry};

/// Enough files in a row that threads seldom meet in one folder.
const CLONED_AT_A_TIME: usize = 500;

impl Stock {
    /// Clones a base's files into a folder.
    pub fn clone_into(&self, recipe: &Recipe, top: &Path, index: &Path) -> Result<()> {
        let all: Vec<_> = recipe.files.iter().collect();
        write_index(index, clone_files(&all, &self.files(), top, None)?)
    }

    /// Clones a base into a spare, and returns the base's label; `None` if there is no base.
    ///
    /// A background job may be starved for long, so it does not keep the base locked. It leaves
    /// out of the index whatever has changed meanwhile.
    pub fn clone_unlocked(&self, spare: &Stock) -> Result<Option<Label>> {
        let lock = self.lock()?;
        let Some(label) = self.label() else { return Ok(None) };
        files::link_or_copy(&self.index(), &spare.index()).on("copy", self.index())?;
        drop(lock);
        let listed = self.git().list_tree(&label.commit)?;
        let mut clones =
            clone_files(&listed.iter().collect::<Vec<_>>(), &self.files(), &spare.files(), None)?;
        let changed: HashSet<_> =
            self.git().with_index(spare.index()).touched_files()?.into_iter().collect();
        clones.retain(|(file, _)| !changed.contains(&file.path));
        write_index(&spare.index(), clones).map(|()| Some(label))
    }

    /// Starts an empty base with clones of the main worktree's files, so that it takes no new blocks.
    ///
    /// A clone enters the index only if it is sure to be what git would write: the original matches
    /// the same blob, has the blob's length, and git converts nothing at its path. git writes the rest.
    pub fn seed(
        &self,
        git: &Git,
        recipe: &Recipe,
        main: &Checkout,
        date: SystemTime,
    ) -> Result<()> {
        let version = || {
            let index = main.git_dir.join("index").metadata().on("read", &main.git_dir)?;
            Ok::<_, Error>((index.ino(), index.ctime(), index.ctime_nsec()))
        };
        let before = version()?;
        let index = main.git().index()?;
        let visible = index.entries()?.into_iter().filter(|entry| !entry.hidden);
        let blobs: HashMap<_, _> = visible.map(|entry| (entry.path, entry.id())).collect();
        let lengths = git.verbatim_lengths(&recipe.commit, &recipe.files)?;
        let is_same = |(file, length): &(&TreeEntry, Option<u64>)| {
            let original = main.path.join(&file.path).symlink_metadata();
            blobs.get(file.path.as_path()) == Some(&file.id.as_str())
                && original.is_ok_and(|it| it.is_file() && Some(it.len()) == *length)
        };
        let same: Vec<_> =
            recipe.files.iter().zip(lengths).filter(is_same).map(|it| it.0).collect();
        let mut clones = clone_files(&same, &main.path, &self.files(), Some(date))?;
        // Asked afterwards, so that an edit during the cloning shows.
        let edited: HashSet<_> = main.git().touched_files()?.into_iter().collect();
        let undisturbed = version()? == before;
        clones.retain(|(file, _)| undisturbed && !edited.contains(&file.path));
        write_index(&self.index(), clones)
    }
}

fn write_index(index: &Path, clones: Vec<(&TreeEntry, Metadata)>) -> Result<()> {
    files::replace(index, &git::encode_index(clones.into_iter()))
}

/// Clones files, dated as their originals or at `date`: git reads again any that is as new as its index.
fn clone_files<'a>(
    entries: &[&'a TreeEntry],
    from: &Path,
    into: &Path,
    date: Option<SystemTime>,
) -> Result<Vec<(&'a TreeEntry, Metadata)>> {
    let clone_all = |part: &[&'a TreeEntry]| -> Result<Vec<_>> {
        let mut made = None;
        let clone = |&entry: &&'a TreeEntry| {
            let to = into.join(&entry.path);
            if made.as_deref() != to.parent() {
                files::create_parents(&to)?;
                made = to.parent().map(Path::to_owned);
            }
            let cloned = clone_file(entry.mode, &from.join(&entry.path), &to, date);
            Ok((entry, cloned.on("clone", &to)?))
        };
        part.iter().map(clone).collect()
    };
    let parts: Vec<_> = entries.chunks(CLONED_AT_A_TIME).collect();
    let parts = parallel::map(&parts, |part| clone_all(part));
    Ok(parts.into_iter().collect::<Result<Vec<_>>>()?.concat())
}

fn clone_file(
    mode: Mode,
    from: &Path,
    to: &Path,
    date: Option<SystemTime>,
) -> std::io::Result<Metadata> {
    if mode == Mode::Submodule {
        fs::create_dir(to)?;
    } else if mode == Mode::Link && from.is_symlink() {
        symlink(from.read_link()?, to)?;
    } else {
        let source = File::open(from)?;
        let clone = if cfg!(target_os = "linux") {
            let permissions = if mode == Mode::Executable { 0o777 } else { 0o666 };
            let clone = File::options().write(true).create_new(true).mode(permissions).open(to)?;
            reflink_copy::reflink_file(&source, &clone).map(|()| clone)?
        } else {
            reflink_copy::reflink(from, to).and_then(|()| File::open(to))?
        };
        clone.set_modified(date.map_or_else(|| source.metadata()?.modified(), Ok)?)?;
        return clone.metadata();
    }
    to.symlink_metadata()
}
