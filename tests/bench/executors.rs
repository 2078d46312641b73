//! Times one check under each executor.
//!
//! Start the cluster with `.ci/services`, set `SLURM_CONF`, and run `cargo bench --bench executors`.
//!
//! The check is `true`, in a repository of 1,000 small files. A time is that of `weir check` on a new
//! commit, from its start to its exit, so it includes the runner's start and the candidate's merge.
//! The first run of each executor fills its checkouts, and is shown apart. After it the executors
//! take turns, and each figure is the median of the rounds. The overhead is the difference from `local`.
//! sshd and Slurm are on loopback, so a real network adds its round trips; `ssh` logs in anew each time.

#![allow(clippy::unwrap_used)]

#[allow(dead_code, reason = "the tests use the rest")]
#[path = "../e2e/executors/rig.rs"]
mod rig;
#[allow(dead_code, reason = "the tests use the rest")]
#[path = "../e2e/executors/sshd.rs"]
mod sshd;
mod support;

use std::time::{Duration, Instant};

use clap::Parser;
use rig::{Engine, Rig};
use support::{self as lab, Dir, arguments, median, print_table, settle};

#[derive(Parser)]
struct Arguments {
    /// Warm runs of each executor
    #[arg(long, default_value_t = 15, value_parser = clap::value_parser!(u32).range(1..))]
    rounds: u32,
}

fn main() {
    let Arguments { rounds } = arguments();
    let engines = [("local", Engine::Local), ("ssh", Engine::Ssh), ("slurm", Engine::Slurm)];
    let benches = engines.map(|(_, engine)| prepare(engine));
    let times: Vec<_> = (0..=rounds)
        .map(|round| benches.each_ref().map(|(rig, tree)| time(rig, tree, round)))
        .collect();
    let warm = |column: usize| median(times[1..].iter().map(|round| round[column]));
    let rows = engines.iter().enumerate().map(|(column, (name, _))| {
        let figures = [times[0][column], warm(column), warm(column) - warm(0)];
        [name.to_string()].into_iter().chain(figures.map(|ms| format!("{ms:.0} ms"))).collect()
    });
    print_table("One check", ["executor", "first", "warm", "overhead"], rows);
}

fn prepare(engine: Engine) -> (Rig, Dir) {
    let rig = Rig::new(engine);
    (0..1000).for_each(|n| rig.lab.repo.write(format!("src/{}/{n}", n / 50), n.to_string()));
    rig.lab.check("true");
    let tree = rig.lab.worktree("work");
    (rig, tree)
}

fn time(rig: &Rig, tree: &Dir, round: u32) -> f64 {
    tree.commit("work.txt", &round.to_string());
    let began = Instant::now();
    rig.call(tree, "check").run().code(0);
    let took = began.elapsed();
    assert!(settle(&rig.lab, Duration::from_secs(30)).is_empty(), "the runner did not exit");
    took.as_secs_f64() * 1e3
}
