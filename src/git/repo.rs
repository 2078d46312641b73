//! Finds the repository and the worktree that a folder belongs to.

use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use bstr::ByteSlice;

use super::names::unexpected;
use super::{Branch, Git, Oid};
use crate::base::{Error, IoContext, Result, dirs, text};

/// A repository: what all its worktrees share.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Repo {
    common_dir: PathBuf,
}

/// One worktree's files and the git admin folder that belongs to them.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Checkout {
    /// The top of the files.
    pub path: PathBuf,
    /// Holds its `HEAD` and index; for the main worktree, the repository's own folder.
    pub git_dir: PathBuf,
}

impl Repo {
    /// Finds the repository of a folder, and the worktree if the folder lies in one.
    pub fn discover(dir: &Path) -> Result<(Self, Option<Checkout>)> {
        if !dir.is_dir() {
            return Err(Error::usage(
                "no-such-folder",
                format!("there is no folder {}", dir.display()),
            ));
        }
        // Each path comes from a call in which it is the last, or only, line that a newline could split.
        let ask = "rev-parse --is-inside-work-tree --show-cdup --absolute-git-dir";
        let output = Git::at(dir).call(ask).output()?;
        if !output.status.success() {
            let said = text::plain(&output.stderr);
            let cause = said.trim_start_matches("fatal: ");
            let message = format!(
                "{}: {cause}\nRun weir inside a git worktree, or name one with -C.",
                dir.display()
            );
            return Err(Error::refused("not-a-repository", message));
        }
        let printed = output.stdout.strip_suffix(b"\n").unwrap_or(&output.stdout);
        let (up, git_dir) = match printed.split_once_str("\n") {
            Some((b"true", rest)) => {
                rest.split_once_str("\n").map(|(up, git_dir)| (Some(up), git_dir))
            }
            // Outside the work tree, git prints that tree's path if it knows one.
            Some((_, rest)) => {
                Some((None, rest.rsplit_once_str("\n").map_or(rest, |(_, git_dir)| git_dir)))
            }
            None => None,
        }
        .ok_or_else(|| unexpected("a repository's paths", printed))?;
        let git_dir = text::path_of(git_dir).to_owned();
        let common_dir = follow(&git_dir, "commondir", "")?.unwrap_or_else(|| git_dir.clone());
        let path = up
            .map(|up| dir.join(text::path_of(up)).canonicalize().on("resolve", dir))
            .transpose()?;
        Ok((Self { common_dir }, path.map(|path| Checkout { path, git_dir })))
    }

    /// The repository whose common folder is known.
    pub fn at(common_dir: impl Into<PathBuf>) -> Self {
        Self { common_dir: common_dir.into() }
    }

    /// The folder that holds the objects and refs.
    pub fn common_dir(&self) -> &Path {
        &self.common_dir
    }

    /// The folder in which weir keeps its records. It may not exist yet.
    pub fn state_dir(&self) -> PathBuf {
        self.common_dir.join("weir")
    }

    /// This repository's folder in the user's cache. It may not exist yet.
    pub fn cache_dir(&self) -> Result<PathBuf> {
        Ok(dirs::cache()?
            .join("repos")
            .join(&text::fingerprint([self.common_dir.as_os_str().as_bytes()])[..16]))
    }

    /// Runs git on the objects and refs.
    pub fn git(&self) -> Git {
        Git::bare(&self.common_dir)
    }

    /// Whether the checkout is the one that the repository was made with.
    pub fn is_main(&self, checkout: &Checkout) -> bool {
        checkout.git_dir == self.common_dir
    }
}

impl Checkout {
    /// The checkout whose top is exactly `path`, or `None` if there is none.
    pub fn open(path: &Path) -> Result<Option<Self>> {
        let dot_git = path.join(".git");
        let git_dir = if dot_git.is_dir() {
            Some(dirs::resolve(&dot_git)?)
        } else {
            follow(path, ".git", "gitdir: ")?
        };
        Ok(git_dir
            .filter(|dir| dir.is_dir())
            .map(|git_dir| Self { path: path.to_owned(), git_dir }))
    }

