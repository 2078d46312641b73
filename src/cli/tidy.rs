//! `weir tidy`.

use clap::Args;
use schemars::JsonSchema;
use serde::Serialize;

use super::context::Context;
use super::submit::Removal;
use crate::base::{Exit, Result, text};
use crate::driver::{Disposal, Driver, Fate, Untidied};

/// `weir tidy`.
#[derive(Debug, Args)]
pub struct Tidy {
    /// Release and remove them, as `submit` would; kept, dirty and occupied ones are skipped
    #[arg(long)]
    apply: bool,
    #[command(flatten)]
    removal: Removal,
}

/// The answer of `tidy`.
#[derive(Serialize, JsonSchema)]
pub struct Tidied {
    /// The landed worktrees.
    worktrees: Vec<Untidied>,
    /// The command that removes those that can go, if there are any.
    #[serde(rename = "nextCommand")]
    next_command: Option<String>,
}

/// Lists or removes. A removal that was tried and failed gives exit 6.
pub fn run(context: &Context, args: Tidy) -> Result<Exit> {
    let (queue, _) = context.queue()?;
    let worktrees = Driver {
        queue: &queue,
        options: args.removal.into(),
        narrate: &|line| context.narrate(line),
    }
    .tidy(args.apply)?;
    let can_go =
        worktrees.iter().any(|it| it.worktree.state == Fate::Kept && it.worktree.reason.is_none());
    let failed =
        worktrees.iter().any(|it| it.worktree.reason.as_ref().is_some_and(|kept| kept.due));
    let answer =
        Tidied { worktrees, next_command: can_go.then(|| context.command("tidy --apply")) };
    context.answer(&answer, || {
        let line = |Untidied { submission, worktree }: &Untidied| {
            let said = super::verdict::disposal(&Disposal { return_to: None, ..worktree.clone() });
            format!(
                "{} {}\n",
                submission.id,
                said.unwrap_or_else(|| format!(
                    "would remove {}",
                    text::one_line(worktree.path.display())
                ))
            )
        };
        let next =
            answer.next_command.iter().map(|command| format!("next: {}", text::one_line(command)));
        if answer.worktrees.is_empty() {
            "no landed worktree is left".into()
        } else {
            answer.worktrees.iter().map(line).chain(next).collect()
        }
    });
    Ok(if failed { Exit::Kept } else { Exit::Done })
}
