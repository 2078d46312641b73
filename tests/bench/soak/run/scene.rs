//! Sets the repository up, and runs agents and mishaps on it to the end.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, MutexGuard, mpsc};
use std::time::Duration;

use fastrand::Rng;

use super::ledger::{self, Ledger};
use super::plan::{self, Change, Course, Mishap};
use super::{agent, mishaps};
use crate::support::{self, Dir, Lab, Run};

/// The file to which contested changes add a line.
pub const CONTESTED: [&str; 3] = ["changes/list-a", "changes/list-b", "changes/list-c"];

/// How large a soak is.
#[derive(Clone, Copy)]
pub struct Size {
    pub agents: usize,
    pub changes: usize,
    pub slots: usize,
}

/// A repository under load, and the account of what was done to it.
pub struct Soak {
    pub lab: Lab,
    ledger: Mutex<Ledger>,
}

impl Soak {
    /// Runs a soak until every agent is done and weir has come to rest.
    pub fn run(strategy: &str, size: Size, seed: u64) -> Self {
        let soak = Self::new(strategy, size.slots);
        let mut rng = Rng::with_seed(seed);
        let changes = Mutex::new(plan::changes(size.changes, &mut rng).into_iter());
        let next = || changes.lock().unwrap().next();
        let at_work = AtomicUsize::new(size.agents);
        std::thread::scope(|scope| {
            let (soak, at_work) = (&soak, &at_work);
            // Failing a check takes a while, and would hold the other mishaps up.
            let [to_checks, to_others] = [(); 2].map(|()| {
                let ((cause, due), rng) = (mpsc::channel(), rng.fork());
                scope.spawn(move || mishaps::inflict(soak, due, rng, at_work));
                cause
            });
            for (to_checks, to_others) in vec![(to_checks, to_others); size.agents] {
                scope.spawn(move || {
                    while let Some(change) = next().filter(|_| !soak.has_gone_wrong()) {
                        match change.mishap {
                            Some(it @ (Mishap::Flake | Mishap::KillCheck)) => {
                                to_checks.send(it).unwrap()
                            }
                            Some(other) => to_others.send(other).unwrap(),
                            None => {}
                        }
                        agent::work(soak, &change);
                    }
                    at_work.fetch_sub(1, Ordering::Relaxed);
                });
            }
        });
        // What a killed runner leaves is the next one's to clear, so the last landing is a calm one.
        let (name, course) = ("last".into(), Course::Plain);
        agent::work(&soak, &Change { name, course, mishap: None, pause: Duration::ZERO });
        support::settle(&soak.lab, Duration::from_secs(30));
        soak
    }

    fn new(strategy: &str, slots: usize) -> Self {
        let soak = Self { lab: Lab::without_policy(), ledger: Mutex::default() };
        let Lab { root, repo, .. } = &soak.lab;
        root.write("home/check.sh", ledger::CHECK);
        root.write("home/checks.log", "");
        for file in CONTESTED {
            repo.write(file, "first\n");
            soak.ledger().expect(file, "first");
        }
        let queue = format!("[queue]\nstrategy = '{strategy}'\nslots = {slots}\nretries = 1");
        soak.lab.check_with("exec sh \"$HOME/check.sh\"", &queue);
        soak.ledger().outside.extend(repo.git(&["rev-list", "main"]).lines().map(String::from));
        soak
    }

    pub fn ledger(&self) -> MutexGuard<'_, Ledger> {
        self.ledger.lock().unwrap()
    }

    /// Whether so many answers were wrong that going on would teach nothing.
    fn has_gone_wrong(&self) -> bool {
        self.ledger().wrong_answers.len() >= 20
    }

    /// Runs a script until it succeeds: under load, git's commands lose races for git's own locks.
    pub fn insist(&self, dir: &Dir, script: &str) -> Result<Run, String> {
        let mut tries = 0;
        loop {
            let run = dir.cmd("sh").args(["-ec", script]).run();
            match (run.code, tries) {
                (0, _) => return Ok(run),
                (_, 50) => return Err(format!("`{script}` keeps failing: {}", run.stderr)),
                _ => tries += 1,
            }
            std::thread::sleep(Duration::from_millis(200));
        }
    }

    /// How often each thing happened.
    pub fn counts(&self) -> BTreeMap<String, usize> {
        let mut ledger = self.ledger();
        let mut counts = std::mem::take(&mut ledger.counts);
        counts.insert("submissions".into(), ledger.submissions.len());
        for note in ledger::notes(&self.lab) {
            *counts.entry(format!("checks that {}", note.event)).or_default() += 1;
        }
        counts
    }

    /// Ends the run's processes, and moves its files to where they stay.
    #[allow(dead_code, reason = "the tests keep nothing")]
    pub fn keep(self) -> PathBuf {
        let kept = self.lab.root.path.with_extension("kept");
        std::fs::rename(&self.lab.root.path, &kept).unwrap();
        kept
    }
}
