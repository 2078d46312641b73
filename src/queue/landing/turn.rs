//! Keeps a clone with slow checks from losing every race for a remote branch.
//!
//! A clone that has lost twice in a row pushes a claim to `refs/weir/turn/BRANCH`, and the others
//! wait with their pushes until it has landed or the claim has run out. This is courtesy only: safety
//! rests on the push's compare-and-swap, and a remote that refuses the ref loses nothing else.

use std::ffi::OsString;
use std::time::{Duration, Instant};

use bstr::ByteSlice;

use super::Site;
use crate::base::{Result, text};
use crate::git::{Branch, Commit, Oid, Repo};
use crate::queue::target::tracking_ref;

const LOSSES_BEFORE_CLAIM: u32 = 2;

/// One clone's view of whose turn it is.
#[derive(Debug)]
pub struct Turn {
    remote: String,
    branch: Branch,
    losses: u32,
    trying_since: Instant,
    own_claim: Option<Oid>,
    /// Timed from first sight, since clocks differ between machines.
    seen_claim: Option<(Oid, Instant)>,
}

impl Turn {
    pub fn new(remote: &str, branch: &Branch) -> Self {
        let (remote, branch) = (remote.into(), branch.clone());
        Self {
            remote,
            branch,
            losses: 0,
            trying_since: Instant::now(),
            own_claim: None,
            seen_claim: None,
        }
    }

    /// Fetches the claims. It is a pattern, so that their absence is no error.
    pub fn refspec(&self) -> OsString {
        format!("+refs/weir/turn/*:{}*", self.fetched_prefix()).into()
    }

    /// Whether another clone's claim stands, as of the last fetch.
    pub fn is_anothers(&mut self, site: Site) -> Result<bool> {
        let Some(claim) =
            self.fetched_claim(site)?.filter(|claim| Some(claim) != self.own_claim.as_ref())
        else {
            return Ok(false);
        };
        let message = site.objects.commit(&claim)?.message;
        let seconds =
            message.fields().find_map(|word| word.to_str().ok()?.parse().ok()).unwrap_or(0);
        self.seen_claim.take_if(|(seen, _)| *seen != claim);
        let (_, since) = self.seen_claim.get_or_insert((claim, Instant::now()));
        Ok(since.elapsed() < Duration::from_secs(seconds))
    }

    /// Counts a lost race, and claims the next turn if it is time to.
    pub fn lost(&mut self, site: Site) -> Result<()> {
        self.losses += 1;
        let needed = std::mem::replace(&mut self.trying_since, Instant::now()).elapsed() * 2
            + Duration::from_secs(10);
        if self.losses < LOSSES_BEFORE_CLAIM || self.is_anothers(site)? {
            return Ok(());
        }
        let Some(tip) = site.objects.resolve(tracking_ref(&self.remote, &self.branch))? else {
            return Ok(());
        };
        let message = format!(
            "Wait {} seconds for a turn\n\nclaim-{}\n",
            needed.as_secs(),
            text::unique_name()
        )
        .into();
        let commit = Commit {
            message,
            parents: vec![tip.clone()],
            encoding: None,
            ..site.objects.commit(&tip)?
        };
        let claim = site.repo.git().write_commit(&commit, false)?;
        let pushed = site.repo.git().push(
            &self.remote,
            &self.name(),
            self.fetched_claim(site)?.as_ref(),
            Some(&claim),
        );
        self.own_claim = pushed.ok().map(|()| claim);
        Ok(())
    }

    /// Withdraws this clone's claim, if it has one. One that stays behind runs out by itself.
    pub fn give_up(&mut self, repo: &Repo) {
        (self.losses, self.trying_since) = (0, Instant::now());
        if let Some(claim) = self.own_claim.take() {
            let _ = repo.git().push(&self.remote, &self.name(), Some(&claim), None);
        }
    }

    fn name(&self) -> OsString {
        self.branch.under("refs/weir/turn/")
    }

    fn fetched_prefix(&self) -> String {
        format!("refs/weir-turns/{}/", self.remote)
    }

    fn fetched_claim(&self, site: Site) -> Result<Option<Oid>> {
        site.objects.resolve(self.branch.under(&self.fetched_prefix()))
    }
}
