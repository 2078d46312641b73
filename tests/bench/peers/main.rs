//! How long agents wait with weir, with worktrunk under a lock, and with mergetrain.
//!
//! `cargo bench --bench peers -- [--seeds N] [--only WORKLOAD,…] [--tools weir,worktrunk,mergetrain]`
//!
//! `wt`, `flock` and `mergetrain` must be on the path. Every tool gets the same work in a fresh
//! repository that has had one landing, with every worktree made and committed before the clock
//! starts. The seed picks which submissions are broken and when each arrives. A wait runs from an
//! agent's submit to its return with a verdict; weir and worktrunk have removed the worktree by
//! then. A run fails unless exactly the good submissions landed.
//!
//! Each cell is the median over the seeds of the mean wait, with the checks that were started. The
//! ratio is the best peer's cell divided by weir's. The peers have no slots and do not read a
//! check's output, so they run once for each distinct list of arrivals, whichever rows and seeds
//! share it. The rows of one submission are the mean of five, one after the other; there
//! mergetrain's agent runs `git worktree remove` too.
//!
//! Two workloads are weir's alone: `idle`, see [`idle`], and, only if named, `build`, see [`build`].

#![allow(clippy::unwrap_used)]

mod build;
mod idle;
mod race;
#[path = "../support/mod.rs"]
mod support;
mod tools;
mod workloads;

use std::collections::HashMap;

use clap::Parser;
use clap::builder::PossibleValuesParser;
use race::Outcome;
use support::median;
use tools::Tool;
use workloads::{Setup, WORKLOADS, Work, Workload};

#[derive(Parser)]
struct Arguments {
    #[arg(long, default_value_t = 3, value_parser = clap::value_parser!(u64).range(1..))]
    seeds: u64,
    #[arg(long, value_delimiter = ',', value_parser = names())]
    only: Vec<String>,
    #[arg(long, value_delimiter = ',', default_value = "weir,worktrunk,mergetrain")]
    tools: Vec<Tool>,
}

fn names() -> PossibleValuesParser {
    WORKLOADS.iter().map(|workload| workload.name).chain(["idle", "build"]).into()
}

fn main() {
    let Arguments { seeds, only, tools } = support::arguments();
    let is_named = |name: &str| only.iter().any(|named| named == name);
    let is_wanted = |name: &str| only.is_empty() || is_named(name);
    let workloads: Vec<_> = WORKLOADS.iter().filter(|workload| is_wanted(workload.name)).collect();
    if !workloads.is_empty() {
        compare(&workloads, &tools, seeds);
    }
    if is_wanted("idle") {
        idle::measure();
    }
    if is_named("build") {
        build::measure(seeds);
    }
}

fn compare(workloads: &[&Workload], tools: &[Tool], seeds: u64) {
    tools.iter().for_each(|tool| tool.require());
    let mut peers: HashMap<(Tool, Work), Outcome> = HashMap::new();
    let mut measure = |tool: Tool, workload: &Workload, seed: u64| {
        let work = workload.work(seed);
        let run = |setup: Setup| {
            let outcome = race::run(tool, &work, setup);
            eprintln!("{}, {tool}, seed {seed}: {outcome}", workload.name);
            outcome
        };
        match tool {
            Tool::Weir => run(workload.setup),
            _ => *peers.entry((tool, work.clone())).or_insert_with(|| run(Setup::NAMED)),
        }
    };
    let row = |workload: &&Workload| {
        let cell = |&tool: &Tool| {
            let outcomes: Vec<_> = (0..seeds).map(|seed| measure(tool, workload, seed)).collect();
            let middle = |figure: fn(&Outcome) -> f64| median(outcomes.iter().map(figure));
            (tool, Outcome { wait: middle(|one| one.wait), runs: middle(|one| one.runs) })
        };
        let cells: Vec<_> = tools.iter().map(cell).collect();
        let best = |of_weir: bool| {
            let side = cells.iter().filter(|(tool, _)| (*tool == Tool::Weir) == of_weir);
            side.map(|(_, outcome)| outcome.wait).reduce(f64::min)
        };
        let ratio = best(false).zip(best(true)).map(|(peer, weir)| format!("{:.1}x", peer / weir));
        [workload.name.into(), workload.description.into()]
            .into_iter()
            .chain(cells.iter().map(|(_, outcome)| outcome.to_string()))
            .chain([ratio.unwrap_or_default(), format!("{}x", workload.goal)])
            .collect()
    };
    let header = ["name", "workload"].map(String::from).into_iter();
    support::print_table(
        &format!("Mean wait and check runs, median of {seeds} seeds"),
        header
            .chain(tools.iter().map(Tool::to_string))
            .chain(["best peer ÷ weir", "goal"].map(String::from)),
        workloads.iter().map(row),
    );
}
