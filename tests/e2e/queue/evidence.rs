//! Blame, flakes and a red target.

use super::support::*;
use crate::lab::{Lab, NOT_BROKEN};

#[test]
fn a_check_that_fails_once_lands_and_the_flake_is_recorded() {
    let lab = Lab::without_policy();
    lab.check(&format!("if mkdir \"{}/once\"; then echo hiccup; exit 1; fi", lab.root.str()));
    lab.work("fix", "good").weir("submit").code(0);
    assert_eq!(lab.repo.weir("events").stdout.matches("flake").count(), 1);
}

#[test]
fn a_first_failure_is_shown_while_it_is_confirmed() {
    let lab = Lab::without_policy();
    let gate = lab.gated("");
    let mut waiter = lab.work("fix", "broken").call("submit").spawn();
    gate.admit(1);
    waiter.until("being confirmed");
    waiter.until("| fix.txt");
    gate.open();
    waiter.finish().code(4);
}

#[test]
fn blame_takes_failures_around_a_real_pass_of_the_target() {
    for (retries, failures) in [(0, 1), (1, 2), (3, 4)] {
        let lab = Lab::without_policy();
        let check = format!(
            "if {NOT_BROKEN}; then {}; else {}; false; fi",
            count_run(&lab, "pass"),
            count_run(&lab, "fail")
        );
        lab.check_with(&check, &format!("[queue]\nretries = {retries}"));
        submit(&lab.work("earlier", "good"), "", 0);
        submit(&lab.work("fix", "broken"), "", 4);
        let runs = &runs(&lab)[1..];
        assert_eq!(runs.iter().filter(|run| *run == "fail").count(), failures, "{runs:?}");
        assert!(runs[0] == "fail" && runs.contains(&"pass".into()), "{runs:?}");
    }
}

#[test]
fn on_a_red_target_nobody_is_blamed_a_fix_lands_and_the_rest_follow() {
    let lab = Lab::new();
    lab.repo.commit("bad.txt", "broken");
    let mut waiters = ["a", "b"].map(|name| lab.work(name, "good").call("submit").spawn());
    waiters.iter_mut().for_each(|waiter| drop(waiter.until("on main itself")));
    let fix = lab.worktree("fix");
    fix.commit("bad.txt", "mended");
    submit(&fix, "", 0);
    waiters.into_iter().for_each(|waiter| drop(waiter.finish().code(0)));
}

#[test]
fn a_red_target_that_is_mended_directly_lets_work_land() {
    let lab = Lab::new();
    lab.repo.commit("bad.txt", "broken");
    let mut waiter = lab.work("a", "good").call("submit").spawn();
    waiter.until("on main itself");
    lab.repo.commit("bad.txt", "mended");
    waiter.finish().code(0);
}

#[test]
fn an_outage_convicts_nobody_although_the_target_once_passed() {
    let lab = Lab::without_policy();
    lab.check(&format!("test ! -e \"{}/down\"", lab.root.str()));
    submit(&lab.work("earlier", "good"), "", 0);
    lab.root.write("down", "");
    let mut waiter = lab.work("fix", "good").call("submit").spawn();
    waiter.until("on main itself");
    lab.root.sh("rm down");
    waiter.finish().code(0);
}

#[test]
fn a_missing_program_is_a_set_up_error() {
    let lab = Lab::without_policy();
    lab.check("the-linter");
    let tree = lab.work("fix", "good");
    assert_eq!(
        tree.weir("submit --json").code(1).says("the-linter").json()["code"],
        "check-not-found"
    );
    lab.script("bin/the-linter", "true");
    assert_eq!(id(&submit(&tree, "", 0)), 1);
}

#[test]
fn a_submission_that_deletes_the_checks_program_is_blamed() {
    let lab = Lab::without_policy();
    lab.script("repo/check", "true");
    lab.check("./check");
    let tree = lab.worktree("fix");
    tree.sh("git rm -q check; git commit -qm oops");
    assert_eq!(submit(&tree, "", 4)["submission"]["reason"]["exit_code"], 127);
}

#[test]
fn a_failed_checkout_blames_nobody_and_holds_up_nobody_else() {
    let lab = Lab::new();
    lab.repo.commit(".gitattributes", "*.big filter=large\n");
    let (large, plain) = (lab.worktree("large"), lab.work("plain", "good"));
    large.commit("a.big", "data");
    lab.repo.sh("git config filter.large.required true; git config filter.large.clean cat; git config filter.large.smudge the-filter");
    queue_together(&lab, &[&large, &plain]);
    submit(&plain, "", 0);
    assert_eq!(
        large.weir("submit --json").code(1).says("the-filter").json()["code"],
        "machine-fault"
    );
    lab.script("bin/the-filter", "cat");
    assert_eq!(id(&submit(&large, "", 0)), 1);
}

#[test]
fn of_two_that_fail_only_together_the_later_is_told_of_the_earlier() {
    for slots in [1, 3] {
        let lab = Lab::without_policy();
        lab.check_with(
            "! { test -e a.txt && test -e b.txt; }",
            &format!("[queue]\nslots = {slots}"),
        );
        let (a, b) = (lab.work("a", "good"), lab.work("b", "good"));
        queue_together(&lab, &[&a, &b]);
        let codes = [&a, &b].map(|tree| tree.weir("wait --json"));
        let (landed, failed) =
            if codes[0].code == 0 { (&codes[0], &codes[1]) } else { (&codes[1], &codes[0]) };
        assert_eq!((landed.code, failed.code), (0, 4));
        assert_eq!(failed.json()["submission"]["reason"]["with"][0], id(&landed.json()));
        assert!(slots > 1 || lab.landed("a.txt"));
    }
}

#[test]
fn a_conflict_with_queued_work_is_a_warning_until_that_lands() {
    for (first_is, code) in [("good\n", 4), ("broken\n", 0)] {
        let lab = Lab::without_policy();
        let gate = lab.gated("");
        let (first, second) = (lab.worktree("first"), lab.worktree("second"));
        first.commit("base.txt", first_is);
        second.commit("base.txt", "second\n");
        submit(&first, "--no-wait", 0);
        let mut waiter = second.call("submit").spawn();
        waiter.until("conflicts with the queued #1 (first) in base.txt");
        gate.open();
        waiter.finish().code(code);
    }
}

#[test]
fn a_new_runner_tries_a_long_standing_suspect_alone() {
    let lab = Lab::without_policy();
    let (gate, note) = (lab.gate("gate"), count_run(&lab, "*.txt"));
    let target_waits = format!("[ -e ~/open ] || [ -e suspect.txt ] || {{ {}; }}", gate.script());
    lab.check(&format!("{target_waits}; {note}; {NOT_BROKEN}"));
    let suspect = lab.work("suspect", "broken");
    let mut waiter = suspect.call("submit").spawn();
    waiter.until("being confirmed");
    let runner = parent_of(gate.reached());
    lab.repo.weir("pause").code(0);
    let other = lab.worktree("other");
    for overtaking in 0..17 {
        other.commit("other.txt", &overtaking.to_string());
        submit(&other, "--no-wait", 0);
    }
    kill(runner);
    await_end(runner);
    lab.root.write("home/open", "");
    lab.repo.weir("resume").code(0);
    waiter.finish().code(4);
    submit(&other, "", 0);
    assert_eq!(runs(&lab)[1], "base.txt suspect.txt");
}
