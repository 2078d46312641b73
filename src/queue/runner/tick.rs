//! The runner's one step: reconcile every lane with the store and the refs.

use std::collections::BTreeMap;
use std::time::Duration;

use super::lane::Lane;
use super::pins::Pins;
use super::shop::Shop;
use crate::base::{Result, dirs};
use crate::git::Branch;
use crate::queue::checks::{Ending, Slot, sweep_slots};
use crate::queue::planner::TrialId;
use crate::queue::store::{RunResult, Store};

/// All of a repository's lanes.
pub struct Runner {
    pub shop: Shop,
    lanes: BTreeMap<Branch, Lane>,
    pins: Pins,
}

impl Runner {
    /// Takes over from the last runner. The runs that it left open are lost, and their processes are ended.
    pub fn new(shop: Shop) -> Result<Self> {
        for run in shop.store.read(|records| records.running())? {
            Slot::take(&shop.repo, run.of.slot)?.kill_strays();
        }
        // Read again: a runner that handed over has closed its runs by the time that their slots are free.
        let lost = shop.store.read(|records| records.running())?;
        let mut affected: Vec<_> = lost.iter().flat_map(|run| run.of.members.clone()).collect();
        affected.sort();
        affected.dedup();
        if !lost.is_empty() {
            shop.store.note(|records| {
                lost.iter()
                    .try_for_each(|run| records.end_run(run.id, &run.of, RunResult::Lost, 0))?;
                affected.iter().try_for_each(|id| records.count_fault(*id, true))
            })?;
        }
        Ok(Self { shop, lanes: BTreeMap::new(), pins: Pins::default() })
    }

    /// Does all that can be done now. With `probe`, whatever is held is tried again.
    pub fn tick(&mut self, probe: bool) -> Result<()> {
        self.sync()?;
        if probe {
            self.shop.refresh_config();
            self.lanes.values_mut().for_each(Lane::probe);
        }
        // Free slots go first to the target that has the fewest, and has waited longest for one.
        let mut lanes: Vec<_> = self.lanes.values_mut().collect();
        lanes.sort_by_key(|lane| (lane.running(), lane.served));
        let rounds = if lanes.len() > 1 { 2 } else { 1 };
        // A second round lets a lane use the slots, and see the verdicts, that a later one has brought.
        for _ in 0..rounds {
            lanes.iter_mut().for_each(|lane| lane.advance(&mut self.shop));
        }
        let paused = self.shop.store.read(|records| records.is_paused())?;
        for lane in lanes {
            lane.turn_away_rehearsals(&self.shop)?;
            lane.display(&self.shop, paused)?;
        }
        let finished = self
            .lanes
            .extract_if(.., |_, lane| lane.entries.is_empty() && lane.rehearsals.is_empty());
        finished.for_each(|(_, lane)| lane.close(&mut self.shop));
        Ok(())
    }

    fn sync(&mut self) -> Result<()> {
        let (mut undecided, mut rehearsals, open) = self.shop.store.read(|records| {
            Ok((records.undecided()?, records.pending_rehearsals()?, records.open_moves()?))
        })?;
        let offers = undecided
            .iter()
            .map(|submission| &submission.offer)
            .chain(rehearsals.iter().map(|rehearsal| &rehearsal.offer));
        for branch in offers.map(|offer| &offer.target).chain(open.iter().map(|(branch, _)| branch))
        {
            if !self.lanes.contains_key(branch) {
                self.lanes.insert(branch.clone(), Lane::new(&self.shop, branch.clone()));
            }
        }
        for (branch, lane) in &mut self.lanes {
            lane.sync(
                &self.shop,
                undecided.extract_if(.., |submission| submission.offer.target == *branch).collect(),
            );
            let own =
                rehearsals.extract_if(.., |rehearsal| rehearsal.offer.target == *branch).collect();
            lane.sync_rehearsals(&mut self.shop, own);
        }
        Ok(())
    }

    /// Pins what is needed, and nothing else. Without pins work goes on, since only `git gc` could harm it.
    pub fn pin(&mut self) -> Result<()> {
        let mut heads = self.shop.store.read(|records| records.pinned_heads())?;
        heads
            .retain(|(_, head)| self.shop.objects.resolve(head).is_ok_and(|found| found.is_some()));
        let trials = self
            .lanes
            .values()
            .flat_map(|lane| lane.trials.values())
            .filter(|trial| trial.failure().is_none());
        if let Err(error) =
            self.pins.set(&self.shop.repo, heads, trials.map(|trial| &trial.candidate))
        {
            tracing::warn!("cannot pin: {error}");
        }
        Ok(())
    }

    /// Takes in the ending of a trial.
    pub fn finish(&mut self, trial: TrialId, ending: Result<Ending>) -> Result<()> {
        self.shop.free(trial);
        for lane in self.lanes.values_mut() {
            if let Some(at) = lane.rehearsal_of(trial) {
                return lane.finish_rehearsal(&self.shop, at, ending);
            } else if lane.trials.contains_key(&trial) {
                return lane.finish(&self.shop, trial, ending);
            }
        }
        Ok(())
    }

    /// How long until a tick is due even if nothing happens.
    pub fn next_tick(&self, since: Duration) -> Option<Duration> {
        self.lanes
            .values()
            .filter_map(|lane| lane.wakes_at(since))
            .min()
            .map(|at| at.saturating_sub(self.shop.now()))
    }

    /// Whether nothing is undecided.
    pub fn is_empty(&self) -> bool {
        self.lanes.is_empty()
    }

    /// Whether nothing runs and nothing is about to.
    pub fn is_settled(&self) -> bool {
        self.lanes.values().all(Lane::is_settled)
    }

    /// Whether only a person's command can bring anything forward.
    pub fn awaits_a_person(&self) -> bool {
        self.lanes.values().all(Lane::awaits_a_person)
    }
}

/// Deletes what has outlived its retention.
pub fn expire(store: &Store) -> Result<()> {
    let runs = store.note(|records| {
        records.expire_pins()?;
        records.expire_events()?;
        records.expire_rehearsals()?;
        records.expire_runs()
    })?;
    runs.iter().try_for_each(|run| dirs::delete(&run.log(store.dir())))?;
    store.checkpoint()?;
    sweep_slots()
}
