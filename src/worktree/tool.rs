//! The tool itself, and what it needs to be told by the layers above.

use std::path::{Path, PathBuf};

use schemars::JsonSchema;
use serde::Serialize;

use crate::base::patterns::Patterns;
use crate::base::settings::WorktreeSettings;
use crate::base::{Error, Result};
use crate::git::{Branch, Checkout, Config, Repo};

/// What the policy says about worktrees. The defaults serve a repository without one.
#[derive(Clone, Debug, Default)]
pub struct Settings {
    /// The `[worktree]` table.
    pub worktree: WorktreeSettings,
    /// Ignored paths that can be rebuilt.
    pub cache: Patterns,
    /// The default base. Neither the branch nor a worktree that has it checked out is ever removed.
    pub target: Option<Branch>,
}

/// A place's latest submission.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Standing {
    /// The submission's id.
    pub id: i64,
    /// Its state.
    pub state: String,
    /// Whether the queue is still at work on it.
    pub undecided: bool,
}

/// The queue's hold on a worktree.
pub trait Tenancy: Sync {
    /// The place's latest submission.
    fn standing(&self, place: &Checkout) -> Result<Option<Standing>>;

    /// Frees pins and ports, and runs the policy's `release` command. It can be repeated.
    ///
    /// Returns what the command printed.
    fn release(&self, place: &Checkout) -> Result<String>;

    /// Whether a release runs a user's command, after which the worktree must be checked again.
    fn release_runs_command(&self, place: &Checkout) -> Result<bool>;
}

/// The worktree tool for one repository.
pub struct Tool<'a> {
    pub(super) repo: Repo,
    pub(super) settings: Settings,
    pub(super) tenancy: &'a dyn Tenancy,
    pub(super) narrate: &'a dyn Fn(&str),
}

impl<'a> Tool<'a> {
    /// Makes the tool, which creates nothing yet. `narrate` gets hooks' output and warnings.
    pub fn new(
        repo: &Repo,
        settings: Settings,
        tenancy: &'a dyn Tenancy,
        narrate: &'a dyn Fn(&str),
    ) -> Self {
        Self { repo: repo.clone(), settings, tenancy, narrate }
    }

    /// A folder to change to: the main worktree or, in a bare repository, the target's.
    pub fn home(&self) -> PathBuf {
        let root = root(&self.repo);
        if root != self.repo.common_dir() {
            return root;
        }
        let worktrees = self.repo.worktrees().unwrap_or_default().into_iter();
        worktrees
            .filter(|worktree| self.is_target(worktree.branch.as_ref()))
            .map(|worktree| worktree.path)
            .find(|path| path.is_dir())
            .unwrap_or(root)
    }

    /// The worktree whose top is at a path.
    pub(super) fn worktree_at(&self, path: &Path) -> Result<Checkout> {
        let main = || Checkout::open(path).ok()?.filter(|found| self.repo.is_main(found));
        linked_at(&self.repo, path).or_else(main).ok_or_else(|| {
            let message = format!("{} is not a worktree of this repository", path.display());
            Error::usage("not-a-worktree", message).next("weir worktree list")
        })
    }

    pub(super) fn is_target(&self, branch: Option<&Branch>) -> bool {
        branch.is_some() && branch == self.settings.target.as_ref()
    }

    /// Tells of a failure that does not stop the command.
    pub(super) fn warn_if_failed<T>(&self, result: Result<T>) -> Option<T> {
        result.inspect_err(|error| (self.narrate)(&format!("warning: {error}"))).ok()
    }
}

/// The folder that holds `.loop-worktrees`: the main worktree, or else the repository's own.
pub(super) fn root(repo: &Repo) -> PathBuf {
    let configured = || repo.main_checkout(&repo.git().config().ok()?);
    let main = repo.main_checkout(&Config::default()).or_else(configured);
    main.map_or_else(|| repo.common_dir().to_owned(), |main| main.path)
}

/// The tool's own folder among weir's records.
pub(super) fn records(repo: &Repo) -> PathBuf {
    repo.state_dir().join("worktrees")
}

/// The linked worktree that git has on record at a path, whether or not its folder is there.
pub(super) fn linked_at(repo: &Repo, path: &Path) -> Option<Checkout> {
    match Checkout::open(path) {
        Ok(Some(found)) if found.git_dir.parent() == Some(&repo.common_dir().join("worktrees")) => {
            Checkout::registered(found.git_dir).filter(|place| place.path == path)
        }
        _ => repo.linked().into_iter().find(|place| place.path == path),
    }
}

/// Whether the folder is there, and is still this worktree.
pub(super) fn is_present(place: &Checkout) -> bool {
    // A copy of a worktree points to the original's admin folder, which does not point back.
    matches!(Checkout::open(&place.path), Ok(Some(found)) if found == *place)
        && Checkout::registered(place.git_dir.clone()).is_none_or(|it| it.path == place.path)
}
