//! `weir worktree add`: the branch, the set-up, and the refusals.

use super::support::*;
use crate::lab::Lab;

#[test]
fn the_branch_is_chosen_as_git_would_and_the_base_is_the_target() {
    let lab = Lab::without_policy();
    commit_variety(&lab.repo);
    let from = lab.work("caller", "ahead");
    lab.repo.sh("git branch idle main~; git branch named main~; git tag v1 main~");
    let [main, old, ahead] = ["main", "v1", "caller"].map(|it| lab.repo.git(&["rev-parse", it]));
    let calls = [
        ("../a -b agent/task-1 main", Some("agent/task-1"), &main),
        ("../b", Some("b"), &main),
        ("../c idle", Some("idle"), &old),
        ("../named", Some("named"), &old),
        ("../d v1", None, &old),
        ("../e --detach", None, &main),
        ("../f -b stacked --base HEAD", Some("stacked"), &ahead),
    ];
    for (args, branch, head) in calls {
        let made = from.weir(&format!("worktree add {args} --json")).code(0).json();
        assert_eq!(
            (made["branch"].as_str(), &made["head"]),
            (branch, &head.as_str().into()),
            "{args}"
        );
    }
    assert_equals_gits(&lab, &lab.root.join("a"));
    assert_eq!(from.weir("worktree create ../g").stdout, format!("{}\n", lab.root.join("g").str()));
    assert!(!lab.repo.join(".loop-worktrees").exists());
}

#[test]
fn bad_input_changes_nothing() {
    let lab = Lab::without_policy();
    lab.root.write("taken/file", "mine");
    let calls = [
        ("../taken", 3, "destination-exists"),
        ("../taken/file/x", 3, "destination-unwritable"),
        ("../x -b main", 3, "branch-exists"),
        ("../x main", 3, "branch-checked-out"),
        ("../x -b 'a b'", 2, "bad-branch-name"),
        ("../x --branch=-x", 2, "bad-branch-name"),
        ("../x nowhere", 2, "unknown-base"),
        (".loop-worktrees/x", 2, "run-id-required"),
    ];
    for (args, exit, code) in calls {
        let receipt = lab.repo.weir(&format!("worktree add {args} --json")).code(exit).json();
        assert!(receipt["code"] == code && receipt["cleanup"] == "not-needed", "{args}: {receipt}");
    }
    assert_eq!(
        lab.root.sh("ls . taken; git -C repo branch"),
        ".:\nhome\nrepo\ntaken\n\ntaken:\nfile\n* main"
    );
    lab.root.weir("worktree add x").code(3).says("inside a git worktree");
}

#[test]
fn it_is_ready_to_work_in() {
    let lab = Lab::without_policy();
    lab.repo.commit(".worktreeinclude", "\u{feff}*.env\r\n!private.env\r\nnotes.md\r\n");
    with_hooks(
        &lab,
        "post-create = 'echo hello; cat hook.env sub/:a.env > seen.env; echo $WEIR_PORT_BASE >> seen.env'",
    );
    lab.script("repo/.git/hooks/post-checkout", "echo \"$@\" > hook.env");
    for file in ["sub/:a.env", "private.env", "notes.md"] {
        lab.repo.write(file, "key\n");
    }
    let made = ["a", "b"].map(|name| {
        lab.repo.weir(&format!("worktree add ../{name} --json")).code(0).says("hello").json()
    });
    let (tree, port) = (lab.root.join("a"), &made[0]["port_base"]);
    assert_eq!(
        tree.read("seen.env"),
        format!("{} {} 1\nkey\n{port}\n", "0".repeat(40), tree.head())
    );
    assert!(!tree.join("private.env").exists() && !tree.join("notes.md").exists());
    assert_ne!(port, &made[1]["port_base"]);
    tree.write("sub/:a.env", "changed");
    assert_eq!(lab.repo.read("sub/:a.env"), "key\n");
}

#[test]
fn an_included_file_is_never_written_through_a_link() {
    let lab = Lab::without_policy();
    lab.root.write("outside/other", "");
    lab.repo.sh("git switch -qc linked; ln -s ../outside conf; git add conf; git commit -qm Link; git switch -q main");
    lab.repo.sh("mkdir conf; echo key > conf/a.env; echo '*.env' > .worktreeinclude");
    lab.repo.weir("worktree add ../fix linked").code(0);
    assert_eq!(lab.root.sh("ls outside"), "other");
}

#[test]
fn a_failing_hook_leaves_no_worktree() {
    let lab = Lab::without_policy();
    with_hooks(&lab, "post-create = 'echo no network; exit 4'");
    let receipt = lab
        .repo
        .weir("worktree create --run-id try --pattern p --json")
        .code(1)
        .says("no network")
        .json();
    assert!(receipt["cleanup"] == "rolled-back" && receipt["phase"] == "post-create");
    assert!(registered(&lab) == 0 && !has_branch(&lab, "loop/try") && entries(&lab).is_empty());
}

#[test]
fn a_second_call_for_the_same_path_is_told_to_retry() {
    let lab = Lab::without_policy();
    let gate = lab.gate("gate");
    with_hooks(&lab, &format!("post-create = '''{}'''", gate.script()));
    let first = lab.repo.call("worktree add ../fix").spawn();
    gate.reached();
    let receipt = lab.repo.weir("worktree add ../fix --json").code(1).json();
    assert!(receipt["code"] == "worktree-busy" && receipt["recovery"] == "retry");
    assert_eq!(
        each(&lab.repo.weir("worktree repair --json").json()["skipped"], "code"),
        ["worktree-busy"]
    );
    gate.open();
    first.finish().code(0);
}

#[test]
fn requiring_reflinks_refuses_before_anything_is_touched() {
    let lab = Lab::within("/dev/shm".as_ref(), "repo", &[]);
    with_hooks(&lab, "cow = 'require'");
    let before = lab.root.sh("find . | sort");
    assert_eq!(
        lab.repo.weir("worktree add ../fix --json").code(3).json()["code"],
        "cow-unavailable"
    );
    let report = lab.repo.weir("doctor --destination ../fix --json").json();
    assert!(report["cow_backend_active"] == false && report["repository_enabled"] == true);
    assert_eq!(report["destination_readiness"]["status"], "blocked");
    assert_eq!(lab.root.sh("find . | sort"), before);
}
