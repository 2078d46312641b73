//! The handle on a repository's queue, and what can be read through it.

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use crate::base::{Error, Result};
use crate::git::{Branch, Checkout, Config, Objects, Oid, Repo};
use crate::queue::checks::Executor;
use crate::queue::landing::Remote;
use crate::queue::link::{self, Hello, Intent};
use crate::queue::place::PlaceId;
use crate::queue::policy::Policy;
use crate::queue::store::{RunnerFacts, Store};
use crate::queue::{Code, Location, Reason, Submission, Target};

/// A repository's merge queue. Making one touches nothing.
#[derive(Debug)]
pub struct Queue {
    pub(super) repo: Repo,
    pub(super) store: Store,
    pub(super) objects: Arc<Objects>,
    config: OnceLock<Config>,
    opened: jiff::Timestamp,
}

impl Queue {
    /// The queue of a repository.
    pub fn new(repo: &Repo) -> Self {
        let (store, objects) = (Store::new(repo.state_dir()), Objects::new(repo.git()).into());
        Self {
            repo: repo.clone(),
            store,
            objects,
            config: OnceLock::new(),
            opened: jiff::Timestamp::now(),
        }
    }

    /// The repository.
    pub fn repo(&self) -> &Repo {
        &self.repo
    }

    /// The record.
    pub fn store(&self) -> &Store {
        &self.store
    }

    /// Git's configuration, as it was when first asked for.
    pub fn config(&self) -> Result<&Config> {
        match self.config.get() {
            Some(config) => Ok(config),
            None => self.repo.git().config().map(|config| self.config.get_or_init(|| config)),
        }
    }

    /// A worktree's latest submission.
    pub fn latest(&self, checkout: &Checkout) -> Result<Option<Submission>> {
        PlaceId::of(checkout)?
            .map_or(Ok(None), |place| self.store.read(|records| records.latest_of(&place)))
    }

    /// The branch that work goes to when none is named, if there is an obvious one.
    pub fn default_target(&self) -> Result<Option<Branch>> {
        Location::default_branch(&self.repo, &self.objects, self.config()?)
    }

    /// Reads the named target, or the default one, and refuses if it cannot take work.
    pub fn target(&self, named: Option<&Branch>) -> Result<Target> {
        let unclear = || {
            Error::usage("no-target", "which branch should work land on? Name it, or set a default")
                .next("git config weir.target BRANCH")
        };
        let branch = match named {
            Some(branch) => branch.clone(),
            None => self.default_target()?.ok_or_else(unclear)?,
        };
        let target = Target::read(&self.objects, Location::find(&self.objects, &branch)?)?;
        target.policy.slots(self.config()?)?;
        Executor::choose(&target.policy, self.config()?)?;
        Ok(target)
    }

    /// A branch's policy, or the defaults if it has no policy file or does not exist. A broken one is an error.
    pub fn policy_of(&self, branch: Option<&Branch>) -> Result<Policy> {
        match branch.map(|branch| Location::find(&self.objects, branch)) {
            Some(Ok(at)) => {
                Ok(at.policy(&self.objects)?.map(|(policy, _)| policy).unwrap_or_default())
            }
            Some(Err(error)) if error.code() != "unknown-branch" => Err(error),
            _ => Ok(Policy::default()),
        }
    }

    /// If the submission landed and its target no longer has it, says so.
    ///
    /// With `fetch`, a remote target is asked, unless this command has only just seen the landing.
    pub fn rewound(&self, submission: &Submission, fetch: bool) -> Result<Option<Reason>> {
        const JUST_NOW: Duration = Duration::from_secs(2);
        let Some(commit) = submission.state.landed_as() else { return Ok(None) };
        let branch = &submission.offer.target;
        let mut at = Location::find(&self.objects, branch);
        let is_older = submission
            .decided_at
            .is_some_and(|then| then < self.opened || then + JUST_NOW < jiff::Timestamp::now());
        if let Ok(Location { remote: Some(remote), tip, .. }) = &at
            && fetch
            // Someone's fetch that began before the push can put the tracking ref back.
            && (is_older || !submission.is_in(&self.repo.git(), tip))
        {
            Remote::new(&self.repo, remote, branch).fetch_now(&self.repo)?;
            at = Location::find(&self.objects, branch);
        }
        let message = || {
            format!(
                "it landed as {}, but {branch} was rewound and no longer has it",
                commit.short()
            )
        };
        Ok(match at {
            Ok(at) if submission.is_in(&self.repo.git(), &at.tip) => None,
            Err(error) if error.code() != "unknown-branch" => return Err(error),
            _ => Some(Reason::new(Code::Rewound, message())),
        })
    }

    /// Whether a linked worktree's `HEAD` is at a commit, without a git call of its own.
    pub fn is_at(&self, checkout: &Checkout, commit: &Oid) -> Result<bool> {
        let name = checkout.git_dir.file_name().unwrap_or_default();
        Ok(self
            .objects
            .resolve(std::path::Path::new("worktrees").join(name).join("HEAD"))?
            .as_ref()
            == Some(commit))
    }

    /// The commits of `head` that neither a landed submission nor its target has, with their subjects.
    pub fn unlanded(&self, head: &Oid, landed: &Submission) -> Result<Vec<(Oid, String)>> {
        let tip = Location::find(&self.objects, &landed.offer.target)?.tip;
        let commits = self.repo.git().commits_beyond(head, [&landed.offer.head, &tip])?;
        commits
            .into_iter()
            .map(|id| self.objects.commit(&id).map(|commit| (id, commit.subject())))
            .collect()
    }

    /// The runner, if one is alive.
    pub fn runner(&self) -> Result<Option<RunnerFacts>> {
        link::connect(&self.repo)
            .map_or(Ok(None), |_| self.store.read(|records| records.last_runner()))
    }

    /// Tells the runner that the store has changed, starting one if need be.
    pub fn wake(&self) -> Result<()> {
        link::call(&self.repo, &Hello::new(Intent::Probe)?).map(drop)
    }
}
