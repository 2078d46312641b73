//! What weir says about itself: grouped help, shell completions and man pages.

use std::path::PathBuf;

use clap::{Args, CommandFactory, Subcommand};
use clap_complete::Shell;
use schemars::JsonSchema;
use serde::Serialize;

use super::args::{Command, Weir};
use super::context::Context;
use super::style::BOLD;
use crate::base::{Exit, IoContext, Result, text};

/// Each heading, with the command at which its part of [`Command`] begins.
const GROUPS: [(&str, &str); 5] = [
    ("submit", "Land work and remove the worktree"),
    ("enqueue", "Drive the queue (these never remove a worktree)"),
    ("status", "Watch the queue"),
    ("worktree", "Manage worktrees"),
    ("init", "Set up"),
];

/// The layout of `weir --help`; clap itself puts all commands under one heading.
pub fn help_template() -> String {
    let (heading, mut listing) = (BOLD.underline(), String::new());
    let commands = Command::augment_subcommands(clap::Command::default());
    for command in commands.get_subcommands().filter(|command| !command.is_hide_set()) {
        let (name, about) = (command.get_name(), command.get_about().cloned().unwrap_or_default());
        if let Some((_, title)) = GROUPS.iter().find(|(first, _)| *first == name) {
            listing += &format!("\n{heading}{title}:{heading:#}\n");
        }
        listing += &format!("  {BOLD}{name:13}{BOLD:#}{about}\n");
    }
    format!(
        "{{about}}\n\n{{usage-heading}} {{usage}}\n{listing}\n{heading}Options:{heading:#}\n{{options}}{{after-help}}"
    )
}

/// `weir completions`.
#[derive(Debug, Args)]
pub struct Completions {
    /// The shell
    shell: Shell,
}

/// The answer of `completions`.
#[derive(Serialize, JsonSchema)]
pub struct Script {
    /// The script that teaches the shell.
    script: String,
}

impl Completions {
    /// Prints the script.
    pub fn run(self, context: &Context) -> Exit {
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut Weir::command(), "weir", &mut script);
        let answer = Script { script: String::from_utf8_lossy(&script).into() };
        context.answer(&answer, || answer.script.clone())
    }
}

/// `weir man`.
#[derive(Debug, Args)]
pub struct Man {
    /// The folder to write them in
    #[arg(value_name = "DIR")]
    folder: PathBuf,
}

/// The answer of `man`.
#[derive(Serialize, JsonSchema)]
pub struct Pages {
    /// The folder that holds the pages.
    folder: String,
}

impl Man {
    /// Writes one page for each command.
    pub fn run(self, context: &Context) -> Result<Exit> {
        let folder = context.path(&self.folder)?;
        std::fs::create_dir_all(&folder)
            .and_then(|()| clap_mangen::generate_to(Weir::command(), &folder))
            .on("write in", &folder)?;
        let answer = Pages { folder: folder.display().to_string() };
        Ok(context
            .answer(&answer, || format!("wrote man pages in {}", text::one_line(&answer.folder))))
    }
}
