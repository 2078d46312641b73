//! Runs the policy's `[worktree]` hooks.

use std::path::Path;

use super::Tool;
use crate::base::{Result, ports, process};
use crate::git::Branch;

/// A moment at which the policy can run a command.
#[derive(Clone, Copy, Debug)]
pub enum Hook {
    PostCreate,
    PreRemove,
    PostRemove,
}

/// The worktree that a hook is told about.
pub struct Subject<'a> {
    pub path: &'a Path,
    pub branch: Option<&'a Branch>,
    pub port_base: Option<u16>,
}

impl Subject<'_> {
    /// Sets a hook's variables. Names reach it in no other way, so they stay text.
    pub fn describe_to(&self, hook: &mut std::process::Command) {
        hook.env("WEIR_WORKTREE", self.path)
            .env("WEIR_BRANCH", self.branch.map(Branch::as_ref).unwrap_or_default())
            .env_remove(ports::VARIABLE)
            .envs(self.port_base.map(|base| (ports::VARIABLE, base.to_string())));
    }
}

impl Tool<'_> {
    /// The hook's name in the policy and its command, if it has one.
    pub(super) fn hook(&self, hook: Hook) -> Option<(&'static str, &str)> {
        let settings = &self.settings.worktree;
        let (name, script) = match hook {
            Hook::PostCreate => ("post-create", &settings.post_create),
            Hook::PreRemove => ("pre-remove", &settings.pre_remove),
            Hook::PostRemove => ("post-remove", &settings.post_remove),
        };
        Some((name, script.as_deref()?))
    }

    /// Runs a hook under its time limit, and narrates what it prints.
    pub(super) fn run_hook(&self, hook: Hook, subject: &Subject<'_>) -> Result<()> {
        let Some((name, script)) = self.hook(hook) else { return Ok(()) };
        let dir = match hook {
            Hook::PostCreate | Hook::PreRemove => subject.path.to_owned(),
            Hook::PostRemove => self.home(),
        };
        let mut command = process::shell(script, &dir);
        subject.describe_to(&mut command);
        let limit = self.settings.worktree.hook_timeout;
        let output = process::run_hook(&format!("the {name} hook"), &mut command, limit);
        (self.narrate)(&output.map_err(|error| error.phase(name))?);
        Ok(())
    }
}
