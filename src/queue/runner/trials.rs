//! Starts the checks of candidates, and turns their endings into evidence.

use super::lane::{Lane, RECENT};
use super::shop::Shop;
use crate::base::{Error, Result, text};
use crate::git::Oid;
use crate::queue::checks::{Ending, Failed, Keyed, Mentions, check_id};
use crate::queue::planner::{CheckId, Outcome, TrialId};
use crate::queue::store::CheckHistory;
use crate::queue::{Code, Reason, SubmissionId, Target};

/// The exit code with which `sh` says that it found no such program.
pub const NOT_FOUND: i32 = 127;

/// One candidate's checks.
#[derive(Debug)]
pub struct Trial {
    /// Its submissions; none if it is the target itself.
    pub members: Vec<SubmissionId>,
    pub candidate: Oid,
    pub stage: Stage,
}

#[derive(Debug)]
pub enum Stage {
    /// In a slot. These checks are not run, since they have passed on the same inputs.
    Running {
        remembered: Vec<CheckId>,
    },
    Passed,
    Failed(Box<Failed>),
}

impl Trial {
    pub fn is_running(&self) -> bool {
        matches!(self.stage, Stage::Running { .. })
    }

    pub fn failure(&self) -> Option<&Failed> {
        if let Stage::Failed(failed) = &self.stage { Some(failed) } else { None }
    }
}

impl Lane {
    /// Starts a trial. Returns false if that did not go as the planner expects, so it must plan again.
    pub(super) fn start(
        &mut self,
        shop: &mut Shop,
        target: &Target,
        wanted: &[SubmissionId],
        rerun: &[CheckId],
    ) -> Result<bool> {
        let candidate = self.assemble(shop, target, wanted)?;
        let members = candidate.members();
        if members.is_empty() && !wanted.is_empty() {
            return Ok(false);
        }
        let checks = Self::checks_for(shop, target, &candidate.commit)?;
        let all: Vec<_> = checks.iter().map(|keyed| check_id(&keyed.check)).collect();
        // The target cannot vouch for a check that only a submitted policy has, so it runs all of its own.
        let rerun = if members.is_empty() && rerun.iter().any(|check| !all.contains(check)) {
            &all
        } else {
            rerun
        };
        let moves_nothing = !members.is_empty() && candidate.commit == target.at.tip;
        let due = if moves_nothing { Vec::new() } else { Self::due(shop, checks, rerun)? };
        let remembered = all
            .iter()
            .filter(|id| due.iter().all(|keyed| check_id(&keyed.check) != **id))
            .copied()
            .collect();

        let (id, as_planned) = (shop.next_trial(), members == wanted && !due.is_empty());
        self.evidence.started(id, members.clone(), shop.now());
        let trial = Trial {
            members: members.clone(),
            candidate: candidate.commit.clone(),
            stage: Stage::Running { remembered },
        };
        self.trials.insert(id, trial);
        if due.is_empty() {
            self.finish(shop, id, Ok(Ending::Passed))?;
        } else {
            shop.launch(id, target, candidate.commit, members, due);
            (self.served, self.rehearsal_goes_next) = (shop.now(), true);
        }
        Ok(as_planned)
    }

    /// The checks that must really run: the ones asked for, then those that find a failure soonest.
    pub(super) fn due(shop: &Shop, checks: Vec<Keyed>, rerun: &[CheckId]) -> Result<Vec<Keyed>> {
        shop.store.read(|records| {
            let mut due = Vec::new();
            for keyed in checks {
                if rerun.contains(&check_id(&keyed.check)) || !records.has_passed(&keyed.key)? {
                    due.push(keyed);
                }
            }
            let history = if due.len() > 1 { records.check_history(RECENT)? } else { Vec::new() };
            let time_to_failure =
                |past: &CheckHistory| past.typical * (past.runs + 2) / (past.failures + 1);
            due.sort_by_key(|Keyed { check, .. }| {
                (
                    !rerun.contains(&check_id(check)),
                    history.iter().find(|past| past.name == check.name).map(time_to_failure),
                )
            });
            Ok(due)
        })
    }

