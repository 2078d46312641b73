//! Checks one candidate in one slot: the checks in turn, up to the first that fails.

use std::sync::{Arc, Mutex, PoisonError};

use super::excerpt::excerpt;
use super::execute::{Executed, Execution};
use super::log::Log;
use super::slot::Contents;
use super::{Keyed, Slot, check_id};
use crate::base::group::Interrupter;
use crate::base::{IoContext, Result, crash, dirs, text};
use crate::git::{Config, Oid, Repo};
use crate::queue::planner::CheckId;
use crate::queue::store::{NewRun, RunId, RunResult, Store};
use crate::queue::{Failure, SubmissionId, Target};

/// All that a thread needs to check a candidate.
pub struct Job {
    /// The repository.
    pub repo: Repo,
    /// Where runs and passes are recorded.
    pub store: Arc<Store>,
    /// The repository's configuration.
    pub config: Arc<Config>,
    /// The target that the candidate was built on.
    pub target: Target,
    /// The commit to check.
    pub candidate: Oid,
    /// The submissions in it.
    pub members: Vec<SubmissionId>,
    /// The checks to run, in order.
    pub checks: Vec<Keyed>,
    /// The slot's number.
    pub slot: u16,
    /// Ends the job early.
    pub canceller: Canceller,
}

/// How a job ended. A fault of the machine is an error instead.
#[derive(Debug)]
pub enum Ending {
    /// Every check passed.
    Passed,
    /// This one did not.
    Failed(Box<Failed>),
    /// The runner no longer wanted the answer.
    Cancelled,
}

/// A check that failed.
#[derive(Debug)]
pub struct Failed {
    /// The check.
    pub check: CheckId,
    /// Its run.
    pub run: RunId,
    /// What happened, such as "`test` failed (exit status: 1)".
    pub summary: String,
    /// The failure as verdicts show it.
    pub failure: Box<Failure>,
    /// All of its log, as plain text.
    pub output: String,
}

/// Ends a job from another thread, whether or not a check has started.
#[derive(Clone, Debug, Default)]
pub struct Canceller(Arc<Mutex<Cancellation>>);

#[derive(Debug, Default)]
struct Cancellation {
    wanted: bool,
    running: Option<Interrupter>,
}

impl Canceller {
    /// Ends the job.
    pub fn cancel(&self) {
        self.change(|cancellation| cancellation.wanted = true);
    }

    pub(super) fn reaches(&self, running: Interrupter) {
        self.change(|cancellation| cancellation.running = Some(running));
    }

    pub(super) fn is_cancelled(&self) -> bool {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).wanted
    }

    fn change(&self, change: impl FnOnce(&mut Cancellation)) {
        let mut cancellation = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        change(&mut cancellation);
        if let Cancellation { wanted: true, running: Some(running) } = &*cancellation {
            running.interrupt();
        }
    }
}

impl Job {
    /// Runs the checks, calling `progressed` as each begins, and tidies the slot once it has reported.
    pub fn run(&self, progressed: impl Fn(), report: impl FnOnce(Result<Ending>)) {
        match Slot::take(&self.repo, self.slot) {
            Ok(slot) => {
                report(self.run_checks(&slot, progressed));
                // If this fails, the next job tries again and reports it.
                let _ = dirs::delete(&slot.tmp());
            }
            Err(error) => report(Err(error)),
        }
    }

    fn run_checks(&self, slot: &Slot, progressed: impl Fn()) -> Result<Ending> {
        let at = &self.target.at;
        let contents = Contents {
            commit: &self.candidate,
            target: (at.branch.to_ref().to_string_lossy().into(), at.tip.clone()),
            cache: &self.target.policy.queue.cache,
            config: &self.config,
        };
        for keyed in &self.checks {
            // Filled again for each check, so that none can depend on what another left.
            if !self.canceller.is_cancelled() {
                slot.fill(&contents)?;
            }
            if self.canceller.is_cancelled() {
                return Ok(Ending::Cancelled);
            }
            match self.run_check(slot, &contents, keyed, &progressed)? {
                Ending::Passed => {}
                ending => return Ok(ending),
            }
        }
        Ok(Ending::Passed)
    }

    fn run_check(
        &self,
        slot: &Slot,
        contents: &Contents,
        Keyed { check, variables, executor, key }: &Keyed,
        progressed: impl Fn(),
    ) -> Result<Ending> {
        let about = NewRun {
            check: check.name.clone(),
            target: self.target.at.branch.clone(),
            slot: self.slot,
            candidate: self.candidate.clone(),
            members: self.members.clone(),
        };
        let run = self.store.note(|records| records.begin_run(&about))?;
        crash::point("check-recorded");
        progressed();
        let path = run.log(self.store.dir());
        let executed = Log::create(&path).and_then(|mut log| {
            let execution = Execution {
                check,
                slot,
                contents,
                number: self.slot,
                variables,
                executor,
                canceller: &self.canceller,
            };
            let executed = execution.run(&mut log);
            let size = log.finish().on("write", &path)?;
            Ok((executed?, size))
        });
        crash::point("check-ended");
        if executed.is_err() {
            // If the run has filled the disk, nothing could be recorded until its files have gone.
            let _ = slot.clear(&self.target.policy.queue.cache);
        }
        let result = match executed {
            Ok((executed, _)) if executed.has_passed() => RunResult::Passed,
            Ok((Executed::Exited(_) | Executed::TimedOut, _)) => RunResult::Failed,
            Ok((Executed::Cancelled, _)) => RunResult::Cancelled,
            Err(_) => RunResult::Lost,
        };
        self.store.note(|records| {
            if matches!(result, RunResult::Passed | RunResult::Failed) {
                records.remember(key, result == RunResult::Passed)?;
            }
            records.end_run(run, &about, result, executed.as_ref().map_or(0, |(_, size)| *size))
        })?;
        crash::point("check-remembered");
        let (how, exit_code) = match executed?.0 {
            Executed::Cancelled => return Ok(Ending::Cancelled),
            executed if executed.has_passed() => return Ok(Ending::Passed),
            Executed::Exited(status) => (format!("failed ({status})"), status.code()),
            Executed::TimedOut => {
                (format!("timed out after {}", text::duration(check.timeout)), None)
            }
        };
        let output = text::plain(&std::fs::read(&path).on("read", &path)?);
        let failure = Failure {
            check: check.name.clone(),
            exit_code,
            output: excerpt(&output),
            log: path.display().to_string(),
            checked_on: self.target.at.tip.clone(),
        };
        let summary = format!("`{}` {how}", text::one_line(&check.name));
        Ok(Ending::Failed(
            Failed { check: check_id(check), run, summary, failure: failure.into(), output }.into(),
        ))
    }
}
