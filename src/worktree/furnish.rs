//! Brings ignored files from the main worktree into a new one: `.worktreeinclude`, and caches.

use std::fs;
use std::path::Path;
use std::time::{Duration, SystemTime};

use super::build::Warmth;
use super::fill::Filled;
use super::{Tool, files, manifest};
use crate::base::{Result, dirs};
use crate::git::Checkout;

/// Files that mark a folder as tied to its path. A clone would go on writing to the original.
const TIED_TO_PATH: [&str; 2] = ["pyvenv.cfg", "CMakeCache.txt"];

impl Tool<'_> {
    pub(super) fn furnish(&self, place: &Checkout, filled: &Filled, warmth: Warmth) -> Result<()> {
        let Some(source) = Checkout::open(&self.home())?.filter(|it| it != place) else {
            return Ok(());
        };
        // The output of another checkout's build must never look newer than these sources.
        let copier =
            Copier { source: &source, place, latest: filled.born - Duration::from_secs(1) };
        if warmth == Warmth::Warm && filled.shares_blocks && !self.settings.cache.lines().is_empty()
        {
            for path in source.git().ignored_paths()? {
                let cache = source.path.join(&path);
                if self.settings.cache.covers(&path, true)
                    && files::is_folder(&cache)
                    && !TIED_TO_PATH.iter().any(|mark| cache.join(mark).exists())
                    && copier.copy(&path, |from, to| reflink_copy::reflink(from, to)).is_err()
                {
                    // Half a cache is worse than none, and none is only slower.
                    dirs::delete(&place.path.join(path))?;
                }
            }
        }
        let patterns = source.path.join(".worktreeinclude");
        if patterns.is_file() {
            let included = source.git().ignored_files_matching(&patterns)?;
            for path in included.iter().filter(|it| !files::is_folder(&source.path.join(it))) {
                copier.copy(path, |from, to| fs::copy(from, to).map(drop))?;
            }
        }
        Ok(())
    }
}

struct Copier<'a> {
    source: &'a Checkout,
    place: &'a Checkout,
    /// No copy is dated later than this.
    latest: SystemTime,
}

impl Copier<'_> {
    /// Copies a path, unless the checkout has something there or a link on the way to it.
    fn copy(&self, path: &Path, copy: fn(&Path, &Path) -> std::io::Result<()>) -> Result<()> {
        let to = self.place.path.join(path);
        let blocked = files::exists(&to) || !super::readiness::nearest(&to).is_dir();
        if blocked || dirs::resolve(&to)? != to || path.starts_with(manifest::FOLDER) {
            return Ok(());
        }
        files::create_parents(&to)?;
        files::mirror(&self.source.path.join(path), &to, &|from, to| {
            copy(from, to)?;
            fs::File::open(to)?.set_modified(from.metadata()?.modified()?.min(self.latest))
        })
    }
}
