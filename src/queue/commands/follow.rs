//! Follows a submission to its verdict.

use std::time::{Duration, Instant};

use schemars::JsonSchema;
use serde::Serialize;

use super::Queue;
use crate::base::{Cleanup, Error, Exit, Recovery, Result, dirs};
use crate::queue::checks::Environment;
use crate::queue::link::{Hello, Intent};
use crate::queue::store::{Records, Run};
use crate::queue::waiter::{Waiter, Woken};
use crate::queue::{Code, Location, Reason, State, Submission, SubmissionId};

/// What an undecided submission is waiting for.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Outlook {
    /// Its place in its target's queue, from 1.
    pub position: u32,
    /// The checks that are running, for anyone.
    pub running: Vec<Run>,
    /// A guess at the time until its verdict if all goes well; null while it is held or no check has run yet.
    pub estimate_seconds: Option<u64>,
}

impl Outlook {
    /// The outlook of an undecided submission.
    pub fn of(records: &Records, submission: &Submission) -> Result<Self> {
        const RECENT_RUNS: u32 = 30;
        let (running, history) = (records.running()?, records.check_history(RECENT_RUNS)?);
        let trial: Duration = history.iter().map(|check| check.typical).sum();
        let left = |run: &Run| trial.saturating_sub(run.length());
        let estimate = match running
            .iter()
            .filter(|run| run.of.members.contains(&submission.id))
            .map(left)
            .min()
        {
            Some(own) => own,
            None => running.iter().map(left).min().unwrap_or_default() + trial,
        };
        let is_known = !history.is_empty() && !matches!(submission.state, State::Held(_));
        let estimate_seconds = is_known.then(|| estimate.as_secs() + 1);
        Ok(Self { position: records.position(submission)?, running, estimate_seconds })
    }
}

/// Something to tell whoever waits.
#[derive(Debug)]
pub enum Progress<'a> {
    /// Where the submission stands now, which may be where it stood before.
    Stands(&'a Submission, &'a Outlook),
    /// The checks get other values of these `pass_env` variables than this process has.
    EnvironmentDiffers(&'a [String]),
}

/// How a wait ended.
#[derive(Clone, Debug)]
pub struct Followed {
    /// The submission, or the newer one that took its place.
    pub submission: Submission,
    /// Its target as git names it, such as `main` or `origin/main`.
    pub onto: String,
    /// What it is waiting for, if it is still undecided.
    pub outlook: Option<Outlook>,
    /// Set if it landed, and the target no longer has it.
    pub rewound: Option<Reason>,
    /// The signal that ended the wait.
    pub signal: Option<u8>,
}

impl Followed {
    /// The exit code of a wait that ended so.
    pub fn exit(&self) -> Exit {
        match &self.submission.state {
            state if state.is_undecided() => self.signal.map_or(Exit::Undecided, Exit::Signal),
            State::Landed(_) if self.rewound.is_none() => Exit::Done,
            _ => Exit::Rejected,
        }
    }

    /// The exit code of a call that only wanted the head queued.
    pub fn exit_without_wait(&self) -> Exit {
        Some(self.exit()).filter(|exit| *exit != Exit::Undecided).unwrap_or(Exit::Done)
    }
}

impl Queue {
    /// Waits for a submission's verdict until the deadline. Even a past deadline gets one look by the runner.
    pub fn follow(
        &self,
        id: SubmissionId,
        deadline: Option<Instant>,
        tell: &mut dyn FnMut(Progress),
    ) -> Result<Followed> {
        self.watch(id, deadline, tell, give_up_on).map_err(|error| {
            // On a full disk the runner dies without being able to say why.
            let note = |cause: &str| {
                format!("{cause}\nThe disk of {} is full.", self.store.dir().display())
            };
            if dirs::is_disk_full(self.store.dir()) { error.reworded(note) } else { error }
        })
    }

    /// Starts the runner if need be, and says where a submission stands after its first look.
    pub fn glance(&self, id: SubmissionId, tell: &mut dyn FnMut(Progress)) -> Result<Followed> {
        self.watch(id, Some(Instant::now()), tell, |_| Ok(()))
    }

    fn watch(
        &self,
        id: SubmissionId,
        deadline: Option<Instant>,
        tell: &mut dyn FnMut(Progress),
        go_on: fn(&Submission) -> Result<()>,
    ) -> Result<Followed> {
        let (mut waiter, mut woken): (Option<Waiter>, _) = (None, Woken::News);
        loop {
            let (submission, outlook) = self.store.read(|records| {
                let submission = records.successor(id)?;
                let outlook = submission
                    .state
                    .is_undecided()
                    .then(|| Outlook::of(records, &submission))
                    .transpose()?;
                Ok((submission, outlook))
            })?;
            let Some(outlook) = outlook else {
                drop(waiter);
                return Ok(Followed {
                    rewound: self.rewound(&submission, true)?,
                    onto: self.onto(&submission),
                    submission,
                    outlook: None,
                    signal: None,
                });
            };
            let waiter = match &mut waiter {
                Some(waiter) => waiter,
                None => waiter.insert(Waiter::new(&self.repo, self.hello(&submission)?)?),
            };
            if waiter.is_current() {
                go_on(&submission)?;
            }
            if let Woken::TimedOut | Woken::Signal(_) = woken {
                let signal = if let Woken::Signal(number) = woken { Some(number) } else { None };
                return Ok(Followed {
                    onto: self.onto(&submission),
                    submission,
                    outlook: Some(outlook),
                    rewound: None,
                    signal,
                });
            }
            if waiter.is_current() || submission.state == State::Queued {
                tell(Progress::Stands(&submission, &outlook));
            }
            // Hundreds may wait for minutes, and each would keep a git process.
            if waiter.is_current() && outlook.estimate_seconds != Some(1) {
                self.objects.restart();
            }
            waiter.turn_to(submission.id);
            woken = waiter.sleep(deadline)?;
            if let Woken::EnvironmentDiffers(names) = &woken {
                tell(Progress::EnvironmentDiffers(names));
            }
        }
    }

    fn onto(&self, submission: &Submission) -> String {
        let target = &submission.offer.target;
        Location::find(&self.objects, target)
            .map_or_else(|_| target.to_string(), |at| at.to_string())
    }

    fn hello(&self, submission: &Submission) -> Result<Hello> {
        let pass_env =
            self.policy_of(Some(&submission.offer.target)).unwrap_or_default().queue.pass_env;
        let digests = Environment::capture([]).digests(&pass_env);
        Ok(Hello {
            about: Some(submission.id),
            pass_env: pass_env.lines().into(),
            digests,
            ..Hello::new(Intent::Probe)?
        })
    }
}

/// Ends the wait where the machine has to be mended first. The submission stands.
fn give_up_on(submission: &Submission) -> Result<()> {
    let State::Held(reason) = &submission.state else { return Ok(()) };
    let code = match reason.code {
        Code::MachineFault => "machine-fault",
        Code::CheckNotFound => "check-not-found",
        _ => return Ok(()),
    };
    let output =
        reason.failure.as_ref().map(|failure| format!("\n{}", failure.output)).unwrap_or_default();
    let error =
        Error::operational(code, format!("{submission} is held: {}{output}", reason.message));
    Err(error
        .phase("check")
        .cleanup(Cleanup::NotNeeded)
        .recovery(Recovery::Inspect)
        .next("weir submit"))
}
