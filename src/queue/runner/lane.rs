//! One target's queue: asks the planner, and does what it says.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::time::Duration;

use super::assembly::StepKey;
use super::entry::{Entry, Hold};
use super::shop::Shop;
use super::trials::Trial;
use crate::base::{Category, Error, Result, text};
use crate::git::Branch;
use crate::queue::candidate::{Builder, Built};
use crate::queue::landing::Remote;
use crate::queue::planner::{self, Action, Evidence, Record, Situation, TrialId};
use crate::queue::store::{Rehearsal, RunId};
use crate::queue::{Code, Reason, State, Submission, SubmissionId, Target};

/// How often a held lane looks whether someone has moved its target: git tells nobody of that.
const LOOK_AT_TARGET: Duration = Duration::from_secs(2);
/// The verdicts and runs from which the planner learns.
pub const RECENT: u32 = 200;

/// The submissions to one target, and all that is known about them.
pub struct Lane {
    pub branch: Branch,
    /// The target as last seen.
    pub target: Option<Target>,
    pub remote: Option<Remote>,
    pub entries: BTreeMap<SubmissionId, Entry>,
    /// Requests of `weir check`, with the trial of each that has begun.
    pub rehearsals: Vec<(Rehearsal, Option<TrialId>)>,
    pub rehearsal_goes_next: bool,
    pub builder: Builder,
    /// Commits that were built, so that a candidate is the same commit each time it is needed.
    pub built: HashMap<StepKey, Built>,
    pub evidence: Evidence,
    pub trials: BTreeMap<TrialId, Trial>,
    /// Failed runs, each with the members that have yet to land for it to have been a flake.
    pub unexplained: Vec<(RunId, Vec<SubmissionId>)>,
    /// The trial that shows the target failing by itself.
    pub red: Option<TrialId>,
    /// Stops the whole lane for a while.
    pub hold: Hold,
    /// When it last got a slot.
    pub served: Duration,
    faults: u32,
    wake_at: Option<Duration>,
    /// Whether a caller has asked for a fresh look at the remote.
    pub wants_fetch: bool,
}

impl Lane {
    pub fn new(shop: &Shop, branch: Branch) -> Self {
        let scratch = shop.store.dir().join("merges").join(text::fingerprint([branch.as_bytes()]));
        Self {
            builder: Builder::new(&shop.repo, shop.objects.clone(), scratch),
            branch,
            target: None,
            remote: None,
            entries: BTreeMap::new(),
            rehearsals: Vec::new(),
            rehearsal_goes_next: true,
            built: HashMap::new(),
            evidence: Evidence::default(),
            trials: BTreeMap::new(),
            unexplained: Vec::new(),
            red: None,
            hold: Hold::default(),
            served: Duration::ZERO,
            faults: 0,
            wake_at: None,
            wants_fetch: false,
        }
    }

    /// Takes over the store's list of what is undecided.
    pub fn sync(&mut self, shop: &Shop, undecided: Vec<Submission>) {
        let standing: BTreeSet<_> = undecided.iter().map(|submission| submission.id).collect();
        for (gone, _) in self.entries.extract_if(.., |id, _| !standing.contains(id)) {
            self.evidence.forget(gone);
        }
        let newest = standing.last().map_or(0, |id| id.0);
        for (later, submission) in (0..undecided.len() as i64).rev().zip(undecided) {
            match self.entries.get_mut(&submission.id) {
                Some(entry) => entry.submission = submission,
                None => {
                    self.introduce(&submission);
                    let overtaken = newest - submission.id.0 - later;
                    self.entries
                        .insert(submission.id, Entry::new(submission, overtaken, shop.now()));
                }
            }
        }
    }

    /// Reads the store again, after it has changed under a plan.
    pub fn resync(&mut self, shop: &Shop) -> Result<()> {
        let mut undecided = shop.store.read(|records| records.undecided())?;
        undecided.retain(|submission| submission.offer.target == self.branch);
        self.sync(shop, undecided);
        Ok(())
    }

    /// Tries again, now, whatever is held.
    pub fn probe(&mut self) {
        self.hold.lift();
        self.entries.values_mut().for_each(|entry| entry.hold.lift());
        self.evidence.probe();
        self.wants_fetch = true;
    }

    /// Does all that can be done now. A failure holds the lane, and is no verdict on anyone.
    pub fn advance(&mut self, shop: &mut Shop) {
        self.wake_at = None;
        if self.hold.until(shop.now()).is_some() {
            return;
        }
        match self.work(shop) {
            Ok(()) if self.hold.until(shop.now()).is_none() => {
                (self.faults, self.hold) = (0, Hold::default())
            }
            Ok(()) => {}
            Err(error) => self.stall(shop, &error),
        }
    }

    fn work(&mut self, shop: &mut Shop) -> Result<()> {
        while self.hold.until(shop.now()).is_none() {
            let Some(target) = self.observe(shop)? else { break };
            let paused = shop.store.read(|records| records.is_paused())?;
            let more_to_admit = self.admit(shop, &target, paused)?;
            self.rehearse(shop, &target, false)?;
            let changed = !paused
                && (self.land_without_run(shop, &target)? || self.follow_plan(shop, &target)?);
            if !changed {
                if more_to_admit {
                    self.wake_at = Some(shop.now());
                }
                return self.rehearse(shop, &target, true);
            }
        }
        Ok(())
    }

