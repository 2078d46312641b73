//! Times every command, as text and as JSON, on small and large repositories.
//!
//! `cargo bench --bench commands -- [--only PART,…] [--command WORDS] [--runs N] [--shrink N]`
//!
//! | part | what is large |
//! | --- | --- |
//! | `small` | nothing: 100 files, 5 worktrees, one landing |
//! | `files` | 100,000 files |
//! | `worktrees` | 500 worktrees |
//! | `history` | 50,000 commits |
//! | `queued` | 1,000 submissions behind a check that does not end; then the time to land them all |
//! | `commits` | one submission of 500 commits, under each strategy |
//! | `growth` | 100,000 decided submissions, against a store with one |
//!
//! `--command` keeps the commands that begin with those words. `--shrink 10` divides each large
//! size by ten, to show whether a cost grows faster than its input.
//!
//! The check is `true`. A time runs from the command's start to its exit, and is the median of the
//! runs; before each, weir's background work has ended. One earlier run, under GNU `time`, warms the
//! caches and gives the peak memory of the largest among the command and its git calls. During that
//! run the runner's peak is sampled, and git's trace counts the git processes of both, a figure
//! that a busy machine does not blur. It exits 1 if a command fails. Linux only.

#![allow(clippy::unwrap_used)]

mod cases;
mod scale;
mod stage;
#[path = "../support/mod.rs"]
mod support;

use std::process::ExitCode;

use cases::CASES;
use clap::{Parser, ValueEnum};
use stage::{Size, Stage};

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
enum Part {
    Small,
    Files,
    Worktrees,
    History,
    Queued,
    Commits,
    Growth,
}

#[derive(Parser)]
struct Arguments {
    #[arg(long, value_delimiter = ',')]
    only: Vec<Part>,
    #[arg(long, default_value = "")]
    command: String,
    #[arg(long, default_value_t = 3, value_parser = clap::value_parser!(u16).range(1..))]
    runs: u16,
    #[arg(long, default_value_t = 1, value_parser = clap::value_parser!(u16).range(1..=100))]
    shrink: u16,
}

fn main() -> ExitCode {
    let Arguments { only, command, runs, shrink } = support::arguments();
    let shrunk = |size: usize| size / usize::from(shrink);
    let small = Size::SMALL;
    let mut failed = false;
    for part in if only.is_empty() { Part::value_variants() } else { &only } {
        let size = match part {
            Part::Small => small,
            Part::Files => Size { files: shrunk(100_000), ..small },
            Part::Worktrees => Size { worktrees: shrunk(500), ..small },
            Part::History => Size { commits: shrunk(50_000), ..small },
            Part::Queued => Size { queued: shrunk(1000), ..small },
            Part::Commits => {
                scale::long_submission(shrunk(500), runs);
                continue;
            }
            Part::Growth => {
                scale::growth(shrunk(100_000));
                continue;
            }
        };
        failed |= !time_commands(size, &command, runs);
    }
    u8::from(failed).into()
}

/// Prints the table of one repository. Returns whether every command worked.
fn time_commands(size: Size, words: &str, runs: u16) -> bool {
    let stage = Stage::new(size, "merge");
    let cases = CASES.iter().filter(|case| case.args.starts_with(words));
    let mut worked = true;
    let mut rows = Vec::new();
    for case in cases.filter(|case| size.queued == 0 || !case.needs_a_verdict) {
        rows.push(stage.row(case, runs).unwrap_or_else(|run| {
            eprintln!("{run:#?}");
            worked = false;
            vec![case.args.into(), format!("exit {}", run.code)]
        }));
    }
    rows.extend(stage.drain());
    support::print_table(&size.to_string(), stage::HEADER, rows);
    worked
}
