//! A short seeded soak under each strategy, and proof that its checker can fail.

#![allow(clippy::unwrap_used)]

mod run;
#[path = "../support/mod.rs"]
mod support;

use run::{Fault, Size, Soak};

fn short_soak(strategy: &str, seed: u64) {
    let soak = Soak::run(strategy, Size { agents: 8, changes: 40, slots: 2 }, seed);
    assert_eq!(run::check(&soak), []);
    let counts = soak.counts();
    assert!(counts["verdict: landed"] >= 39 && counts["verdict: check-failed"] == 3, "{counts:#?}");
}

#[test]
fn merging_survives_a_short_soak() {
    short_soak("merge", 1);
}

#[test]
fn rebasing_survives_a_short_soak() {
    short_soak("rebase", 2);
}

#[test]
fn squashing_survives_a_short_soak() {
    short_soak("squash", 3);
}

#[test]
fn the_checker_catches_planted_faults() {
    let soak = Soak::run("merge", Size { agents: 1, changes: 0, slots: 1 }, 0);
    let repo = &soak.lab.repo;
    let mut known = run::check(&soak);
    assert_eq!(known, []);
    let mut finds = |expected: &[Fault]| {
        let found = run::check(&soak);
        let new = found.iter().filter(|finding| !known.contains(finding));
        assert_eq!(new.map(|(fault, _)| *fault).collect::<Vec<_>>(), expected, "{found:#?}");
        known = found;
    };

    repo.sh("git commit -q --allow-empty -m 'Write last: fine'");
    finds(&[Fault::LandedTwice]);
    repo.sh("git reset -q --hard HEAD~");
    finds(&[Fault::Rewound]);
    repo.commit("unchecked.txt", "fine\n");
    finds(&[Fault::Unchecked]);
    repo.sh("TMPDIR=$HOME sh ~/check.sh >/dev/null 2>&1");
    // A pass after the fact excuses nothing, and this check leaves its child behind.
    finds(&[Fault::LeftoverProcess]);
    repo.commit("changes/other", "broken\n");
    finds(&[Fault::Unchecked, Fault::Unwanted]);
    repo.sh("git rm -q changes/last; git commit -qm Drop");
    finds(&[Fault::Unchecked, Fault::Lost]);
    soak.ledger().ignored.insert("notes that were not kept".into());
    finds(&[Fault::Lost]);
    repo.sh("git update-ref refs/weir/heads/1 main");
    finds(&[Fault::LeftoverRef]);
    repo.sh("git worktree add -q --detach ../elsewhere");
    finds(&[Fault::LeftoverWorktree]);
    repo.sh("rm base.txt");
    finds(&[Fault::Damage]);
    repo.write(".git/weir/runner.log", "error: planted\n");
    finds(&[Fault::Crash]);
}