    fn stall(&mut self, shop: &Shop, error: &Error) {
        let reason = |code| Some(Reason::new(code, error.to_string()));
        if error.code() == Remote::SLOW {
            return self.hold.bide(shop.now(), reason(Code::RemoteBusy));
        }
        tracing::warn!("{}: {error}", self.branch);
        self.forget_objects(shop);
        match (error.code(), error.receipt().category) {
            ("remote-unavailable", _) => {
                self.hold.extend(shop.now(), reason(Code::RemoteUnavailable))
            }
            (_, Category::Policy | Category::Usage) => {
                self.hold.extend(shop.now(), reason(Code::PolicyInvalid))
            }
            (_, Category::Operational) => {
                self.faults += 1;
                self.hold.after_fault(shop.now(), self.faults, &error.to_string());
            }
        }
    }

    /// After a fault nothing that was built is trusted to exist still: `git gc` may have been the cause.
    pub fn forget_objects(&mut self, shop: &Shop) {
        self.built.clear();
        shop.objects.restart();
    }

    /// Carries out one plan. Returns whether things changed so that another is due.
    fn follow_plan(&mut self, shop: &mut Shop, target: &Target) -> Result<bool> {
        let settings = &target.policy.queue;
        let plan = planner::plan(&Situation {
            now: shop.now(),
            queue: &self.plannable(shop.now()),
            evidence: &self.evidence,
            slots: self.running() + shop.free_slots(&target.policy)?,
            batch: settings.batch.get(),
            retries: settings.retries,
            record: Self::record(shop)?,
        });
        (self.red, self.wake_at) = (plan.red, plan.wake_at);
        if self.red.is_some() {
            self.unexplained.clear();
        }
        for action in plan.actions {
            tracing::debug!("{}: {action:?}", self.branch);
            match action {
                Action::Cancel(trial) => self.cancel(shop, trial),
                Action::Start { members, rerun }
                    if self.start(shop, target, &members, &rerun)? => {}
                Action::Start { .. } => return Ok(true),
                Action::Land(members) => return self.land(shop, target, &members).map(|()| true),
                Action::Blame { id, trial, clashed_with } => {
                    return self.blame(shop, target, id, trial, clashed_with).map(|()| true);
                }
            }
        }
        self.trials.retain(|id, trial| trial.is_running() || self.evidence.knows(*id));
        Ok(false)
    }

    /// The entries that nothing holds, nor holds anything that they must follow.
    pub fn ready(&self, now: Duration) -> BTreeSet<SubmissionId> {
        let is_free = |entry: &&Entry| {
            entry.paths.is_some() && !entry.needs_approval() && entry.hold.until(now).is_none()
        };
        let mut ready: BTreeSet<_> = self.entries.values().filter(is_free).map(Entry::id).collect();
        loop {
            let waits = |id: &&SubmissionId| {
                self.entries[id].after().iter().any(|first| !ready.contains(first))
            };
            let waiting: Vec<_> = ready.iter().filter(waits).copied().collect();
            if waiting.is_empty() {
                return ready;
            }
            ready.retain(|id| !waiting.contains(id));
        }
    }

    fn plannable(&self, now: Duration) -> Vec<planner::Entry> {
        let describe = |entry: &Entry| planner::Entry {
            id: entry.id(),
            priority: entry.priority(),
            arrived: entry.arrived,
            after: entry.after().to_vec(),
            conflicts: entry.conflicts.clone(),
            alone: entry.goes_alone(),
        };
        self.ready(now).iter().map(|id| describe(&self.entries[id])).collect()
    }

    fn record(shop: &Shop) -> Result<Record> {
        let ((landed, failed), checks) = shop
            .store
            .read(|records| Ok((records.tally(RECENT)?, records.check_history(RECENT)?)))?;
        Ok(Record {
            landed,
            failed,
            runs: checks.iter().map(|check| check.runs).max().unwrap_or(0),
            flakes: checks.iter().map(|check| check.flakes).sum(),
            typical_run: (!checks.is_empty())
                .then(|| checks.iter().map(|check| check.typical).sum()),
        })
    }

    /// Records a rejection.
    pub fn reject(&mut self, shop: &Shop, id: SubmissionId, state: &State) -> Result<()> {
        shop.store.commit(|records| records.set_state(id, state))?;
        self.remove(id);
        Ok(())
    }

    pub(super) fn remove(&mut self, id: SubmissionId) {
        self.entries.remove(&id);
        self.evidence.forget(id);
    }

    /// The trials that occupy a slot.
    pub fn running(&self) -> usize {
        self.trials.values().filter(|trial| trial.is_running()).count()
    }

    /// When to advance again if nothing happens until then.
    pub fn wakes_at(&self, now: Duration) -> Option<Duration> {
        let holds = self.entries.values().map(|entry| &entry.hold).chain([&self.hold]);
        let look = self.red.map(|_| now + LOOK_AT_TARGET);
        holds.filter_map(|hold| hold.until(now)).chain(self.wake_at).chain(look).min()
    }

    /// Ends what the lane has under way.
    pub fn close(mut self, shop: &mut Shop) {
        let rehearsed = self.rehearsals.iter().filter_map(|(_, trial)| trial.as_ref());
        self.trials.keys().chain(rehearsed).for_each(|trial| shop.free(*trial));
        self.remote.iter_mut().for_each(|remote| remote.leave(shop.site(&self.branch)));
    }
}
