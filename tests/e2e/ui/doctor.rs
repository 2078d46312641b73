//! `weir doctor`.

use serde_json::Value;

use super::support::do_next;
use crate::lab::Lab;

fn faults(report: &Value) -> Vec<String> {
    let findings = report["findings"].as_array().unwrap().iter().filter(|it| it["health"] != "ok");
    findings.map(|it| format!("{} {}", it["part"], it["health"]).replace('"', "")).collect()
}

#[test]
fn a_healthy_repository_is_left_as_it_is() {
    let lab = Lab::new();
    let listing = || lab.root.sh("find . | sort");
    let (before, report) = (listing(), lab.repo.weir("doctor --destination ../a/b --json").json());
    assert_eq!(listing(), before);
    assert_eq!([&report["healthy"], &report["repository_enabled"]], [true, true]);
    assert_eq!(report["destination_readiness"]["status"], "ready");
    let taken = lab.repo.weir("doctor --destination . --json").json();
    assert_eq!(taken["destination_readiness"]["status"], "blocked");
}

#[test]
fn every_fault_is_reported_in_one_go() {
    let lab = Lab::without_policy();
    lab.policy("[queue]\nslot = 2");
    lab.repo.sh("git config --global --remove-section user; git config user.useConfigOnly true");
    lab.root.write("home/.cache", "a file");
    lab.repo.weir("pause").code(0);
    let run = lab.repo.weir("doctor --json").code(0).says("did you mean `slots`");
    assert_eq!(run.json()["healthy"], false);
    assert_eq!(
        faults(&run.json()),
        ["git problem", "policy problem", "runner warning", "slots problem", "worktrees problem"]
    );
}

#[test]
fn a_missing_tool_and_a_draft_that_does_not_parse_are_found() {
    let lab = Lab::without_policy();
    lab.root.write("home/.config/weir/profiles/worktree/own.toml", "remove = ['no-such-tool']");
    lab.check_with("true", "[worktree]\nprofile = 'own'");
    lab.repo.write(".config/weir.toml", "oops");
    assert_eq!(
        faults(&lab.repo.weir("doctor --json").json()),
        ["policy warning", "profile problem"]
    );
}

#[test]
fn a_guard_that_another_tool_has_replaced_is_found() {
    let lab = Lab::new();
    lab.repo.weir("protect").code(0);
    lab.script("repo/.git/hooks/pre-push", "true");
    let run = lab.repo.weir("doctor --json");
    assert_eq!(faults(&run.json()), ["protection warning"]);
    do_next(&lab.repo, &run);
    lab.repo.weir("doctor").says("only weir moves main");
}
