//! Work that runs in a process of its own.

use std::ffi::{OsStr, OsString};

use super::kept::{self, Kept};
use super::{outside, restock};
use crate::base::{Result, process};
use crate::git::Repo;

/// Sifts the removed worktrees that it is given, and now and then looks after all the others.
pub(super) const MAINTAIN: &str = "worktree-maintain";
/// Prepares a spare.
pub(super) const RESTOCK: &str = "worktree-restock";
/// Looks again at a worktree that another tool is about to delete.
pub(super) const KEEP_AGAIN: &str = "worktree-keep";

/// Starts a job that no caller waits for.
pub(super) fn start(job: &str, repo: &Repo, args: &[&OsStr]) -> Result<()> {
    let mut command = process::background(&process::own_executable()?, job);
    process::detach(command.arg(repo.common_dir()).args(args))
}

/// Runs one of the tool's jobs; `None` if it has none of that name.
pub fn run_job(name: &str, args: &[OsString]) -> Option<Result<()>> {
    let (common_dir, args) = args.split_first()?;
    let repo = Repo::at(common_dir);
    Some(match name {
        MAINTAIN => at_leisure(|| maintain(&repo, args)),
        RESTOCK => at_leisure(|| restock::prepare_spare(&repo, args)),
        KEEP_AGAIN => outside::keep_again(&repo, args),
        _ => return None,
    })
}

/// Runs a job at the lowest priority.
fn at_leisure(job: impl FnOnce() -> Result<()>) -> Result<()> {
    let _ = rustix::process::setpriority_process(None, 19);
    // Linux weighs sessions against each other before it weighs their processes.
    let _ = std::fs::write("/proc/self/autogroup", "19");
    job()
}

fn maintain(repo: &Repo, names: &[OsString]) -> Result<()> {
    let sifted = names.iter().try_for_each(|name| {
        Kept::open(repo, &name.to_string_lossy())?.map_or(Ok(()), Kept::maintain)
    });
    kept::maintain_now_and_then(repo).and(sifted)
}