    pub(super) fn cancel(&mut self, shop: &mut Shop, trial: TrialId) {
        shop.free(trial);
        self.evidence.cancelled(trial);
        self.trials.remove(&trial);
    }

    /// Takes in the ending of a trial, if it is one of this lane's.
    pub fn finish(&mut self, shop: &Shop, id: TrialId, ending: Result<Ending>) -> Result<()> {
        let Some(Trial { members, candidate, stage: Stage::Running { remembered } }) =
            self.trials.remove(&id)
        else {
            return Ok(());
        };
        let (outcome, stage) = match ending {
            Ok(Ending::Passed) => (Outcome::Passed { remembered }, Stage::Passed),
            Ok(Ending::Failed(mut failed)) => {
                let named = self.suspect(&members, &std::mem::take(&mut failed.output), &failed);
                (Outcome::Failed { check: failed.check, named }, Stage::Failed(failed))
            }
            Ok(Ending::Cancelled) => {
                self.evidence.cancelled(id);
                return Ok(());
            }
            Err(fault) => {
                self.evidence.discard(id);
                // A run of the target itself is made for all who wait.
                let affected = if members.is_empty() {
                    self.ready(shop.now()).into_iter().collect()
                } else {
                    members
                };
                return self.count_fault(shop, &affected, &fault);
            }
        };
        self.evidence.finished(id, outcome, shop.now());
        for entry in self
            .entries
            .values_mut()
            .filter(|entry| entry.submission.faults > 0 && members.contains(&entry.id()))
        {
            entry.submission.faults = 0;
            shop.store.note(|records| records.count_fault(entry.id(), false))?;
        }
        self.trials.insert(id, Trial { members, candidate, stage });
        Ok(())
    }

    /// Warns a failed trial's members, and returns those whose paths its output names.
    fn suspect(
        &mut self,
        members: &[SubmissionId],
        output: &str,
        failed: &Failed,
    ) -> Vec<SubmissionId> {
        let standing: Vec<_> =
            members.iter().copied().filter(|id| self.entries.contains_key(id)).collect();
        let mentions = Mentions::of(output.as_bytes());
        let mut named = Vec::new();
        for entry in self.entries.values_mut().filter(|entry| standing.contains(&entry.id())) {
            let others: Vec<_> =
                members.iter().copied().filter(|other| *other != entry.id()).collect();
            let message = match others.len() {
                0 => format!("{}; that is being confirmed", failed.summary),
                more => format!(
                    "{} on a candidate with {}; the cause is being sought",
                    failed.summary,
                    text::count(more, "other")
                ),
            };
            entry.lacked_program |=
                others.is_empty() && failed.failure.exit_code == Some(NOT_FOUND);
            entry.warning = Some(Reason {
                failure: Some(failed.failure.clone()),
                ..Reason::new(Code::CheckFailed, message).with(others)
            });
            named.extend(
                entry.paths.iter().flatten().any(|path| mentions.names(path)).then_some(entry.id()),
            );
        }
        if !standing.is_empty() {
            self.unexplained.push((failed.run, standing));
        }
        named
    }

    /// Counts a fault of the machine against entries, which then pause. It says nothing about their work.
    pub(super) fn count_fault(
        &mut self,
        shop: &Shop,
        affected: &[SubmissionId],
        fault: &Error,
    ) -> Result<()> {
        tracing::warn!("{}: {fault}", self.branch);
        self.forget_objects(shop);
        shop.store
            .note(|records| affected.iter().try_for_each(|id| records.count_fault(*id, true)))?;
        for entry in self.entries.values_mut().filter(|entry| affected.contains(&entry.id())) {
            entry.submission.faults += 1;
            entry.hold.after_fault(shop.now(), entry.submission.faults, &fault.to_string());
        }
        Ok(())
    }
}
