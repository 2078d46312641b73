//! The commands that set a repository up: `init`, `protect`, `doctor` and `demo`.

use std::ffi::OsString;
use std::path::PathBuf;

use clap::Args;

use super::context::{self, Context, Format};
use super::style::{BAD, BOLD, DIM, GOOD, WARN};
use crate::base::{Exit, Result, text};
use crate::git::Branch;
use crate::setup::{self, Change, Diagnosis, Health, Initialized, Scene, Wishes};

/// `weir init`.
#[derive(Debug, Args)]
pub struct Init {
    /// A command that must pass; can be repeated [default: detected]
    #[arg(long = "check", value_name = "CMD", allow_hyphen_values = true)]
    checks: Vec<String>,
    /// Teach agents to submit, in a section of AGENTS.md
    #[arg(long)]
    agents: bool,
    /// Have Claude Code make and remove its worktrees through weir
    #[arg(long)]
    claude_code: bool,
}

impl Init {
    /// Writes the files.
    pub fn run(self, context: &Context) -> Result<Exit> {
        let Self { checks, agents, claude_code } = self;
        let (queue, checkout) = context.worktree()?;
        let done = setup::init(&queue, &checkout, &Wishes { checks, agents, claude_code })?;
        Ok(context.answer(&done, || initialized(&done)))
    }
}

fn initialized(Initialized { files, checks, next_command }: &Initialized) -> String {
    let mut lines: Vec<_> = files
        .iter()
        .map(|file| match file.change {
            Change::Created => format!("wrote {}", file.path),
            Change::Updated => format!("updated {}", file.path),
            Change::Unchanged => format!("{} is up to date", file.path),
        })
        .collect();
    if !checks.is_empty() {
        lines.push(format!("checks: {}", text::some_of(checks)));
        lines.push("Read the policy, then commit it to the branch that work lands on.".into());
    }
    lines.extend(next_command.iter().map(|command| format!("next: {}", text::one_line(command))));
    lines.join("\n")
}

/// `weir protect`.
#[derive(Debug, Args)]
pub struct Protect {
    /// The branch to protect [default: as for submit]
    target: Option<OsString>,
    /// End the protection of every branch
    #[arg(long, conflicts_with = "target")]
    remove: bool,
}

impl Protect {
    /// Installs or removes the hooks.
    pub fn run(self, context: &Context) -> Result<Exit> {
        let (queue, _) = context.queue()?;
        let now = match self.remove {
            true => setup::unprotect(&queue)?,
            false => setup::protect(&queue, self.target.map(Branch::new).as_ref())?,
        };
        Ok(context.answer(&now, || match &now.protected[..] {
            [] => "no branch is protected".into(),
            branches => format!("only weir moves {} now", text::some_of(branches)),
        }))
    }
}

/// `weir doctor`.
#[derive(Debug, Args)]
pub struct Doctor {
    /// Say whether a worktree could be made at this path
    #[arg(long, value_name = "PATH")]
    destination: Option<PathBuf>,
}

impl Doctor {
    /// Reports. A problem that it finds is an answer, not a failure.
    pub fn run(self, context: &Context) -> Result<Exit> {
        let (queue, checkout) = context.queue()?;
        let destination = self.destination.map(|path| context.path(&path)).transpose()?;
        let found = setup::doctor(&queue, checkout.as_ref(), destination.as_deref())?;
        Ok(context.answer(&found, || diagnosis(&found)))
    }
}

fn diagnosis(found: &Diagnosis) -> String {
    let lines = found.findings.iter().map(|finding| {
        let (style, word) = match finding.health {
            Health::Ok => (GOOD, "ok"),
            Health::Warning => (WARN, "warning"),
            Health::Problem => (BAD, "problem"),
        };
        let message = text::printable(&finding.message).replace('\n', &format!("\n{:21}", ""));
        format!("{style}{word:9}{style:#}{:12}{message}\n", finding.part)
    });
    let next = found.next_command.iter().map(|it| format!("next: {}", text::one_line(it)));
    lines.chain(next).collect()
}

/// `weir demo`.
pub fn demo(context: &Context) -> Result<Exit> {
    let demo = setup::demo(&|played| {
        if context.format != Format::Json {
            context::print(&scene(played));
        }
    })?;
    let closing = "The scratch repository is deleted. In one of your own, begin with `weir init`.";
    context.answer(&demo, || closing.into());
    Ok(demo.signal.map_or(Exit::Done, Exit::Signal))
}

fn scene(Scene { story, calls }: &Scene) -> String {
    let calls = calls.iter().map(|call| {
        let style = if call.exit_code == 0 { GOOD } else { BAD };
        format!(
            "\n{DIM}{} ${DIM:#} {}\n{}\n{style}[exit {}]{style:#}\n",
            call.worktree, call.command, call.output, call.exit_code
        )
    });
    format!("{BOLD}# {story}{BOLD:#}\n{}", calls.collect::<String>())
}
