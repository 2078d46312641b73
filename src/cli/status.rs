//! `weir status`: this place, the queue and the slots, at a glance.

use std::collections::BTreeMap;
use std::time::Duration;

use clap::Args;
use jiff::Timestamp;
use schemars::JsonSchema;
use serde::Serialize;

use super::context::Context;
use super::style::{BAD, BOLD, WARN, table};
use crate::base::{Exit, Receipt, Result, text};
use crate::driver::{Place, landed_worktrees};
use crate::git::Branch;
use crate::queue::store::{Run, RunnerFacts};
use crate::queue::{Code, Queue, StateName, Submission, SubmissionId, SubmissionView};

const RECENT_VERDICTS: u32 = 5;

/// `weir status`.
#[derive(Debug, Default, Args)]
pub struct Status {
    /// List decided submissions too
    #[arg(long, short)]
    all: bool,
}

/// The answer of `status`.
#[derive(Serialize, JsonSchema)]
pub struct StatusReport {
    /// The branch that work from here goes to; null if `problem` is set.
    target: Option<Branch>,
    /// How many candidates can be checked at once; null if `problem` is set.
    slots: Option<usize>,
    /// Why that branch cannot take work.
    problem: Option<Receipt>,
    /// Whether the queue is paused.
    paused: bool,
    /// The runner, if one is alive.
    runner: Option<RunnerFacts>,
    /// Whether work waits without a runner.
    stalled: bool,
    /// The latest submission of the worktree that was asked from.
    here: Option<SubmissionView>,
    /// What awaits a verdict, in the order of the queue; under `--all`, every submission, oldest first.
    submissions: Vec<SubmissionView>,
    /// The checks that are running.
    running: Vec<Run>,
    /// The latest verdicts, newest first.
    recent: Vec<SubmissionView>,
    /// Submissions that landed, whose worktrees are still there and were not meant to be kept.
    untidied: Vec<SubmissionView>,
    /// Those in `here`, `recent` and `untidied` that landed, and that their target no longer has.
    rewound: Vec<SubmissionId>,
    /// The command that deals with the most pressing of these, if any.
    #[serde(rename = "nextCommand")]
    next_command: Option<String>,
}

impl Status {
    /// Looks, and changes nothing.
    pub fn run(self, context: &Context) -> Result<Exit> {
        let (queue, here) = match context.queue() {
            Ok((queue, None)) => (queue, None),
            Ok((queue, Some(checkout))) => queue.latest(&checkout).map(|here| (queue, here))?,
            Err(error) => match context.place() {
                Ok((queue, Place::Gone(last))) => (queue, Some(*last)),
                _ => return Err(error),
            },
        };
        let report = StatusReport::gather(&queue, here, self.all)?;
        Ok(context.answer(&report, || report.text(self.all)))
    }
}

impl StatusReport {
    fn gather(queue: &Queue, here: Option<Submission>, all: bool) -> Result<Self> {
        let overview = queue.overview(if all { u32::MAX } else { RECENT_VERDICTS })?;
        let recent: Vec<_> = overview.decided.iter().take(RECENT_VERDICTS as usize).collect();
        let landed = landed_worktrees(queue)?.into_iter().map(|(_, landed)| landed);
        let untidied: Vec<_> = landed.filter(|landed| !landed.terms.keep).collect();
        let rewound = queue.rewound_among(here.iter().chain(&untidied).chain(recent.clone()))?;
        let view = |submission: &Submission| {
            let view = submission.view();
            SubmissionView { reason: rewound.get(&view.id).cloned().or(view.reason), ..view }
        };
        let mut submissions: Vec<_> = overview.undecided.iter().map(view).collect();
        if all {
            submissions.extend(overview.decided.iter().map(view));
            submissions.sort_by_key(|submission| submission.id);
        }
        let untidied: Vec<_> =
            untidied.iter().filter(|it| !rewound.contains_key(&it.id)).map(view).collect();
        let target = queue.target(here.as_ref().map(|here| &here.offer.target));
        let problem = target.as_ref().err().map(|error| error.receipt().clone());
        let (target, stalled) = (target.ok(), overview.is_stalled());
        let next_command = match &problem {
            Some(problem) => problem.next_command.clone(),
            None if stalled => Some("weir step".into()),
            None if untidied
                .iter()
                .any(|it| here.as_ref().is_some_and(|here| here.id == it.id)) =>
            {
                Some("weir submit".into())
            }
            None => (!untidied.is_empty()).then(|| "weir tidy".into()),
        };
        Ok(Self {
            slots: target.as_ref().map(|it| it.policy.slots(queue.config()?)).transpose()?,
            target: target.map(|target| target.at.branch),
            problem,
            paused: overview.paused,
            stalled,
            here: here.as_ref().map(view),
            submissions,
            recent: recent.into_iter().map(view).collect(),
            runner: overview.runner,
            running: overview.running,
            untidied,
            rewound: rewound.into_keys().collect(),
            next_command,
        })
    }

