//! A crash at each step between a write to the store and its effect.

#![cfg(debug_assertions)]

use super::support::*;
use crate::lab::{Cmd, Dir, Lab};

fn crashing_at(lab: &Lab, tree: &Dir, command: &str, point: &str) -> Cmd {
    tree.call(command)
        .env("WEIR_CRASH_AT", point)
        .env("WEIR_CRASH_MARK", lab.root.path.join("crashed"))
}

fn after_a_crash_at(points: &[&str], strategy: &str) {
    for point in points {
        let lab = lab_under(strategy);
        let tree = lab.work("fix", "good");
        tree.write("secret.env", "only copy");
        lab.repo.commit("meanwhile.txt", "good");
        lab.repo.write("base.txt", "mine");
        crashing_at(&lab, &tree, "submit", point).run();
        assert!(lab.root.join("crashed").exists(), "{point} was not reached");
        let done = submit(&lab.repo, "-C ../fix", 0);
        assert_eq!((id(&done), landings(&lab).len()), (1, 1), "{point}");
        assert_eq!(lab.repo.git(&["status", "--porcelain"]), " M base.txt", "{point}");
        assert!(lab.landed("fix.txt") && !tree.exists(), "{point}");
        await_runner_exit(&lab);
        assert_eq!(lab.repo.git(&["for-each-ref", "refs/weir", "refs/heads/fix"]), "", "{point}");
        lab.repo.weir("worktree restore fix").code(0);
        assert_eq!(tree.read("secret.env"), "only copy", "{point}");
    }
}

#[test]
fn a_crash_of_the_waiter_is_carried_on_from() {
    after_a_crash_at(
        &["enqueue-vetted", "enqueue-recorded", "wait-ended", "release-ran", "release-recorded"],
        "merge",
    );
}

#[test]
fn a_crash_in_a_check_is_carried_on_from() {
    after_a_crash_at(
        &["check-recorded", "check-started", "check-ended", "check-remembered"],
        "rebase",
    );
}

const LANDING: [&str; 5] =
    ["land-journaled", "land-locked", "land-checked-out", "land-moved", "land-recorded"];

#[test]
fn a_crash_in_a_landing_is_carried_on_from() {
    STRATEGIES.iter().for_each(|strategy| after_a_crash_at(&LANDING, strategy));
}

/// Leaves a landing interrupted at a point, with no runner alive.
fn interrupt(lab: &Lab, tree: &Dir, point: &str) {
    tree.call("enqueue").env("WEIR_CRASH_AT", "enqueue-recorded").run().code(-9);
    crashing_at(lab, tree, "step", point).run().code(-9);
}

#[test]
fn a_commit_made_after_a_crash_never_undoes_the_landing() {
    for point in LANDING {
        let lab = Lab::new();
        let tree = lab.work("fix", "good");
        interrupt(&lab, &tree, point);
        lab.repo.sh("echo mine > base.txt; git -c core.filesRefLockTimeout=60000 commit -qam mine");
        submit(&tree, "", 0);
        assert!(lab.landed("fix.txt"), "{point}");
        assert_eq!(
            [lab.repo.read("base.txt"), lab.repo.git(&["status", "--porcelain"])],
            ["mine\n", ""],
            "{point}"
        );
    }
}

#[test]
fn work_that_a_commit_swept_up_after_a_crash_does_not_conflict_with_itself() {
    for (strategy, stacked) in STRATEGIES.into_iter().flat_map(|it| [(it, false), (it, true)]) {
        let lab = lab_under(strategy);
        let (below, above) = (lab.work("fix", "first"), lab.worktree("above"));
        if stacked {
            below.call("enqueue").env("WEIR_CRASH_AT", "enqueue-recorded").run().code(-9);
        }
        above.git(&["merge", "-q", "fix"]);
        let head = above.commit("fix.txt", "second");
        interrupt(&lab, &above, "land-checked-out");
        lab.repo.sh("echo mine > base.txt; git -c core.filesRefLockTimeout=60000 commit -qam mine");
        submit(&above, "", 0);
        if stacked {
            submit(&below, "", 0);
        } else if strategy == "merge" {
            assert_eq!(lab.repo.git(&["merge-base", "main", &head]), head);
        }
        assert_eq!(lab.repo.git(&["show", "main:fix.txt"]), "second", "{strategy}");
    }
}

#[test]
fn work_that_a_commit_swept_up_only_in_part_still_lands_whole() {
    let lab = lab_under("squash");
    let tree = lab.work("fix", "good");
    tree.commit("more.txt", "good");
    interrupt(&lab, &tree, "land-checked-out");
    lab.repo.sh("git -c core.filesRefLockTimeout=60000 commit -qm mine fix.txt");
    submit(&tree, "", 0);
    assert!(lab.landed("fix.txt") && lab.landed("more.txt"));
}

#[test]
fn files_that_were_half_written_are_not_taken_for_local_edits() {
    let lab = Lab::new();
    let tree = lab.work("fix", "good");
    tree.commit("base.txt", "new\n");
    interrupt(&lab, &tree, "land-journaled");
    lab.repo.sh("echo new > base.txt; printf good > fix.txt");
    tree.weir("withdraw").code(3).says("landing");
    submit(&tree, "", 0);
    assert_eq!(lab.repo.git(&["status", "--porcelain"]), "");
}

#[test]
fn an_edit_made_after_a_crash_is_not_overwritten() {
    let lab = Lab::new();
    let tree = lab.worktree("fix");
    tree.commit("base.txt", "new\n");
    interrupt(&lab, &tree, "land-journaled");
    lab.repo.write("base.txt", "mine\n");
    tree.call("submit").spawn().until("local edits are in the way");
    assert_eq!(lab.repo.read("base.txt"), "mine\n");
}

#[test]
fn a_runner_that_keeps_dying_ends_the_wait() {
    let lab = Lab::new();
    let tree = lab.work("fix", "good");
    assert_eq!(
        tree.call("submit --json").env("WEIR_CRASH_AT", "land-locked").run().code(1).json()["code"],
        "runner-failed"
    );
    submit(&tree, "", 0);
}