    /// Runs git on this checkout, and on no other if it has gone.
    pub fn git(&self) -> Git {
        Git::explicit(&self.git_dir, &self.path)
    }

    /// The commit that is checked out and its branch; `None` before the first commit.
    pub fn head(&self) -> Result<Option<(Oid, Option<Branch>)>> {
        if let Some(branch) = self.branch_on_file()
            && let Some(commit) = self.loose_tip(&branch)
        {
            return Ok(Some((commit, Some(branch))));
        }
        let output = Git::bare(&self.git_dir)
            .call("rev-parse HEAD --symbolic-full-name HEAD --")
            .output()?;
        let mut lines = output.stdout.lines();
        match lines.next().zip(lines.next()) {
            Some((commit, name)) if output.status.success() => {
                Ok(Some((Oid::parse(commit)?, Branch::from_ref(name))))
            }
            _ => Ok(None),
        }
    }

    /// The branch that is checked out, if any.
    pub fn branch(&self) -> Result<Option<Branch>> {
        match self.branch_on_file() {
            Some(branch) => Ok(Some(branch)),
            None => Ok(self.head()?.and_then(|(_, branch)| branch)),
        }
    }

    /// A submit asks for `HEAD` several times, so the plain case is read without starting git.
    fn branch_on_file(&self) -> Option<Branch> {
        let head = fs::read(self.git_dir.join("HEAD")).ok()?;
        // Under reftable the file holds this name, which no branch can have.
        Branch::from_ref(head.strip_prefix(b"ref: ")?.trim_ascii_end())
            .filter(|branch| branch.as_bytes() != b".invalid")
    }

    /// A branch's own file, which git replaces whole and prefers to `packed-refs`.
    fn loose_tip(&self, branch: &Branch) -> Option<Oid> {
        let common_dir = follow(&self.git_dir, "commondir", "").ok()?;
        Oid::parse(
            &fs::read(common_dir.as_ref().unwrap_or(&self.git_dir).join(branch.to_ref())).ok()?,
        )
        .ok()
    }

    /// The operation that is under way here, such as "rebase".
    pub fn operation(&self) -> Result<Option<&'static str>> {
        const MARKS: [(&str, &str); 7] = [
            ("rebase-merge", "rebase"),
            ("rebase-apply", "rebase"),
            ("MERGE_HEAD", "merge"),
            ("CHERRY_PICK_HEAD", "cherry-pick"),
            ("REVERT_HEAD", "revert"),
            ("sequencer", "cherry-pick"),
            ("BISECT_LOG", "bisect"),
        ];
        // Under reftable two of the marks are refs, not files.
        let in_reftable = self.git_dir.join("reftable").is_dir();
        for (mark, operation) in MARKS {
            let is_ref = in_reftable && matches!(mark, "CHERRY_PICK_HEAD" | "REVERT_HEAD");
            if self.git_dir.join(mark).exists() || is_ref && self.git().resolve(mark)?.is_some() {
                return Ok(Some(operation));
            }
        }
        Ok(None)
    }

    /// The branch that a rebase under way here will rewrite.
    pub fn rebasing(&self) -> Option<Branch> {
        let name = |dir: &str| fs::read(self.git_dir.join(dir).join("head-name")).ok();
        Branch::from_ref(name("rebase-merge").or_else(|| name("rebase-apply"))?.trim_ascii_end())
    }
}

/// Reads one of git's pointer files: a path, after `prefix`, relative to the file's folder.
fn follow(dir: &Path, file: &str, prefix: &str) -> Result<Option<PathBuf>> {
    let pointer = dirs::if_present(fs::read(dir.join(file))).on("read", dir.join(file))?;
    let target = pointer.as_ref().and_then(|line| {
        line.trim_end_with(|c| c == '\n' || c == '\r').strip_prefix(prefix.as_bytes())
    });
    target.map(|target| dirs::resolve(&dir.join(text::path_of(target)))).transpose()
}
