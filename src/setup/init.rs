//! `weir init`: writes what a repository needs, and says how to commit it.

use std::fs;
use std::path::Path;

use schemars::JsonSchema;
use serde::Serialize;

use super::preset::{self, Preset};
use super::{agents, claude_code};
use crate::base::{Error, IoContext, Result, dirs, text};
use crate::git::{Branch, Checkout};
use crate::queue::Queue;
use crate::queue::policy::{POLICY_PATH, Policy};

/// What to set up.
#[derive(Debug)]
pub struct Wishes {
    /// Commands to check with, in place of the detected ones.
    pub checks: Vec<String>,
    /// Whether to write the section of `AGENTS.md`.
    pub agents: bool,
    /// Whether to add the hooks to Claude Code's settings.
    pub claude_code: bool,
}

/// What `init` did.
#[derive(Debug, Serialize, JsonSchema)]
pub struct Initialized {
    /// The files that it looked after.
    pub files: Vec<Touched>,
    /// The names of the checks in the policy, if it wrote one.
    pub checks: Vec<String>,
    /// The command that commits what has to be committed.
    #[serde(rename = "nextCommand")]
    pub next_command: Option<String>,
}

/// One file.
#[derive(Debug, Serialize, JsonSchema)]
pub struct Touched {
    /// Its path from the top of the worktree.
    pub path: &'static str,
    /// What happened to it.
    pub change: Change,
}

/// What happened to a file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Change {
    /// It is new.
    Created,
    /// It was changed, and what it held is kept.
    Updated,
    /// It had all that was wanted.
    Unchanged,
}

/// Makes the new content of a file from the old, which is empty if there is no file.
type Edit = fn(&[u8]) -> Result<Vec<u8>>;

/// Sets a worktree's repository up. A policy is never overwritten, and a refusal changes nothing.
pub fn init(queue: &Queue, checkout: &Checkout, wishes: &Wishes) -> Result<Initialized> {
    let target = queue.default_target()?;
    let edits: [(bool, &str, Edit); 2] = [
        (wishes.agents, agents::FILE, agents::with_section),
        (wishes.claude_code, claude_code::FILE, claude_code::with_hooks),
    ];
    let is_policy_optional = wishes.checks.is_empty() && edits.iter().any(|(wanted, ..)| *wanted);
    let (mut drafts, mut checks, mut next_command) = (Vec::new(), Vec::new(), None);
    match draft_policy(queue, checkout, target.as_ref(), &wishes.checks) {
        Ok((policy, names)) => {
            checks = names;
            drafts.push((Touched { path: POLICY_PATH, change: Change::Created }, policy.into()));
        }
        Err(error) if !is_policy_optional => return Err(error),
        Err(error) if queue.target(None).is_err() => {
            next_command.clone_from(&error.receipt().next_command);
        }
        Err(_) => {}
    }
    for (_, path, edit) in edits.into_iter().filter(|(wanted, ..)| *wanted) {
        let file = checkout.path.join(path);
        let old = dirs::if_present(fs::read(&file)).on("read", &file)?;
        let new = edit(old.as_deref().unwrap_or_default())?;
        let change = match old {
            None => Change::Created,
            Some(old) if old == new => Change::Unchanged,
            Some(_) => Change::Updated,
        };
        drafts.push((Touched { path, change }, new));
    }
    for (file, content) in drafts.iter().filter(|(file, _)| file.change != Change::Unchanged) {
        // `AGENTS.md` is often a link to another tool's file, and stays one.
        dirs::replace(&dirs::resolve(&checkout.path.join(file.path))?, content, 0o666)?;
    }
    let files: Vec<_> = drafts.into_iter().map(|(file, _)| file).collect();
    if !checks.is_empty() {
        let paths: Vec<_> = files.iter().map(|file| file.path).collect();
        next_command = Some(commit_command(queue, checkout, target.as_ref(), &paths)?);
    }
    Ok(Initialized { files, checks, next_command })
}

/// The text of the policy and the names of its checks, or the reason not to write one.
fn draft_policy(
    queue: &Queue,
    checkout: &Checkout,
    target: Option<&Branch>,
    commands: &[String],
) -> Result<(String, Vec<String>)> {
    let is_here = checkout.path.join(POLICY_PATH).symlink_metadata().is_ok();
    let fault = queue.target(target).err().map(|error| error.code());
    let exists = |place: &str| {
        Error::refused("policy-exists", format!("{POLICY_PATH} {place}, and was left as it is"))
    };
    match fault {
        None | Some("policy-invalid" | "no-checks" | "config-invalid") => {
            return Err(exists("is on the target already").next("weir doctor"));
        }
        Some(_) if is_here => {
            let commit = commit_command(queue, checkout, target, &[POLICY_PATH])?;
            return Err(exists("is here but not yet on the target").next(commit));
        }
        Some(_) => {}
    }
    let presets = Preset::detect(&checkout.path)?;
    let checks: Vec<_> = match commands {
        [] => presets.iter().map(|preset| (preset.check.clone(), preset.run.clone())).collect(),
        [only] => vec![("check".into(), only.clone())],
        _ => (1..).zip(commands).map(|(n, run)| (format!("check-{n}"), run.clone())).collect(),
    };
    if checks.is_empty() {
        let message = "found no Cargo, Node, Python, Go or Make project with tests at the top of \
                       this worktree; name the command that must pass";
        return Err(Error::refused("no-project", message).next("weir init --check COMMAND"));
    }
    let policy = preset::policy(&presets, &checks);
    Policy::parse(policy.as_bytes())
        .map_err(|cause| Error::usage("usage", format!("that makes no valid policy: {cause}")))?;
    Ok((policy, checks.into_iter().map(|(name, _)| name).collect()))
}

/// The command that puts new files on the target, or at least the policy. It works from any folder.
fn commit_command(
    queue: &Queue,
    checkout: &Checkout,
    target: Option<&Branch>,
    files: &[&str],
) -> Result<String> {
    let is_current = |top: &Path| std::env::current_dir().is_ok_and(|dir| dir == top);
    let git = |top: &Path| match is_current(top) {
        true => "git".into(),
        false => format!("git -C {}", text::quote(top)),
    };
    let commit = |top: &Path, files: &str| {
        format!("{0} add -f {files} && {0} commit -m 'Set up weir' {files}", git(top))
    };
    let (here, worktrees) = (&checkout.path, queue.repo().worktrees()?);
    let has_target = worktrees.iter().find(|it| target.is_some() && it.branch.as_ref() == target);
    Ok(match (target, has_target) {
        (_, Some(other)) if other.path != *here => {
            let (from, to) = (here.join(POLICY_PATH), other.path.join(POLICY_PATH));
            let folder = text::quote(to.parent().unwrap_or(&to));
            let commit = commit(&other.path, POLICY_PATH);
            format!("mkdir -p {folder} && mv -n {} {folder} && {commit}", text::quote(from))
        }
        (Some(target), None) => {
            format!("{} switch {} && {}", git(here), text::quote(target), commit(here, POLICY_PATH))
        }
        _ => commit(here, &files.join(" ")),
    })
}
