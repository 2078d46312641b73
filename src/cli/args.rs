//! The commands and their options.

use std::path::PathBuf;

use clap::{Args, Parser, Subcommand};

use super::context::Format;
use super::{control, setup, status, submit, tail, tidy, worktree};

/// A merge queue for coding agents in git worktrees.
#[derive(Debug, Parser)]
#[command(name = "weir", version)]
pub struct Weir {
    #[command(flatten)]
    pub global: Global,
    #[command(subcommand)]
    pub command: Command,
}

/// Land this worktree's head through weir's queue, then remove the worktree with `wt remove`.
#[derive(Debug, Parser)]
#[command(name = "wt-submit", bin_name = "wt submit", version)]
pub struct WtSubmit {
    #[command(flatten)]
    pub global: Global,
    #[command(flatten)]
    pub submit: submit::Submit,
}

/// The options of every command.
#[derive(Debug, Args)]
#[command(next_help_heading = "Global options")]
pub struct Global {
    /// Run as if started in DIR
    #[arg(short = 'C', value_name = "DIR", global = true, allow_hyphen_values = true)]
    pub dir: Option<PathBuf>,
    /// Answer with exactly one JSON document on standard output
    #[arg(long, global = true)]
    pub json: bool,
    /// Answer as text, but report a failure as JSON on standard error
    #[arg(long, global = true)]
    pub json_errors: bool,
}

impl Global {
    /// The form of the answer.
    pub fn format(&self) -> Format {
        match (self.json, self.json_errors) {
            (true, _) => Format::Json,
            (_, true) => Format::JsonErrors,
            _ => Format::Text,
        }
    }
}

/// What weir can be asked to do.
#[derive(Debug, Subcommand)]
pub enum Command {
    /// Queue this worktree's head, wait until it lands, then remove the worktree
    Submit(submit::Submit),
    /// List, or remove, landed worktrees whose agent never came back
    Tidy(tidy::Tidy),
    /// Queue this worktree's head and return
    Enqueue(submit::Offering),
    /// Wait for a verdict, and leave the worktree alone
    Wait(submit::Wait),
    /// Check this head on the target without landing it
    Check(submit::Check),
    /// Take a submission back
    Withdraw(control::Which),
    /// Let a submission's changes to guarded paths through
    Approve(control::Approve),
    /// Free this worktree's pins and ports, and run the policy's release command
    Release,
    /// Stop starting checks and landing work
    Pause,
    /// Go on after a pause
    Resume,
    /// Be the runner, in the foreground, until interrupted
    Run,
    /// Work until all that is queued is decided or held, then exit
    Step,
    /// Print this worktree's variables, such as WEIR_PORT_BASE, for `eval`
    Env,
    /// Show this worktree, the queue and the slots
    Status(status::Status),
    /// Print the output of a submission's check
    Log(tail::Log),
    /// Print what has happened, as JSON lines
    Events(tail::Events),
    /// Write a policy for this project
    Init(setup::Init),
    /// Create, list, remove and restore worktrees
    #[command(subcommand)]
    Worktree(worktree::Command),
}
