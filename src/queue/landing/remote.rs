//! Moves a remote's branch, and lets the local branch follow.
//!
//! The runner has one thread for all targets, so a fetch or a push runs beside it. One that takes
//! long gives the error [`Remote::SLOW`], and the same call, made again, carries on with it.

use std::ffi::OsString;
use std::sync::mpsc::{self, Receiver};
use std::time::{Duration, Instant};

use super::turn::Turn;
use super::{Moved, Site};
use crate::base::{Error, Result, crash};
use crate::git::{Branch, Git, Oid, RefEdit, Repo};
use crate::queue::store::Move;
use crate::queue::target::tracking_ref;
use crate::queue::{Code, Reason};

/// How long the runner waits for the network before it turns to other work.
const PATIENCE: Duration = Duration::from_secs(3);
/// A fetch's time limit, which doubles each time it runs out: a dead connection is soon given up,
/// and a large fetch still gets through.
const FIRST_FETCH_LIMIT: Duration = Duration::from_secs(30);

/// A remote on which one target lands.
#[derive(Debug)]
pub struct Remote {
    name: String,
    branch: Branch,
    turn: Turn,
    fetched_at: Option<Instant>,
    fetch_limit: Duration,
    fetching: Option<Errand>,
    /// Whether the fetch that goes before a push has been begun.
    looked: bool,
    pushing: Option<Errand>,
    /// Why the last push failed, until a fetch has shown what became of it.
    refusal: Option<Error>,
}

/// A call over the network, in a thread of its own.
#[derive(Debug)]
struct Errand {
    began: Instant,
    outcome: Receiver<Result<()>>,
}

impl Errand {
    fn start(call: impl FnOnce() -> Result<()> + Send + 'static) -> Self {
        let (sender, outcome) = mpsc::channel();
        std::thread::spawn(move || sender.send(call()));
        Self { began: Instant::now(), outcome }
    }

    fn outcome(&self) -> Option<Result<()>> {
        self.outcome.recv_timeout(PATIENCE.saturating_sub(self.began.elapsed())).ok()
    }
}

impl Remote {
    /// The code of the error that says that a fetch or a push is still under way.
    pub const SLOW: &str = "remote-slow";

    /// A remote that has not been fetched yet.
    pub fn new(repo: &Repo, name: &str, branch: &Branch) -> Self {
        Self {
            name: name.into(),
            branch: branch.clone(),
            turn: Turn::new(repo, name, branch),
            fetched_at: None,
            fetch_limit: FIRST_FETCH_LIMIT,
            fetching: None,
            looked: false,
            pushing: None,
            refusal: None,
        }
    }

    /// The remote's name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Whether its branch was fetched within this long.
    pub fn fetched_within(&self, length: Duration) -> bool {
        self.fetched_at.is_some_and(|then| then.elapsed() < length)
    }

    /// Whether a fetch or a push is under way.
    pub fn is_busy(&self) -> bool {
        self.fetching.is_some() || self.pushing.is_some()
    }

    /// Fetches the branch and waits for that, as a command may.
    pub fn fetch_now(&self, repo: &Repo) -> Result<()> {
        let fetched = repo.git().fetch(&self.name, &[self.refspec()], self.fetch_limit);
        fetched.map_err(|cause| self.unavailable(&cause))
    }

    /// Fetches the branch into its remote-tracking ref.
    pub fn fetch(&mut self, repo: &Repo) -> Result<()> {
        self.fetched_at = None;
        let errand = self.fetching.take().unwrap_or_else(|| {
            let (git, name, limit) = (repo.git(), self.name.clone(), self.fetch_limit);
            let refspecs = [self.refspec(), self.turn.refspec()];
            Errand::start(move || git.fetch(&name, &refspecs, limit))
        });
        let Some(fetched) = errand.outcome() else {
            self.fetching = Some(errand);
            return Err(self.slow());
        };
        self.fetch_limit = match &fetched {
            Err(cause) if cause.code() == Git::NO_ANSWER => {
                (self.fetch_limit * 2).min(Git::LONGEST_TRANSFER)
            }
            _ => FIRST_FETCH_LIMIT,
        };
        fetched.map_err(|cause| self.unavailable(&cause))?;
        self.fetched_at = Some(Instant::now());
        Ok(())
    }

