//! One slot against two under a check that uses the processor: `cargo check` on a copy of weir.
//!
//! In a burst, six agents change one source file each, at once, and one of them breaks it. Every
//! slot's build cache is warm by then: two heads were checked side by side first. The figures are
//! the medians over one burst for each seed. Cargo runs offline, on the caller's downloads.

use std::time::Duration;

use crate::race::{self, Agent, Outcome, RUNS};
use crate::support::{self, Lab, median};
use crate::tools::Tool;
use crate::workloads::{Arrival, arrivals};

const AGENTS: usize = 6;
const BROKEN: usize = 1;

pub fn measure(seeds: u64) {
    let row = |slots: usize| {
        let lab = copy_of_weir(slots);
        let bursts: Vec<_> = (0..seeds).map(|seed| burst(&lab, seed)).collect();
        let middle = |figure: fn(&Outcome) -> f64| median(bursts.iter().map(figure));
        let outcome = Outcome { wait: middle(|one| one.wait), runs: middle(|one| one.runs) };
        vec![slots.to_string(), outcome.to_string()]
    };
    support::print_table(
        &format!("`cargo check`: {AGENTS} at once, {BROKEN} broken, median of {seeds} seeds"),
        ["slots", "mean wait (check runs)"],
        [1, 2].map(row),
    );
}

fn copy_of_weir(slots: usize) -> Lab {
    let lab = Lab::without_policy();
    lab.repo.git(&["fetch", "-q", env!("CARGO_MANIFEST_DIR"), "HEAD"]);
    lab.repo.git(&["reset", "-q", "--hard", "FETCH_HEAD"]);
    let home = |variable: &str, default: &str| {
        let named = std::env::var_os(variable).map(Into::into);
        let path = named.unwrap_or_else(|| std::env::home_dir().unwrap().join(default));
        format!("{variable}={}", shlex::try_quote(path.to_str().unwrap()).unwrap())
    };
    let homes = [home("CARGO_HOME", ".cargo"), home("RUSTUP_HOME", ".rustup")].join(" ");
    let check = format!("echo >> ~/{RUNS}; {homes} cargo check --offline");
    lab.check_with(&check, &format!("[queue]\nslots = {slots}\ncache = ['target']"));
    let warm = |slot| {
        let name = format!("warm-{slot}");
        let agent = Agent::prepare(&lab, name, "src/lib.rs".into(), Arrival::default());
        lab.root.join(agent.name)
    };
    let trees: Vec<_> = (0..slots).map(warm).collect();
    std::thread::scope(|scope| {
        for tree in &trees {
            scope.spawn(|| {
                let look = || tree.weir("check --timeout 60s");
                std::iter::repeat_with(look).find(|run| run.code != 5).unwrap().code(0);
            });
        }
    });
    lab
}

fn burst(lab: &Lab, seed: u64) -> Outcome {
    let files = lab.repo.git(&["ls-files", "src/base/*.rs"]);
    let prepare = |(number, (file, arrival)): (usize, (&str, Arrival))| {
        Agent::prepare(lab, format!("work-{seed}-{number}"), file.into(), arrival)
    };
    let plan = files.lines().zip(arrivals(AGENTS, BROKEN, Duration::ZERO, seed));
    let agents: Vec<_> = plan.enumerate().map(prepare).collect();
    race::round(lab, Tool::Weir, &agents, false)
}
