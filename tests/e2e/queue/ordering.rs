//! `--after`, `--priority`, `--message`, `--dry-run`, pausing, and several targets.

use super::support::*;
use crate::lab::Lab;

#[test]
fn priority_and_after_order_the_landings() {
    let lab = Lab::without_policy();
    lab.check_with("true", "[queue]\nbatch = 1\nstrategy = 'squash'");
    lab.repo.weir("pause").code(0);
    let trees = [
        ("a", ""),
        ("b", "--priority -1"),
        ("c", "--priority 5"),
        ("d", "--priority -2 --after 2"),
    ]
    .map(|(name, args)| {
        let tree = lab.work(name, "good");
        submit(&tree, &format!("--no-wait {args}"), 0);
        tree
    });
    trees[2].call("submit").spawn().until("the queue is paused");
    assert_eq!(submit(&trees[2], "--timeout 0", 5)["outlook"]["position"], 1);
    lab.repo.weir("resume").code(0);
    lab.repo.weir("step").code(0);
    assert_eq!(
        lab.repo
            .git(&["log", "-4", "--reverse", "--format=%s"])
            .replace("Write ", "")
            .replace(".txt\n", " "),
        "c a b d.txt"
    );
}

#[test]
fn what_was_to_follow_a_failure_falls_with_it() {
    let lab = Lab::new();
    let (a, b) = (lab.work("a", "broken"), lab.work("b", "good"));
    submit(&a, "--no-wait", 0);
    assert_eq!(reason(&submit(&b, "--after 1", 4)), "dependency");
    submit(&b, "--retry", 0);
}

#[test]
fn two_that_are_to_follow_each_other_still_land() {
    let lab = Lab::new();
    let (a, b) = (lab.work("a", "good"), lab.work("b", "good"));
    lab.repo.weir("pause").code(0);
    for (tree, args) in [(&a, ""), (&b, "--after 1"), (&a, "--after 2")] {
        submit(tree, &format!("--no-wait {args}"), 0);
    }
    lab.repo.weir("resume").code(0);
    for tree in [a, b] {
        submit(&tree, "", 0);
    }
}

#[test]
fn the_message_names_the_landing_and_the_agent_is_recorded() {
    for strategy in ["merge", "squash"] {
        let lab = lab_under(strategy);
        let done = lab
            .work("fix", "good")
            .call("submit --json --message '-Fix $(it)'")
            .env("WEIR_AGENT", "agent-7")
            .run()
            .code(0)
            .json();
        assert_eq!(done["submission"]["agent"], "agent-7");
        assert_eq!(lab.repo.git(&["log", "-1", "--format=%s"]), "-Fix $(it)");
    }
}

#[test]
fn a_dry_run_forecasts_conflicts_and_changes_nothing() {
    let lab = Lab::without_policy();
    let gate = lab.gated("");
    let (first, second) = (lab.worktree("first"), lab.worktree("second"));
    first.commit("base.txt", "first\n");
    second.commit("base.txt", "second\n");
    assert_eq!(submit(&second, "--dry-run", 0)["forecast"]["commits"], 1);
    assert!(!lab.repo.join(".git/weir").exists());
    submit(&first, "--no-wait", 0);
    assert_eq!(submit(&second, "--dry-run", 0)["forecast"]["queued_conflicts"][0]["with"][0], 1);
    gate.open();
    submit(&first, "", 0);
    assert_eq!(submit(&second, "--dry-run", 4)["forecast"]["conflict"]["paths"][0], "base.txt");
    second.weir("wait").code(3).says("submitted nothing");
}

#[test]
fn a_pause_lands_nothing_even_if_a_check_passes() {
    let lab = Lab::without_policy();
    let gate = lab.gated("");
    let mut waiter = lab.work("fix", "good").call("submit").spawn();
    gate.reached();
    lab.repo.weir("pause").code(0);
    gate.admit(1);
    waiter.until("the queue is paused");
    assert!(!lab.landed("fix.txt"));
    lab.repo.weir("resume").code(0);
    waiter.finish().code(0);
}

#[test]
fn targets_take_turns_in_a_shared_slot() {
    let lab = Lab::without_policy();
    lab.check_with(
        &count_run(&lab, "$(git for-each-ref --format='%(refname:short)' refs/heads)"),
        "[queue]\nbatch = 1",
    );
    lab.repo.git(&["branch", "next"]);
    lab.repo.weir("pause").code(0);
    for (name, target) in
        [("a", "main"), ("b", "main"), ("c", "main"), ("d", "next"), ("e", "next"), ("f", "next")]
    {
        submit(&lab.work(name, "good"), &format!("--no-wait {target}"), 0);
    }
    lab.repo.weir("resume").code(0);
    lab.repo.weir("step").code(0).says("empty");
    assert_eq!(runs(&lab), ["main", "next", "main", "next", "main", "next"]);
}