    /// Pushes a move, if the remote's branch is still where the candidate was built on.
    pub fn push(&mut self, site: Site, planned: &Move) -> Result<Moved> {
        if !std::mem::replace(&mut self.looked, true) {
            self.fetch(site.repo)?;
        }
        self.looked = false;
        if self.tip(site)?.as_ref() != Some(&planned.old) {
            return self.lost(site).map(|()| Moved::Overtaken);
        }
        if self.turn.is_anothers(site)? {
            let message = format!("another clone has the next turn on {}", self.name);
            return Ok(Moved::blocked(Code::RemoteBusy, message));
        }
        // Under a lease git would accept any commit.
        if !site.repo.git().contains(&planned.new, &planned.old)? {
            return Err(Error::operational("internal", "the candidate lacks the target's tip"));
        }
        if !site.store.commit(|records| records.begin_move(site.branch, planned))? {
            return Ok(Moved::Overtaken);
        }
        crash::point("push-journaled");
        let (git, remote, name) = (site.repo.git(), self.name.clone(), self.branch.to_ref());
        let Move { old, new, .. } = planned.clone();
        self.pushing = Some(Errand::start(move || {
            git.push(&remote, &name, Some(&old), Some(&new), Git::LONGEST_TRANSFER)
        }));
        self.settle(site, planned)
    }

    /// Records what became of a journaled push, whether this runner began it or one that died.
    pub fn settle(&mut self, site: Site, planned: &Move) -> Result<Moved> {
        if let Some(errand) = &self.pushing {
            let pushed = errand.outcome().ok_or_else(|| self.slow())?;
            crash::point("push-done");
            (self.pushing, self.refusal) = (None, pushed.err());
            if self.refusal.is_none() {
                return self.landed(site, planned);
            }
        }
        // The push may have gone through before the connection broke, so look.
        self.fetch(site.repo)?;
        let refusal = self.refusal.take();
        if site.has(self.tracking(), &planned.new)? {
            return self.landed(site, planned);
        }
        let moved = site.close(planned, false)?;
        if self.tip(site)?.as_ref() != Some(&planned.old) {
            return self.lost(site).map(|()| moved);
        }
        match refusal.map(|cause| self.unavailable(&cause)) {
            // Git says this once it has reached the remote, and a hook on either side has declined.
            Some(error) if error.to_string().contains("failed to push some refs") => {
                Ok(Moved::Refused(Reason::new(Code::RemoteUnavailable, error.to_string())))
            }
            Some(error) => Err(error),
            None => Ok(moved),
        }
    }

    fn landed(&mut self, site: Site, planned: &Move) -> Result<Moved> {
        // Git has seen to this, unless the remote's refspecs leave the branch out.
        if !site.has(self.tracking(), &planned.new)? {
            let edit = RefEdit { name: self.tracking(), new: Some(planned.new.clone()), old: None };
            site.repo.git().edit_refs(&[edit], "weir: push")?;
        }
        self.lead_local(site);
        let moved = site.close(planned, true)?;
        self.turn.won(site, &planned.new);
        Ok(moved)
    }

    /// Notes that someone else moved the branch while this clone had something that passed.
    pub fn lost(&mut self, site: Site) -> Result<()> {
        self.looked = false;
        self.tip(site)?.map_or(Ok(()), |tip| self.turn.lost(site, tip))
    }

    /// Fast-forwards the local branch to the remote's if that is safe, and otherwise leaves it as it is.
    pub fn lead_local(&self, site: Site) {
        let follow = || match site.objects.resolve(site.branch.to_ref())?.zip(self.tip(site)?) {
            Some((old, new)) if old != new && site.repo.git().contains(&new, &old)? => {
                let changes = site.objects.diff(&old, &new)?;
                site.move_local(&Move { remote: None, old, new, steps: Vec::new() }, &changes, true)
            }
            _ => Ok(Moved::Overtaken),
        };
        let followed = follow();
        tracing::debug!("local {} after {}: {followed:?}", site.branch, self.name);
    }

    /// Gives up any turn that was claimed.
    pub fn leave(&mut self, site: Site) {
        self.turn.give_up(site);
    }

    fn tracking(&self) -> OsString {
        tracking_ref(&self.name, &self.branch)
    }

    fn tip(&self, site: Site) -> Result<Option<Oid>> {
        site.objects.resolve(self.tracking())
    }

    fn refspec(&self) -> OsString {
        OsString::from_iter(["+".into(), self.branch.to_ref(), ":".into(), self.tracking()])
    }

    fn slow(&self) -> Error {
        Error::operational(Self::SLOW, format!("the remote {} is slow to answer", self.name))
    }

    fn unavailable(&self, cause: &Error) -> Error {
        Error::operational("remote-unavailable", format!("the remote {}: {cause}", self.name))
    }
}
