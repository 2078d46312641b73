//! Queues a worktree's head, or finds the submission that already stands for it.

use super::Queue;
use crate::base::{Error, Result, crash, parallel, text};
use crate::git::{Branch, Checkout, Oid, Untracked};
use crate::queue::candidate::Lineage;
use crate::queue::place::PlaceId;
use crate::queue::{Offer, State, Submission, SubmissionId, Target, Terms};

/// The most submissions that may await a verdict.
const LONGEST_QUEUE: u32 = 10_000;

/// What a caller asks for. What it leaves out stays as the standing submission has it.
#[derive(Clone, Debug, Default)]
pub struct Request {
    /// The branch to land on.
    pub target: Option<Branch>,
    /// Whether to queue a rejected head again.
    pub retry: bool,
    /// Whether the worktree stays after the landing.
    pub keep: Option<bool>,
    /// Higher goes first.
    pub priority: Option<i32>,
    /// Submissions that must land first.
    pub after: Vec<SubmissionId>,
    /// The message of the landing's commit.
    pub message: Option<String>,
    /// Who submits.
    pub agent: Option<String>,
}

impl Request {
    fn over(&self, terms: Terms) -> Terms {
        Terms {
            keep: self.keep.unwrap_or(terms.keep),
            priority: self.priority.unwrap_or(terms.priority),
            after: if self.after.is_empty() { terms.after } else { self.after.clone() },
            message: self.message.clone().or(terms.message),
            agent: terms.agent.or(self.agent.clone()),
            ..terms
        }
    }

    /// The terms of a new submission. Another try at work that has not landed inherits the last try's.
    fn after_earlier(&self, earlier: Option<&Submission>, head: &Oid) -> Terms {
        let inherited =
            earlier.filter(|earlier| earlier.state.landed_as().is_none()).map(|earlier| Terms {
                after: if earlier.state.is_undecided() {
                    earlier.terms.after.clone()
                } else {
                    Vec::new()
                },
                approved: earlier.terms.approved
                    && earlier.offer.head == *head
                    && self.target.is_none(),
                agent: None,
                ..earlier.terms.clone()
            });
        Terms { retried: self.retry, ..self.over(inherited.unwrap_or_default()) }
    }
}

/// How a worktree's `HEAD` stands to its latest submission.
enum Head {
    /// Not submitted.
    New,
    /// Submitted, to the target that is meant now.
    Submitted(Submission),
    /// Something else stands, for another target.
    Elsewhere(Submission),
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
            let standing = match latest.clone() {
                Some(latest)
                    if request
                        .target
                        .as_ref()
                        .is_some_and(|named| *named != latest.offer.target) =>
                {
                    if latest.state.is_undecided() { Head::Elsewhere(latest) } else { Head::New }
                }
                Some(latest) if latest.offer.head == head => Head::Submitted(latest),
                _ => Head::New,
            };
            match standing {
                Head::Elsewhere(standing) => {
                    let message = format!(
                        "{standing} stands for {}; wait for it, or withdraw it first",
                        standing.offer.target
                    );
                    return Err(Error::refused("other-target", message).next("weir withdraw"));
                }
                // Queued or being checked: wait. Landed: tidy up. Rejected: repeat the verdict.
                Head::Submitted(same) if !request.retry || !self.is_rejected(&same)? => {
                    return self.amend(same, checkout, request);
                }
                // Not submitted, over an undecided head, or rejected and retried: queue it.
                Head::Submitted(_) | Head::New => {}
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

    /// A worktree's commit and branch. The two processes that are needed next start side by side.
    pub(super) fn head_of(&self, checkout: &Checkout) -> Result<(Oid, Option<Branch>)> {
        let _ = parallel::both(|| self.config().map(drop), || self.objects.resolve("HEAD"));
        checkout.head()?.ok_or_else(|| {
            Error::refused("nothing-to-submit", "this worktree has no commit yet")
                .next("git commit")
        })
    }

    /// The named target, else that of the work that this continues, else the default.
    pub(super) fn target_for(
        &self,
        request: &Request,
        latest: Option<&Submission>,
        head: &Oid,
        branch: &Option<Branch>,
    ) -> Result<Target> {
        let continued = latest.filter(|latest| {
            latest.state.is_undecided()
                || latest.offer.head == *head
                || latest.offer.branch == *branch
        });
        self.target(request.target.as_ref().or(continued.map(|latest| &latest.offer.target)))
    }

    fn is_rejected(&self, submission: &Submission) -> Result<bool> {
        Ok(match submission.state {
            State::Landed(_) => self.rewound(submission, true)?.is_some(),
            ref state => !state.is_undecided(),
        })
    }

    /// Refuses a head that is not all of the worktree's work, or that has nothing to land.
    pub(super) fn refuse_unfit(
        &self,
        checkout: &Checkout,
        target: &Target,
        head: &Oid,
    ) -> Result<()> {
        if let Some(operation) = checkout.operation()? {
            let message =
                format!("a {operation} is under way in this worktree; finish or abort it first");
            return Err(Error::refused("operation-in-progress", message).next("git status"));
        }
        let git = self.repo.git();
        let (status, lineage) = parallel::both(
            || checkout.status(Untracked::AsConfigured),
            || Lineage::read(&git, &self.objects, head, &target.at.tip),
        );
        let unsaved = status?.entries;
        if !unsaved.is_empty() {
            let paths = text::some_of(unsaved.iter().map(|entry| entry.path.display()));
            let message = format!(
                "there are uncommitted or untracked files: {paths}\nCommit, ignore or delete them, then submit again."
            );
            return Err(Error::refused("dirty", message).next("git status"));
        }
        if lineage?.commits.is_empty() {
            let message = format!(
                "there is nothing to submit: {} has every commit of this worktree",
                target.at
            );
            return Err(Error::refused("nothing-to-submit", message).next("git commit"));
        }
        git.require_identity(self.config()?)
    }

    pub(super) fn vet(
        &self,
        checkout: &Checkout,
        target: &Target,
        head: Oid,
        branch: Option<Branch>,
    ) -> Result<Offer> {
        self.refuse_unfit(checkout, target, &head)?;
        self.describe(checkout, PlaceId::assign(checkout)?, target, head, branch)
    }

    pub(super) fn describe(
        &self,
        checkout: &Checkout,
        place: PlaceId,
        target: &Target,
        head: Oid,
        branch: Option<Branch>,
    ) -> Result<Offer> {
        const LONGEST_SUBJECT: usize = 500;
        let subject = self.objects.commit(&head)?.subject().chars().take(LONGEST_SUBJECT).collect();
        Ok(Offer {
            place,
            path: checkout.path.clone(),
            branch,
            head,
            subject,
            target: target.at.branch.clone(),
        })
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
