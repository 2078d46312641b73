//! Makes things go wrong. Only processes of the soak's own lab are signalled.
//!
//! A flake and a killed check are failures like any other, and `retries` + 1 of them may rightly
//! convict. So no change is in more than one run that is made to fail. Within that, any blame on a
//! good change is weir's fault.

use std::collections::HashSet;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc::Receiver;
use std::thread::sleep;
use std::time::{Duration, Instant};

use fastrand::Rng;
use rustix::process::Signal;

use super::ledger;
use super::plan::Mishap;
use super::scene::Soak;
use crate::support::{self, Process, Role};

/// How long a mishap waits for a victim.
const LOOKOUT: Duration = Duration::from_millis(500);

/// Inflicts each mishap that comes, until the agents are done.
pub fn inflict(soak: &Soak, due: Receiver<Mishap>, rng: Rng, agents_at_work: &AtomicUsize) {
    let mut fate = Fate { soak, rng, unlucky: HashSet::new(), outside_commits: 0 };
    for mishap in due.iter().filter(|_| agents_at_work.load(Ordering::Relaxed) > 0) {
        sleep(Duration::from_millis(fate.rng.u64(..300)));
        let began = Instant::now();
        while began.elapsed() < LOOKOUT {
            if fate.strike(mishap).is_some() {
                soak.ledger().count(format!("mishap: {mishap:?}"));
                break;
            }
            sleep(Duration::from_millis(50));
        }
    }
}

struct Fate<'a> {
    soak: &'a Soak,
    rng: Rng,
    /// The files of changes that have been in a run that was made to fail.
    unlucky: HashSet<String>,
    outside_commits: usize,
}

impl Fate<'_> {
    /// `None` if there is no victim just now.
    fn strike(&mut self, mishap: Mishap) -> Option<()> {
        let struck = match mishap {
            Mishap::Flake => self.fail_a_check(Signal::USR1)?,
            Mishap::KillCheck => self.fail_a_check(Signal::KILL)?,
            Mishap::KillRunner => self.any(Role::Runner)?.signal(Signal::KILL),
            Mishap::KillRunnerInLanding => {
                let runner = self.any(Role::Runner)?;
                self.await_landing()?;
                Process::in_lab(&self.soak.lab, runner.pid.as_raw_pid())?.signal(Signal::KILL)
            }
            Mishap::KillWaiter => self.any(Role::Waiter)?.signal(Signal::KILL),
            Mishap::KillWaitersGroup => self.any(Role::Waiter)?.kill_own_group(),
            Mishap::OutsideCommit => self.commit_outside(),
            Mishap::OutsideCommitInLanding => {
                self.await_landing().map(|()| self.commit_outside())?
            }
            Mishap::Gc => self.soak.lab.repo.cmd("git").args(["gc", "-q"]).run().code == 0,
        };
        struck.then_some(())
    }

    /// Half the time one that has a child, or a kill would hardly ever meet a waiter at work.
    fn any(&mut self, role: Role) -> Option<Process> {
        let mut all = support::processes(&self.soak.lab);
        let children = all.iter().filter(|process| process.role() == Role::Other);
        let busy: Vec<_> = children.filter_map(Process::parent).collect();
        all.retain(|process| process.role() == role);
        if self.rng.bool() && all.iter().any(|process| busy.contains(&process.pid)) {
            all.retain(|process| busy.contains(&process.pid));
        }
        self.rng.choice(all)
    }

    /// Returns while git holds the lock on the target; `None` if no landing comes soon.
    fn await_landing(&self) -> Option<()> {
        let lock = self.soak.lab.repo.join(".git/refs/heads/main.lock");
        let look = || {
            sleep(Duration::from_millis(1));
            lock.exists()
        };
        std::iter::repeat_with(look).take(3000).any(|is_held| is_held).then_some(())
    }

    /// Signals a check that is about to pass; `None` if none comes soon that may be made to fail.
    fn fail_a_check(&mut self, signal: Signal) -> Option<bool> {
        let home = self.soak.lab.root.join("home");
        home.write("linger", "");
        let look = || {
            sleep(Duration::from_millis(50));
            self.lingering_check()
        };
        let struck = std::iter::repeat_with(look)
            .take(40)
            .flatten()
            .next()
            .map(|check| check.signal(signal));
        std::fs::remove_file(home.path.join("linger")).unwrap();
        struck
    }

    /// A check that lingers, on changes that have all been spared so far.
    fn lingering_check(&mut self) -> Option<Process> {
        let lab = &self.soak.lab;
        let notes = ledger::notes(lab);
        notes.iter().rev().take(16).filter(|note| note.event == "lingered").find_map(|note| {
            Process::in_lab(lab, note.pid)?;
            let added = ["diff-tree", "-r", "--name-only", "--diff-filter=A", "main", &note.tree];
            let files = lab.repo.git(&added);
            if files.lines().any(|file| self.unlucky.contains(file)) {
                return None;
            }
            self.unlucky.extend(files.lines().map(String::from));
            Process::in_lab(lab, note.pid)
        })
    }

    /// Commits in the target's own checkout, as a person would.
    fn commit_outside(&mut self) -> bool {
        self.outside_commits += 1;
        let name = format!("outside-{}", self.outside_commits);
        let (repo, file) = (&self.soak.lab.repo, format!("changes/{name}"));
        repo.write(&file, "fine\n");
        let commit = format!("git add {file}; git commit -qm 'Write {name}'");
        let committed = self.soak.insist(repo, &commit);
        let commit = repo.git(&["rev-list", "-1", &format!("--grep=^Write {name}$"), "main"]);
        let mut ledger = self.soak.ledger();
        ledger.wrong_answers.extend(committed.err());
        ledger.outside.insert(commit);
        ledger.expect(&file, "fine");
        true
    }
}
