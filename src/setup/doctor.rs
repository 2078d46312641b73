//! `weir doctor`: whether everything that a landing needs is in order. It creates nothing.

use std::path::Path;

use schemars::JsonSchema;
use serde::Serialize;

use super::protect;
use crate::base::{Error, Result, dirs, text};
use crate::driver::{WorktreeProfile, tool_under, worktree_tool};
use crate::git::{self, Checkout};
use crate::queue::Queue;
use crate::queue::policy::{POLICY_PATH, Policy};
use crate::worktree::{Readiness, ReadinessStatus};

/// The state of a repository's set-up.
#[derive(Debug, Serialize, JsonSchema)]
pub struct Diagnosis {
    /// Whether no finding is a problem.
    pub healthy: bool,
    /// One finding for each part.
    pub findings: Vec<Finding>,
    /// Whether worktrees can be made, and share disk blocks.
    #[serde(flatten)]
    pub readiness: Readiness,
    /// The command of the gravest finding that has one.
    #[serde(rename = "nextCommand")]
    pub next_command: Option<String>,
}

/// The state of one part.
#[derive(Debug, Serialize, JsonSchema)]
pub struct Finding {
    /// `git`, `policy`, `runner`, `slots`, `profile`, `protection` or `worktrees`.
    pub part: &'static str,
    /// How it is.
    pub health: Health,
    /// The details, for people.
    pub message: String,
    /// The command that helps, if any.
    #[serde(rename = "nextCommand")]
    pub next_command: Option<String>,
}

/// How a part is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Health {
    /// Something will fail until this is mended.
    Problem,
    /// Work can land, but someone should look.
    Warning,
    /// All is well.
    Ok,
}

/// What is seen of a part, short of a problem.
enum Seen {
    Fine(String),
    Doubtful(String, Option<&'static str>),
}

/// Looks at every part, whatever is wrong with the others.
pub fn doctor(
    queue: &Queue,
    checkout: Option<&Checkout>,
    destination: Option<&Path>,
) -> Result<Diagnosis> {
    let readiness = readiness(queue, destination)?;
    let top = checkout.map_or(queue.repo().common_dir(), |checkout| &checkout.path);
    let room = &readiness.destination_readiness;
    let worktrees = match room.status {
        ReadinessStatus::Blocked => Err(Error::refused("blocked", &room.message)),
        _ => Ok(Seen::Fine(room.message.clone())),
    };
    let parts = [
        ("git", git(queue)),
        ("policy", policy(queue, top)),
        ("runner", runner(queue)),
        ("slots", slots(queue)),
        ("profile", profile(queue, top)),
        ("protection", protection(queue)),
        ("worktrees", worktrees),
    ];
    let findings = Vec::from(parts.map(|(part, seen)| {
        let (health, message, next_command) = match seen {
            Ok(Seen::Fine(message)) => (Health::Ok, message, None),
            Ok(Seen::Doubtful(message, next)) => (Health::Warning, message, next.map(Into::into)),
            Err(error) => {
                (Health::Problem, error.to_string(), error.receipt().next_command.clone())
            }
        };
        Finding { part, health, message, next_command }
    }));
    let gravest = findings.iter().filter(|it| it.next_command.is_some()).min_by_key(|it| it.health);
    Ok(Diagnosis {
        healthy: findings.iter().all(|finding| finding.health != Health::Problem),
        next_command: gravest.and_then(|finding| finding.next_command.clone()),
        findings,
        readiness,
    })
}

fn readiness(queue: &Queue, destination: Option<&Path>) -> Result<Readiness> {
    let quiet = |_: &str| ();
    if let Ok(tool) = worktree_tool(queue, &quiet) {
        return tool.readiness(destination);
    }
    let mut readiness =
        tool_under(queue, Policy::default(), None, &quiet).readiness(destination)?;
    readiness.destination_readiness.status = ReadinessStatus::Blocked;
    readiness.destination_readiness.message = "none is made until the policy is mended".into();
    Ok(readiness)
}

fn git(queue: &Queue) -> Result<Seen> {
    queue.repo().git().require_identity(queue.config()?)?;
    Ok(Seen::Fine(format!("version {}", git::check_version()?)))
}

fn policy(queue: &Queue, top: &Path) -> Result<Seen> {
    let target = queue.target(None)?;
    let checks = text::some_of(target.policy.checks.iter().map(|check| &check.name));
    Ok(match std::fs::read(top.join(POLICY_PATH)).map(|bytes| Policy::parse(&bytes)) {
        Ok(Err(cause)) => {
            Seen::Doubtful(format!("this worktree's {POLICY_PATH} is not valid: {cause}"), None)
        }
        _ => Seen::Fine(format!("work lands on {} once it passes: {checks}", target.at)),
    })
}

fn runner(queue: &Queue) -> Result<Seen> {
    let overview = queue.overview(0)?;
    Ok(match &overview.runner {
        _ if overview.paused => Seen::Doubtful("the queue is paused".into(), Some("weir resume")),
        Some(runner) => Seen::Fine(format!("process {}, weir {}", runner.pid, runner.version)),
        None if overview.is_stalled() => {
            Seen::Doubtful("work waits, and no runner is alive".into(), Some("weir step"))
        }
        None => Seen::Fine("none is needed now; one starts on demand".into()),
    })
}

fn slots(queue: &Queue) -> Result<Seen> {
    let folder = dirs::resolve(&queue.repo().cache_dir()?)?;
    let above = folder.ancestors().find(|dir| dir.exists()).unwrap_or(&folder);
    if above.is_dir() && rustix::fs::access(above, rustix::fs::Access::WRITE_OK).is_ok() {
        return Ok(Seen::Fine(format!("checks run under {}", dirs::cache()?.display())));
    }
    let message =
        format!("cannot write in {}; set XDG_CACHE_HOME to another folder", above.display());
    Err(Error::refused("cache-unwritable", message))
}

fn profile(queue: &Queue, top: &Path) -> Result<Seen> {
    // A broken policy is the policy's finding.
    let policy = queue.policy_of(queue.default_target()?.as_ref()).unwrap_or_default();
    let (name, profile) = WorktreeProfile::choose(policy.worktree.profile.as_deref(), top)?;
    if !profile.is_installed() {
        let message = format!("the profile `{name}` needs a tool that is not on the PATH");
        return Err(Error::refused("tool-missing", message));
    }
    Ok(Seen::Fine(match profile.removes_on_landing(top)? {
        true => format!("`{name}` removes a worktree once it has landed"),
        false => format!("`{name}` is set to keep worktrees that have landed"),
    }))
}

fn protection(queue: &Queue) -> Result<Seen> {
    let branches = text::some_of(protect::protected(queue.repo())?);
    Ok(if branches.is_empty() {
        Seen::Fine("off; `weir protect` stops direct updates of the target".into())
    } else if protect::is_in_force(queue)? {
        Seen::Fine(format!("only weir moves {branches}"))
    } else {
        let message = format!("the hooks that guard {branches} are no longer in place");
        Seen::Doubtful(message, Some("weir protect"))
    })
}
