//! Work that no caller waits for. It runs detached, at the lowest priority.

use std::ffi::{OsStr, OsString};

use super::fill;
use super::kept::{self, Kept};
use crate::base::{Result, process};
use crate::git::Repo;

/// Sifts the removed worktrees that it is given, and now and then looks after all the others.
pub(super) const MAINTAIN: &str = "worktree-maintain";
/// Prepares a spare.
pub(super) const RESTOCK: &str = "worktree-restock";

/// Starts a job for a repository.
pub(super) fn start(job: &str, repo: &Repo, args: &[&OsStr]) -> Result<()> {
    let mut command = process::background(&process::own_executable()?, job);
    process::detach(command.arg(repo.common_dir()).args(args))
}

/// Runs one of the tool's background jobs; `None` if it has none of that name.
pub fn run_job(name: &str, args: &[OsString]) -> Option<Result<()>> {
    let job: fn(&Repo, &[OsString]) -> Result<()> = match name {
        MAINTAIN => maintain,
        RESTOCK => fill::prepare_spare,
        _ => return None,
    };
    let (common_dir, args) = args.split_first()?;
    let _ = rustix::process::setpriority_process(None, 19);
    // Linux weighs sessions against each other before it weighs their processes.
    let _ = std::fs::write("/proc/self/autogroup", "19");
    Some(job(&Repo::at(common_dir), args))
}

fn maintain(repo: &Repo, names: &[OsString]) -> Result<()> {
    let sifted = names.iter().try_for_each(|name| {
        Kept::open(repo, &name.to_string_lossy())?.map_or(Ok(()), Kept::maintain)
    });
    kept::maintain_now_and_then(repo).and(sifted)
}
