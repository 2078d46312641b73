//! Sets the worktree tool up from the policy, and answers its questions from the queue.

use crate::base::Result;
use crate::git::{Branch, Checkout};
use crate::queue::Queue;
use crate::queue::policy::Policy;
use crate::worktree::{Settings, Standing, Tenancy, Tool};

/// The worktree tool under the default target's policy, or under the defaults if there is none.
pub fn worktree_tool<'a>(queue: &'a Queue, narrate: &'a dyn Fn(&str)) -> Result<Tool<'a>> {
    let target = queue.default_target()?;
    Ok(tool_under(queue, queue.policy_of(target.as_ref())?, target, narrate))
}

/// The worktree tool under one target's policy.
pub fn tool_under<'a>(
    queue: &'a Queue,
    policy: Policy,
    target: Option<Branch>,
    narrate: &'a dyn Fn(&str),
) -> Tool<'a> {
    let settings = Settings { worktree: policy.worktree, cache: policy.queue.cache, target };
    Tool::new(queue.repo(), settings, queue, narrate)
}

impl Tenancy for Queue {
    fn standing(&self, place: &Checkout) -> Result<Option<Standing>> {
        Ok(self.latest(place)?.map(|latest| Standing {
            id: latest.id.0,
            state: latest.state.name().to_string(),
            undecided: latest.state.is_undecided(),
        }))
    }

    fn release(&self, place: &Checkout) -> Result<String> {
        Queue::release(self, place)
    }

    fn release_runs_command(&self, place: &Checkout) -> Result<bool> {
        Ok(self.policy_for(place)?.queue.release.is_some())
    }
}
