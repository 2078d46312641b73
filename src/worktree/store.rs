//! Checkouts that nobody works in, kept on the file system of the worktrees that are made from them.
//!
//! A store has at most one spare, which becomes the next worktree, and a base for each recipe,
//! whose files are cloned. Each is a [`Stock`].

use std::fs::{self, File};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt, symlink};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use serde::{Deserialize, Serialize};

use super::files;
use super::readiness::nearest;
use super::recipe::Recipe;
use super::tool::records;
use crate::base::lock::Lock;
use crate::base::{IoContext, Result, dirs, process, text};
use crate::git::{self, Git, Mode, Repo, TreeEntry};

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
        let device = |path| nearest(path).metadata().map(|found| found.dev()).ok();
        device(&self.dir).is_some_and(|own| Some(own) == device(path))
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

    /// Runs git on it, under the configuration of the worktree whose admin folder is given.
    pub fn git(&self, git_dir: Option<&Path>) -> Git {
        let git = Git::explicit(git_dir.unwrap_or(self.repo.common_dir()), &self.files());
        git.with_index(self.index()).with_config(&PRIVATE)
    }

    /// Brings a base to a commit, making it if need be and mending what has been touched.
    pub fn update(&self, recipe: &Recipe, git_dir: Option<&Path>, _held: &Lock) -> Result<Label> {
        let born = self.label().map_or_else(|| self.begin(), |label| Ok(label.born))?;
        self.set_label(None)?;
        self.git(git_dir).on_every_core().write_files(&recipe.commit)?;
        let label = Label { key: recipe.key.clone(), shares_blocks: true, born };
        self.set_label(Some(&label))?;
        Ok(label)
    }

    /// Clones a base's files into a folder, and writes the index that goes with them.
    pub fn clone_into(&self, recipe: &Recipe, top: &Path, index: &Path) -> Result<()> {
        let from = self.files();
        let clone_all = |part: &[TreeEntry]| -> Result<Vec<_>> {
            let mut made = None;
            let clone = |entry: &TreeEntry| {
                let to = top.join(&entry.path);
                if made.as_deref() != to.parent() {
                    files::create_parents(&to)?;
                    made = to.parent().map(Path::to_owned);
                }
                clone_file(entry.mode, &from.join(&entry.path), &to).on("clone", &to)
            };
            part.iter().map(clone).collect()
        };
        let (first, second) = recipe.files.split_at(recipe.files.len() / 2);
        let (first, second) = process::both(|| clone_all(first), || clone_all(second));
        let mut stats = first?;
        stats.extend(second?);
        fs::write(index, git::encode_index(recipe.files.iter().zip(stats))).on("write", index)
    }
}

fn clone_file(mode: Mode, from: &Path, to: &Path) -> std::io::Result<fs::Metadata> {
    if mode == Mode::Submodule {
        fs::create_dir(to)?;
    } else if mode == Mode::Link && from.is_symlink() {
        symlink(from.read_link()?, to)?;
    } else {
        let source = File::open(from)?;
        let original = source.metadata()?;
        let clone = if cfg!(target_os = "linux") {
            let clone =
                File::options().write(true).create_new(true).mode(original.mode()).open(to)?;
            reflink_copy::reflink_file(&source, &clone).map(|()| clone)?
        } else {
            reflink_copy::reflink(from, to).and_then(|()| File::open(to))?
        };
        // Git reads again any file that is as new as its index.
        clone.set_modified(original.modified()?)?;
        return clone.metadata();
    }
    to.symlink_metadata()
}
