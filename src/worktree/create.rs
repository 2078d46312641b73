//! Turns a request for a worktree into a path, a branch and a manifest entry, or refuses it.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

use super::build::{Created, Creation, Warmth};
use super::files::{Raw, relative};
use super::journal::Claim;
use super::manifest::{self, Attempt, AttemptStatus};
use super::plan::{Force, Grounds};
use super::readiness::{has_reflinks, no_reflinks, require_room};
use super::{Remover, Tool, tool};
use crate::base::settings::Cow;
use crate::base::{Error, Result, dirs, text};
use crate::git::{Branch, Git, Oid, Start};

/// The name of an attempt, which is safe as a folder's name and within a branch's.
#[derive(Clone, Debug)]
pub struct RunId(String);

impl RunId {
    /// Refuses a name that could lead out of the folder of attempts, or collide with its files.
    pub fn new(id: &str) -> Result<Self> {
        let fits = id.starts_with(|c: char| c.is_alphanumeric() || c == '_')
            && id.chars().all(|c| c.is_alphanumeric() || "-_.+@=,#".contains(c))
            && !(id.contains("..") || id.ends_with('.') || id.ends_with(".lock"))
            && !id.to_lowercase().starts_with("manifest.")
            && id.len() <= 200;
        if fits {
            return Ok(Self(id.to_owned()));
        }
        let rule =
            "use up to 200 letters, digits, `-`, `_` and single dots, a letter or digit first";
        let message = format!("`{}` cannot be a run id: {rule}", text::one_line(id));
        Err(Error::usage("bad-run-id", message))
    }
}

/// Where a worktree is to be, and whether the manifest lists it.
#[derive(Clone, Debug)]
pub enum Site {
    /// At an absolute path.
    Path(PathBuf),
    /// As an attempt.
    Attempt {
        /// Its name.
        id: RunId,
        /// The loop that makes it.
        pattern: String,
        /// An absolute path. Default: `.loop-worktrees/ID`.
        path: Option<PathBuf>,
    },
}

/// What a new worktree has checked out.
#[derive(Clone, Debug, Default)]
pub enum OnBranch {
    /// `loop/ID` for an attempt. Otherwise the base if one is named, or a branch named as the folder.
    #[default]
    Usual,
    /// A new branch.
    New(Branch),
    /// No branch.
    Detached,
}

/// A request for a worktree.
#[derive(Clone, Debug)]
pub struct Request {
    /// The folder in which it was made, where `HEAD` has its meaning.
    pub from: PathBuf,
    /// Where it is to be.
    pub site: Site,
    /// Its branch.
    pub branch: OnBranch,
    /// The revision that it begins at. Default: the target, or else `HEAD`.
    pub base: Option<OsString>,
    /// Whether its `cache` folders start as clones.
    pub warmth: Warmth,
}

/// Where a worktree begins.
struct Base {
    /// As the manifest names it.
    name: OsString,
    /// As git is told, so that a remote branch becomes the upstream.
    revision: OsString,
    commit: Oid,
}

