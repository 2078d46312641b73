//! What becomes of a worktree whose submission has landed.

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::Serialize;

use super::{Driver, WorktreeProfile, tenancy};
use crate::base::{Error, Result, text};
use crate::git::{Checkout, Oid};
use crate::queue::Submission;
use crate::queue::policy::Policy;
use crate::worktree::{Removed, Remover, Tool};

/// How the caller wants worktrees removed.
#[derive(Clone, Debug, Default)]
pub struct RemovalOptions {
    /// The profile. Default: the policy's, else detection.
    pub profile: Option<String>,
    /// Whether the profile's tool may go ahead without asking.
    pub yes: bool,
}

/// Whether a worktree is still there.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Fate {
    /// It is gone.
    Removed,
    /// It is still there.
    Kept,
}

/// Why a landed worktree is still there.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Kept {
    /// A stable name for the cause.
    pub code: &'static str,
    /// The cause, for people.
    pub message: String,
    /// Whether it was due for removal, so that someone has to act.
    #[serde(skip)]
    pub due: bool,
    /// The command that helps, if it is not the same one again.
    #[serde(skip)]
    pub next: Option<String>,
}

impl Kept {
    fn as_wished(code: &'static str, message: &str) -> Self {
        Self { code, message: message.into(), due: false, next: None }
    }
}

impl From<Error> for Kept {
    fn from(error: Error) -> Self {
        // The worktree tool's own next steps are for its own commands.
        let next = error
            .receipt()
            .next_command
            .clone()
            .filter(|command| !command.starts_with("weir worktree"));
        Self { code: error.code(), message: error.to_string(), due: true, next }
    }
}

/// What became of a worktree.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Disposal {
    /// Where it is, or was.
    #[serde(serialize_with = "text::lossy_path")]
    pub path: PathBuf,
    /// Whether it is still there.
    pub state: Fate,
    /// Why it is, although its submission has landed.
    pub reason: Option<Kept>,
    /// A folder to change to, if it is gone.
    pub return_to: Option<String>,
    /// The name under which `weir worktree restore` brings back files or commits that exist nowhere else.
    pub kept_aside: Option<String>,
}

impl Disposal {
    pub(super) fn kept(path: PathBuf, reason: Option<Kept>) -> Self {
        Self { path, state: Fate::Kept, reason, return_to: None, kept_aside: None }
    }

    pub(super) fn removed(tool: &Tool, removed: Removed) -> Self {
        let return_to = Some(tool.home().display().to_string());
        Self {
            path: removed.path,
            state: Fate::Removed,
            reason: None,
            return_to,
            kept_aside: removed.kept_aside,
        }
    }
}

impl<'a> Driver<'a> {
    /// Releases and removes a worktree whose submission is in the target, if that is due.
    pub(super) fn dispose(&self, checkout: &Checkout, landed: &Submission) -> Disposal {
        let attempt = || {
            let policy = self.queue.policy_of(Some(&landed.offer.target))?;
            let tool = self.tool(&policy, landed);
            let removed = match self.due(&tool, &policy, checkout, landed) {
                Ok(profile) => {
                    let limit = policy.worktree.hook_timeout;
                    let outside = |variables| {
                        profile
                            .remove(
                                &checkout.path,
                                &tool.home(),
                                self.options.yes,
                                variables,
                                limit,
                            )
                            .map(|said| (self.narrate)(&said))
                    };
                    let remover = if profile.is_outside() {
                        Remover::Outside(&outside)
                    } else {
                        Remover::Own
                    };
                    tool.remove_landed(checkout, &landed.offer.head, remover)?
                }
                // A racing waiter took it away while we looked.
                Err(_) if !checkout.path.exists() => tool.finish_removal(&checkout.path)?,
                Err(kept) => return Err(kept),
            };
            Ok(Disposal::removed(&tool, removed))
        };
        attempt().unwrap_or_else(|kept| Disposal::kept(checkout.path.clone(), Some(kept)))
    }

    pub(super) fn tool(&self, policy: &Policy, submission: &Submission) -> Tool<'a> {
        tenancy::tool_under(
            self.queue,
            policy.clone(),
            Some(submission.offer.target.clone()),
            self.narrate,
        )
    }

    /// The profile to remove through, or why the worktree stays.
    fn due(
        &self,
        tool: &Tool,
        policy: &Policy,
        checkout: &Checkout,
        landed: &Submission,
    ) -> Result<WorktreeProfile, Kept> {
        let (head, branch) = checkout.head()?.unzip();
        if head.as_ref() == Some(&landed.offer.head) {
            tool.mark_merged(&checkout.path)
                .unwrap_or_else(|error| (self.narrate)(&format!("warning: {error}")));
        }
        self.wanted(
            policy,
            checkout,
            landed,
            branch.flatten().as_ref() == Some(&landed.offer.target),
        )
        .and_then(|profile| match head {
            Some(head) if head != landed.offer.head => Err(self.moved_on(&head, landed)?.into()),
            _ => Ok(profile),
        })
    }

    /// The profile to remove through, unless the worktree is one that is meant to stay.
    pub(super) fn wanted(
        &self,
        policy: &Policy,
        checkout: &Checkout,
        landed: &Submission,
        has_target: bool,
    ) -> Result<WorktreeProfile, Kept> {
        if self.queue.repo().is_main(checkout) {
            return Err(Kept::as_wished("main-worktree", "it is the main worktree"));
        }
        if has_target {
            return Err(Kept::as_wished("target-checked-out", "it has the target checked out"));
        }
        if landed.terms.keep {
            return Err(Kept::as_wished(
                "keep",
                "--keep was given; `weir submit --remove` removes it",
            ));
        }
        let named = self.options.profile.as_deref().or(policy.worktree.profile.as_deref());
        let (name, profile) = WorktreeProfile::choose(named, &checkout.path)?;
        match profile.removes_on_landing(&checkout.path) {
            Ok(true) => Ok(profile),
            Ok(false) => Err(Kept::as_wished(
                "tool-setting",
                &format!("{name} is set not to remove on landing"),
            )),
            Err(cause) => Err(Error::operational(
                "setting-unreadable",
                format!("cannot tell whether {name} removes on landing: {cause}"),
            )
            .into()),
        }
    }

    fn moved_on(&self, head: &Oid, landed: &Submission) -> Result<Error> {
        let commits = self.queue.unlanded(head, landed)?;
        let listed =
            text::some_of(commits.iter().map(|(id, subject)| format!("{} {subject}", id.short())));
        let message = match commits.len() {
            0 => format!("HEAD has moved from the submitted head to {}", head.short()),
            more => format!("it has {} that did not land: {listed}", text::count(more, "commit")),
        };
        Ok(Error::refused("unlanded-commits", message))
    }
}
