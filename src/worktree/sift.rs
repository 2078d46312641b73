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
use crate::git::{Checkout, Git};

/// A moment by the file system's own clock.
type Moment = (i64, i64);

impl Kept {
    /// Sifts the worktree if that is still to do. The caller holds the lock.
    pub fn sift(&mut self) -> Result<()> {
        self.gather()?;
        let Some(top) = self.unsifted() else { return Ok(()) };
        // If git cannot say what is replaceable, all of it is kept.
        if !self.admin().join("index").exists() || self.delete_replaceable(&top).is_err() {
            self.record.deleted.get_or_insert_default();
            self.record.unfinished = true;
            self.save()?;
        }
        dirs::delete(&top.join(".git"))?;
        // Moved out piece by piece: whoever still stands in the old folder finds it gone.
        dirs::create_private(&self.files())?;
        let permissions = top.metadata().on("read", &top)?.permissions();
        fs::set_permissions(self.files(), permissions).on("change", self.files())?;
        files::move_over(&top, &self.files())?;
        if !self.record.unfinished {
            dirs::delete(&self.admin().join("index"))?;
        }
        Ok(())
    }

    fn delete_replaceable(&mut self, top: &Path) -> Result<()> {
        self.point_admin_at_repository()?;
        // Left by a git that was at work when the folder went.
        dirs::delete(&self.admin().join("index.lock"))?;
        let place = Checkout { path: top.to_owned(), git_dir: self.admin() };
        let git = place.git();
        let began = seal(top)?;
        git.refresh_index()?;
        let touched = git.touched_files()?;
        if self.record.deleted.is_none() {
            self.note_last_state(&place, &touched)?;
        }
        let index = git.index()?;
        let plain = index.entries()?.into_iter().filter(|it| !it.hidden && !it.submodule);
        let plain: Vec<&Path> = plain.map(|entry| entry.path).collect();
        let filtered = git.filtered_among(&plain)?;
        let stay: HashSet<&Path> = touched.iter().chain(&filtered).map(PathBuf::as_path).collect();
        let unchanged = plain.into_iter().filter(|path| !stay.contains(path)).collect();
        self.rebuildable(&git, top)?.iter().try_for_each(|path| dirs::delete(&top.join(path)))?;
        Sieve { top, unchanged, began }.sift(Path::new(""))?;
        crash::point("sift-deleted");
        Ok(())
    }

    /// Records what was deleted, staged or committed, up to the moment at which the folder went.
    fn note_last_state(&mut self, place: &Checkout, touched: &[PathBuf]) -> Result<()> {
        let git = place.git();
        if let Some((head, branch)) = place.head()?.filter(|it| Some(&it.0) != self.record.head.as_ref())
            // A branch of the same name may by now be another worktree's.
            && (branch.is_none() || git.index_is(Some(&head))?)
        {
            self.pin(std::slice::from_ref(&head))?;
            (self.record.head, self.record.branch) = (Some(head), branch.map(Raw::new));
        }
        self.record.unfinished |= !git.index_is(self.record.head.as_ref())?;
        if self.record.unfinished {
            self.pin(git.commit_staged_blobs(self.record.head.as_ref())?.as_slice())?;
        }
        let deleted = touched.iter().filter(|path| !files::exists(&place.path.join(path)));
        self.record.deleted = Some(deleted.map(Raw::new).collect());
        self.save()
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
    // Files that were just moved must not seem to have changed since, by a clock that moves in ticks.
    std::thread::sleep(std::time::Duration::from_millis(20));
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
