//! What the runner knows of an undecided submission, beyond the store.

use std::path::{Path, PathBuf};
use std::time::Duration;

use super::refusals::Refused;
use crate::git::Oid;
use crate::queue::candidate::Lineage;
use crate::queue::{Code, Reason, Submission, SubmissionId};

/// Faults of the machine, in a row, after which waiters are told and give up.
pub const FAULTS_BEFORE_HOLD: u32 = 3;

/// A suspect that a new runner finds overtaken by this many is tried alone.
const OVERTAKEN_SUSPECT: i64 = 16;

/// A pause before something is tried again.
#[derive(Clone, Debug, Default)]
pub struct Hold {
    /// What to tell waiters; `None` while a fault may still pass by itself.
    reason: Option<Reason>,
    until: Duration,
    tries: u32,
}

impl Hold {
    /// Begins a pause, twice as long as the last.
    pub fn extend(&mut self, now: Duration, reason: Option<Reason>) {
        // A look at the local checkout is cheap, and someone is waiting for it.
        let longest = match reason.as_ref().map(|reason| reason.code) {
            Some(Code::MachineFault) => Duration::from_secs(300),
            Some(Code::RemoteUnavailable | Code::LandingRefused) => Duration::from_secs(60),
            _ => Duration::from_secs(2),
        };
        let shortest = match reason.as_ref().map(|reason| reason.code) {
            // Long enough for every waiter to see it.
            Some(Code::MachineFault) => Duration::from_secs(10),
            _ => Duration::ZERO,
        };
        let pause = Duration::from_millis(100 << self.tries.min(12)).clamp(shortest, longest);
        *self = Self { reason, until: now + pause, tries: self.tries + 1 };
    }

    /// Pauses briefly for something that is still under way, which is no further try.
    pub fn bide(&mut self, now: Duration, reason: Option<Reason>) {
        (self.reason, self.until) = (reason, now + Duration::from_millis(500));
    }

    /// Pauses after the `count`th fault of the machine in a row.
    pub fn after_fault(&mut self, now: Duration, count: u32, cause: &str) {
        let message =
            format!("the machine failed {count} times in a row; nobody is blamed: {cause}");
        self.extend(
            now,
            (count >= FAULTS_BEFORE_HOLD).then(|| Reason::new(Code::MachineFault, message)),
        );
    }

    /// Whether there has been a pause at all.
    pub fn has_begun(&self) -> bool {
        self.tries > 0
    }

    /// Ends the pause early.
    pub fn lift(&mut self) {
        self.until = Duration::ZERO;
    }

    /// When the pause ends, if it is still on.
    pub fn until(&self, now: Duration) -> Option<Duration> {
        (self.until > now).then_some(self.until)
    }

    /// What to tell waiters, if the pause is still on.
    pub fn reason(&self, now: Duration) -> Option<&Reason> {
        self.until(now).and(self.reason.as_ref())
    }
}

/// How an entry stands to other submissions.
#[derive(Clone, Debug, Default)]
pub struct Kin {
    /// Its history beyond the target.
    pub lineage: Lineage,
    /// Its merge base with the target, until any of its commits reaches the target by another way.
    pub fork: Option<Oid>,
    /// Other submissions whose heads it contains, and whose fate is still to be weighed.
    pub relatives: Vec<SubmissionId>,
    /// Heads that it contains and that have landed, perhaps as other commits.
    pub landed: Vec<Oid>,
    /// Undecided submissions that it contains, with their heads.
    pub stacked_on: Vec<(SubmissionId, Oid)>,
    /// Undecided submissions that must land first: those, and the ones named with `--after`.
    pub after: Vec<SubmissionId>,
}

/// An undecided submission.
#[derive(Clone, Debug)]
pub struct Entry {
    /// As the store has it.
    pub submission: Submission,
    /// When the runner first saw it.
    pub arrived: Duration,
    /// `None` until its history has been read.
    pub kin: Option<Kin>,
    /// The paths that it changes; `None` until it is admitted.
    pub paths: Option<Vec<PathBuf>>,
    /// Those of them that need approval.
    pub guarded: Vec<PathBuf>,
    /// Queued submissions with which it does not merge.
    pub conflicts: Vec<SubmissionId>,
    /// Whether it must be a candidate's only member, for what it did together with others.
    pub isolated: bool,
    /// Set once a hook has refused its landing.
    pub refused: Option<Refused>,
    /// Whether, alone on the target, it ended a check with "command not found".
    pub lacked_program: bool,
    /// The tip on which it was last found to need a run.
    pub tried_without_run: Option<Oid>,
    /// What its waiters are warned of.
    pub warning: Option<Reason>,
    /// Keeps it from the planner for a while.
    pub hold: Hold,
}

impl Entry {
    /// `overtaken` counts the later submissions that are decided already.
    pub fn new(submission: Submission, overtaken: i64, now: Duration) -> Self {
        // Evidence dies with a runner. If runners keep dying, each would search the same old suspects anew.
        let was_suspected =
            submission.warning.as_ref().is_some_and(|warning| warning.code == Code::CheckFailed);
        let mut hold = Hold::default();
        if submission.faults >= FAULTS_BEFORE_HOLD {
            let earlier =
                submission.state.reason().filter(|reason| reason.code == Code::MachineFault);
            hold.after_fault(now, submission.faults, "the runner died in mid-check");
            hold.reason = earlier.or(hold.reason);
        }
        Self {
            warning: submission.warning.clone(),
            submission,
            arrived: now,
            kin: None,
            paths: None,
            guarded: Vec::new(),
            conflicts: Vec::new(),
            isolated: was_suspected && overtaken >= OVERTAKEN_SUSPECT,
            refused: None,
            lacked_program: false,
            tried_without_run: None,
            hold,
        }
    }

    pub fn id(&self) -> SubmissionId {
        self.submission.id
    }

    /// The undecided submissions that must land first.
    pub fn after(&self) -> &[SubmissionId] {
        self.kin.as_ref().map_or(&[], |kin| &kin.after)
    }

    /// Higher goes first. What a hook keeps refusing gets its next try when nothing else is waiting.
    pub fn priority(&self) -> i32 {
        if self.refused == Some(Refused::Alone) { i32::MIN } else { self.submission.terms.priority }
    }

    pub fn needs_approval(&self) -> bool {
        !self.guarded.is_empty() && !self.submission.terms.approved
    }

    /// Whether it must be a candidate's only member. Its last try after faults is, in case it causes them.
    pub fn goes_alone(&self) -> bool {
        self.isolated
            || self.refused.is_some()
            || !self.guarded.is_empty()
            || self.submission.faults + 1 >= FAULTS_BEFORE_HOLD
    }

    /// Whether it changes one of these paths, or something above or below one.
    pub fn touches(&self, paths: &[impl AsRef<Path>]) -> bool {
        let overlaps = |own: &PathBuf| {
            paths.iter().any(|path| own.starts_with(path) || path.as_ref().starts_with(own))
        };
        self.paths.iter().flatten().any(overlaps)
    }
}