    fn text(&self, all: bool) -> String {
        let recent = if all { &[][..] } else { &self.recent };
        let rows = self.submissions.iter().chain(recent).map(|submission| {
            [
                submission.id.to_string(),
                state(submission),
                age(submission.decided_at.unwrap_or(submission.submitted_at)),
                name(submission),
                submission.subject.clone(),
            ]
        });
        let rows: Vec<_> = rows.collect();
        let listing =
            (!rows.is_empty()).then(|| table(["ID", "STATE", "AGE", "WORK", "SUBJECT"], rows));
        let parts = [self.head().join("\n"), listing.unwrap_or_default(), self.notes().join("\n")];
        parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join("\n\n")
    }

    fn head(&self) -> Vec<String> {
        let waiting = self.submissions.iter().filter(|it| it.decided_at.is_none()).count();
        let mut lines = Vec::new();
        if let Some((target, slots)) = self.target.as_ref().zip(self.slots) {
            let (busy, slots) = (self.running.len(), text::count(slots, "slot"));
            let target = text::one_line(target);
            lines
                .push(format!("{BOLD}{target}{BOLD:#}: {waiting} waiting, {busy} of {slots} busy"));
        }
        lines.extend(self.running.iter().map(|run| {
            format!("slot {}: {}, for {}", run.of.slot, run.of, text::duration(run.length()))
        }));
        lines.extend(self.here.iter().map(|here| {
            let why = here.reason.iter().map(|reason| format!(": {}", first_line(&reason.message)));
            let work = text::one_line(name(here));
            format!("here: {} {} ({work}){}", state(here), here.id, why.collect::<String>())
        }));
        lines
    }

    /// What needs someone's attention.
    fn notes(&self) -> Vec<String> {
        let mut by_cause: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for submission in self.submissions.iter().filter(|it| it.decided_at.is_none()) {
            let causes = [("held", &submission.reason), ("warning", &submission.warning)];
            for (kind, reason) in causes {
                if let Some(reason) = reason.as_ref().filter(|it| it.code != Code::Paused) {
                    by_cause.entry((kind, &reason.message)).or_default().push(submission.id);
                }
            }
        }
        let cause = |((kind, message), ids): ((&str, &String), Vec<_>)| {
            format!("{WARN}{kind}{WARN:#} {}: {}", text::some_of(ids), text::printable(message))
        };
        let mut notes: Vec<_> = by_cause.into_iter().map(cause).collect();
        if self.paused {
            notes
                .push(format!("{WARN}paused{WARN:#}: nothing starts or lands until `weir resume`"));
        }
        if self.stalled {
            notes.push(format!("{WARN}stalled{WARN:#}: work waits, and no runner is alive"));
        }
        if !self.rewound.is_empty() {
            let ids = text::some_of(&self.rewound);
            notes.push(format!("{BAD}rewound{BAD:#} {ids}: landed, but no longer on the target"));
        }
        if !self.untidied.is_empty() {
            let paths = text::some_of(self.untidied.iter().map(|it| &it.path));
            notes.push(format!("landed, and not yet removed: {paths}"));
        }
        if let Some(problem) = &self.problem {
            notes.push(format!("{BAD}not ready{BAD:#}: {}", text::printable(&problem.message)));
        }
        notes.extend(self.next_command.iter().map(|it| format!("next: {}", text::one_line(it))));
        notes
    }
}

fn state(submission: &SubmissionView) -> String {
    match (submission.state, &submission.reason) {
        (StateName::Landed, Some(reason)) if reason.code == Code::Rewound => "rewound".into(),
        (state, _) => state.to_string(),
    }
}

/// The branch, or the commit of a detached head, and who submitted it.
pub fn name(submission: &SubmissionView) -> String {
    let branch = submission.branch.as_ref();
    let name = branch.map_or_else(|| submission.head.short().into(), Branch::to_string);
    submission.terms.agent.iter().fold(name, |name, agent| format!("{name} by {agent}"))
}

/// The time since a moment, to the second.
pub fn age(then: Timestamp) -> String {
    let seconds = Timestamp::now().duration_since(then).as_secs();
    text::duration(Duration::from_secs(seconds.try_into().unwrap_or(0)))
}

/// The first line of a message, escaped.
pub fn first_line(message: &str) -> String {
    text::one_line(message.lines().next().unwrap_or_default())
}
