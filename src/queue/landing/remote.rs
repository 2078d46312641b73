//! Moves a remote's branch, and lets the local branch follow.

use std::ffi::OsString;
use std::time::{Duration, Instant};

use super::turn::Turn;
use super::{Moved, Site};
use crate::base::{Error, Result, crash};
use crate::git::{Branch, RefEdit, Repo};
use crate::queue::Code;
use crate::queue::store::Move;
use crate::queue::target::tracking_ref;

/// A remote on which one target lands.
#[derive(Debug)]
pub struct Remote {
    name: String,
    fetched_at: Option<Instant>,
    turn: Turn,
}

impl Remote {
    /// A remote that has not been fetched yet.
    pub fn new(name: &str, branch: &Branch) -> Self {
        Self { name: name.into(), fetched_at: None, turn: Turn::new(name, branch) }
    }

    /// The remote's name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Whether its branch was fetched within this long.
    pub fn fetched_within(&self, length: Duration) -> bool {
        self.fetched_at.is_some_and(|then| then.elapsed() < length)
    }

    /// Fetches the branch into its remote-tracking ref.
    pub fn fetch(&mut self, repo: &Repo, branch: &Branch) -> Result<()> {
        self.fetched_at = None;
        let tip = OsString::from_iter([
            "+".into(),
            branch.to_ref(),
            ":".into(),
            tracking_ref(&self.name, branch),
        ]);
        repo.git()
            .fetch(&self.name, &[tip, self.turn.refspec()])
            .map_err(|cause| self.unavailable(&cause))?;
        self.fetched_at = Some(Instant::now());
        Ok(())
    }

    /// Pushes a move, if the remote's branch is still where the candidate was built on.
    pub fn push(&mut self, site: Site, planned: &Move) -> Result<Moved> {
        let tracking = tracking_ref(&self.name, site.branch);
        let is_overtaken =
            || Ok::<_, Error>(site.objects.resolve(&tracking)?.as_ref() != Some(&planned.old));
        self.fetch(site.repo, site.branch)?;
        if is_overtaken()? {
            self.turn.lost(site)?;
            return Ok(Moved::Overtaken);
        }
        if self.turn.is_anothers(site)? {
            return Ok(Moved::blocked(
                Code::RemoteBusy,
                format!("another clone has the next turn on {}", self.name),
            ));
        }
        if !site.store.commit(|records| records.begin_move(site.branch, planned))? {
            return Ok(Moved::Overtaken);
        }
        crash::point("push-journaled");
        let pushed = site.repo.git().push(
            &self.name,
            &site.branch.to_ref(),
            Some(&planned.old),
            Some(&planned.new),
        );
        crash::point("push-done");
        let Err(cause) = pushed else {
            let edit = RefEdit { name: tracking, new: Some(planned.new.clone()), old: None };
            site.repo.git().edit_refs(&[edit], "weir: push")?;
            return self.settle(site, planned);
        };
        // The push may have gone through before the connection broke, so look.
        self.fetch(site.repo, site.branch)?;
        match self.settle(site, planned)? {
            Moved::Overtaken if is_overtaken()? => self.turn.lost(site).map(|()| Moved::Overtaken),
            Moved::Overtaken => Err(self.unavailable(&cause)),
            moved => Ok(moved),
        }
    }

    /// Records whether a push happened, by what was last fetched.
    pub fn settle(&mut self, site: Site, planned: &Move) -> Result<Moved> {
        let happened = site.has(tracking_ref(&self.name, site.branch), &planned.new)?;
        if happened {
            self.lead_local(site);
            self.leave(site.repo);
        }
        site.close(planned, happened)
    }

    /// Fast-forwards the local branch to the remote's if that is safe, and otherwise leaves it as it is.
    pub fn lead_local(&self, site: Site) {
        let follow = || {
            let tips = site
                .objects
                .resolve(site.branch.to_ref())?
                .zip(site.objects.resolve(tracking_ref(&self.name, site.branch))?);
            match tips {
                Some((old, new)) if old != new && site.repo.git().contains(&new, &old)? => {
                    let changes = site.repo.git().diff(&old, &new)?;
                    site.move_local(&Move { remote: None, old, new, steps: Vec::new() }, &changes)
                }
                _ => Ok(Moved::Overtaken),
            }
        };
        let followed = follow();
        tracing::debug!("local {} after {}: {followed:?}", site.branch, self.name);
    }

    /// Gives up any turn that was claimed.
    pub fn leave(&mut self, repo: &Repo) {
        self.turn.give_up(repo);
    }

    fn unavailable(&self, cause: &Error) -> Error {
        Error::operational("remote-unavailable", format!("the remote {}: {cause}", self.name))
    }
}