impl Tool<'_> {
    /// Makes a worktree that is ready to work in. After an error there is none.
    pub fn create(&self, request: &Request) -> Result<Created> {
        let (git, manifest) = (Git::at(&request.from), self.manifest());
        let folder = dirs::resolve(&manifest.root.join(manifest::FOLDER))?;
        let (path, run) = match &request.site {
            Site::Attempt { id, pattern, path } => {
                (path.clone().unwrap_or_else(|| folder.join(&id.0)), Some((id, pattern)))
            }
            Site::Path(path) if path.starts_with(&folder) => {
                let message = format!("{} is for attempts; give --run-id", folder.display());
                return Err(Error::usage("run-id-required", message));
            }
            Site::Path(path) => (path.clone(), None),
        };
        self.require_cow_if_due(&path)?;
        let base = self.base(&git, request.base.as_deref())?;
        let claim = Claim::now(&self.repo, &path)?;
        self.settle(&claim)?;
        if let Some((id, _)) = run {
            manifest.require_free(&manifest.attempts()?, &id.0)?;
        }
        require_room(&path)?;
        self.drop_stale_record(&claim)?;
        let start = self.start(request, &path, run.map(|(id, _)| id), &base)?;
        let branch = match &start {
            Start::NewBranch(branch, _) | Start::Branch(branch) => Some(branch),
            Start::Detached(_) => None,
        };
        let attempt = run.map(|(id, pattern)| Attempt {
            id: id.0.clone(),
            path: relative(&manifest.root, &path).to_string_lossy().into(),
            branch: branch.map(|it| it.as_ref().to_string_lossy().into()).unwrap_or_default(),
            base_branch: base.name.to_string_lossy().into(),
            pattern: pattern.clone(),
            created_at: format!("{:.3}", jiff::Timestamp::now()),
            status: AttemptStatus::Active,
            other: serde_json::Map::new(),
        });
        if attempt.is_some() {
            manifest.create_folder()?;
        }
        let made = branch.filter(|_| matches!(start, Start::NewBranch(..)));
        let creation = Creation::new(made.map(|it| (Raw::new(it), base.commit)), attempt);
        self.build(&claim, &creation, request.warmth, |how| git.add_worktree(&path, &start, how))
    }

    pub(super) fn require_cow_if_due(&self, path: &Path) -> Result<()> {
        let due = self.settings.worktree.cow == Cow::Require;
        if due && !has_reflinks(path) { Err(no_reflinks(path)) } else { Ok(()) }
    }

    /// Drops git's record of a worktree that was at the path and was deleted by hand.
    pub(super) fn drop_stale_record(&self, claim: &Claim) -> Result<()> {
        if let Some(stale) = tool::linked_at(&self.repo, &claim.path) {
            // All that can be there is an empty folder.
            let _ = std::fs::remove_dir(&claim.path);
            self.remove_claimed(claim, &stale, Grounds::Asked(Force::No), Remover::Own)?;
        }
        Ok(())
    }

    fn base(&self, git: &Git, named: Option<&OsStr>) -> Result<Base> {
        let (name, revision) = match (named, &self.settings.target) {
            (Some(named), _) => (named.to_owned(), named.to_owned()),
            (None, Some(target)) => (target.as_ref().to_owned(), target.to_ref()),
            (None, None) => ("HEAD".into(), "HEAD".into()),
        };
        let commit = git.resolve(&revision)?.ok_or_else(|| {
            let message = format!("`{}` names no commit", text::one_line(name.display()));
            Error::usage("unknown-base", message).next("git branch --all")
        })?;
        let like_an_option = revision.as_encoded_bytes().starts_with(b"-");
        let revision = if like_an_option { commit.as_ref().to_owned() } else { revision };
        Ok(Base { name, revision, commit })
    }

    fn start(
        &self,
        request: &Request,
        path: &Path,
        id: Option<&RunId>,
        base: &Base,
    ) -> Result<Start> {
        let git = self.repo.git();
        let exists = |branch: &Branch| Ok::<_, Error>(git.resolve(branch.to_ref())?.is_some());
        let named = Branch::new(request.base.as_deref().or(path.file_name()).unwrap_or_default());
        let branch = match (&request.branch, id) {
            (OnBranch::Detached, _) => return Ok(Start::Detached(base.commit.clone())),
            (OnBranch::New(branch), _) if exists(branch)? => {
                let message = format!("the branch {branch} already exists; choose another name");
                return Err(Error::refused("branch-exists", message));
            }
            (OnBranch::New(branch), _) => branch.clone(),
            (OnBranch::Usual, Some(id)) => {
                let branch = Branch::new(format!("loop/{}", id.0));
                if exists(&branch)? {
                    self.make_way(&branch)?;
                    // The base may have been that very branch.
                    return Ok(Start::NewBranch(branch, base.commit.as_ref().to_owned()));
                }
                branch
            }
            (OnBranch::Usual, None) if exists(&named)? => {
                return self.require_not_checked_out(&named).map(|()| Start::Branch(named));
            }
            (OnBranch::Usual, None) if request.base.is_some() => {
                return Ok(Start::Detached(base.commit.clone()));
            }
            (OnBranch::Usual, None) => named,
        };
        if !git.accepts_branch_name(&branch)? {
            let message = format!("`{branch}` cannot be a branch's name; give another with -b");
            return Err(Error::usage("bad-branch-name", message));
        }
        Ok(Start::NewBranch(branch, base.revision.clone()))
    }

    /// Renames the branch that an earlier attempt of the same id has left, so its commits stay.
    fn make_way(&self, branch: &Branch) -> Result<()> {
        self.require_not_checked_out(branch)?;
        let git = self.repo.git();
        for number in 1.. {
            let aside = Branch::new(format!("{branch}.{number}"));
            if git.resolve(aside.to_ref())?.is_none() {
                let _registry = self.lock_registry()?;
                git.rename_branch(branch, &aside)?;
                (self.narrate)(&format!("The earlier attempt's branch is now {aside}."));
                break;
            }
        }
        Ok(())
    }

    pub(super) fn require_not_checked_out(&self, branch: &Branch) -> Result<()> {
        match self.repo.worktrees()?.iter().find(|it| it.branch.as_ref() == Some(branch)) {
            Some(holder) => Err(Error::refused(
                "branch-checked-out",
                format!(
                    "{branch} is checked out at {}; name a new branch with -b",
                    holder.path.display()
                ),
            )),
            None => Ok(()),
        }
    }
}
