//! Checkouts that nobody works in, kept on the file system of the worktrees that are made from them.
//!
//! A store has at most one spare, which becomes the next worktree, and a base for each recipe,
//! whose files are cloned. Each is a [`Stock`].

use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{MetadataExt, symlink};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};

use super::files;
use super::readiness::nearest;
use super::recipe::Recipe;
use super::tool::{records, root};
use crate::base::lock::Lock;
use crate::base::{IoContext, Result, dirs, text};
use crate::git::{Checkout, Git, Oid, Repo};

/// Settings under which git writes a whole, plain checkout and tells nobody.
const PRIVATE: [&str; 5] = [
    "core.hooksPath=/dev/null",
    "core.sparseCheckout=false",
    "core.splitIndex=false",
    "core.untrackedCache=false",
    "core.ignoreStat=false",
];
const SPARE: &str = "spare";

/// The stocks of one repository on one file system.
#[derive(Clone, Debug)]
pub struct Store {
    repo: Repo,
    pub dir: PathBuf,
}

/// A checkout in a store: `files/`, its `index`, and a [`Label`] once it is whole.
#[derive(Debug)]
pub struct Stock {
    repo: Repo,
    pub dir: PathBuf,
}

/// What a whole stock says of itself.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Label {
    /// The key of its recipe.
    pub key: String,
    pub commit: Oid,
    pub shares_blocks: bool,
    /// None of its files is dated earlier.
    pub born: SystemTime,
}

impl Store {
    /// The store in the repository's own folder.
    pub fn within(repo: &Repo) -> Self {
        Self::at(repo, records(repo).join("stores/own"))
    }

    pub fn at(repo: &Repo, dir: PathBuf) -> Self {
        Self { repo: repo.clone(), dir }
    }

    /// Every store of the repository.
    pub fn all(repo: &Repo) -> Result<Vec<Self>> {
        let entries = files::children(&records(repo).join("stores"))?;
        Ok(entries.iter().map(|entry| Self::at(repo, entry.path())).collect())
    }

    /// Whether it lies on the same file system as a path.
    pub fn serves(&self, path: &Path) -> bool {
        same_file_system(&self.dir, path)
    }

    /// A store on a worktree's file system; if there is none, one is made beside the worktree.
    pub fn serving(repo: &Repo, worktree: &Path) -> Result<Self> {
        let mut known = std::iter::once(Self::within(repo)).chain(Self::all(repo)?);
        if let Some(store) = known.find(|store| store.serves(worktree)) {
            return Ok(store);
        }
        let name = text::fingerprint(
            [repo.common_dir(), worktree.parent().unwrap_or(worktree)]
                .map(|it| it.as_os_str().as_bytes()),
        );
        let dir = worktree.with_file_name(format!(".weir-store-{name:.8}"));
        dirs::create_private(&dir)?;
        fs::write(dir.join(".gitignore"), "*\n").on("write in", &dir)?;
        let link = records(repo).join("stores").join(name);
        files::create_parents(&link)?;
        symlink(&dir, &link)
            .or_else(|cause| link.read_link().map(drop).or(Err(cause)))
            .on("create", &link)?;
        Ok(Self::at(repo, link))
    }

    pub fn spare(&self) -> Stock {
        self.stock(SPARE)
    }

    pub fn base(&self, recipe: &Recipe) -> Stock {
        self.stock(&recipe.key)
    }

    pub fn stocks(&self) -> Result<Vec<Stock>> {
        let folders = files::children(&self.dir)?.into_iter().filter(|it| it.path().is_dir());
        Ok(folders.map(|folder| self.stock(folder.file_name())).collect())
    }

    fn stock(&self, name: impl AsRef<Path>) -> Stock {
        Stock { repo: self.repo.clone(), dir: self.dir.join(name) }
    }
}

impl Stock {
    pub fn is_spare(&self) -> bool {
        self.dir.ends_with(SPARE)
    }

    pub fn files(&self) -> PathBuf {
        self.dir.join("files")
    }

    pub fn index(&self) -> PathBuf {
        self.dir.join("index")
    }

    pub fn lock(&self) -> Result<Lock> {
        Lock::acquire(&self.dir.with_extension("lock"))
    }

    pub fn try_lock(&self) -> Result<Option<Lock>> {
        Lock::try_acquire(&self.dir.with_extension("lock"))
    }

    /// Its label, if it is whole. What cannot be read can be made again.
    pub fn label(&self) -> Option<Label> {
        files::read_record(&self.label_file()).ok()?
    }

    pub fn set_label(&self, label: Option<&Label>) -> Result<()> {
        let file = self.label_file();
        label.map_or_else(|| dirs::delete(&file), |label| files::write_record(&file, label))
    }

    fn label_file(&self) -> PathBuf {
        self.dir.join("label.json")
    }

    /// Deletes it, the label first.
    pub fn clear(&self) -> Result<()> {
        self.set_label(None).and_then(|()| dirs::delete(&self.dir))
    }

    /// Empties it for a new checkout, and returns the time.
    pub fn begin(&self) -> Result<SystemTime> {
        self.clear()?;
        fs::create_dir_all(self.files()).on("create", self.files())?;
        self.files().metadata().and_then(|it| it.modified()).on("read", self.files())
    }

    /// Runs git on it.
    pub fn git(&self) -> Git {
        self.git_for(self.repo.common_dir())
    }

    /// Runs git on it, under the configuration of the worktree whose admin folder is given.
    fn git_for(&self, git_dir: &Path) -> Git {
        let git = Git::explicit(git_dir, &self.files());
        git.with_index(self.index()).with_config(&PRIVATE)
    }

    /// Brings a base to a commit, making it if need be and mending what has been touched.
    pub fn update(&self, recipe: &Recipe, git_dir: &Path, _held: &Lock) -> Result<Label> {
        let git = self.git_for(git_dir);
        let born = self.label().map_or_else(|| self.found(&git, recipe), |label| Ok(label.born))?;
        self.set_label(None)?;
        git.force_files(&recipe.commit)?;
        let label = Label {
            key: recipe.key.clone(),
            commit: recipe.commit.clone(),
            shares_blocks: true,
            born,
        };
        self.set_label(Some(&label))?;
        Ok(label)
    }

    /// Begins a base, with what the main worktree can give it. Returns the date of its oldest file.
    fn found(&self, git: &Git, recipe: &Recipe) -> Result<SystemTime> {
        let born = self.begin()? - Duration::from_secs(1);
        // Elsewhere a clone takes its original's permissions, which need not be git's.
        let possible = cfg!(target_os = "linux") && !recipe.converts_line_ends;
        let main = Checkout::open(&root(&self.repo))?;
        match main.filter(|main| possible && same_file_system(&main.path, &self.dir)) {
            Some(main) if self.seed(git, recipe, &main, born).is_err() => self.begin(),
            _ => Ok(born),
        }
    }
}

fn same_file_system(one: &Path, other: &Path) -> bool {
    let device = |path| nearest(path).metadata().map(|found| found.dev()).ok();
    device(one).is_some_and(|own| Some(own) == device(other))
}
