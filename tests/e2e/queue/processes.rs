//! Waiters, the runner and checks, as processes.

use rustix::process::Signal;

use super::support::*;
use crate::lab::{Lab, WEIR};

#[test]
fn a_submit_from_a_git_hook_leaves_the_repository_alone() {
    let lab = Lab::without_policy();
    lab.check("git init -q --bare other.git && git init -q && git config core.bare true && git read-tree --empty");
    lab.script(
        "repo/.git/hooks/post-commit",
        "test -n \"$GIT_DIR\" && weir submit --keep > ../said",
    );
    let config = lab.repo.read(".git/config");
    let tree = lab.work("fix", "good");
    assert!(lab.root.read("said").contains("landed"));
    assert_eq!(lab.repo.read(".git/config"), config);
    assert_eq!([&tree, &lab.repo].map(|dir| dir.git(&["status", "--porcelain"])), ["", ""]);
}

#[test]
fn the_check_outlives_the_waiters_process_group() {
    let lab = Lab::without_policy();
    let gate = lab.gated("");
    let tree = lab.work("fix", "good");
    let waiter = tree.call("submit").spawn();
    gate.reached();
    waiter.signal(Signal::KILL);
    waiter.finish().code(-9);
    gate.admit(1);
    assert_eq!(id(&submit(&tree, "", 0)), 1);
    assert_eq!(landings(&lab).len(), 1);
}

#[test]
fn a_killed_runner_is_replaced_and_its_check_ended() {
    let lab = Lab::without_policy();
    let gate = lab.gate("gate");
    lab.check(&format!(
        "trap '' TERM; setsid sleep 600 & {}; {}",
        count_run(&lab, "$!"),
        gate.script()
    ));
    let waiter = lab.work("fix", "good").call("submit").spawn();
    let orphan = gate.reached();
    kill(parent_of(orphan));
    gate.reached();
    await_end(orphan);
    await_end(runs(&lab)[0].parse().unwrap());
    gate.open();
    waiter.finish().code(0);
    assert_eq!(landings(&lab).len(), 1);
}

#[test]
fn after_three_faults_in_a_row_waiters_exit_1_and_nobody_is_blamed() {
    let lab = Lab::without_policy();
    let gate = lab.gated("");
    let tree = lab.work("fix", "good");
    let waiter = tree.call("submit --json").spawn();
    (0..3).for_each(|_| kill(parent_of(gate.reached())));
    assert_eq!(waiter.finish().code(1).json()["code"], "machine-fault");
    gate.open();
    assert_eq!(id(&submit(&tree, "", 0)), 1);
}

#[test]
fn a_time_out_leaves_no_survivor_and_does_not_hang() {
    let lab = Lab::without_policy();
    let note = count_run(&lab, "$!");
    let hang = format!("(trap '' TERM; exec sleep 600) & {note}; setsid sleep 600 & {note}; wait");
    lab.check_with(
        &format!("if test -e fix.txt; then {hang}; fi"),
        "timeout = '2s'\n[queue]\nretries = 0",
    );
    lab.work("fix", "good").weir("submit").code(4).says("timed out after 2s");
    assert_eq!(runs(&lab).len(), 2);
    runs(&lab).iter().for_each(|pid| await_end(pid.parse().unwrap()));
}

#[test]
fn what_a_passing_check_leaves_running_is_ended() {
    let lab = Lab::without_policy();
    lab.check(&format!("sleep 600 & {0}; setsid sleep 600 & {0}", count_run(&lab, "$!")));
    submit(&lab.work("fix", "good"), "", 0);
    runs(&lab).iter().for_each(|pid| await_end(pid.parse().unwrap()));
}

