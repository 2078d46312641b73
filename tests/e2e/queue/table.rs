//! Each row of the table that says what `submit` does, and its flags.

use rustix::process::Signal;

use super::support::*;
use crate::lab::Lab;

#[test]
fn a_new_head_lands_and_its_worktree_and_branch_go() {
    let lab = Lab::new();
    let tree = lab.work("fix", "good");
    let head = tree.head();
    tree.write("deep/er/ignored.env", "");
    let done = submit(&tree.join("deep/er"), "", 0);
    let submission = &done["submission"];
    assert_eq!(
        [&submission["state"], &submission["target"], &submission["branch"]],
        ["landed", "main", "fix"]
    );
    assert_eq!([&submission["head"], &submission["landed_as"]], [&head, &head]);
    assert_eq!(
        [&done["worktree"]["state"], &done["worktree"]["return_to"]],
        ["removed", lab.repo.str()]
    );
    assert!(submission["reason"].is_null() && done["nextCommand"].is_null());
    assert!(!tree.exists());
    assert_eq!(lab.repo.read("fix.txt"), "good");
    await_runner_exit(&lab);
    assert_eq!(lab.repo.git(&["for-each-ref", "--format=%(refname)"]), "refs/heads/main");
    assert_eq!(lab.repo.git(&["status", "--porcelain"]), "");
}

#[test]
fn the_wait_is_resumed_in_rounds() {
    let lab = Lab::without_policy();
    let gate = lab.gated("");
    let tree = lab.work("fix", "good");
    let queued = submit(&tree, "--no-wait", 0);
    assert_eq!([&queued["nextCommand"], &queued["worktree"]["state"]], ["weir submit", "kept"]);
    gate.reached();
    for args in ["--timeout 0", "--timeout 50ms"] {
        let round = submit(&tree, args, 5);
        assert_eq!((id(&round), &round["submission"]["state"]), (1, &"checking".into()));
        assert_eq!(round["outlook"]["position"], 1);
        assert_eq!(round["outlook"]["running"][0]["check"], "test");
    }
    tree.call("submit").env("WEIR_TIMEOUT", "0").run().code(5).says("next: weir submit");
    gate.open();
    tree.weir("wait").code(0);
    assert_eq!(submit(&tree, "--no-wait", 0)["worktree"]["state"], "kept");
    assert_eq!(submit(&tree, "--timeout 0", 0)["worktree"]["state"], "removed");
    assert_eq!(landings(&lab).len(), 1);
}

#[test]
fn racing_runs_share_one_submission_and_one_removal() {
    let lab = Lab::without_policy();
    let gate = lab.gated(&format!("[worktree]\npost-remove = '{}'", count_run(&lab, "removed")));
    let tree = lab.work("fix", "good");
    let mut racers: Vec<_> = (0..6).map(|_| tree.call("submit --json").spawn()).collect();
    racers.iter_mut().for_each(|racer| drop(racer.until("checking")));
    gate.open();
    for racer in racers {
        let done = racer.finish().code(0).json();
        assert_eq!((id(&done), &done["worktree"]["state"]), (1, &"removed".into()));
    }
    assert_eq!(runs(&lab), ["removed"]);
}

#[test]
fn a_rejection_is_repeated_until_retried_or_mended() {
    let lab = Lab::new();
    let tree = lab.work("fix", "broken");
    let first = submit(&tree, "", 4);
    let why = &first["submission"]["reason"];
    assert_eq!(
        [&first["submission"]["state"], &why["code"], &why["check"], &why["output"]],
        ["failed", "check-failed", "test", "fix.txt"]
    );
    assert_eq!(why["checked_on"], lab.repo.head());
    assert_eq!(lab.root.read(why["log"].as_str().unwrap()), "fix.txt\n");
    assert_eq!(submit(&tree, "", 4)["submission"], first["submission"]);
    assert_eq!(id(&submit(&tree, "--no-wait", 4)), 1);
    assert_eq!(id(&submit(&tree, "--retry", 4)), 2);
    tree.commit("fix.txt", "mended");
    assert_eq!(id(&submit(&tree, "", 0)), 3);
}

