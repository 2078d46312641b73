//! Frees what the core holds for a place.

use super::Queue;
use crate::base::{Error, Result, crash, ports, process};
use crate::git::{Checkout, RefEdit};
use crate::queue::place::PlaceId;
use crate::queue::policy::Policy;
use crate::queue::runner::head_pin;

impl Queue {
    /// Runs the policy's `release` command in a worktree, and frees its pins and ports. Returns the command's output.
    ///
    /// weir touches no file of the worktree, and the call can be repeated.
    pub fn release(&self, checkout: &Checkout) -> Result<String> {
        let latest = self.latest(checkout)?;
        if let Some(standing) = latest.as_ref().filter(|it| it.state.is_undecided()) {
            let message = format!("{standing} is undecided; wait for it, or withdraw it first");
            return Err(Error::refused("undecided", message).next("weir withdraw"));
        }
        let policy = self.policy_for(checkout)?;
        let mut output = String::new();
        if let Some(script) = &policy.queue.release {
            let mut command = process::shell(script, &checkout.path);
            command
                .env(ports::VARIABLE, ports::assign(&checkout.git_dir)?.to_string())
                .env("WEIR_WORKTREE", &checkout.path);
            output = process::run_hook(
                "the policy's `release` command",
                &mut command,
                policy.worktree.hook_timeout,
            )
            .map_err(|cause| Error::operational("release-failed", cause).phase("release"))?;
        }
        crash::point("release-ran");
        ports::free(&checkout.git_dir)?;
        if let Some((place, latest)) = PlaceId::of(checkout)?.zip(latest) {
            let rejected = self.store.note(|records| {
                records
                    .announce("released", Some(latest.id), "")
                    .and_then(|()| records.unpin(&place))
            })?;
            crash::point("release-recorded");
            let unpin = |id| RefEdit { name: head_pin(id).into(), new: None, old: None };
            self.repo
                .git()
                .edit_refs(&rejected.into_iter().map(unpin).collect::<Vec<_>>(), "weir: release")?;
        }
        Ok(output)
    }

    /// The policy under which a place is released: its submission's target's, or else the default's.
    pub fn policy_for(&self, checkout: &Checkout) -> Result<Policy> {
        match self.latest(checkout)? {
            Some(latest) => self.policy_of(Some(&latest.offer.target)),
            None => self.policy_of(self.default_target()?.as_ref()),
        }
    }
}