#[test]
fn the_runner_keeps_nothing_of_its_starter_and_exits_when_idle() {
    let lab = Lab::without_policy();
    let gate = lab.gated("");
    let tree = lab.work("fix", "good");
    assert!(
        tree.sh("out=$(weir submit --no-wait 2>&1 7>&1); echo \"$out\"")
            .contains("next: weir submit")
    );
    let runner = parent_of(gate.reached());
    assert_eq!(std::fs::read_link(format!("/proc/{runner}/cwd")).unwrap().to_str(), Some("/"));
    gate.open();
    await_end(runner);
    assert!(lab.landed("fix.txt") && tree.exists());
}

#[test]
fn looking_never_makes_a_commit_fail_on_a_lock() {
    let lab = Lab::new();
    let tree = lab.work("fix", "good");
    let looker = "while test ! -e ../done; do weir status; weir submit --dry-run; weir worktree list; done > /dev/null 2>&1; true";
    let looker = tree.cmd("sh").args(["-c", looker]).spawn();
    tree.sh("for i in $(seq 40); do echo $i > fix.txt; touch base.txt; git commit -qam $i; done; touch ../done");
    looker.finish().code(0);
}

#[test]
fn weir_run_takes_over_and_stays_until_a_signal() {
    let lab = Lab::without_policy();
    let gate = lab.gated("");
    let waiter = lab.work("a", "good").call("submit").spawn();
    let detached = parent_of(gate.reached());
    let resident = lab.repo.call("run").spawn();
    await_end(detached);
    let runner = parent_of(gate.reached());
    lab.repo.weir("run").code(3).says(&runner.to_string());
    gate.admit(1);
    waiter.finish().code(0);
    submit(&lab.work("b", "good"), "--no-wait", 0);
    let check = gate.reached();
    assert_eq!(parent_of(check), runner);
    resident.signal(Signal::TERM);
    resident.finish().code(143);
    await_end(check);
    gate.open();
    lab.repo.weir("step").code(0).says("the queue is empty");
    assert!(lab.landed("b.txt"));
}

#[test]
fn an_upgrade_makes_the_old_runner_hand_over() {
    let lab = Lab::without_policy();
    let gate = lab.gated("");
    let install = format!("mkdir -p bin; cp '{WEIR}' bin/new; mv bin/new bin/weir");
    lab.root.sh(&install);
    let (a, b) = (lab.work("a", "good"), lab.work("b", "good"));
    a.sh("weir submit --no-wait");
    let old = parent_of(gate.reached());
    lab.root.sh(&install);
    b.sh("weir submit --no-wait");
    await_end(old);
    gate.open();
    for tree in [a, b] {
        submit(&tree, "", 0);
    }
}

#[test]
fn heads_and_candidates_survive_git_gc() {
    let lab = Lab::without_policy();
    let gate = lab.gated("");
    let tree = lab.work("fix", "good");
    lab.repo.commit("meanwhile.txt", "good");
    submit(&tree, "--no-wait", 0);
    gate.reached();
    submit(&tree, "--timeout 0", 5);
    lab.repo.sh("git worktree remove ../fix; git branch -qD fix; git reflog expire --expire=now --all; git gc -q --prune=now");
    gate.admit(1);
    lab.repo.weir("wait 1").code(0);
    assert_eq!(lab.repo.read("fix.txt"), "good");
    lab.repo.git(&["fsck", "--no-dangling"]);
}

#[test]
fn a_rejected_head_stays_pinned_until_its_place_is_released() {
    let lab = Lab::new();
    let tree = lab.work("fix", "broken");
    submit(&tree, "", 4);
    await_runner_exit(&lab);
    assert_eq!(lab.repo.git(&["for-each-ref", "--format=%(objectname)", "refs/weir"]), tree.head());
    let ports = tree.weir("env").code(0).stdout;
    assert_ne!(lab.repo.weir("env").stdout, ports);
    tree.weir("release").code(0);
    assert_eq!(lab.repo.git(&["for-each-ref", "refs/weir"]), "");
    assert_eq!(lab.worktree("next").weir("env").stdout, ports);
}