#[test]
fn a_new_head_supersedes_and_the_waiter_follows() {
    let lab = Lab::without_policy();
    let gate = lab.gated("");
    let tree = lab.work("fix", "broken");
    let mut waiter = lab.repo.call("submit --json -C ../fix").spawn();
    waiter.until("checking");
    let newer = tree.commit("fix.txt", "good");
    assert_eq!(id(&submit(&tree, "--no-wait", 0)), 2);
    waiter.until("#1 was superseded");
    gate.open();
    let done = waiter.finish().code(0).json();
    assert_eq!((id(&done), &done["submission"]["head"]), (2, &newer.into()));
    assert_eq!(
        lab.repo.weir("status --all --json").json()["submissions"]
            .to_string()
            .matches("\"state\":\"superseded\"")
            .count(),
        1
    );
}

#[test]
fn a_commit_made_during_the_wait_keeps_the_worktree() {
    let lab = Lab::without_policy();
    let gate = lab.gated("");
    let tree = lab.work("fix", "good");
    let waiter = tree.call("submit --json").spawn();
    gate.reached();
    let later = tree.commit("later.txt", "good");
    gate.open();
    let kept = waiter.finish().code(6).says(&later[..8]).json();
    assert_eq!(
        [&kept["submission"]["state"], &kept["worktree"]["state"], &kept["nextCommand"]],
        ["landed", "kept", "weir submit"]
    );
    assert!(lab.landed("fix.txt") && !lab.landed("later.txt"));
    assert_eq!(id(&submit(&tree, "", 0)), 2);
    assert!(lab.landed("later.txt") && !tree.exists());
}

#[test]
fn unsaved_work_refuses_a_new_head_and_keeps_a_landed_one() {
    let lab = Lab::without_policy();
    let gate = lab.gated("");
    let tree = lab.work("fix", "good");
    for file in ["notes.md", "base.txt"] {
        tree.write(file, "unsaved");
        assert_eq!(tree.weir("submit --json").code(3).says(file).json()["code"], "dirty");
        tree.sh("git clean -fq; git checkout -q .");
    }
    submit(&tree, "--no-wait", 0);
    tree.write("notes.md", "unsaved");
    submit(&tree, "--timeout 0", 5);
    gate.open();
    tree.weir("submit").code(6).says("notes.md");
    assert_eq!(tree.read("notes.md"), "unsaved");
    tree.sh("rm notes.md");
    submit(&tree, "", 0);
}

#[test]
fn a_refusal_leaves_the_standing_submission() {
    let lab = Lab::without_policy();
    let gate = lab.gated("");
    lab.repo.git(&["branch", "release"]);
    let tree = lab.work("fix", "good");
    submit(&tree, "--no-wait", 0);
    assert_eq!(submit(&tree, "release", 3)["code"], "other-target");
    lab.work("other", "good").commit("fix.txt", "theirs");
    tree.cmd("git").args(["rebase", "other"]).run().code(1);
    assert_eq!(submit(&tree, "", 3)["code"], "operation-in-progress");
    tree.git(&["rebase", "--abort"]);
    gate.open();
    assert_eq!(id(&submit(&tree, "", 0)), 1);
}

#[test]
fn a_fresh_worktree_is_refused_and_stays() {
    let lab = Lab::new();
    let tree = lab.worktree("fresh");
    assert_eq!(submit(&tree, "", 3)["code"], "nothing-to-submit");
    assert!(tree.exists() && !lab.repo.join(".git/weir").exists());
}

#[test]
fn the_main_worktree_lands_from_another_branch_and_stays() {
    let lab = Lab::new();
    lab.repo.git(&["switch", "-qc", "topic"]);
    lab.repo.commit("topic.txt", "good");
    let done = submit(&lab.repo, "", 0);
    assert_eq!(
        [&done["worktree"]["state"], &done["worktree"]["reason"]["code"]],
        ["kept", "main-worktree"]
    );
    assert!(lab.landed("topic.txt") && done["nextCommand"].is_null());
}

#[test]
fn a_worktree_that_has_switched_to_the_target_stays() {
    let lab = Lab::new();
    lab.repo.git(&["switch", "-q", "--detach"]);
    let tree = lab.work("fix", "good");
    submit(&tree, "--no-wait", 0);
    tree.weir("wait").code(0);
    tree.git(&["switch", "-q", "main"]);
    assert_eq!(submit(&tree, "", 0)["worktree"]["reason"]["code"], "target-checked-out");
}

