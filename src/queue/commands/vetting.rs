//! Turns a worktree's head into an offer, or refuses it.

use super::{Queue, Request};
use crate::base::{Error, Result, parallel, text};
use crate::git::{Branch, Checkout, Oid, Untracked};
use crate::queue::candidate::Lineage;
use crate::queue::place::PlaceId;
use crate::queue::{Offer, Submission, Target};

impl Queue {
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

    /// The offer of a head that is fit, from a place that has an identity from now on.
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
}
