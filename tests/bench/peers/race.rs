//! Gives one tool one piece of work, times its agents, and verifies what landed.

use std::thread::{scope, sleep};
use std::time::{Duration, Instant};

use crate::support::{self, Lab, timed};
use crate::tools::Tool;
use crate::workloads::{Arrival, Setup, Work};

/// The file, in the lab's home folder, to which each run of a check adds a line.
pub const RUNS: &str = "runs";

/// What a round cost.
#[derive(Clone, Copy)]
pub struct Outcome {
    /// The mean wait, in seconds.
    pub wait: f64,
    /// The runs of the check that were started.
    pub runs: f64,
}

impl std::fmt::Display for Outcome {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let digits = if self.wait < 1.0 { 3 } else { 1 };
        write!(f, "{:.digits$} s ({})", self.wait, self.runs)
    }
}

/// An agent whose worktree is ready.
pub struct Agent {
    /// The name of its worktree and its branch.
    pub name: String,
    /// The file to which its commit has added a line with that name.
    pub file: String,
    pub arrival: Arrival,
}

impl Agent {
    /// Makes the worktree and the commit. The line is a comment in Rust, unless it is broken.
    pub fn prepare(lab: &Lab, name: String, file: String, arrival: Arrival) -> Self {
        let line = if arrival.is_broken { "broken" } else { "//" };
        let commit =
            format!("echo '{line} {name}' >> {file}; git add {file}; git commit -qm {name}");
        lab.worktree(&name).sh(&commit);
        Self { name, file, arrival }
    }
}

/// The mean over the work's rounds.
pub fn run(tool: Tool, work: &Work, setup: Setup) -> Outcome {
    let lab = support::repository(work.files, 0);
    let (runs, seconds) = (lab.root.join("home").join(RUNS), work.check.as_secs());
    let nap = if seconds > 0 { format!("sleep {seconds}") } else { String::new() };
    let grep = if setup.names_files { "grep -l" } else { "grep -q" };
    lab.repo.write("check.sh", format!("echo >> {}\n{nap}\n! {grep} broken *.txt\n", runs.str()));
    let daemons = tool.install(&lab, setup.slots);
    let play = |number: usize, arrivals: &[Arrival]| {
        let prepare = |(agent, arrival): (usize, &Arrival)| {
            let name = format!("work-{number}-{agent}");
            Agent::prepare(&lab, name.clone(), format!("{name}.txt"), *arrival)
        };
        let agents: Vec<_> = arrivals.iter().enumerate().map(prepare).collect();
        come_to_rest(&lab, daemons);
        round(&lab, tool, &agents, work.with_removal)
    };
    play(0, &[Arrival::default()]);
    let rounds: Vec<_> = (1..).zip(&work.rounds).map(|(n, arrivals)| play(n, arrivals)).collect();
    let mean =
        |figure: fn(&Outcome) -> f64| rounds.iter().map(figure).sum::<f64>() / rounds.len() as f64;
    Outcome { wait: mean(|round| round.wait), runs: mean(|round| round.runs) }
}

/// Lets the last round's background work end, and the disk catch up with the set-up.
fn come_to_rest(lab: &Lab, daemons: usize) {
    let began = Instant::now();
    while support::processes(lab).len() > daemons {
        assert!(began.elapsed().as_secs() < 600, "no rest: {:#?}", support::processes(lab));
        sleep(Duration::from_millis(20));
    }
    lab.root.sh("sync -f .");
}

/// Lets the agents submit, and makes sure that exactly the good ones land and hear so.
pub fn round(lab: &Lab, tool: Tool, agents: &[Agent], with_removal: bool) -> Outcome {
    let home = lab.root.join("home");
    home.write(RUNS, "");
    let act = |Agent { name, arrival, .. }: &Agent| {
        sleep(arrival.after);
        timed(|| tool.submit(lab, name, with_removal))
    };
    let waits: Vec<_> = scope(|scope| {
        let threads: Vec<_> = agents.iter().map(|agent| scope.spawn(|| act(agent))).collect();
        threads.into_iter().map(|thread| thread.join().unwrap()).collect()
    });
    let destination = tool.destination(lab);
    for (Agent { name, file, arrival }, (_, run)) in agents.iter().zip(&waits) {
        let find = destination.cmd("git").args(["grep", "-qw", name, "main", "--", file]);
        let (landed, heard_so) = (find.run().code == 0, run.code == 0);
        let is_good = !arrival.is_broken;
        assert_eq!((landed, heard_so), (is_good, is_good), "{tool}, {name}: {run:#?}");
        assert!(!with_removal || !lab.root.join(name).join(file).exists(), "{tool} left {name}");
    }
    Outcome {
        wait: waits.iter().map(|(seconds, _)| seconds).sum::<f64>() / agents.len() as f64,
        runs: home.read(RUNS).lines().count() as f64,
    }
}
