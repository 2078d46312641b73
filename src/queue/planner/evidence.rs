//! What the trials of one target have shown, kept true as the target moves.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::ops::Range;
use std::time::Duration;

use super::health::Health;
use super::trial::{Moment, Tip, Trial};
use super::{CheckId, Outcome, TrialId};
use crate::queue::SubmissionId;

/// Finished trials beyond this many are dropped, oldest first.
const MOST_TRIALS: usize = 4096;
/// Passes of the target itself that are kept for one tip.
const MOST_PASSES_OF_A_TIP: usize = 8;
/// Decisions that are kept, to name clashes and to see who is being passed over.
const MOST_DECISIONS: usize = 256;

/// Submissions that left the queue together.
#[derive(Clone, Debug)]
pub(super) struct Decision {
    pub ids: Vec<SubmissionId>,
    /// The tip that they made, if they landed.
    pub made: Option<Tip>,
}

/// The planner's memory of one target; calls about unknown trials are ignored.
#[derive(Clone, Debug, Default)]
pub struct Evidence {
    /// In order of their start.
    trials: Vec<Trial>,
    tip: Tip,
    clock: Moment,
    health: Health,
    decisions: VecDeque<Decision>,
    /// For each submission, how many of its trials were cancelled since one last finished.
    restarts: BTreeMap<SubmissionId, u32>,
    /// When the trial that finished last began and ended.
    last_run: Option<Range<Duration>>,
    /// The recent share of failures whose output named a member.
    naming: f64,
}

impl Evidence {
    /// Notes that a trial of the present target plus `members` began.
    pub fn started(&mut self, trial: TrialId, members: Vec<SubmissionId>, now: Duration) {
        let began = self.tick();
        self.trials.push(Trial {
            id: trial,
            tip: self.tip,
            open: members.clone(),
            members,
            orphaned: false,
            excused: Vec::new(),
            started_at: now,
            began,
            ended: Moment::FUTURE,
            outcome: None,
        });
    }

    /// Notes how a trial ended.
    pub fn finished(&mut self, trial: TrialId, outcome: Outcome, now: Duration) {
        let ended = self.tick();
        let Some(index) = self.trials.iter().position(|t| t.id == trial && t.is_running()) else {
            return;
        };
        let trial = &mut self.trials[index];
        trial.ended = ended;
        trial.outcome = Some(outcome);
        self.health.failing().for_each(|check| trial.excuse(check));
        for id in &trial.open {
            self.restarts.remove(id);
        }
        self.last_run = Some(trial.started_at..now);
        if trial.failed_check().is_some() && trial.open.len() > 1 {
            let telling = (1..trial.open.len()).contains(&trial.named().len());
            self.naming = self.naming.midpoint(f64::from(telling));
        }
        if trial.is_of_target() {
            let trial = trial.clone();
            self.target_ran(&trial, now);
        }
        self.prune();
    }

    /// Notes that a trial was stopped at the planner's request.
    pub fn cancelled(&mut self, trial: TrialId) {
        for id in self.trials.iter().filter(|t| t.id == trial).flat_map(|t| &t.open) {
            *self.restarts.entry(*id).or_default() += 1;
        }
        self.discard(trial);
    }

    /// Drops a trial that says nothing, as after a fault of the machine.
    pub fn discard(&mut self, trial: TrialId) {
        self.trials.retain(|t| t.id != trial);
    }

    /// Notes that the target is now the old tip plus `ids`.
    ///
    /// Trials that hold all of them stay valid. The others can never land, but remain evidence.
    pub fn landed(&mut self, ids: &[SubmissionId]) {
        let landed: BTreeSet<_> = ids.iter().collect();
        let old = self.advance();
        for trial in &mut self.trials {
            let before = trial.open.len();
            trial.open.retain(|id| !landed.contains(id));
            if trial.tip == old && !trial.orphaned && before - trial.open.len() == landed.len() {
                trial.tip = self.tip;
                trial.members.clone_from(&trial.open);
            }
        }
        let passes: Vec<_> = self.passes_of(self.tip).cloned().collect();
        passes.iter().for_each(|pass| self.target_passed(pass));
        self.decided(ids, Some(self.tip));
    }

    /// Notes that a change which no check reads has landed, so that every trial stays valid.
    pub fn landed_unread(&mut self, id: SubmissionId) {
        for trial in &mut self.trials {
            trial.members.retain(|member| *member != id);
            trial.open.retain(|member| *member != id);
        }
        self.restarts.remove(&id);
        self.prune();
    }

    /// Notes that the target or its policy changed in a way that no trial covers.
    pub fn target_moved(&mut self) {
        self.advance();
        for check in std::mem::take(&mut self.health).failing() {
            self.trials.iter_mut().filter(|t| t.is_running()).for_each(|t| t.excuse(check));
        }
        self.prune();
    }

