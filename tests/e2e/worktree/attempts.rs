//! The manifest, which weir shares with loop-worktree.

use serde_json::{Value, json};

use super::support::*;
use crate::lab::Lab;

#[test]
fn an_attempt_is_listed_and_marked_from_any_worktree() {
    let lab = Lab::without_policy();
    let first = attempt(&lab, "first");
    first.weir("worktree create --run-id second --pattern ci-sweeper --base loop/first").code(0);
    first.weir("worktree mark --run-id second --status escalated").code(0);
    let mut entry = entries(&lab)[1].clone();
    let created = entry["createdAt"].take();
    assert!(created.as_str().unwrap().len() == "2026-07-07T08:00:00.000Z".len());
    let expected = json!({
        "id": "second", "path": ".loop-worktrees/second", "branch": "loop/second",
        "baseBranch": "loop/first", "pattern": "ci-sweeper", "createdAt": null, "status": "escalated"
    });
    assert_eq!(entry, expected);
    lab.worktree("unlisted");
    let list = |args| {
        first.weir(&format!("worktree list --json {args}")).code(0).json()["worktrees"].clone()
    };
    assert_eq!(each(&list(""), "branch"), ["loop/first", "loop/second", "unlisted"]);
    assert_eq!(each(&list("--status active,stale"), "id"), ["first"]);
    assert!(
        list("")[0]["allocated_bytes"].as_u64() > Some(0)
            && list("")[0]["logical_bytes"].as_u64() > Some(0)
    );
    assert_eq!(lab.repo.git(&["status", "--porcelain"]), "");
    first.weir("worktree mark --run-id third --status stale").code(2).says("third");
    first.weir("worktree mark --run-id first --status done").code(2).says("escalated");
}

#[test]
fn forty_creates_and_marks_at_once_all_reach_the_manifest() {
    let lab = Lab::without_policy();
    lab.repo.git(&["config", "branch.autoSetupMerge", "always"]);
    std::thread::scope(|scope| {
        for number in 0..40 {
            let lab = &lab;
            scope.spawn(move || marked(lab, &format!("run-{number}"), "rejected"));
        }
    });
    assert_eq!(entries(&lab).iter().filter(|entry| entry["status"] == "rejected").count(), 40);
    std::thread::scope(|scope| {
        for number in 0..40 {
            let (lab, tree) = (&lab, lab.repo.join(format!(".loop-worktrees/run-{number}")));
            scope.spawn(move || assert_eq!(remove(lab, &tree, "").code(0).stderr, ""));
        }
    });
    assert!(entries(&lab).is_empty() && registered(&lab) == 0 && !has_branch(&lab, "loop"));
}

#[test]
fn a_run_id_can_be_used_again_once_its_worktree_is_gone() {
    let lab = Lab::without_policy();
    let tree = attempt(&lab, "try");
    let first = tree.commit("try.txt", "first");
    let receipt = lab.repo.weir("worktree create --run-id try --pattern p --json").code(3).json();
    assert_eq!(receipt["code"], "run-id-in-use");
    remove(&lab, &tree, "").code(0);
    let second = attempt(&lab, "try").commit("try.txt", "second");
    lab.repo.sh("rm -r .loop-worktrees/try");
    assert_eq!(attempt(&lab, "try").head(), lab.repo.head());
    assert_eq!(
        lab.repo.git(&["rev-parse", "loop/try.1", "loop/try.2"]),
        format!("{first}\n{second}")
    );
    assert_eq!(entries(&lab).len(), 1);
}

#[test]
fn a_run_id_that_is_no_plain_name_is_refused() {
    let lab = Lab::without_policy();
    for id in ["../x", "a/b", "", ".", "-x", "a b", "x.lock", "manifest.json", &"x".repeat(300)] {
        let run =
            lab.repo.call("worktree create --pattern p --json").arg(format!("--run-id={id}")).run();
        assert_eq!(run.code(2).json()["code"], "bad-run-id");
    }
    assert_eq!(lab.repo.sh("ls -A"), ".git\n.gitignore\nbase.txt");
}

#[test]
fn unknown_fields_survive_and_so_does_a_windows_editor() {
    let lab = Lab::without_policy();
    attempt(&lab, "try");
    let text =
        lab.repo.read(MANIFEST).replace("\"version\"", "\"owner\": {\"team\": [1]}, \"version\"");
    let text =
        text.replace("\"id\"", "\"ticket\": 12345678901234567, \"id\"").replace('\n', "\r\n");
    lab.repo.write(MANIFEST, format!("\u{feff}{text}"));
    marked(&lab, "other", "stale");
    let manifest: Value = serde_json::from_str(&lab.repo.read(MANIFEST)).unwrap();
    assert_eq!(manifest["owner"], json!({"team": [1]}));
    assert_eq!(manifest["worktrees"][0]["ticket"], 12345678901234567u64);
}

#[test]
fn a_manifest_that_cannot_be_read_is_never_overwritten() {
    let lab = Lab::without_policy();
    let manifests = [
        ("{\"version\": 1, \"worktrees\": [", "manifest-damaged"),
        ("", "manifest-damaged"),
        ("[1, []]", "manifest-damaged"),
        ("{\"version\": 1, \"worktrees\": [{\"id\": \"a\"}]}", "manifest-damaged"),
        ("{\"version\": 2, \"attempts\": {}}", "manifest-version"),
    ];
    let commands = [
        "create --run-id a --pattern p",
        "mark --run-id a --status stale",
        "list",
        "cleanup",
        "gc --apply",
    ];
    for (text, code) in manifests {
        lab.repo.write(MANIFEST, text);
        for command in commands {
            let run =
                lab.repo.weir(&format!("worktree {command} --json")).code(3).says("manifest.json");
            assert_eq!(run.json()["code"], code);
        }
        assert_eq!((lab.repo.read(MANIFEST).as_str(), registered(&lab)), (text, 0));
    }
}

#[test]
#[ignore = "needs loop-worktree"]
fn a_repository_moves_between_the_two_tools() {
    let lab = Lab::without_policy();
    let theirs = |args: &str| lab.repo.sh(&format!("loop-worktree {args}"));
    theirs("create --run-id theirs-1 --pattern p");
    theirs("create --run-id theirs-2 --pattern p");
    let written = lab.repo.read(MANIFEST);
    lab.repo.weir("worktree mark --run-id theirs-1 --status active").code(0);
    assert_eq!(lab.repo.read(MANIFEST), written);

    theirs("mark --run-id theirs-1 --status rejected");
    attempt(&lab, "ours-1");
    assert_eq!(
        each(&lab.repo.weir("worktree cleanup --json").json()["removed"], "id"),
        ["theirs-1"]
    );
    marked(&lab, "ours-2", "escalated");
    let list = || serde_json::from_str::<Value>(&theirs("list --json")).unwrap();
    assert_eq!(each(&list(), "id"), ["theirs-2", "ours-1", "ours-2"]);
    let report: Value = serde_json::from_str(&theirs("gc --json")).unwrap();
    assert!(report["orphans"] == json!([]) && report["dropped"] == json!([]));
    theirs("cleanup --older-than 0s");
    assert_eq!(
        each(&lab.repo.weir("worktree list --json").json()["worktrees"], "id"),
        ["ours-1", "theirs-2"]
    );
}
