//! Looks at what a worktree holds that exists nowhere else, whatever git's configuration hides.

use std::collections::BTreeSet;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use super::files;
use super::ignored::{self, Survey, Surveyor};
use crate::base::patterns::Patterns;
use crate::base::{Error, Result, text};
use crate::git::{Checkout, Git, IndexEntry, Untracked};

/// What a worktree's files hold beyond its commit. Paths are relative to its top.
#[derive(Debug, Default)]
pub struct Contents {
    /// Edited, staged and untracked paths.
    pub uncommitted: Vec<PathBuf>,
    /// An operation that is under way, such as "rebase".
    pub operation: Option<&'static str>,
    /// The submodules that are checked out.
    pub submodules: Vec<PathBuf>,
    /// The submodules with edits or unpushed commits.
    pub submodule_work: Vec<PathBuf>,
    /// Its ignored paths, and the repositories within it.
    pub survey: Survey,
}

impl Contents {
    /// Looks, without changing anything.
    pub fn of(place: &Checkout, cache: &Patterns) -> Result<Self> {
        let status = place.status(Untracked::Everything)?;
        let mut contents = if status.is_whole { Self::default() } else { Self::hidden(place)? };
        contents.operation = place.operation()?;
        contents.find_work_in_shelved_submodules(place)?;
        let mut surveyor = Surveyor::new(&place.path, cache);
        surveyor.found = std::mem::take(&mut contents.survey);
        for entry in status.entries {
            match &entry.code {
                b"!!" => surveyor.ignored(entry.path.components().as_path())?,
                _ if contents.submodule_work.contains(&entry.path) => {}
                code => {
                    if code == b"??" {
                        surveyor.untracked(&entry.path)?;
                    }
                    contents.uncommitted.push(entry.path);
                }
            }
        }
        Ok(Self { survey: surveyor.found, ..contents })
    }

    /// Finds what `git status` does not list.
    fn hidden(place: &Checkout) -> Result<Self> {
        let index = place.git().index()?;
        let entries = index.entries()?;
        let nested = repositories_among_tracked(&place.path, &entries);
        let (submodules, mut hidden): (Vec<_>, Vec<_>) = (entries.into_iter())
            .filter(|entry| entry.submodule || entry.hidden)
            .partition(|entry| entry.submodule);
        hidden.retain(|entry| files::exists(&place.path.join(entry.path)));
        let mut contents = Self {
            uncommitted: place.git().edited_among(&hidden)?,
            survey: Survey { repositories: nested, ..Survey::default() },
            ..Self::default()
        };
        for path in submodules.iter().map(|entry| entry.path) {
            if let Some(submodule) = Checkout::open(&place.path.join(path))? {
                contents.submodules.push(path.to_owned());
                let inner = Self::of(&submodule, &Patterns::default())?;
                contents
                    .survey
                    .precious
                    .extend(inner.survey.precious.iter().map(|it| path.join(it)));
                if inner.is_only_copy(&submodule)? {
                    contents.submodule_work.push(path.to_owned());
                }
            }
        }
        Ok(contents)
    }

    /// A submodule that is no longer checked out leaves its commits in the admin folder.
    fn find_work_in_shelved_submodules(&mut self, place: &Checkout) -> Result<()> {
        let open = |path: &PathBuf| Checkout::open(&place.path.join(path)).ok().flatten();
        let in_use: Vec<_> = self.submodules.iter().filter_map(open).map(|it| it.git_dir).collect();
        let modules = place.git_dir.join("modules");
        for name in ignored::repositories_in(&modules, Path::new(""))? {
            let git_dir = modules.join(&name);
            if !in_use.contains(&git_dir)
                && Git::explicit(&git_dir, &git_dir).has_unpushed_commits()?
            {
                self.submodule_work.push(name);
            }
        }
        Ok(())
    }

    /// Refuses if another repository lies within. Nothing overrides this: someone may be in it.
    pub fn require_no_repository(&self, top: &Path) -> Result<()> {
        match &self.survey.repositories[..] {
            [] => Ok(()),
            nested => Err(refusal(
                "nested-repository",
                top,
                format!("holds another repository or worktree: {}", listed(nested)),
                "Move it out, or remove it first.",
            )),
        }
    }

