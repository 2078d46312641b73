//! Sets the worktree tool up from the policy, and answers its questions from the queue.

use std::borrow::Borrow;

use crate::base::Result;
use crate::git::{Branch, Checkout, Repo};
use crate::queue::Queue;
use crate::queue::policy::Policy;
use crate::worktree::{Settings, Standing, Tenancy, Tool};

/// The worktree tool under the default target's policy, or under the defaults if there is none.
pub fn worktree_tool<'a>(repo: &Repo, narrate: &'a dyn Fn(&str)) -> Result<Tool<'a>> {
    let queue = Queue::new(repo);
    let target = queue.default_target()?;
    let policy = queue.policy_of(target.as_ref())?;
    Ok(tool(queue, policy, target, narrate))
}

/// The worktree tool under the defaults, whatever the policy says.
pub fn default_worktree_tool<'a>(repo: &Repo, narrate: &'a dyn Fn(&str)) -> Tool<'a> {
    tool(Queue::new(repo), Policy::default(), None, narrate)
}

/// The worktree tool under one target's policy.
pub(super) fn tool<'a>(
    queue: impl Borrow<Queue> + Sync + 'a,
    policy: Policy,
    target: Option<Branch>,
    narrate: &'a dyn Fn(&str),
) -> Tool<'a> {
    let repo = queue.borrow().repo().clone();
    let tenancy = QueueTenancy { queue };
    Tool::new(
        &repo,
        Settings { worktree: policy.worktree, cache: policy.queue.cache, target },
        Box::new(tenancy),
        narrate,
    )
}

struct QueueTenancy<Q> {
    queue: Q,
}

impl<Q: Borrow<Queue> + Sync> Tenancy for QueueTenancy<Q> {
    fn standing(&self, place: &Checkout) -> Result<Option<Standing>> {
        Ok(self.queue.borrow().latest(place)?.map(|latest| Standing {
            id: latest.id.0,
            state: latest.state.name().to_string(),
            undecided: latest.state.is_undecided(),
        }))
    }

    fn release(&self, place: &Checkout) -> Result<String> {
        self.queue.borrow().release(place)
    }

    fn release_runs_command(&self, place: &Checkout) -> Result<bool> {
        Ok(self.queue.borrow().policy_for(place)?.queue.release.is_some())
    }
}
