//! The commands and their options.

use std::ffi::OsString;
use std::path::PathBuf;
use std::time::Duration;

use clap::builder::{PossibleValue, TypedValueParser};
use clap::{Args, Subcommand, ValueEnum};

use crate::worktree::{AttemptStatus, Force};

/// A command of the worktree tool.
#[derive(Debug, Subcommand)]
pub enum Command {
    /// Make a worktree that is ready to work in, and print its path
    #[command(visible_alias = "add")]
    Create(Create),
    /// List the linked worktrees, with their status, submission and size
    List {
        /// Only attempts with one of these statuses
        #[arg(long, value_delimiter = ',')]
        status: Vec<AttemptStatus>,
    },
    /// Set an attempt's status in the manifest
    Mark {
        /// The attempt
        #[arg(long, value_name = "ID")]
        run_id: String,
        /// Its new status
        #[arg(long)]
        status: AttemptStatus,
    },
    /// Remove a worktree; `restore` undoes it for 7 days
    Remove {
        /// The worktree
        path: PathBuf,
        #[command(flatten)]
        forcing: Forcing,
    },
    /// Bring a removed worktree back, or list those that can be
    Restore {
        /// The name that the removal gave, or the worktree's path, folder name or branch
        name: Option<PathBuf>,
        /// Put it here instead of where it was
        #[arg(long, value_name = "PATH", requires = "name")]
        to: Option<PathBuf>,
    },
    /// Remove the attempts that are over
    Cleanup {
        /// The statuses to take
        #[arg(long, value_delimiter = ',', default_value = "rejected,escalated")]
        status: Vec<AttemptStatus>,
        /// Only attempts that were created this long ago, such as 24h or 7d
        #[arg(long, value_name = "DURATION", value_parser = humantime::parse_duration)]
        older_than: Option<Duration>,
        #[command(flatten)]
        forcing: Forcing,
        /// Say what would be removed, and change nothing
        #[arg(long)]
        dry_run: bool,
    },
    /// Report orphans, entries without a worktree, and unused bases
    Gc {
        /// Remove them; uncommitted work still saves a worktree
        #[arg(long, visible_alias = "force", overrides_with = "apply")]
        apply: bool,
        /// Accepted for scripts; gc never asks
        #[arg(long)]
        yes: bool,
    },
    /// Finish or roll back what a killed process has left
    Repair,
    /// Let files that equal the target's share disk blocks again
    Compact {
        /// One worktree [default: all]
        path: Option<PathBuf>,
    },
    /// Run a program whose own `git worktree add` calls get these worktrees
    Exec {
        /// The program
        program: OsString,
        /// Its arguments
        #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
        args: Vec<OsString>,
    },
    /// Serve a call of git that was made under `exec`
    #[command(hide = true)]
    Intercept {
        /// The real git
        git: OsString,
        /// The call's arguments
        #[arg(last = true)]
        args: Vec<OsString>,
    },
}

/// The options of `create`.
#[derive(Debug, Args)]
pub struct Create {
    /// Where to make it [default: .loop-worktrees/ID]
    #[arg(required_unless_present = "run_id")]
    pub path: Option<PathBuf>,
    /// The branch or commit to begin at [default: the target]
    #[arg(value_name = "BASE")]
    pub start: Option<OsString>,
    /// The same as BASE
    #[arg(long, conflicts_with = "start")]
    pub base: Option<OsString>,
    /// Make this branch [default: loop/ID, or the folder's name if no base is given]
    #[arg(short, long)]
    pub branch: Option<OsString>,
    /// Make no branch
    #[arg(long, conflicts_with = "branch")]
    pub detach: bool,
    /// List it in the manifest as this attempt
    #[arg(long, value_name = "ID", requires = "pattern")]
    pub run_id: Option<String>,
    /// The loop that the attempt belongs to
    #[arg(long, requires = "run_id", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    pub pattern: Option<String>,
    /// Do not clone the main worktree's `cache` folders
    #[arg(long)]
    pub no_cache: bool,
}

/// The option that lets a removal take unfinished work.
#[derive(Debug, Args)]
pub struct Forcing {
    /// Take uncommitted work too; it is kept aside for 7 days
    #[arg(
        long,
        short,
        action = clap::ArgAction::SetTrue,
        value_parser = clap::builder::BoolValueParser::new().map(|on| if on { Force::Yes } else { Force::No }),
    )]
    pub force: Force,
    /// Accepted for scripts; a removal never asks
    #[arg(long)]
    pub yes: bool,
}

impl ValueEnum for AttemptStatus {
    fn value_variants<'a>() -> &'a [Self] {
        &[Self::Active, Self::Rejected, Self::Escalated, Self::Merged, Self::Stale]
    }

    fn to_possible_value(&self) -> Option<PossibleValue> {
        Some(PossibleValue::new(self.to_string()))
    }
}
