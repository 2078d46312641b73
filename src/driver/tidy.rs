//! `weir tidy`: landed worktrees whose agent never came back.

use schemars::JsonSchema;
use serde::Serialize;

use super::{Disposal, Driver, Kept};
use crate::base::{Error, Result};
use crate::git::Checkout;
use crate::queue::{Queue, Submission, SubmissionView};

/// A landed worktree, and what a tidy does with it.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Untidied {
    /// Its submission.
    pub submission: SubmissionView,
    /// What became of it. One that is kept without a reason would be removed under `--apply`.
    pub worktree: Disposal,
}

/// The linked worktrees that still stand at a head that has landed, but for those with the target checked out.
pub fn landed_worktrees(queue: &Queue) -> Result<Vec<(Checkout, Submission)>> {
    let mut landed = Vec::new();
    for checkout in queue.repo().linked().into_iter().filter(|checkout| checkout.path.exists()) {
        if let Some(latest) = queue.latest(&checkout)?
            && latest.state.landed_as().is_some()
            && latest.offer.branch.as_ref() != Some(&latest.offer.target)
            && queue.is_at(&checkout, &latest.offer.head)?
        {
            landed.push((checkout, latest));
        }
    }
    Ok(landed)
}

impl Driver<'_> {
    /// Lists the landed worktrees, and with `apply` takes each through the release and removal of `submit`.
    pub fn tidy(&self, apply: bool) -> Result<Vec<Untidied>> {
        let tidy = |(checkout, landed): (Checkout, Submission)| {
            let worktree = match self.may_tidy(&checkout, &landed) {
                Ok(()) if apply => self.dispose(&checkout, &landed),
                allowed => Disposal::kept(
                    checkout.path,
                    allowed.err().map(|kept| Kept { due: false, ..kept }),
                ),
            };
            Untidied { submission: landed.view(), worktree }
        };
        Ok(landed_worktrees(self.queue)?.into_iter().map(tidy).collect())
    }

    fn may_tidy(&self, checkout: &Checkout, landed: &Submission) -> Result<(), Kept> {
        let policy = self.queue.policy_of(Some(&landed.offer.target))?;
        self.wanted(&policy, checkout, landed, false)?;
        if let Some(rewound) = self.queue.rewound(landed, true)? {
            return Err(Error::refused("rewound", rewound.message).into());
        }
        self.tool(&policy, landed)
            .hindrance(checkout, &landed.offer.head)
            .map_or(Ok(()), |hindrance| Err(hindrance.into()))
    }
}
