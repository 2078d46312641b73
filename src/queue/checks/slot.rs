//! Slots: weir's own warm checkouts, updated by difference so that build caches and file times hold.
//!
//! ```text
//! slots/N/tree/   the checkout        slots/N/index   what weir knows to be in it
//! slots/N/tmp/    the run's TMPDIR
//! ```

use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::shadow::Shadow;
use super::submodules;
use crate::base::lock::Lock;
use crate::base::patterns::Patterns;
use crate::base::{Result, dirs, parallel, process_table, text};
use crate::git::{Config, Git, Oid, Repo};

/// Marks every process of a run, so that those that leave its process group can be found.
pub const RUN_MARK: &str = "WEIR_SLOT_ID";
/// A slot that nothing has used for this long is deleted.
const SHELF_LIFE: Duration = Duration::from_secs(30 * 24 * 3600);

/// A slot that this process has to itself.
#[derive(Debug)]
pub struct Slot {
    repo: Repo,
    dir: PathBuf,
    lock: Lock,
}

/// What to put in a slot.
pub struct Contents<'a> {
    /// The candidate.
    pub commit: &'a Oid,
    /// The target's ref and tip, so that a check can compare with them.
    pub target: (String, Oid),
    /// What stays from earlier runs.
    pub cache: &'a Patterns,
    /// The repository's configuration.
    pub config: &'a Config,
}

impl Slot {
    /// Takes a slot, once whatever ran in it before has ended.
    pub fn take(repo: &Repo, number: u16) -> Result<Self> {
        let slots = repo.cache_dir()?.join("slots");
        let lock = Lock::acquire(&slots.join(format!("{number}.lock")))?;
        // Tells a later sweep whose slots these are; it fails if it is there already.
        let _ = std::os::unix::fs::symlink(repo.common_dir(), slots.join("repository"));
        Ok(Self { repo: repo.clone(), dir: slots.join(number.to_string()), lock })
    }

    /// The slot's own folder, which owns its ports.
    pub fn dir(&self) -> &Path {
        &self.dir
    }

    /// The top of the checkout.
    pub fn tree(&self) -> PathBuf {
        self.dir.join("tree")
    }

    /// The folder for a run's temporary files.
    pub fn tmp(&self) -> PathBuf {
        self.dir.join("tmp")
    }

    /// The lock that keeps others out.
    pub fn lock(&self) -> &Lock {
        &self.lock
    }

    /// The value of [`RUN_MARK`] in this slot.
    pub fn mark(&self) -> String {
        text::fingerprint([self.dir.as_os_str().as_bytes()])
    }

    /// Kills what is left of runs in this slot.
    pub fn kill_strays(&self) {
        process_table::kill_marked(RUN_MARK, &self.mark());
    }

    /// Makes the slot hold exactly a candidate and the cache paths.
    pub fn fill(&self, contents: &Contents) -> Result<()> {
        let warm = self.dir.exists();
        self.update(contents).or_else(|error| {
            // A check can leave a slot in any state; an empty one rules that out as the cause.
            dirs::delete(&self.dir)?;
            if warm { self.update(contents) } else { Err(error) }
        })
    }

    /// Deletes the files that a run has added, but for the cache paths.
    pub fn clear(&self, cache: &Patterns) -> Result<()> {
        dirs::delete(&self.tmp())?;
        self.git(self.repo.common_dir(), Path::new("")).clean_except(cache)
    }

    /// Every file is looked at before every run: a check's output names paths in the slot, so
    /// someone may have edited them since.
    fn update(&self, contents: &Contents) -> Result<()> {
        let Contents { commit, cache, .. } = *contents;
        let (top, source) = (Path::new(""), self.repo.common_dir());
        if !self.index(top).exists() || self.tree().is_symlink() {
            dirs::delete(&self.tree())?;
        }
        dirs::delete(&self.tree().join(".git"))?;
        dirs::delete(&self.tmp())?;
        dirs::create_private(&self.tmp())?;
        dirs::create_private(&self.tree())?;
        let had_submodules = self.tree().join(".gitmodules").exists();
        let git = self.git(source, top).on_idle_cores(contents.config);
        let (tags, laid) = parallel::both(
            || self.repo.git().refs_under("refs/tags/"),
            || git.reset_files(commit, cache),
        );
        let refs = [vec![contents.target.clone()], tags?].concat();
        laid?;
        if had_submodules {
            // Git leaves the files of a submodule that the candidate has dropped.
            git.clean_except(cache)?;
        }
        Shadow { source, commit, index: &self.index(top), refs: &refs, config: contents.config }
            .write(&self.tree())?;
        self.fill_submodules(&self.repo.admin_dirs(), None, top, commit, contents)
    }

    fn fill_submodules(
        &self,
        git_dirs: &[PathBuf],
        url: Option<&str>,
        parent: &Path,
        commit: &Oid,
        contents: &Contents,
    ) -> Result<()> {
        if !self.tree().join(parent).join(".gitmodules").is_file() {
            return Ok(());
        }
        for submodule in
            submodules::locate(git_dirs, url, commit, &self.dir.with_file_name("mirrors"))?
        {
            let (path, source, commit) =
                (parent.join(&submodule.path), &submodule.git_dirs[0], &submodule.commit);
            dirs::delete(&self.tree().join(&path).join(".git"))?;
            dirs::create_private(&self.tree().join(&path))?;
            let git = self.git(source, &path);
            git.force_files(commit).and_then(|()| git.clean_except(contents.cache))?;
            let shadow = Shadow {
                source,
                commit,
                index: &self.index(&path),
                refs: &[],
                config: contents.config,
            };
            shadow.write(&self.tree().join(&path))?;
            self.fill_submodules(
                &submodule.git_dirs,
                Some(&submodule.url),
                &path,
                commit,
                contents,
            )?;
        }
        Ok(())
    }

    /// Checks out through the real repository, which has the filters and can fetch what a partial clone lacks.
    fn git(&self, source: &Path, path: &Path) -> Git {
        let git = Git::explicit(source, &self.tree().join(path)).with_index(self.index(path));
        git.with_config(Git::PLAIN_CHECKOUT).holding(&self.lock)
    }

    fn index(&self, path: &Path) -> PathBuf {
        match path.as_os_str().as_bytes() {
            b"" => self.dir.join("index"),
            submodule => self.dir.join(format!("index-{}", text::fingerprint([submodule]))),
        }
    }
}

/// Deletes the slots of repositories that are gone, and slots that nothing has used for a month.
pub fn sweep_slots() -> Result<()> {
    let entries =
        |dir: PathBuf| fs::read_dir(dir).into_iter().flatten().flatten().map(|entry| entry.path());
    for slots in entries(dirs::cache()?.join("repos")).map(|repo| repo.join("slots")) {
        if slots.join("repository").is_symlink()
            && slots.join("repository").try_exists().is_ok_and(|exists| !exists)
        {
            dirs::delete(&slots)?;
        }
        for slot in entries(slots).filter(|slot| slot.join("index").exists()) {
            let idle = slot
                .metadata()
                .and_then(|slot| slot.modified())
                .ok()
                .and_then(|used| used.elapsed().ok());
            if idle > Some(SHELF_LIFE)
                && let Some(_lock) = Lock::try_acquire(&slot.with_extension("lock"))?
            {
                dirs::delete(&slot)?;
            }
        }
    }
    Ok(())
}
