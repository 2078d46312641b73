//! Runs each command, and gives its answer.

use std::cell::LazyCell;
use std::ffi::OsString;
use std::path::Path;

use schemars::JsonSchema;
use serde::Serialize;

use super::args::{Command, Create};
use super::report;
use crate::base::{Exit, Result, text};
use crate::cli::context::Context;
use crate::driver;
use crate::git::{Branch, ForeignCall, Repo};
use crate::queue::Queue;
use crate::worktree::{
    self, Attempt, Interception, Listed, Mode, OnBranch, Request, Restorable, RunId, Selection,
    Site, Warmth,
};

/// The answer of `list`.
#[derive(Serialize, JsonSchema)]
pub struct Worktrees {
    /// The worktrees, by path.
    pub worktrees: Vec<Listed>,
}

/// The answer of `mark`.
#[derive(Serialize, JsonSchema)]
pub struct Marked {
    /// The manifest's entry, as it is now.
    pub worktree: Attempt,
}

/// The answer of `restore` without a name.
#[derive(Serialize, JsonSchema)]
pub struct Restorables {
    /// The removals that can be undone, the newest first.
    pub kept: Vec<Restorable>,
}

/// Runs a command of the worktree tool.
pub fn run(context: &Context, command: Command) -> Result<Exit> {
    let narrate = |line: &str| context.narrate(line);
    // `exec` needs no repository, and a wrong call is refused before one is looked for.
    let queue = LazyCell::new(|| context.queue());
    let tool = || driver::worktree_tool(&queue.as_ref().map_err(Clone::clone)?.0, &narrate);
    let path = |given: Option<&Path>| given.map(|path| context.path(path)).transpose();
    Ok(match command {
        Command::Create(create) => {
            let request = request(context, create)?;
            let created = tool()?.create(&request)?;
            context.answer(&created, || {
                context.narrate(&report::created(&created));
                text::one_line(created.path.display())
            })
        }
        Command::List { status } => {
            let answer = Worktrees { worktrees: tool()?.list(&status)? };
            context.answer(&answer, || report::worktrees(&answer.worktrees))
        }
        Command::Mark { run_id, status } => {
            let answer = Marked { worktree: tool()?.mark(&run_id, status)? };
            context.answer(&answer, || format!("Marked {} as {status}.", text::one_line(&run_id)))
        }
        Command::Remove { path, forcing } => {
            let removed = tool()?.remove(&context.path(&path)?, forcing.force)?;
            context.answer(&removed, || report::removed("Removed", &removed))
        }
        Command::Restore { name: None, .. } => {
            let answer = Restorables { kept: tool()?.restorable()? };
            context.answer(&answer, || report::restorable(&answer.kept))
        }
        Command::Restore { name: Some(name), to } => {
            let restored =
                tool()?.restore(&name, &context.path(&name)?, path(to.as_deref())?.as_deref())?;
            let shown = text::one_line(restored.path.display());
            context.answer(&restored, || format!("Restored {shown}"))
        }
        Command::Cleanup { status, older_than, forcing, dry_run } => {
            let selection = Selection { statuses: status, older_than, force: forcing.force };
            let mode = if dry_run { Mode::Report } else { Mode::Apply };
            let sweep = tool()?.cleanup(&selection, mode)?;
            context.answer(&sweep, || report::sweep(&sweep))
        }
        Command::Gc { apply, yes: _ } => {
            let found = tool()?.gc(if apply { Mode::Apply } else { Mode::Report })?;
            context.answer(&found, || report::collection(&found))
        }
        Command::Repair => {
            let repair = tool()?.repair()?;
            context.answer(&repair, || report::repair(&repair))
        }
        Command::Compact { path: only } => {
            let compaction = tool()?.compact(path(only.as_deref())?.as_deref())?;
            context.answer(&compaction, || report::compaction(&compaction))
        }
        Command::Exec { program, args } => match worktree::exec(&context.dir, &program, &args)? {},
        Command::Intercept { git, args } => intercept(context, &git, &args)?,
    })
}

fn request(context: &Context, create: Create) -> Result<Request> {
    let path = create.path.map(|path| context.path(&path)).transpose()?;
    let site = match create.run_id.zip(create.pattern) {
        Some((id, pattern)) => Site::Attempt { id: RunId::new(&id)?, pattern, path },
        None => Site::Path(path.unwrap_or_default()),
    };
    let branch = match create.branch {
        Some(name) => OnBranch::New(Branch::new(name)),
        None if create.detach => OnBranch::Detached,
        None => OnBranch::Usual,
    };
    let warmth = if create.no_cache { Warmth::Cold } else { Warmth::Warm };
    Ok(Request {
        from: context.dir.clone(),
        site,
        branch,
        base: create.start.or(create.base),
        warmth,
    })
}

/// Stands in for git, so it alone ends with git's exit code.
fn intercept(context: &Context, git: &OsString, args: &[OsString]) -> Result<Exit> {
    let call = ForeignCall { git, args };
    let narrate = |line: &str| context.narrate(line);
    let served = Interception::of(args).and_then(|wanted| {
        let (repo, _) = Repo::discover(&context.dir.join(&wanted.dir)).ok()?;
        Some((wanted, repo))
    });
    // `GIT_DIR` may name another repository than the one that the folder lies in.
    let Some((wanted, repo)) = served.filter(|_| std::env::var_os("GIT_DIR").is_none()) else {
        return Err(call.pass_through());
    };
    match driver::worktree_tool(&Queue::new(&repo), &narrate)?.intercept(
        &context.dir,
        call,
        &wanted,
    )? {
        Some(refusal) => std::process::exit(refusal.code().unwrap_or(1)),
        None => Ok(Exit::Done),
    }
}
