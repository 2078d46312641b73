//! Keeps a clone with slow checks from losing every race for a remote branch.
//!
//! A clone that has lost twice in a row pushes a claim to `refs/weir/turn/BRANCH`, and the others
//! wait with their pushes until it has landed or the claim has run out. This is courtesy only: safety
//! rests on the push's compare-and-swap, and a remote that refuses the ref loses nothing else.

use std::ffi::OsString;
use std::os::unix::ffi::OsStrExt;
use std::time::{Duration, Instant};

use bstr::ByteSlice;

use super::Site;
use crate::base::{Result, text};
use crate::git::{Branch, Commit, Oid, RefEdit, Repo};

const LOSSES_BEFORE_CLAIM: u32 = 2;
/// The longest that a clone which has died can hold up the others.
const LONGEST_CLAIM: Duration = Duration::from_secs(2 * 3600);
/// The runner waits for the push of a claim, which is one small commit.
const PUSH_LIMIT: Duration = Duration::from_secs(10);

/// One clone's view of whose turn it is.
#[derive(Debug)]
pub struct Turn {
    remote: String,
    branch: Branch,
    /// Names this clone in its claims, so that its next runner knows them too.
    signature: String,
    losses: u32,
    /// The tip after the last race, so that none is counted twice.
    last_tip: Option<Oid>,
    trying_since: Instant,
    /// Timed from first sight, since clocks differ between machines.
    seen_claim: Option<(Oid, Instant)>,
}

/// A claim, as last fetched or pushed.
struct Claim {
    id: Oid,
    is_own: bool,
    length: Duration,
}

impl Turn {
    pub fn new(repo: &Repo, remote: &str, branch: &Branch) -> Self {
        let machine = rustix::system::uname();
        let clone = [machine.nodename().to_bytes(), repo.common_dir().as_os_str().as_bytes()];
        Self {
            remote: remote.into(),
            branch: branch.clone(),
            signature: format!("clone-{}", text::fingerprint(clone)),
            losses: 0,
            last_tip: None,
            trying_since: Instant::now(),
            seen_claim: None,
        }
    }

    /// Fetches the claims. It is a pattern, so that their absence is no error.
    pub fn refspec(&self) -> OsString {
        format!("+refs/weir/turn/*:{}*", self.fetched_prefix()).into()
    }

    /// Whether another clone's claim stands, as of the last fetch.
    pub fn is_anothers(&mut self, site: Site) -> Result<bool> {
        let Some(claim) = self.claim(site)?.filter(|claim| !claim.is_own) else { return Ok(false) };
        self.seen_claim.take_if(|(seen, _)| *seen != claim.id);
        let (_, since) = self.seen_claim.get_or_insert((claim.id.clone(), Instant::now()));
        let stands = since.elapsed() < claim.length;
        if !stands {
            // Or every later runner would wait it out again.
            self.replace(site, Some(claim.id), None);
        }
        Ok(stands)
    }

    /// Counts a race that was lost to this tip, and claims the next turn if it is time to.
    pub fn lost(&mut self, site: Site, tip: Oid) -> Result<()> {
        if self.last_tip.replace(tip.clone()).as_ref() == Some(&tip) {
            return Ok(());
        }
        self.losses += 1;
        let last_try = std::mem::replace(&mut self.trying_since, Instant::now()).elapsed();
        if self.losses < LOSSES_BEFORE_CLAIM || self.is_anothers(site)? {
            return Ok(());
        }
        let seconds = (last_try * 2 + Duration::from_secs(10)).as_secs();
        let message = format!("Wait {seconds} seconds for a turn\n\n{}\n", self.signature).into();
        let commit = Commit {
            message,
            parents: vec![tip.clone()],
            encoding: None,
            ..site.objects.commit(&tip)?
        };
        let claim = site.repo.git().write_commit(&commit, false)?;
        self.replace(site, self.claim(site)?.map(|claim| claim.id), Some(claim));
        Ok(())
    }

    /// Starts afresh after a landing.
    pub fn won(&mut self, site: Site, tip: &Oid) {
        (self.losses, self.last_tip, self.trying_since) = (0, Some(tip.clone()), Instant::now());
        self.give_up(site);
    }

    /// Withdraws this clone's claim, if it has one. One that stays behind runs out by itself.
    pub fn give_up(&self, site: Site) {
        if let Ok(Some(Claim { id, is_own: true, .. })) = self.claim(site) {
            self.replace(site, Some(id), None);
        }
    }

    /// Swaps the claim on the remote, if it can, and keeps the fetched copy in step.
    fn replace(&self, site: Site, old: Option<Oid>, new: Option<Oid>) {
        let (git, name) = (site.repo.git(), self.branch.under("refs/weir/turn/"));
        let pushed = git.push(&self.remote, &name, old.as_ref(), new.as_ref(), PUSH_LIMIT);
        let edit = RefEdit { name: self.fetched_name(), new, old: None };
        if let Err(cause) = pushed.and_then(|()| git.edit_refs(&[edit], "weir: turn")) {
            tracing::debug!("the claim on {} stays as it is: {cause}", self.remote);
        }
    }

    fn claim(&self, site: Site) -> Result<Option<Claim>> {
        let Some(id) = site.objects.resolve(self.fetched_name())? else { return Ok(None) };
        let message = site.objects.commit(&id)?.message;
        let seconds = message.fields().find_map(|word| word.to_str().ok()?.parse().ok());
        let length = Duration::from_secs(seconds.unwrap_or(0)).min(LONGEST_CLAIM);
        Ok(Some(Claim { id, is_own: message.contains_str(&self.signature), length }))
    }

    fn fetched_prefix(&self) -> String {
        format!("refs/weir-turns/{}/", self.remote)
    }

    fn fetched_name(&self) -> OsString {
        self.branch.under(&self.fetched_prefix())
    }
}
