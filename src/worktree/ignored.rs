//! Sorts what git does not track into what can be rebuilt and what may exist nowhere else.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use super::files;
use crate::base::Result;
use crate::base::patterns::Patterns;
use crate::git::Checkout;

/// Folders that only ever hold what a tool has fetched or derived.
const WELL_KNOWN: [&str; 12] = [
    "node_modules",
    "__pycache__",
    ".mypy_cache",
    ".pytest_cache",
    ".ruff_cache",
    ".tox",
    ".nox",
    ".next",
    ".nuxt",
    ".parcel-cache",
    ".svelte-kit",
    ".turbo",
];

/// The first bytes of a `CACHEDIR.TAG`.
const CACHE_SIGNATURE: &[u8; 43] = b"Signature: 8a477f597d28d172789f06886806bc55";

/// What lies in a checkout's untracked and ignored paths, all relative to its top.
#[derive(Debug, Default)]
pub struct Survey {
    /// Ignored files and links that may exist nowhere else.
    pub precious: Vec<PathBuf>,
    /// Ignored files and folders that go for good.
    pub rebuildable: Vec<PathBuf>,
    /// Other repositories and worktrees.
    pub repositories: Vec<PathBuf>,
}

/// Looks through the paths of one checkout.
pub struct Surveyor<'a> {
    top: &'a Path,
    cache: &'a Patterns,
    pub found: Survey,
}

impl<'a> Surveyor<'a> {
    pub fn new(top: &'a Path, cache: &'a Patterns) -> Self {
        Self { top, cache, found: Survey::default() }
    }

    /// Sorts a path that `git status` calls ignored.
    pub fn ignored(&mut self, path: &Path) -> Result<()> {
        // A cache that ignores itself from within is listed file by file.
        let mut above = path.ancestors().skip(1).filter(|dir| !dir.as_os_str().is_empty());
        let in_cache = above.any(|dir| self.is_rebuildable(dir, true));
        self.sort(path, files::is_folder(&self.top.join(path)), in_cache)
    }

    /// Looks for repositories in a path that `git status` calls untracked.
    pub fn untracked(&mut self, path: &Path) -> Result<()> {
        let found = repositories_in(self.top, path)?;
        self.found.repositories.extend(found);
        Ok(())
    }

    fn sort(&mut self, path: &Path, is_dir: bool, in_cache: bool) -> Result<()> {
        if in_cache || self.is_rebuildable(path, is_dir) {
            // Package managers clone into their caches; only a clone with work of its own counts.
            let mut nested = repositories_in(self.top, path)?;
            nested.retain(|repository| !super::safety::is_pristine(&self.top.join(repository)));
            if nested.is_empty() {
                self.found.rebuildable.push(path.to_owned());
            }
            self.found.repositories.extend(nested);
        } else if !is_dir {
            self.found.precious.push(path.to_owned());
        } else if is_repository(&self.top.join(path)) {
            self.found.repositories.push(path.to_owned());
        } else {
            for child in files::children(&self.top.join(path))? {
                let is_dir = child.file_type().is_ok_and(|kind| kind.is_dir());
                self.sort(&path.join(child.file_name()), is_dir, false)?;
            }
        }
        Ok(())
    }

    fn is_rebuildable(&self, path: &Path, is_dir: bool) -> bool {
        let named = || path.file_name().is_some_and(|name| WELL_KNOWN.iter().any(|it| name == *it));
        let marked = |dir: &Path| is_tagged(dir) || is_virtualenv(dir);
        self.cache.covers(path, is_dir) || is_dir && (named() || marked(&self.top.join(path)))
    }
}

fn is_tagged(dir: &Path) -> bool {
    let (tag, mut start) = (dir.join("CACHEDIR.TAG"), [0; CACHE_SIGNATURE.len()]);
    tag.is_file()
        && File::open(tag).and_then(|mut tag| tag.read_exact(&mut start)).is_ok()
        && start == *CACHE_SIGNATURE
}

/// Whether the folder is a Python environment, under a name that is used for nothing else.
fn is_virtualenv(dir: &Path) -> bool {
    (dir.ends_with(".venv") || dir.ends_with("venv")) && dir.join("pyvenv.cfg").is_file()
}

/// Whether the folder is the top of a checkout, or a repository's own folder.
pub fn is_repository(dir: &Path) -> bool {
    matches!(Checkout::open(dir), Ok(Some(_)))
        || dir.join("HEAD").is_file() && dir.join("objects").is_dir() && dir.join("refs").is_dir()
}

/// The outermost repositories at or under `path`, relative to `top`.
pub fn repositories_in(top: &Path, path: &Path) -> Result<Vec<PathBuf>> {
    let (mut found, mut pending) = (Vec::new(), Vec::new());
    pending.extend(files::is_folder(&top.join(path)).then(|| path.to_owned()));
    while let Some(dir) = pending.pop() {
        let children = files::children(&top.join(&dir))?;
        let telling = |name: std::ffi::OsString| name == ".git" || name == "HEAD";
        if children.iter().any(|child| telling(child.file_name())) && is_repository(&top.join(&dir))
        {
            found.push(dir);
        } else {
            let folders = children.iter().filter(|it| it.file_type().is_ok_and(|it| it.is_dir()));
            pending.extend(folders.map(|folder| dir.join(folder.file_name())));
        }
    }
    Ok(found)
}
