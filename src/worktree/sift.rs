//! Deletes from a removed worktree what can be had again, and keeps the rest.
//!
//! Nothing is deleted on the word of the safety check. A file goes only if it matches the index
//! now, or lies in a rebuildable folder, so whatever appeared or changed late stays.

use std::collections::HashSet;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use super::files::{self, Raw};
use super::ignored::{Surveyor, is_repository};
use super::kept::Kept;
use crate::base::patterns::Patterns;
use crate::base::{IoContext, Result, crash, dirs};
use crate::git::Git;

/// A moment by the file system's own clock.
type Moment = (i64, i64);

impl Kept {
    /// Sifts the worktree if that is still to do. The caller holds the lock.
    pub fn sift(&mut self) -> Result<()> {
        let Some(top) = self.unsifted() else { return Ok(()) };
        self.point_admin_at_repository()?;
        let git = Git::explicit(&self.admin(), &top);
        let began = seal(&top)?;
        git.refresh_index()?;
        let index = git.index()?;
        let entries = index.entries()?;
        let touched = git.touched_files()?;
        let rebuildable = self.rebuildable(&git, &top)?;
        if self.record.deleted.is_none() {
            let deleted = touched.iter().filter(|path| !files::exists(&top.join(path)));
            self.record.deleted = Some(deleted.map(Raw::new).collect());
            self.record.unfinished |= !git.index_is(self.record.head.as_ref())?;
            if self.record.unfinished {
                self.pin(git.commit_staged_blobs(self.record.head.as_ref())?.as_slice())?;
            }
            self.save()?;
        }
        let plain = entries.iter().filter(|entry| !entry.hidden && !entry.submodule);
        let plain: Vec<&Path> = plain.map(|entry| entry.path).collect();
        let filtered = git.filtered_among(&plain)?;
        let stay: HashSet<&Path> = touched.iter().chain(&filtered).map(PathBuf::as_path).collect();
        let unchanged = plain.into_iter().filter(|path| !stay.contains(path)).collect();

        rebuildable.iter().try_for_each(|path| dirs::delete(&top.join(path)))?;
        crash::point("sift-begun");
        Sieve { top: &top, unchanged, began }.sift(Path::new(""))?;
        dirs::delete(&top.join(".git"))?;
        // Moved out piece by piece: whoever still stands in the old folder finds it gone.
        dirs::create_private(&self.files())?;
        files::move_over(&top, &self.files())?;
        if !self.record.unfinished {
            dirs::delete(&self.admin().join("index"))?;
        }
        Ok(())
    }

    /// Lets git use the admin folder where it lies now.
    fn point_admin_at_repository(&self) -> Result<()> {
        let pointer = self.admin().join("commondir");
        fs::write(&pointer, "../../../../..\n").on("write", &pointer)
    }

    fn rebuildable(&self, git: &Git, top: &Path) -> Result<Vec<PathBuf>> {
        let cache = Patterns::try_from(self.record.cache.clone()).unwrap_or_default();
        let mut surveyor = Surveyor::new(top, &cache);
        git.ignored_paths()?.iter().try_for_each(|path| surveyor.ignored(path))?;
        Ok(surveyor.found.rebuildable)
    }
}

/// Cuts the folder off from git, whose admin name may go to a new worktree. Returns the time.
fn seal(top: &Path) -> Result<Moment> {
    let pointer = top.join(".git");
    fs::write(&pointer, "gitdir: this-worktree-was-removed\n").on("write", &pointer)?;
    let written = pointer.metadata().on("read", &pointer)?;
    Ok((written.ctime(), written.ctime_nsec()))
}

struct Sieve<'a> {
    top: &'a Path,
    /// The files that matched the index at some time after `began`.
    unchanged: HashSet<&'a Path>,
    began: Moment,
}

impl Sieve<'_> {
    fn sift(&self, dir: &Path) -> Result<()> {
        for child in files::children(&self.top.join(dir))? {
            let (path, Ok(found)) = (dir.join(child.file_name()), child.metadata()) else {
                continue;
            };
            // What cannot be deleted, like a folder that is not empty, is simply kept.
            if found.is_dir() {
                // A repository needs its empty folders.
                if !is_repository(&child.path()) {
                    self.sift(&path)?;
                    let _ = fs::remove_dir(child.path());
                }
            } else if !found.is_file() && !found.is_symlink()
                || self.unchanged.contains(path.as_path())
                    && (found.ctime(), found.ctime_nsec()) < self.began
            {
                let _ = fs::remove_file(child.path());
            }
        }
        Ok(())
    }
}
