//! The commands and their options.

use std::path::PathBuf;

use clap::{Args, Parser, Subcommand};

use super::context::Format;
use super::{control, hook, manual, schema, setup, status, submit, tail, tidy, worktree};

/// A merge queue for coding agents in git worktrees.
#[derive(Debug, Parser)]
#[command(name = "weir", version, max_term_width = 100)]
#[command(help_template = manual::help_template(), after_help = WEIR_HELP)]
pub struct Weir {
    #[command(flatten)]
    pub global: Global,
    #[command(subcommand)]
    pub command: Command,
}

/// Land this worktree's head through weir's queue, then remove the worktree with `wt remove`.
#[derive(Debug, Parser)]
#[command(name = "wt-submit", bin_name = "wt submit", version, max_term_width = 100)]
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

/// What weir can be asked to do, in the order of `--help`.
#[derive(Debug, Subcommand)]
pub enum Command {
    /// Land this worktree's head, then remove the worktree
    #[command(after_help = SUBMIT_HELP)]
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
    /// Free this worktree's pins and ports; run the `release` command
    Release,
    /// Stop starting checks and landing work
    Pause,
    /// Go on after a pause
    Resume,
    /// Be the runner, in the foreground, until interrupted
    Run,
    /// Work until all that is queued is decided or held, then exit
    Step,
    /// Print this worktree's variables, such as WEIR_PORT_BASE
    #[command(after_help = "Example:\n  eval \"$(weir env)\"")]
    Env,

    /// Show this worktree, the queue and the slots
    Status(status::Status),
    /// Show the live board; with --json, the same as `status`
    Watch,
    /// Print the output of a submission's check
    Log(tail::Log),
    /// Print what has happened, as JSON lines
    #[command(after_help = "Example:\n  weir events --follow --since 120   go on after event 120")]
    Events(tail::Events),
    /// Show waits, throughput, and each check's failures and flakes
    Stats,

    /// Create, list, remove and restore worktrees
    #[command(subcommand)]
    Worktree(worktree::Command),

    /// Write a policy for this project, and set agents up
    #[command(after_help = INIT_HELP)]
    Init(setup::Init),
    /// Install git hooks that stop direct updates of the target
    Protect(setup::Protect),
    /// Check git, the policy, the runner and the worktree tool
    Doctor(setup::Doctor),
    /// Land, fail and mend some work in a scratch repository
    Demo,
    /// Print a shell's completion script
    #[command(after_help = "Example:\n  source <(weir completions bash)")]
    Completions(manual::Completions),
    /// Write the man pages
    #[command(after_help = "Example:\n  weir man ~/.local/share/man/man1")]
    Man(manual::Man),
    /// Print the JSON Schema of an answer, or of the policy
    Schema(schema::Schemas),
    /// Serve a hook of git or of Claude Code
    #[command(subcommand, hide = true)]
    Hook(hook::Hook),
}

const WEIR_HELP: &str = "\
Examples:
  weir demo                   see it work, in a scratch repository
  weir init --agents          set this repository up
  weir submit --timeout 9m    land this worktree; run it again on exit 5
  weir watch                  follow the queue";

const SUBMIT_HELP: &str = "\
Exit codes:
  0  landed and tidied, or queued under --no-wait
  1  weir or the machine failed; a retry may help
  2  the call is wrong
  3  refused, and nothing changed
  4  rejected: a check failed, it conflicts, or it was withdrawn
  5  undecided when --timeout ran out; run the same command again
  6  landed, but the worktree is still there; the message says why

Examples:
  weir submit                 wait for as long as it takes
  weir submit --timeout 9m    wait in rounds
  weir submit --keep next     land on the branch `next`, and keep the worktree";

const INIT_HELP: &str = "\
Examples:
  weir init                         detect Cargo, Node, Python, Go or Make
  weir init --check ./test.sh       any other project
  weir init --agents --claude-code  also works once there is a policy";
