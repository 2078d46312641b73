//! Work that no caller waits for. It runs detached, at the lowest priority.

use std::ffi::{OsStr, OsString};

use super::kept::{self, Kept};
use crate::base::{Result, process};
use crate::git::Repo;

/// Sifts a removed worktree: takes the record's name.
pub(super) const SIFT: &str = "worktree-sift";

/// Starts a job for a repository.
pub(super) fn start(job: &str, repo: &Repo, args: &[&OsStr]) -> Result<()> {
    let mut command = process::background(&process::own_executable()?, job);
    process::detach(command.arg(repo.common_dir()).args(args))
}

/// Runs one of the tool's background jobs; `None` if it has none of that name.
pub fn run_job(name: &str, args: &[OsString]) -> Option<Result<()>> {
    let job: fn(&Repo, &[OsString]) -> Result<()> = match name {
        SIFT => sift,
        _ => return None,
    };
    let (common_dir, args) = args.split_first()?;
    let _ = rustix::process::setpriority_process(None, 19);
    Some(job(&Repo::at(common_dir), args))
}

fn sift(repo: &Repo, names: &[OsString]) -> Result<()> {
    for name in names {
        let kept = Kept::open(repo, &name.to_string_lossy())?;
        if let Some((mut kept, _lock)) = kept.map(Kept::lock).transpose()?.flatten() {
            kept.sift()?;
        }
    }
    kept::expire_now_and_then(repo)
}
