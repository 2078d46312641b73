//! The soak: many agents submit to one repository while things go wrong, under each strategy.
//!
//! `cargo bench --bench soak -- [--agents N] [--submissions N] [--seed N] [--slots N] [--strategy NAME]`
//!
//! Each agent takes change after change through a worktree of its own and the real `weir submit`.
//! Some changes are broken, conflict, are withdrawn or get a new head; each second try comes on top
//! of `--submissions`. Meanwhile checks flake, a person commits to the target, `git gc` runs, and
//! waiters, the runner and checks get `kill -9`. The seed fixes the changes and the mishaps, not
//! their timing. Afterwards [`run::check`] judges what happened without a look at weir's store.
//!
//! It exits 1 on any fault, and keeps that run's folder. Linux only. `cargo test --test short_soak`
//! runs a short form, and shows that the checker catches planted faults.

#![allow(clippy::unwrap_used)]

mod run;
#[path = "../support/mod.rs"]
mod support;

use std::collections::{BTreeMap, BTreeSet};
use std::process::ExitCode;
use std::time::Instant;

use clap::Parser;
use run::{Size, Soak};

const STRATEGIES: [&str; 3] = ["merge", "rebase", "squash"];

#[derive(Parser)]
struct Arguments {
    #[arg(long, default_value_t = 100)]
    agents: usize,
    #[arg(long, default_value_t = 2000)]
    submissions: usize,
    #[arg(long, default_value_t = 1)]
    seed: u64,
    #[arg(long, default_value_t = 4)]
    slots: usize,
    #[arg(long, value_delimiter = ',', value_parser = STRATEGIES, default_values = STRATEGIES)]
    strategy: Vec<String>,
}

fn main() -> ExitCode {
    let Arguments { agents, submissions, seed, slots, strategy } = support::arguments();
    let size = Size { agents, changes: submissions, slots };
    let columns: Vec<_> = strategy.iter().map(|strategy| soak(strategy, size, seed)).collect();
    let names: BTreeSet<_> = columns.iter().flat_map(BTreeMap::keys).collect();
    support::print_table(
        &format!("{agents} agents, {submissions} changes, {slots} slots, seed {seed}"),
        [String::new()].iter().chain(&strategy),
        names.into_iter().map(|name| {
            let counts = columns.iter().map(|column| column.get(name).unwrap_or(&0).to_string());
            [name.clone()].into_iter().chain(counts).collect()
        }),
    );
    u8::from(columns.iter().any(|column| column["faults"] > 0)).into()
}

/// Runs and checks one soak, and returns its counts.
fn soak(strategy: &str, size: Size, seed: u64) -> BTreeMap<String, usize> {
    let began = Instant::now();
    let soak = Soak::run(strategy, size, seed);
    let mut counts = soak.counts();
    counts.insert("seconds".into(), began.elapsed().as_secs() as usize);
    let faults = run::check(&soak);
    counts.insert("faults".into(), faults.len());
    for (fault, detail) in &faults {
        eprintln!("{strategy}: {fault:?}: {detail}");
    }
    if !faults.is_empty() {
        eprintln!("{strategy}: the run's files are in {}", soak.keep().display());
    }
    counts
}