#[test]
fn a_removed_worktree_reports_its_landing_again() {
    let lab = Lab::new();
    let tree = lab.work("fix", "good");
    tree.cmd("sh").args(["-c", "weir submit && weir submit"]).run().code(3).says("is gone");
    for args in ["-C ../fix", "-C ../fix/sub --no-wait"] {
        let again = submit(&lab.repo, args, 0);
        assert_eq!(
            [&again["submission"]["state"], &again["worktree"]["state"]],
            ["landed", "removed"]
        );
    }
    // A new worktree at the old path is a new place.
    assert_eq!(submit(&lab.worktree("fix"), "", 3)["code"], "nothing-to-submit");
}

#[test]
fn what_is_left_of_a_nested_worktree_is_not_taken_for_the_outer_one() {
    let lab = Lab::new();
    let outer = lab.work("outer", "good");
    outer.git(&["worktree", "add", "-qb", "inner", "target/inner", "main"]);
    let inner = outer.join("target/inner");
    inner.commit("inner.txt", "good");
    submit(&inner, "", 0);
    inner.write("left-by-an-editor", "");
    assert_eq!(submit(&inner, "", 0)["submission"]["branch"], "inner");
    assert!(outer.exists() && !lab.landed("outer.txt"));
}

#[test]
fn a_worktree_that_is_moved_during_the_wait_is_found() {
    let lab = Lab::without_policy();
    let gate = lab.gated("");
    let waiter = lab.work("fix", "good").call("submit --json").spawn();
    gate.reached();
    lab.repo.git(&["worktree", "move", "../fix", "../moved"]);
    gate.open();
    assert_eq!(waiter.finish().code(0).json()["worktree"]["path"], lab.root.join("moved").str());
    assert!(!lab.root.join("moved").exists());
}

#[test]
fn a_refused_removal_or_release_is_tried_again() {
    for (section, key) in [("worktree", "pre-remove"), ("queue", "release")] {
        let lab = Lab::without_policy();
        lab.check_with(
            "true",
            &format!("[{section}]\n{key} = 'echo not yet; test -e ../allowed || exit 5'"),
        );
        let tree = lab.work("fix", "good");
        let kept = tree.weir("submit --json").code(6).says("not yet").json();
        assert_eq!([&kept["submission"]["state"], &kept["worktree"]["state"]], ["landed", "kept"]);
        lab.root.write("allowed", "");
        assert_eq!(submit(&tree, "", 0)["worktree"]["state"], "removed");
    }
}

#[test]
fn keep_is_remembered_until_remove_and_a_kept_place_is_not_released() {
    let lab = Lab::without_policy();
    lab.check_with("true", &format!("[queue]\nrelease = '{}'", count_run(&lab, "released")));
    let tree = lab.work("fix", "good");
    submit(&tree, "--no-remove --no-wait", 0);
    assert_eq!(submit(&tree, "", 0)["worktree"]["reason"]["code"], "keep");
    assert!(tree.exists() && runs(&lab).is_empty());
    assert_eq!(submit(&tree, "--remove", 0)["worktree"]["state"], "removed");
    assert_eq!(runs(&lab), ["released"]);
}

#[test]
fn a_conflict_is_rejected_at_once_and_names_the_other() {
    let lab = Lab::new();
    let (first, second) = (lab.worktree("first"), lab.worktree("second"));
    first.commit("base.txt", "first\n");
    second.commit("base.txt", "second\n");
    submit(&first, "", 0);
    lab.repo.weir("pause").code(0);
    let rejected = submit(&second, "", 4);
    assert_eq!(
        [&rejected["submission"]["state"], &rejected["nextCommand"]],
        ["conflict", "git rebase main"]
    );
    assert_eq!(rejected["submission"]["reason"]["paths"][0], "base.txt");
    assert_eq!(rejected["submission"]["reason"]["with"][0], 1);
}

#[test]
fn a_rewound_landing_keeps_its_worktree() {
    let lab = Lab::new();
    let tree = lab.work("fix", "good");
    submit(&tree, "--keep", 0);
    lab.repo.git(&["reset", "-q", "--hard", "HEAD~1"]);
    let rewound = submit(&tree, "--remove", 4);
    assert_eq!(
        (reason(&rewound), &rewound["nextCommand"]),
        ("rewound", &"weir submit --retry".into())
    );
    tree.weir("wait").code(4);
    lab.repo.weir("tidy --apply").code(0).says("rewound");
    assert!(tree.exists());
    submit(&tree, "--retry", 0);
    assert!(lab.landed("fix.txt") && !tree.exists());
}

