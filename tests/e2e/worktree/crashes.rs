//! A kill at each journal step leaves a whole worktree or none.

use serde_json::json;

use super::support::*;
use crate::lab::{Dir, Lab};

const BEFORE_THE_MOVE: [&str; 5] =
    ["remove-checked", "remove-released", "remove-hooked", "remove-journaled", "remove-kept"];
const AFTER_THE_MOVE: [&str; 5] = [
    "remove-moved",
    "remove-gathering",
    "remove-unregistered",
    "remove-branch-deleted",
    "remove-unlisted",
];
const BEFORE_IT_IS_WHOLE: [&str; 4] =
    ["create-journaled", "create-registered", "create-drawn", "create-filled"];
const ONCE_IT_IS_WHOLE: [&str; 3] = ["create-whole", "create-listed", "create-set-up"];

#[track_caller]
fn crash(dir: &Dir, args: &str, point: &str) {
    dir.call(args).env("WEIR_CRASH_AT", point).run().code(-9);
}

/// Repairs, and returns what was done.
#[track_caller]
fn repair(lab: &Lab) -> Vec<String> {
    let answer = lab.repo.weir("worktree repair --json").code(0).json();
    assert_eq!(answer["skipped"], json!([]));
    assert_eq!(lab.repo.weir("worktree repair --json").json()["repaired"], json!([]));
    each(&answer["repaired"], "outcome")
}

/// Asserts that the attempt `try` is there in every respect, or in none.
#[track_caller]
fn assert_whole(lab: &Lab, there: bool, point: &str) {
    let tree = lab.repo.join(".loop-worktrees/try");
    let listed = lab.repo.join(MANIFEST).exists() && !entries(lab).is_empty();
    let found = [tree.exists(), has_branch(lab, "loop/try"), registered(lab) == 1, listed];
    assert_eq!(found, [there; 4], "{point}");
    if there {
        assert_eq!(tree.sh("git status --porcelain; cat base.txt"), "base", "{point}");
        assert!(!lab.repo.git(&["worktree", "list"]).contains("locked"), "{point}");
    }
}

#[test]
fn a_killed_create_is_rolled_back_or_finished() {
    for point in BEFORE_IT_IS_WHOLE.into_iter().chain(ONCE_IT_IS_WHOLE) {
        let lab = Lab::without_policy();
        with_hooks(&lab, "post-create = 'touch ready.env'");
        crash(&lab.repo, "worktree create --run-id try --pattern test", point);
        let whole = ONCE_IT_IS_WHOLE.contains(&point);
        assert_eq!(repair(&lab), [if whole { "create-finished" } else { "create-rolled-back" }]);
        assert_whole(&lab, whole, point);
        assert_eq!(lab.repo.join(".loop-worktrees/try/ready.env").exists(), whole);
    }
}

#[test]
fn the_same_create_gets_past_a_crash_without_repair() {
    let lab = Lab::without_policy();
    lab.repo
        .sh("git config weir.spare true; weir worktree add ../first; git worktree remove ../first");
    spare(&lab);
    for point in ["create-swapping"].into_iter().chain(BEFORE_IT_IS_WHOLE) {
        crash(&lab.repo, "worktree create --run-id try --pattern test", point);
    }
    attempt(&lab, "try");
    assert_whole(&lab, true, "the last");
}

#[test]
fn what_someone_put_in_a_half_made_worktree_is_kept() {
    let lab = Lab::without_policy();
    crash(&lab.repo, "worktree add ../fix", "create-registered");
    lab.root.write("fix/notes.md", "notes");
    assert_eq!(repair(&lab), ["create-rolled-back"]);
    restore(&lab, &lab.root.join("fix"));
    assert_eq!(lab.root.read("fix/notes.md"), "notes");
}

#[test]
fn a_killed_remove_is_rolled_back_or_finished() {
    for point in BEFORE_THE_MOVE.into_iter().chain(AFTER_THE_MOVE) {
        let lab = Lab::without_policy();
        with_hooks(&lab, "post-remove = 'echo ran >> ../post-remove'");
        let tree = attempt(&lab, "try");
        tree.write("a.env", "key");
        crash(&lab.repo, "worktree remove .loop-worktrees/try", point);
        repair(&lab);
        let gone = AFTER_THE_MOVE.contains(&point);
        assert_whole(&lab, !gone, point);
        if gone {
            assert_eq!(lab.root.read("post-remove"), "ran\n", "{point}");
            restore(&lab, &tree);
        }
        assert_eq!(tree.read("a.env"), "key", "{point}");
        assert_eq!(lab.repo.weir("worktree restore --json").json()["kept"], json!([]), "{point}");
    }
}

#[test]
fn submit_finishes_a_removal_at_which_it_was_killed() {
    let lab = Lab::new();
    for point in BEFORE_THE_MOVE.into_iter().chain(AFTER_THE_MOVE) {
        let tree = attempt(&lab, "try");
        tree.commit("try.txt", point);
        tree.write("a.env", point);
        crash(&tree, "submit", point);
        lab.repo.weir("-C .loop-worktrees/try submit").code(0);
        assert_whole(&lab, false, point);
        restore(&lab, &tree);
        assert_eq!(tree.read("a.env"), point);
        remove(&lab, &tree, "").code(0);
    }
}

#[test]
fn a_killed_sift_or_restore_loses_nothing() {
    let lab = Lab::without_policy();
    lab.repo.commit("kept.txt", "kept");
    let tree = lab.work("fix", "work");
    tree.sh("rm base.txt; echo edit >> fix.txt; echo key > a.env");
    let before = picture(&tree);
    // The background job inherits the crash point.
    lab.repo
        .call("worktree remove ../fix --force")
        .env("WEIR_CRASH_AT", "sift-deleted")
        .run()
        .code(0);
    for point in ["sift-deleted", "create-registered", "create-filled"] {
        crash(&lab.repo, "worktree restore fix", point);
        repair(&lab);
        assert!(!tree.exists() && has_branch(&lab, "fix"), "{point}");
    }

    crash(&lab.repo, "worktree restore fix", "create-whole");
    repair(&lab);
    assert_eq!(picture(&tree), before);
}
