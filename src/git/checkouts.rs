//! Adds worktrees, and points them at their branches.

use std::ffi::{OsStr, OsString};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, ExitStatus};

use super::{Branch, Checkout, Git, Oid};
use crate::base::lock::Lock;
use crate::base::{Error, IoContext, Result, process};

/// What a new worktree's `HEAD` is to be.
#[derive(Clone, Debug)]
pub enum Start {
    /// A branch that is made at a revision.
    NewBranch(Branch, OsString),
    /// A branch that exists.
    Branch(Branch),
    /// A commit.
    Detached(Oid),
}

/// How a worktree is put on git's record: without files, and locked until it has them.
#[derive(Clone, Copy, Debug)]
pub struct Registration<'a> {
    /// The reason of the worktree's lock.
    pub reason: &'a str,
    /// A lock that git keeps for as long as it runs, even if weir dies.
    pub lock: &'a Lock,
}

impl Registration<'_> {
    fn options(&self) -> [&str; 4] {
        ["--no-checkout", "--lock", "--reason", self.reason]
    }
}

impl Git {
    /// Puts a worktree on record.
    pub fn add_worktree(&self, path: &Path, start: &Start, how: Registration<'_>) -> Result<()> {
        let call = self.clone().holding(how.lock).call("worktree add --quiet").args(how.options());
        let call = match start {
            Start::NewBranch(branch, base) => call.arg("-b").arg(branch).arg(path).arg(base),
            Start::Branch(branch) => call.arg("--").arg(path).arg(branch),
            Start::Detached(commit) => call.arg("--detach").arg(path).arg(commit),
        };
        call.shielded().run().map(drop)
    }

    /// Whether git would make a branch of this name.
    pub fn accepts_branch_name(&self, branch: &Branch) -> Result<bool> {
        let plain = !branch.as_bytes().starts_with(b"-") && branch.as_bytes() != b"HEAD";
        Ok(plain && self.call("check-ref-format").arg(branch.to_ref()).ask()?.is_some())
    }

    /// Renames a branch, with its reflog and settings.
    pub fn rename_branch(&self, old: &Branch, new: &Branch) -> Result<()> {
        self.call("branch --move --").args([old, new]).shielded().run().map(drop)
    }

    /// Points `HEAD` at a branch, and touches no file.
    pub fn attach_head(&self, branch: &Branch) -> Result<()> {
        self.call("symbolic-ref HEAD").arg(branch.to_ref()).run().map(drop)
    }

    /// Points `HEAD` at a commit, and touches no file.
    pub fn detach_head(&self, commit: &Oid) -> Result<()> {
        self.call("update-ref --no-deref HEAD").arg(commit).run().map(drop)
    }

    /// Tells a submodule's repository where its files are.
    pub fn set_work_tree(&self, path: &Path) -> Result<()> {
        self.call("config --local core.worktree").arg(path).run().map(drop)
    }
}

impl Checkout {
    /// The command that runs git's `post-checkout` hook as `git worktree add` would.
    pub fn post_checkout_hook(&self, head: &Oid) -> Command {
        let nothing = "0".repeat(head.as_str().len());
        let mut command = process::command("git");
        command.args(["hook", "run", "--ignore-missing", "post-checkout", "--", &nothing]);
        command.args([head.as_str(), "1"]).current_dir(&self.path);
        command
    }
}

/// Another program's call of git, which keeps that program's environment and streams.
#[derive(Clone, Copy, Debug)]
pub struct ForeignCall<'a> {
    /// The real git.
    pub git: &'a OsStr,
    /// The arguments, as given.
    pub args: &'a [OsString],
}

impl ForeignCall<'_> {
    /// Becomes git. It returns only if git cannot be run.
    pub fn pass_through(self) -> Error {
        let cause = Command::new(self.git).args(self.args).exec();
        Error::operational("io", format!("cannot run {}: {cause}", self.git.display()))
    }

    /// Runs a `worktree add` whose own options begin at `options`, but only to put it on record.
    pub fn add_worktree(self, options: usize, how: Registration<'_>) -> Result<ExitStatus> {
        let (before, after) = self.args.split_at(options);
        let mut command = Command::new(self.git);
        command.args(before).args(how.options()).args(after).stdin(how.lock.share()?);
        command.status().on("run", self.git)
    }
}
