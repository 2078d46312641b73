//! The core's short commands: withdraw, approve, release, pause, resume, run, step and env.

use std::collections::BTreeMap;

use clap::Args;
use schemars::JsonSchema;
use serde::Serialize;

use super::context::Context;
use crate::base::{Error, Exit, Result, ports, text};
use crate::driver::Place;
use crate::git::Repo;
use crate::queue::{Queue, Submission, SubmissionId, SubmissionView};

/// Names a submission.
#[derive(Debug, Args)]
pub struct Which {
    /// The submission [default: this worktree's latest]
    pub id: Option<SubmissionId>,
}

impl Which {
    /// The queue, and the submission that is meant.
    pub fn find(&self, context: &Context) -> Result<(Queue, Submission)> {
        let (queue, found) = match self.id {
            Some(id) => {
                let (queue, _) = context.queue().or_else(|error| {
                    context.place().map(|(queue, _)| (queue, None)).or(Err(error))
                })?;
                let found = queue.store().read(|records| records.submission(id))?;
                (queue, Some(found))
            }
            None => match context.place()? {
                (queue, Place::Gone(last)) => (queue, Some(*last)),
                (queue, Place::Present(checkout)) => {
                    queue.latest(&checkout).map(|found| (queue, found))?
                }
            },
        };
        let none = || {
            Error::refused("no-submission", "this worktree has submitted nothing")
                .next(context.command("submit"))
        };
        Ok((queue, found.ok_or_else(none)?))
    }
}

/// `weir approve`.
#[derive(Debug, Args)]
pub struct Approve {
    /// The submission
    id: SubmissionId,
}

/// The answer of `withdraw` and `approve`.
#[derive(Serialize, JsonSchema)]
pub struct Changed {
    /// The submission as it stands now.
    submission: SubmissionView,
}

/// `weir withdraw`.
pub fn withdraw(context: &Context, which: &Which) -> Result<Exit> {
    let (queue, submission) = which.find(context)?;
    let submission = queue.withdraw(submission.id)?;
    Ok(context
        .answer(&Changed { submission: submission.view() }, || format!("withdrew {submission}")))
}

/// `weir approve`.
pub fn approve(context: &Context, args: &Approve) -> Result<Exit> {
    let submission = context.queue()?.0.approve(args.id)?;
    let said = || format!("approved {submission} at {}", submission.offer.head.short());
    Ok(context.answer(&Changed { submission: submission.view() }, said))
}

/// The answer of `release`.
#[derive(Serialize, JsonSchema)]
pub struct Released {
    /// The worktree, which is still there.
    released: String,
}

/// `weir release`.
pub fn release(context: &Context) -> Result<Exit> {
    let (queue, checkout) = context.worktree()?;
    context.narrate(&queue.release(&checkout)?);
    let path = checkout.path.display();
    Ok(context.answer(&Released { released: path.to_string() }, || {
        format!("released {}", text::one_line(&path))
    }))
}

/// The answer of `pause`, `resume`, `run` and `step`.
#[derive(Serialize, JsonSchema)]
pub struct QueueState {
    /// Whether the queue is paused.
    paused: bool,
    /// The submissions that still await a verdict.
    submissions: Vec<SubmissionView>,
}

impl QueueState {
    fn of(queue: &Queue) -> Result<Self> {
        queue.store().read(|records| {
            Ok(Self {
                paused: records.is_paused()?,
                submissions: records.undecided()?.iter().map(Submission::view).collect(),
            })
        })
    }
}

/// `weir pause` and `weir resume`.
pub fn set_paused(context: &Context, paused: bool) -> Result<Exit> {
    let (queue, _) = context.queue()?;
    queue.set_paused(paused)?;
    let said =
        if paused { "paused: nothing starts or lands until `weir resume`" } else { "resumed" };
    Ok(context.answer(&QueueState::of(&queue)?, || said.into()))
}

/// `weir run` and `weir step`.
pub fn serve(context: &Context, runner: fn(&Repo) -> Result<Exit>) -> Result<Exit> {
    let (queue, _) = context.queue()?;
    super::context::leave_folder();
    let exit = runner(queue.repo())?;
    let state = QueueState::of(&queue)?;
    context.answer(&state, || {
        let line = |left: &SubmissionView| {
            let why = left
                .reason
                .as_ref()
                .map(|reason| format!(": {}", text::printable(&reason.message)))
                .unwrap_or_default();
            format!("{} {}{why}\n", left.state, left.id)
        };
        if state.submissions.is_empty() {
            "the queue is empty".into()
        } else {
            state.submissions.iter().map(line).collect()
        }
    });
    Ok(exit)
}

/// The answer of `env`.
#[derive(Serialize, JsonSchema)]
pub struct Variables {
    /// The worktree's variables, by name.
    env: BTreeMap<&'static str, String>,
}

/// `weir env`.
pub fn env(context: &Context) -> Result<Exit> {
    let (_, checkout) = context.worktree()?;
    let answer = Variables {
        env: [(ports::VARIABLE, ports::assign(&checkout.git_dir)?.to_string())].into(),
    };
    Ok(context.answer(&answer, || {
        answer
            .env
            .iter()
            .map(|(name, value)| format!("export {name}={}\n", text::quote(value)))
            .collect()
    }))
}