    /// Notes that a submission was decided without landing.
    pub fn forget(&mut self, id: SubmissionId) {
        for trial in self.trials.iter_mut().filter(|t| t.open.contains(&id)) {
            trial.open.retain(|member| *member != id);
            trial.orphaned = true;
        }
        self.decided(&[id], None);
    }

    /// Asks for a red target to be tried again now.
    pub fn probe(&mut self) {
        if let Some(streak) = &mut self.health.streak {
            streak.probe_wanted = true;
        }
    }

    /// Whether a plan may still mention this trial or land its tree.
    pub fn knows(&self, trial: TrialId) -> bool {
        self.trials.iter().any(|t| t.id == trial)
    }

    pub(super) fn trials(&self) -> &[Trial] {
        &self.trials
    }

    pub(super) fn tip(&self) -> Tip {
        self.tip
    }

    pub(super) fn health(&self) -> &Health {
        &self.health
    }

    pub(super) fn decisions(&self) -> impl Iterator<Item = &Decision> {
        self.decisions.iter()
    }

    pub(super) fn restarts(&self, id: SubmissionId) -> u32 {
        self.restarts.get(&id).copied().unwrap_or(0)
    }

    pub(super) fn last_run(&self) -> Option<&Range<Duration>> {
        self.last_run.as_ref()
    }

    pub(super) fn naming(&self) -> f64 {
        self.naming
    }

    /// Whether the trial's tree is the present target plus undecided submissions.
    pub(super) fn is_valid(&self, trial: &Trial) -> bool {
        trial.tip == self.tip && !trial.orphaned
    }

    fn passes_of(&self, tip: Tip) -> impl Iterator<Item = &Trial> {
        self.trials.iter().filter(move |t| t.tip == tip && t.is_of_target() && t.passed())
    }

    fn tick(&mut self) -> Moment {
        self.clock.0 += 1;
        self.clock
    }

    /// Moves on to a new tip, and returns the old one.
    fn advance(&mut self) -> Tip {
        self.health.streak = None;
        let next = Tip(self.tip.0 + 1);
        std::mem::replace(&mut self.tip, next)
    }

    fn decided(&mut self, ids: &[SubmissionId], made: Option<Tip>) {
        for id in ids {
            self.restarts.remove(id);
        }
        if self.decisions.len() == MOST_DECISIONS {
            self.decisions.pop_front();
        }
        self.decisions.push_back(Decision { ids: ids.to_vec(), made });
        self.prune();
    }

    fn target_ran(&mut self, trial: &Trial, now: Duration) {
        let present = trial.tip == self.tip;
        match trial.outcome {
            Some(Outcome::Failed { check, .. }) => {
                self.excuse_since_last_pass(check, trial.began);
                if present {
                    self.health.failed(trial, check, now);
                }
            }
            _ if present => self.target_passed(trial),
            _ => {}
        }
    }

    /// Voids what may belong to the same outage as a failure of the target that began at `failure`.
    fn excuse_since_last_pass(&mut self, check: CheckId, failure: Moment) {
        let passes = self
            .trials
            .iter()
            .filter(|t| t.is_of_target() && t.really_passed(check) && t.ended < failure);
        let last_sound = passes.map(|t| t.began).max().unwrap_or_default();
        self.trials.iter_mut().filter(|t| t.ended > last_sound).for_each(|t| t.excuse(check));
    }

    fn target_passed(&mut self, pass: &Trial) {
        for check in self.health.passed(pass) {
            self.trials
                .iter_mut()
                .filter(|t| t.is_running() && t.began < pass.began)
                .for_each(|t| t.excuse(check));
        }
    }

    /// Drops the finished trials that no decision can rest on any more.
    fn prune(&mut self) {
        let tip = self.tip;
        let shows_red = self.health.streak.map(|streak| streak.latest);
        let mut room_for_passes: BTreeMap<Tip, usize> = (self.trials.iter())
            .filter(|t| t.members.len() == 1 && t.open.len() == 1 && !t.passed())
            .map(|t| t.tip)
            .chain([tip])
            .map(|tip| (tip, MOST_PASSES_OF_A_TIP))
            .collect();
        let mut room = MOST_TRIALS;
        self.trials.reverse();
        self.trials.retain(|trial| {
            let matters = if trial.passed() && trial.is_of_target() {
                room_for_passes.get_mut(&trial.tip).is_some_and(take_one)
            } else if trial.passed() {
                !trial.open.is_empty()
            } else {
                // An excused failure still shows that its members had their try on a red tip.
                !trial.open.is_empty()
                    && !trial.orphaned
                    && (trial.failed_check().is_some() || trial.tip == tip)
            };
            trial.is_running() || Some(trial.id) == shows_red || (matters && take_one(&mut room))
        });
        self.trials.reverse();
    }
}

fn take_one(room: &mut usize) -> bool {
    room.checked_sub(1).map(|left| *room = left).is_some()
}
