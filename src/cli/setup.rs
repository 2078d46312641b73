//! The commands that set a repository up.

use clap::Args;

use super::context::Context;
use crate::base::{Exit, Result, text};
use crate::setup::{self, Change, Initialized, Wishes};

/// `weir init`.
#[derive(Debug, Args)]
pub struct Init {
    /// A command that must pass; can be repeated [default: detected]
    #[arg(long = "check", value_name = "CMD", allow_hyphen_values = true)]
    checks: Vec<String>,
}

impl Init {
    /// Writes the files.
    pub fn run(self, context: &Context) -> Result<Exit> {
        let (queue, checkout) = context.worktree()?;
        let done = setup::init(&queue, &checkout, &Wishes { checks: self.checks })?;
        Ok(context.answer(&done, || initialized(&done)))
    }
}

fn initialized(Initialized { files, checks, next_command }: &Initialized) -> String {
    let mut lines: Vec<_> = files
        .iter()
        .map(|file| match file.change {
            Change::Created => format!("wrote {}", file.path),
        })
        .collect();
    if !checks.is_empty() {
        lines.push(format!("checks: {}", text::some_of(checks)));
        lines.push("Read the policy, then commit it to the branch that work lands on.".into());
    }
    lines.extend(next_command.iter().map(|command| format!("next: {}", text::one_line(command))));
    lines.join("\n")
}
