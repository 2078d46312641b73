//! The policy comes from the target, and changes to it wait for approval.

use super::support::*;
use crate::lab::{Dir, Lab, NOT_BROKEN};

const POLICY: &str = ".config/weir.toml";

#[track_caller]
fn await_hold(tree: &Dir) {
    tree.call("submit --keep").spawn().until("waits for a maintainer's approval");
    let held = submit(tree, "--timeout 0", 5);
    assert_eq!((reason(&held), &held["nextCommand"]), ("needs-approval", &"weir submit".into()));
}

#[test]
fn a_weakened_policy_is_held_and_judged_by_the_old_one() {
    let lab = Lab::new();
    let tree = lab.work("sly", "broken");
    tree.commit(POLICY, "[[check]]\nname = 'test'\nrun = 'true'\n");
    await_hold(&tree);
    submit(&lab.work("other", "good"), "", 0);
    lab.repo.weir("approve 1").code(0);
    assert_eq!(reason(&submit(&tree, "", 4)), "check-failed");
}

#[test]
fn a_new_policy_must_pass_its_own_checks_and_then_rules_what_is_behind_it() {
    let lab = Lab::new();
    let with = |check: &str| {
        format!(
            "[[check]]\nname = 'test'\nrun = '{NOT_BROKEN}'\n[[check]]\nname = 'new'\nrun = '{check}'\n"
        )
    };
    let (policy, behind) = (lab.worktree("policy"), lab.work("behind", "good"));
    policy.commit(POLICY, &with("false"));
    await_hold(&policy);
    lab.repo.weir("approve 1").code(0);
    assert_eq!(submit(&policy, "", 4)["submission"]["reason"]["check"], "new");

    policy.commit(POLICY, &with("test ! -e behind.txt"));
    lab.repo.weir("pause").code(0);
    submit(&policy, "--no-wait", 0);
    lab.repo.weir("approve 2").code(0);
    submit(&behind, "--no-wait --after 2", 0);
    lab.repo.weir("resume").code(0);
    submit(&policy, "", 0);
    assert_eq!(submit(&behind, "", 4)["submission"]["reason"]["check"], "new");
}

#[test]
fn a_policy_that_would_not_work_never_lands() {
    for change in [
        "echo '[[check]' > .config/weir.toml",
        "echo > .config/weir.toml",
        "git rm -q .config/weir.toml",
    ] {
        let lab = Lab::new();
        let tree = lab.worktree("policy");
        tree.sh(&format!("{change}; git commit -qam policy"));
        assert_eq!(reason(&submit(&tree, "", 4)), "policy-invalid");
    }
}

#[test]
fn any_change_to_a_guarded_path_is_held() {
    for change in [
        "echo true > ci/check.sh",
        "git mv ci/check.sh moved.sh",
        "chmod +x ci/check.sh",
        "echo > ci/new.sh",
    ] {
        let lab = Lab::without_policy();
        lab.repo.write("ci/check.sh", "exit 0\n");
        lab.check_with("true", "[queue]\nguarded = ['./ci']");
        let tree = lab.worktree("fix");
        tree.sh(&format!("{change}; git add -A; git commit -qm change"));
        await_hold(&tree);
    }
}

#[test]
fn approval_binds_one_head() {
    let lab = Lab::without_policy();
    let gate = lab.gated("[queue]\nguarded = ['ci/**']");
    let tree = lab.worktree("fix");
    tree.commit("ci/check.sh", "one");
    await_hold(&tree);
    lab.repo.weir("approve 1").code(0);
    gate.reached();
    tree.commit("ci/check.sh", "two");
    await_hold(&tree);
    gate.open();
    lab.repo.weir("approve 1").code(3);
    lab.repo.weir("approve 2").code(0);
    submit(&tree, "", 0);
}

#[test]
fn an_edit_that_a_rename_carries_into_a_guarded_path_is_held() {
    let lab = Lab::without_policy();
    lab.repo.write("script.sh", "one\ntwo\nthree\nfour\n");
    let gate = lab.gated("[queue]\nguarded = ['ci/**']");
    let tree = lab.worktree("fix");
    tree.commit("script.sh", "one\ntwo\nthree\nfive\n");
    submit(&tree, "--no-wait", 0);
    gate.reached();
    lab.repo.sh("mkdir ci; git mv script.sh ci; git commit -qm move");
    gate.open();
    await_hold(&tree);
}

#[test]
fn a_policy_broken_on_the_target_holds_the_queue_until_it_is_mended() {
    let lab = Lab::without_policy();
    let gate = lab.gated("");
    let mut waiter = lab.work("fix", "good").call("submit").spawn();
    gate.reached();
    lab.policy("[queue]\nslot = 2\n");
    gate.open();
    waiter.until("did you mean `slots`");
    lab.check("true");
    waiter.finish().code(0);
}
