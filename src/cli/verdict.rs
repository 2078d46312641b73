//! The result of a submission: what happened, what matters of the output, and one next command.

use std::time::Duration;

use anstyle::Style;
use schemars::JsonSchema;
use serde::Serialize;

use super::context::Context;
use super::style::{BAD, GOOD, WARN};
use crate::base::{Exit, text};
use crate::driver::{Disposal, Fate, Kept};
use crate::queue::{Code, Followed, Outlook, Reason, State, Submission, SubmissionView};

/// The answer of `submit`, `enqueue` and `wait`.
#[derive(Serialize, JsonSchema)]
pub struct Report {
    /// The submission.
    submission: SubmissionView,
    /// What became of the worktree. Only `submit` says.
    #[serde(skip_serializing_if = "Option::is_none")]
    worktree: Option<Disposal>,
    /// What an undecided submission is waiting for.
    #[serde(skip_serializing_if = "Option::is_none")]
    outlook: Option<Outlook>,
    /// The command to run next, if any.
    #[serde(rename = "nextCommand")]
    next_command: Option<String>,
    #[serde(skip)]
    headline: String,
}

impl Report {
    /// The report of a wait, which the command `again` resumes.
    pub fn new(
        context: &Context,
        followed: &Followed,
        worktree: Option<Disposal>,
        again: &str,
    ) -> Self {
        let Followed { submission, outlook, rewound, .. } = followed;
        let mut view = submission.view();
        view.reason = rewound.clone().or(view.reason);
        let offer = if worktree.is_some() { "submit" } else { "enqueue" };
        let next_command = match (followed.exit(), &view.reason, &worktree) {
            (Exit::Rejected, Some(reason), _) => Some(match reason.code {
                Code::CheckFailed => context.command(&format!("log {}", submission.id.0)),
                Code::Conflict => rebase(context, &followed.onto),
                Code::PolicyInvalid => context.command(offer),
                _ => context.command(&format!("{offer} --retry")),
            }),
            (Exit::Done, _, Some(Disposal { state: Fate::Kept, reason, .. })) => match reason {
                Some(Kept { due: false, .. }) => None,
                _ => reason
                    .as_ref()
                    .and_then(|kept| kept.next.clone())
                    .or_else(|| Some(context.command(again))),
            },
            (Exit::Done, ..) => None,
            _ => Some(context.command(again)),
        };
        Self {
            headline: headline(followed, view.reason.as_ref()),
            submission: view,
            worktree,
            outlook: outlook.clone(),
            next_command,
        }
    }

    /// Prints it.
    pub fn give(&self, context: &Context) {
        context.answer(self, || {
            let worktree = self.worktree.as_ref().and_then(disposal);
            let next = self.next_command.as_ref().map(|command| {
                let rejection = self.submission.reason.as_ref().filter(|_| self.outlook.is_none());
                let first = match rejection.map(|reason| reason.code) {
                    Some(Code::CheckFailed | Code::PolicyInvalid) => {
                        "Fix it, commit, and submit again.\n"
                    }
                    Some(Code::Conflict) => "Rebase, resolve the conflicts, and submit again.\n",
                    _ => "",
                };
                format!("{first}next: {}", text::one_line(command))
            });
            [Some(self.headline.clone()), worktree, next]
                .into_iter()
                .flatten()
                .collect::<Vec<_>>()
                .join("\n")
        });
    }
}

/// The command that rebases the caller's worktree.
pub fn rebase(context: &Context, onto: &str) -> String {
    let dir = if context.dir_named {
        format!(" -C {}", text::quote(&context.dir))
    } else {
        String::new()
    };
    format!("git{dir} rebase {}", text::quote(onto))
}

