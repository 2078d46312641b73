//! Heads that contain other submissions' heads.

use super::support::*;
use crate::lab::{Dir, Lab};

/// A adds two lines, and B, on top of it, deletes one of them.
fn stack(lab: &Lab, a_is: &str) -> (Dir, Dir) {
    let a = lab.work("a", &format!("{a_is}\nregretted\n"));
    let b = lab.worktree_from("b", "a");
    b.commit("a.txt", "good\n");
    lab.repo.commit("meanwhile.txt", "good");
    (a, b)
}

#[test]
fn a_stack_lands_once_and_a_deleted_line_stays_deleted() {
    for strategy in STRATEGIES {
        for order in ["together", "top first", "one by one"] {
            let lab = lab_under(strategy);
            let (a, b) = stack(&lab, "good");
            match order {
                "together" => queue_together(&lab, &[&a, &b]),
                "top first" => queue_together(&lab, &[&b, &a]),
                _ => {}
            }
            for tree in [&a, &b] {
                submit(tree, "", 0);
            }
            assert_eq!(lab.repo.read("a.txt"), "good\n", "{strategy}, {order}");
            assert_eq!(
                lab.repo.git(&["log", "--no-merges", "--format=%s", "--", "a.txt"]).lines().count(),
                2,
                "{strategy}, {order}"
            );
        }
    }
}

#[test]
fn a_dependant_falls_with_what_it_contains_until_it_adopts_it() {
    for strategy in STRATEGIES {
        let lab = lab_under(strategy);
        let (a, b) = stack(&lab, "good");
        b.commit("b.txt", "good");
        lab.repo.weir("pause").code(0);
        for tree in [&a, &b] {
            submit(tree, "--no-wait", 0);
        }
        a.weir("withdraw").code(0);
        lab.repo.weir("resume").code(0);
        let fallen = b.weir("submit --json").code(4).says("#1 (a), which was withdrawn").json();
        assert_eq!(reason(&fallen), "dependency");
        assert!(!lab.landed("a.txt"));
        submit(&b, "--retry", 0);
        assert!(lab.landed("a.txt") && lab.landed("b.txt"));
    }
}

#[test]
fn a_dependant_of_a_failure_is_told_why() {
    let lab = Lab::new();
    let a = lab.work("a", "broken");
    let b = lab.worktree_from("b", "a");
    b.commit("b.txt", "good");
    queue_together(&lab, &[&a, &b]);
    let fallen = submit(&b, "", 4);
    assert_eq!(
        (reason(&fallen), &fallen["submission"]["reason"]["with"][0]),
        ("dependency", &1.into())
    );
    assert_eq!(reason(&submit(&a, "", 4)), "check-failed");
}

#[test]
fn commits_that_their_author_rewrote_do_not_ride_in() {
    for (change, code) in [("--amend", 4), ("", 0)] {
        let lab = Lab::new();
        let (a, b) = stack(&lab, "good");
        lab.repo.weir("pause").code(0);
        for tree in [&a, &b] {
            submit(tree, "--no-wait", 0);
        }
        a.sh(&format!("echo > more.txt; git add -A; git commit -qm more {change}"));
        submit(&a, "--no-wait", 0);
        lab.repo.weir("resume").code(0);
        submit(&b, "", code);
        submit(&a, "", 0);
    }
}

#[test]
fn a_kept_worktree_goes_on_from_its_squashed_head() {
    for strategy in ["squash", "rebase"] {
        let lab = lab_under(strategy);
        let tree = lab.work("a", "good\nregretted\n");
        lab.repo.commit("meanwhile.txt", "good");
        submit(&tree, "--keep", 0);
        tree.commit("a.txt", "good\n");
        submit(&tree, "", 0);
        assert_eq!(lab.repo.read("a.txt"), "good\n");
    }
}

#[test]
fn a_dependant_of_held_work_waits_for_it() {
    let lab = Lab::without_policy();
    lab.check_with("true", "[queue]\nguarded = ['a.txt']");
    let a = lab.work("a", "good");
    let b = lab.worktree_from("b", "a");
    b.commit("b.txt", "good");
    submit(&a, "--no-wait", 0);
    let mut waiter = b.call("submit").spawn();
    waiter.until("it waits for #1");
    lab.repo.weir("approve 1").code(0);
    waiter.finish().code(0);
}

/// Two branches on one commit that nobody has submitted. The second takes that commit's file out again.
fn siblings(lab: &Lab) -> (Dir, Dir) {
    lab.work("shared", "good");
    let [first, second] = ["first", "second"].map(|name| lab.worktree_from(name, "shared"));
    first.commit("first.txt", "good");
    second.git(&["rm", "-q", "shared.txt"]);
    second.commit("second.txt", "good");
    lab.repo.commit("meanwhile.txt", "good");
    (first, second)
}

#[test]
fn a_commit_that_two_heads_share_is_their_merge_base() {
    for batch in [64, 1] {
        let lab = Lab::without_policy();
        lab.check_with("true", &format!("[queue]\nbatch = {batch}"));
        let (first, second) = siblings(&lab);
        queue_together(&lab, &[&first, &second]);
        submit(&second, "", 0);
        assert!(lab.landed("first.txt") && !lab.landed("shared.txt"), "batch = {batch}");
    }
}

#[test]
fn a_commit_that_is_merged_by_hand_during_the_check_becomes_the_merge_base() {
    let lab = Lab::without_policy();
    let gate = lab.gated("");
    let (_, second) = siblings(&lab);
    let waiter = second.call("submit").spawn();
    gate.reached();
    lab.repo.git(&["merge", "-q", "--no-edit", "first"]);
    gate.open();
    waiter.finish().code(0);
    assert!(lab.landed("second.txt") && !lab.landed("shared.txt"));
}