#[test]
fn a_withdrawal_ends_the_wait_and_the_check() {
    let lab = Lab::without_policy();
    let gate = lab.gated("");
    let tree = lab.work("fix", "good");
    let waiter = tree.call("submit --json").spawn();
    let check = gate.reached();
    tree.weir("withdraw").code(0);
    assert_eq!(waiter.finish().code(4).json()["submission"]["state"], "withdrawn");
    await_end(check);
    lab.repo.weir("withdraw 1").code(0);
    gate.open();
    submit(&tree, "--retry", 0);
    lab.repo.weir("withdraw 2").code(3).says("landed");
}

#[test]
fn a_signal_ends_the_wait_and_the_submission_stands() {
    let lab = Lab::without_policy();
    let gate = lab.gated("");
    let tree = lab.work("fix", "good");
    for (signal, code) in [(Signal::INT, 130), (Signal::TERM, 143)] {
        let mut waiter = tree.call("submit --json").spawn();
        waiter.until("checking");
        waiter.signal(signal);
        assert_eq!(waiter.finish().code(code).json()["submission"]["state"], "checking");
    }
    gate.open();
    assert_eq!(id(&submit(&tree, "", 0)), 1);
}

#[test]
fn the_target_defaults_in_order() {
    let lab = Lab::new();
    lab.repo.sh("git branch master; git branch trunk; git branch next");
    let target =
        |name: &str| submit(&lab.work(name, "good"), "", 0)["submission"]["target"].clone();
    assert_eq!(submit(&lab.work("unclear", "good"), "", 2)["code"], "no-target");
    lab.repo.sh("git update-ref refs/remotes/origin/trunk trunk; git symbolic-ref refs/remotes/origin/HEAD refs/remotes/origin/trunk");
    assert_eq!(target("a"), "trunk");
    lab.repo.git(&["config", "weir.target", "next"]);
    assert_eq!(target("b"), "next");
    let named = lab.work("c", "good");
    submit(&named, "master --no-wait", 0);
    assert_eq!(submit(&named, "", 0)["submission"]["target"], "master");
}

#[test]
fn no_command_of_the_core_removes_a_worktree() {
    let lab = Lab::without_policy();
    lab.check_with("true", &format!("[worktree]\npre-remove = '{}'", count_run(&lab, "hook")));
    let tree = lab.work("fix", "good");
    tree.weir("check").code(0);
    tree.commit("more.txt", "good");
    let commands = "pause, enqueue, approve 1, resume, wait, wait 1, wait main, step, status, log, events, stats, env, release";
    for command in commands.split(", ") {
        tree.weir(&format!("{command} --json")).code(0);
        assert_eq!(tree.read("fix.txt"), "good", "after {command}");
    }
    assert!(lab.landed("fix.txt") && runs(&lab).is_empty());
    assert_eq!(lab.repo.git(&["rev-parse", "fix"]), tree.head());
}

#[test]
fn tidy_takes_only_landed_worktrees_that_nobody_wants() {
    let lab = Lab::new();
    let [left, kept, dirty, occupied, moved_on] =
        ["left", "kept", "dirty", "occupied", "moved-on"].map(|name| lab.work(name, "good"));
    submit(&kept, "--keep", 0);
    for tree in [&left, &dirty, &occupied, &moved_on] {
        tree.weir("enqueue").code(0);
        tree.weir("wait").code(0);
    }
    let unsubmitted = lab.work("unsubmitted", "good");
    dirty.write("notes.md", "unsaved");
    moved_on.commit("more.txt", "good");
    let gate = lab.gate("agent");
    let _agent = occupied.cmd("sh").args(["-c", &gate.script()]).spawn();
    gate.reached();
    lab.repo.weir("tidy").code(0).says(&format!("would remove {}", left.str()));
    assert!(left.exists());
    lab.repo.weir("tidy --apply").code(0).says("notes.md");
    assert!(
        !left.exists()
            && [kept, dirty, occupied, moved_on, unsubmitted].iter().all(|tree| tree.exists())
    );
    assert!(!lab.landed("more.txt") && !lab.landed("unsubmitted.txt"));
}