fn headline(followed: &Followed, reason: Option<&Reason>) -> String {
    let submission = &followed.submission;
    let why = reason.map(explain).unwrap_or_default();
    match (&submission.state, &followed.outlook) {
        (_, Some(outlook)) => {
            let others =
                outlook.running.iter().filter(|run| !run.of.members.contains(&submission.id));
            let running = others
                .take(4)
                .map(|run| format!("running: {}, for {}", run.of, text::duration(run.length())));
            let warning = submission.warning.as_ref().map(|warning| {
                format!("{WARN}warning:{WARN:#} {}", text::printable(&warning.message))
            });
            let estimate = estimate(outlook).map(|estimate| format!("estimate: {estimate}"));
            [standing(submission, outlook)]
                .into_iter()
                .chain(warning)
                .chain(running)
                .chain(estimate)
                .collect::<Vec<_>>()
                .join("\n")
        }
        (State::Landed(_), _) if followed.rewound.is_some() => {
            format!("{BAD}rewound{BAD:#} {submission}: {why}")
        }
        (State::Landed(step), _) => {
            let empty = if step.empty { format!(": {why}") } else { String::new() };
            format!(
                "{GOOD}landed{GOOD:#} {submission} on {} as {}{empty}",
                text::one_line(&followed.onto),
                step.commit.short()
            )
        }
        (State::Withdrawn, _) => format!("{BAD}withdrawn{BAD:#} {submission}"),
        (state, _) => format!("{BAD}{}{BAD:#} {submission}: {why}", state.name()),
    }
}

/// Where an undecided submission stands.
pub fn standing(submission: &Submission, outlook: &Outlook) -> String {
    let own = outlook.running.iter().find(|run| run.of.members.contains(&submission.id));
    let target = &submission.offer.target;
    match (&submission.state, own) {
        (State::Held(reason), _) => format!("held {submission}: {}", explain(reason)),
        (State::Checking, Some(run)) => match run.of.members.len() - 1 {
            0 => format!("checking {submission}: `{}` on {target}", text::one_line(&run.of.check)),
            more => format!(
                "checking {submission}: `{}` on {target}, with {}",
                text::one_line(&run.of.check),
                text::count(more, "other")
            ),
        },
        (State::Checking, None) => format!("checking {submission} on {target}"),
        _ => format!("queued {submission} for {target}, position {}", outlook.position),
    }
}

/// The time until a verdict, if there is a guess.
pub fn estimate(outlook: &Outlook) -> Option<String> {
    outlook
        .estimate_seconds
        .map(|seconds| format!("about {} more", text::duration(Duration::from_secs(seconds))))
}

/// A reason, with the failing check's output and log.
pub fn explain(reason: &Reason) -> String {
    let mut lines = vec![reason.message.clone()];
    if let Some(failure) = &reason.failure {
        lines.extend(failure.output.lines().map(|line| format!("  | {line}")));
        lines.push(format!("log: {}", failure.log));
    }
    text::printable(&lines.join("\n"))
}

/// What became of a landed worktree; `None` if there is nothing to say.
pub fn disposal(worktree: &Disposal) -> Option<String> {
    let path = text::one_line(worktree.path.display());
    match (worktree.state, &worktree.reason) {
        (Fate::Removed, _) => {
            let go = worktree
                .return_to
                .iter()
                .map(|folder| format!("; go on in {}", text::one_line(folder)));
            let aside = worktree.kept_aside.iter().map(|name| {
                format!("\nignored files or stray commits are kept for 7 days: weir worktree restore {}", text::one_line(text::quote(name)))
            });
            Some(format!("removed {path}{}", go.chain(aside).collect::<String>()))
        }
        (Fate::Kept, Some(Kept { message, due, .. })) => {
            let style = if *due { WARN } else { Style::new() };
            // A refusal of the worktree tool begins with the path too.
            let why =
                message.strip_prefix(&path).map_or(message.clone(), |rest| format!("it{rest}"));
            Some(format!("{style}kept{style:#} {path}: {}", text::printable(&why)))
        }
        (Fate::Kept, None) => None,
    }
}
