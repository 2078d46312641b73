//! Judges a finished soak from git, the disk, the checks' log and the agents' account.
//!
//! It never asks weir, and never reads weir's store.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::fs;

use super::ledger::{self, Ledger};
use super::scene::Soak;
use crate::support::{self, Dir, Lab};

/// A broken promise.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fault {
    /// A good change was blamed, a broken one was said to land, or a command did not recover.
    WrongAnswer,
    /// The target moved to a tree that had not passed.
    Unchecked,
    /// The target moved to a commit that does not descend from the one before.
    Rewound,
    /// A commit is in the target's history more than once.
    LandedTwice,
    /// The target lacks landed work, or an ignored file is nowhere to be found.
    Lost,
    /// The target has something that was broken, withdrawn or never submitted.
    Unwanted,
    /// The target's checkout does not match it, or `git fsck` objects.
    Damage,
    /// A runner ended by an error or a panic of its own, which the kills would otherwise hide.
    Crash,
    LeftoverRef,
    LeftoverWorktree,
    LeftoverProcess,
}

type Findings = Vec<(Fault, String)>;

/// All that is wrong, each with what it is about.
pub fn check(soak: &Soak) -> Findings {
    let (lab, ledger) = (&soak.lab, &*soak.ledger());
    [
        all(Fault::WrongAnswer, &ledger.wrong_answers),
        leftovers(lab),
        positions(lab, ledger),
        history(&lab.repo),
        contents(&lab.repo, ledger),
        ignored_files(lab, ledger),
        damage(&lab.repo),
        all(Fault::Crash, lab.repo.read(".git/weir/runner.log").lines()),
    ]
    .concat()
}

fn all(fault: Fault, cases: impl IntoIterator<Item = impl ToString>) -> Findings {
    cases.into_iter().map(|case| (fault, case.to_string())).collect()
}

/// Every position of the target follows from the last, and had passed unless a person put it there.
fn positions(lab: &Lab, ledger: &Ledger) -> Findings {
    let notes = ledger::notes(lab);
    // Backwards, so that the earliest pass of a tree is the one that stays.
    let passes = notes.iter().rev().filter(|note| note.event == "passed");
    let passed_at: HashMap<_, _> = passes.map(|note| (&*note.tree, note.positions)).collect();
    let reflog = lab.repo.git(&["log", "-g", "--format=%H %T", "refs/heads/main"]);
    let positions: Vec<_> = reflog.lines().rev().filter_map(|line| line.split_once(' ')).collect();
    let mut findings = Vec::new();
    for (earlier, &[(old, old_tree), (new, tree)]) in (1..).zip(positions.array_windows()) {
        let had_passed = passed_at.get(tree).is_some_and(|at| *at <= earlier);
        if !had_passed && tree != old_tree && !ledger.outside.contains(new) {
            findings.push((Fault::Unchecked, new.into()));
        }
        if lab.repo.cmd("git").args(["merge-base", "--is-ancestor", old, new]).run().code != 0 {
            findings.push((Fault::Rewound, format!("from {old} to {new}")));
        }
    }
    findings
}

/// Every commit has a subject of its own, which each strategy keeps as a line of some message.
fn history(repo: &Dir) -> Findings {
    let messages = repo.git(&["log", "--format=%B", "main"]);
    let mut seen = BTreeSet::new();
    let subjects = messages.lines().filter(|line| line.starts_with("Write "));
    all(Fault::LandedTwice, subjects.filter(|subject| !seen.insert(*subject)))
}

/// The target has each line that landed once, and no other.
fn contents(repo: &Dir, ledger: &Ledger) -> Findings {
    let lines = ledger
        .lines
        .iter()
        .flat_map(|(file, lines)| lines.iter().map(move |line| (format!("main:{file}:{line}"), 1)));
    let mut missing: BTreeMap<_, i32> = lines.collect();
    for line in repo.git(&["grep", "", "main", "--", "changes"]).lines() {
        *missing.entry(line.into()).or_default() -= 1;
    }
    let wrong = missing.into_iter().filter(|(_, count)| *count != 0);
    wrong
        .map(|(line, count)| (if count > 0 { Fault::Lost } else { Fault::Unwanted }, line))
        .collect()
}

/// Every ignored file of a removed worktree is still somewhere on the disk.
fn ignored_files(lab: &Lab, ledger: &Ledger) -> Findings {
    let files = walkdir::WalkDir::new(&lab.root.path).into_iter().flatten();
    let notes = files.filter(|file| file.file_name() == "notes.env");
    let found: BTreeSet<_> =
        notes.filter_map(|file| fs::read_to_string(file.path()).ok()).collect();
    all(Fault::Lost, ledger.ignored.difference(&found))
}

fn damage(repo: &Dir) -> Findings {
    let fsck = repo.cmd("git").args(["fsck", "--no-dangling"]).run();
    let status = repo.git(&["status", "--porcelain"]);
    all(Fault::Damage, status.lines().chain((fsck.code != 0).then_some(&*fsck.stderr)))
}

/// Nothing is left but the target, its checkout, and commits that are kept aside for a while.
fn leftovers(lab: &Lab) -> Findings {
    let processes = support::processes(lab);
    let refs = lab.repo.git(&["for-each-ref", "--format=%(refname)"]);
    let is_left = |name: &&str| *name != "refs/heads/main" && !name.starts_with("refs/weir-kept/");
    let folders = [lab.root.path.join("trees"), lab.repo.path.join(".git/worktrees")];
    let worktrees = folders.into_iter().flat_map(fs::read_dir).flatten().flatten();
    [
        all(Fault::LeftoverProcess, processes.iter().map(|process| process.args.join(" "))),
        all(Fault::LeftoverRef, refs.lines().filter(is_left)),
        all(Fault::LeftoverWorktree, worktrees.map(|entry| entry.path().display().to_string())),
    ]
    .concat()
}
