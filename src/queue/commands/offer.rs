//! Queues a worktree's head, or finds the submission that already stands for it.

use super::{Queue, Request};
use crate::base::{Error, Result, crash};
use crate::git::{Checkout, Oid};
use crate::queue::{Offer, State, Submission, SubmissionId, Target, Terms};

/// The most submissions that may await a verdict.
const LONGEST_QUEUE: u32 = 10_000;

/// How a call stands to the worktree's latest submission.
enum Call {
    /// It is about that submission's head and target.
    Same,
    /// `HEAD` has moved.
    NewHead,
    /// It names another target.
    OtherTarget,
}

impl Call {
    fn of(request: &Request, head: &Oid, latest: &Offer) -> Self {
        match &request.target {
            Some(named) if *named != latest.target => Self::OtherTarget,
            _ if *head == latest.head => Self::Same,
            _ => Self::NewHead,
        }
    }
}

impl Queue {
    /// The submission to follow for a worktree's `HEAD`, which is queued now if it has to be.
    ///
    /// `accept` can refuse the target before anything is queued. The caller goes on to [`Queue::follow`] it, which starts the runner.
    pub fn offer(
        &self,
        checkout: &Checkout,
        request: &Request,
        accept: &dyn Fn(&Target) -> Result<()>,
    ) -> Result<Submission> {
        self.store.read(|records| {
            request.after.iter().try_for_each(|id| records.submission(*id).map(drop))
        })?;
        loop {
            // The record is read before HEAD, so a slow caller cannot put an older head over a newer one.
            let latest = self.latest(checkout)?;
            let (head, branch) = self.head_of(checkout)?;
            if let Some(latest) = &latest
                && self.still_stands(latest, &head, request)?
            {
                return self.amend(latest.clone(), checkout, request);
            }
            let target = self.target_for(request, latest.as_ref(), &head, &branch)?;
            accept(&target)?;
            let offer = self.vet(checkout, &target, head, branch)?;
            let terms = request.after_earlier(latest.as_ref(), &offer.head);
            if let Some(queued) = self.enqueue(&offer, &terms, latest.map(|latest| latest.id))? {
                return Ok(queued);
            }
        }
    }

    /// Whether a call goes on with the latest submission. If not, it queues the head.
    fn still_stands(&self, latest: &Submission, head: &Oid, request: &Request) -> Result<bool> {
        use State::{Checking, Held, Landed, Queued};
        match (Call::of(request, head, &latest.offer), &latest.state) {
            // Wait; there is never a second submission.
            (Call::Same, Queued | Checking | Held(_)) => Ok(true),
            // Release and remove, or after a rewind say so.
            (Call::Same, Landed(_)) => Ok(!request.retry || self.rewound(latest, true)?.is_none()),
            // Repeat the verdict.
            (Call::Same, _) => Ok(!request.retry),
            (Call::OtherTarget, Queued | Checking | Held(_)) => {
                let target = &latest.offer.target;
                let message =
                    format!("{latest} stands for {target}; wait for it, or withdraw it first");
                Err(Error::refused("other-target", message).next("weir withdraw"))
            }
            // Queue it, in the place of any that is undecided.
            (Call::NewHead | Call::OtherTarget, _) => Ok(false),
        }
    }

    /// Queues an offer, unless another run has submitted for the place since `latest` was read.
    fn enqueue(
        &self,
        offer: &Offer,
        terms: &Terms,
        latest: Option<SubmissionId>,
    ) -> Result<Option<Submission>> {
        crash::point("enqueue-vetted");
        let queued = self.store.commit(|records| {
            if records.latest_of(&offer.place)?.map(|latest| latest.id) != latest {
                return Ok(None);
            }
            if records.queue_length()? >= LONGEST_QUEUE {
                let message =
                    format!("{LONGEST_QUEUE} submissions await a verdict, which is the limit");
                return Err(Error::refused("queue-full", message).next("weir status"));
            }
            records.enqueue(offer, terms).map(Some)
        });
        crash::point("enqueue-recorded");
        queued
    }

    /// Applies a request's flags to a submission that stands, and notes where its place is now.
    fn amend(
        &self,
        standing: Submission,
        checkout: &Checkout,
        request: &Request,
    ) -> Result<Submission> {
        if request.over(standing.terms.clone()) == standing.terms
            && standing.offer.path == checkout.path
        {
            return Ok(standing);
        }
        self.store.commit(|records| {
            records.amend(
                standing.id,
                &request.over(records.submission(standing.id)?.terms),
                &checkout.path,
            )?;
            records.submission(standing.id)
        })
    }
}
