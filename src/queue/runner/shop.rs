//! What all lanes share: the repository, the machine's settings and the slots.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use tokio::sync::mpsc::UnboundedSender;

use super::serve::Message;
use crate::base::lock::Lock;
use crate::base::{Result, parallel};
use crate::git::{Branch, Config, Objects, Oid, Repo};
use crate::queue::checks::{self, Canceller, Environment, Executor, Job, Keyed};
use crate::queue::landing::Site;
use crate::queue::planner::TrialId;
use crate::queue::policy::Policy;
use crate::queue::store::Store;
use crate::queue::{SubmissionId, Target};

/// The runner's tools. To have one is to hold the repository's runner lock.
pub struct Shop {
    pub repo: Repo,
    pub store: Arc<Store>,
    pub objects: Arc<Objects>,
    pub config: Arc<Config>,
    pub environment: Environment,
    config_read: Instant,
    opened: Instant,
    busy: BTreeMap<TrialId, (u16, Canceller)>,
    trials: u64,
    messages: UnboundedSender<Message>,
    _lock: Lock,
}

impl Shop {
    /// Waits for any earlier runner to end, and takes over.
    pub fn open(repo: &Repo, messages: UnboundedSender<Message>) -> Result<Self> {
        let lock = Lock::acquire(&repo.state_dir().join("runner.lock"))?;
        let objects = Arc::new(Objects::new(repo.git()));
        let (config, _) = parallel::both(|| repo.git().config(), || objects.resolve("HEAD"));
        let config = config?;
        let main = repo.main_checkout(&config);
        let places = repo.linked().into_iter().chain(main).map(|checkout| checkout.path);
        Ok(Self {
            repo: repo.clone(),
            store: Arc::new(Store::new(repo.state_dir())),
            objects,
            config: Arc::new(config),
            environment: Environment::capture(places),
            config_read: Instant::now(),
            opened: Instant::now(),
            busy: BTreeMap::new(),
            trials: 0,
            messages,
            _lock: lock,
        })
    }

    /// The time since the runner started, which is the planner's clock.
    pub fn now(&self) -> Duration {
        self.opened.elapsed()
    }

    /// Reads git's configuration again, unless a burst of callers has just had it read.
    pub fn refresh_config(&mut self) {
        if self.config_read.elapsed() > Duration::from_millis(500)
            && let Ok(config) = self.repo.git().config()
        {
            (self.config, self.config_read) = (Arc::new(config), Instant::now());
        }
    }

    pub fn site<'a>(&'a self, branch: &'a Branch) -> Site<'a> {
        Site {
            repo: &self.repo,
            store: &self.store,
            objects: &self.objects,
            config: &self.config,
            branch,
        }
    }

    /// The slots that a target may still fill. Slots that other targets fill count against it.
    pub fn free_slots(&self, policy: &Policy) -> Result<usize> {
        Ok(policy.slots(&self.config)?.saturating_sub(self.busy.len()))
    }

    /// A policy's checks, keyed for a commit.
    pub fn keyed(&self, commit: &Oid, policy: &Policy) -> Result<Vec<Keyed>> {
        let variables = self.environment.for_checks(&policy.queue.pass_env).into();
        let executor = Executor::choose(policy, &self.config)?.within(&self.environment).into();
        checks::keyed(&self.repo.git(), &self.objects, commit, &policy.checks, executor, variables)
    }

    pub fn next_trial(&mut self) -> TrialId {
        self.trials += 1;
        TrialId(self.trials)
    }

    /// Starts checks in the lowest free slot, which is the warmest.
    pub fn launch(
        &mut self,
        trial: TrialId,
        target: &Target,
        candidate: Oid,
        members: Vec<SubmissionId>,
        checks: Vec<Keyed>,
    ) {
        let slot = (0..)
            .find(|slot| self.busy.values().all(|(taken, _)| taken != slot))
            .unwrap_or_default();
        let (repo, store, config) = (self.repo.clone(), self.store.clone(), self.config.clone());
        let canceller = Canceller::default();
        self.busy.insert(trial, (slot, canceller.clone()));
        let job = Job {
            repo,
            store,
            config,
            target: target.clone(),
            candidate,
            members,
            checks,
            slot,
            canceller,
        };
        let messages = self.messages.clone();
        tokio::task::spawn_blocking(move || {
            // Sending fails only when the runner is on its way out.
            job.run(
                || drop(messages.send(Message::Progress)),
                |ending| drop(messages.send(Message::Ended(trial, ending))),
            );
        });
    }

    /// Frees a trial's slot, ending its check if that still runs. The next job there waits on the slot's lock.
    pub fn free(&mut self, trial: TrialId) {
        if let Some((_, canceller)) = self.busy.remove(&trial) {
            canceller.cancel();
        }
    }
}

impl Drop for Shop {
    fn drop(&mut self) {
        self.busy.values().for_each(|(_, canceller)| canceller.cancel());
    }
}