    /// Refuses if there is any unfinished work.
    pub fn require_no_work(&self, top: &Path) -> Result<()> {
        let (code, cause, advice) = if let Some(operation) = self.operation {
            ("dirty", format!("has a {operation} under way"), "Finish it, or abort it.")
        } else if !self.submodule_work.is_empty() {
            let cause = format!("has work in a submodule: {}", listed(&self.submodule_work));
            ("submodule-work", cause, "Commit it and push it there.")
        } else if !self.uncommitted.is_empty() {
            let cause =
                format!("has uncommitted or untracked files: {}", listed(&self.uncommitted));
            ("dirty", cause, "Commit them, or delete them.")
        } else {
            return Ok(());
        };
        Err(refusal(code, top, cause, advice))
    }

    /// The files and folders that may exist nowhere else.
    pub fn unsaved(&self) -> impl Iterator<Item = &PathBuf> {
        self.uncommitted.iter().chain(&self.survey.precious).chain(&self.survey.repositories)
    }

    /// Whether there is work that no commit of the repository holds.
    pub fn has_work(&self) -> bool {
        self.require_no_work(Path::new("")).is_err()
    }

    /// Whether the clone, whose contents these are, holds work that its remotes lack.
    fn is_only_copy(&self, clone: &Checkout) -> Result<bool> {
        Ok(self.has_work()
            || !self.survey.repositories.is_empty()
            || clone.git().has_unpushed_commits()?)
    }

    /// A value that changes whenever the unfinished work does.
    pub fn fingerprint(&self, top: &Path) -> String {
        const READ_UP_TO: u64 = 8 << 20;
        let paths = self.uncommitted.iter().chain(&self.submodule_work);
        let walk = |path| walkdir::WalkDir::new(top.join(path)).sort_by_file_name();
        text::fingerprint(paths.flat_map(walk).flatten().flat_map(|entry| {
            let content = match entry.path().symlink_metadata() {
                Ok(file) if file.is_file() && file.len() <= READ_UP_TO => {
                    fs::read(entry.path()).unwrap_or_default()
                }
                Ok(file) if !file.is_dir() => {
                    format!("{} {} {}", file.len(), file.ctime(), file.ctime_nsec()).into()
                }
                _ => Vec::new(),
            };
            [entry.path().as_os_str().as_encoded_bytes().to_vec(), content]
        }))
    }
}

/// The folders of tracked files that have been made repositories, of which git says nothing.
fn repositories_among_tracked(top: &Path, entries: &[IndexEntry<'_>]) -> Vec<PathBuf> {
    let mut parents: Vec<_> =
        entries.iter().filter_map(|it| Some(it.path.parent()?.as_os_str())).collect();
    parents.dedup();
    let folders: BTreeSet<_> =
        parents.into_iter().flat_map(|it| Path::new(it).ancestors()).collect();
    let is_nested =
        |dir: &&Path| *dir != Path::new("") && files::is_folder(&top.join(dir).join(".git"));
    folders.into_iter().filter(is_nested).map(Path::to_owned).collect()
}

/// Whether a repository is a plain clone, which can be fetched again.
pub fn is_pristine(dir: &Path) -> bool {
    let has_work = match Checkout::open(dir) {
        Ok(Some(clone)) if clone.git_dir.join("commondir").exists() => Ok(true),
        Ok(Some(clone)) => {
            Contents::of(&clone, &Patterns::default()).and_then(|it| it.is_only_copy(&clone))
        }
        // A mirror keeps what it fetched in its own branches.
        _ => Git::bare(dir).config().map(|config| config.get("remote.origin.url").is_none()),
    };
    matches!(has_work, Ok(false))
}

/// The reason for which a worktree stays, and what to do about it.
pub fn refusal(code: &'static str, top: &Path, cause: impl AsRef<str>, advice: &str) -> Error {
    let message = format!("{} {}\n{advice}", text::one_line(top.display()), cause.as_ref());
    Error::refused(code, message.trim_end())
}

fn listed(paths: &[PathBuf]) -> String {
    text::some_of(paths.iter().map(|path| path.display()))
}
