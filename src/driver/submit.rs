//! `weir submit`: queue, wait, release, remove. Every run works out its next step from the record alone.

use std::path::Path;
use std::time::Instant;

use super::{Disposal, Kept, RemovalOptions, WorktreeProfile};
use crate::base::profiles::Profile;
use crate::base::{Error, Exit, Result, crash};
use crate::git::Checkout;
use crate::queue::{Followed, Progress, Queue, Request, Submission, Target};

/// Takes submissions from the queue to the worktree tool.
pub struct Driver<'a> {
    /// The repository's queue.
    pub queue: &'a Queue,
    /// How to remove.
    pub options: RemovalOptions,
    /// Gets hooks' output and warnings.
    pub narrate: &'a dyn Fn(&str),
}

/// The worktree that a call is about.
#[derive(Clone, Debug)]
pub enum Place {
    /// One that is there.
    Present(Checkout),
    /// One that is gone, with its last submission.
    Gone(Box<Submission>),
}

impl Place {
    /// The worktree that has or had a folder. `around` is what git found from that folder.
    ///
    /// A worktree nested in another leaves its path to the outer one when it goes, which must not be taken for it.
    pub fn find(queue: &Queue, dir: &Path, around: Option<Checkout>) -> Result<Self> {
        let top = around.as_ref().map(|checkout| checkout.path.as_path());
        for path in
            dir.ancestors().take_while(|path| Some(*path) != top && !path.join(".git").exists())
        {
            if let Some(last) = queue.store().read(|records| records.latest_at(path))? {
                return Ok(Self::Gone(last.into()));
            }
        }
        match around {
            Some(checkout) if dir.is_dir() => Ok(Self::Present(checkout)),
            _ if dir.is_dir() => Err(Error::refused(
                "not-a-worktree",
                format!("{} is not in a worktree", dir.display()),
            )
            .next("git worktree list")),
            _ => {
                Err(Error::usage("no-such-folder", format!("there is no folder {}", dir.display()))
                    .next("git worktree list"))
            }
        }
    }
}

/// How a `submit` ended.
#[derive(Clone, Debug)]
pub struct Outcome {
    /// Where the submission stands.
    pub followed: Followed,
    /// What became of the worktree.
    pub worktree: Disposal,
    /// The exit code.
    pub exit: Exit,
}

impl Driver<'_> {
    /// Queues the place's head if need be, waits until the deadline, and tidies up after a landing.
    pub fn submit(
        &self,
        place: &Place,
        request: &Request,
        deadline: Option<Instant>,
        tell: &mut dyn FnMut(Progress),
    ) -> Result<Outcome> {
        let followed = self.queue.follow(self.standing(place, request)?.id, deadline, tell)?;
        crash::point("wait-ended");
        let submission = &followed.submission;
        let worktree = match (followed.exit(), self.refind(place, submission)?) {
            (Exit::Done, Some(checkout)) => self.dispose(&checkout, submission),
            // Undecided, rejected, or landed and rewound: the worktree is still needed.
            (_, Some(checkout)) => Disposal::kept(checkout.path, None),
            (_, None) => {
                let tool = self.tool(
                    &self.queue.policy_of(Some(&submission.offer.target)).unwrap_or_default(),
                    submission,
                );
                Disposal::removed(&tool, tool.finish_removal(&submission.offer.path)?)
            }
        };
        let exit = if let Some(Kept { due: true, .. }) = worktree.reason {
            Exit::Kept
        } else {
            followed.exit()
        };
        Ok(Outcome { followed, worktree, exit })
    }

    /// `--no-wait`: returns once the head is queued, and never removes.
    pub fn submit_only(
        &self,
        place: &Place,
        request: &Request,
        tell: &mut dyn FnMut(Progress),
    ) -> Result<Outcome> {
        if let Place::Gone(_) = place {
            return self.submit(place, request, Some(Instant::now()), tell);
        }
        let followed = self.queue.glance(self.standing(place, request)?.id, tell)?;
        let exit = followed.exit_without_wait();
        Ok(Outcome {
            worktree: Disposal::kept(followed.submission.offer.path.clone(), None),
            followed,
            exit,
        })
    }

    fn standing(&self, place: &Place, request: &Request) -> Result<Submission> {
        // A misspelt profile is refused before anything is queued.
        let exists = |name: &Option<String>| {
            name.iter().try_for_each(|name| WorktreeProfile::load(name).map(drop))
        };
        exists(&self.options.profile)?;
        let accept = |target: &Target| {
            if self.options.profile.is_some() {
                Ok(())
            } else {
                exists(&target.policy.worktree.profile)
            }
        };
        match place {
            Place::Gone(last) => Ok(last.as_ref().clone()),
            Place::Present(checkout) => match self.queue.offer(checkout, request, &accept) {
                // A racing waiter took it away while we looked.
                Err(error) if !checkout.path.exists() => self
                    .queue
                    .store()
                    .read(|records| records.latest_at(&checkout.path))?
                    .ok_or(error),
                offered => offered,
            },
        }
    }

    /// The submission's worktree as it is now: during a wait it may have been moved, removed or replaced.
    fn refind(&self, place: &Place, submission: &Submission) -> Result<Option<Checkout>> {
        let Place::Present(before) = place else { return Ok(None) };
        let now = if self.queue.repo().is_main(before) {
            Some(before.clone())
        } else {
            Checkout::registered(before.git_dir.clone())
        };
        let Some(now) = now.filter(|now| now.path.exists()) else { return Ok(None) };
        Ok(self
            .queue
            .latest(&now)?
            .filter(|latest| latest.offer.place == submission.offer.place)
            .map(|_| now))
    }
}
