//! The removal that follows a landing.

use super::removal::with_submodule;
use super::support::*;
use crate::lab::{Dir, Lab};

/// Lands a worktree's head and keeps the worktree.
fn land(tree: &Dir) {
    tree.weir("submit --keep").code(0);
}

#[test]
fn a_plain_landing_leaves_no_ref_and_can_still_be_undone() {
    let lab = Lab::new();
    let tree = lab.work("fix", "work");
    tree.git(&["branch", "-q", "--set-upstream-to=main"]);
    tree.write("a.env", "key");
    tree.weir("submit").code(0).says("weir worktree restore fix-");
    assert!(!tree.exists() && !has_branch(&lab, "fix") && registered(&lab) == 0);
    assert_eq!(lab.repo.git(&["for-each-ref", "refs/weir-kept"]), "");
    assert!(!lab.repo.read(".git/config").contains("fix"));
    restore(&lab, &tree);
    assert_eq!(tree.sh("git branch --show-current; cat a.env fix.txt"), "fix\nkeywork");
    tree.weir("submit").code(3);
}

#[test]
fn commits_that_were_squashed_come_back() {
    let lab = Lab::without_policy();
    lab.check_with("true", "[queue]\nstrategy = 'squash'");
    let tree = lab.work("fix", "one");
    let head = tree.commit("fix.txt", "two");
    tree.weir("submit").code(0);
    prune(&lab);
    restore(&lab, &tree);
    assert_eq!(tree.head(), head);
}

#[test]
fn what_exists_nowhere_else_keeps_a_landed_worktree() {
    let lab = Lab::new();
    lab.repo.git(&["config", "status.showUntrackedFiles", "no"]);
    let causes = [
        ("echo x > notes.md", "dirty", "notes.md"),
        ("git update-index --skip-worktree base.txt; echo x > base.txt", "dirty", "base.txt"),
        ("git init -q target/inner; echo x > target/inner/x", "nested-repository", "target/inner"),
        ("git worktree lock .", "locked", "unlock"),
        (
            "cd lib; git commit -qm Own --allow-empty; git branch own; git checkout -q HEAD~",
            "submodule-work",
            "lib",
        ),
    ];
    for (number, (script, code, named)) in causes.into_iter().enumerate() {
        let tree = with_submodule(&lab, &format!("w{number}"));
        tree.commit(&format!("w{number}.txt"), "work");
        land(&tree);
        tree.sh(script);
        let answer = tree.weir("submit --remove --json").code(6).says(named).json();
        assert_eq!(answer["worktree"]["reason"]["code"], code);
    }
    let clean = with_submodule(&lab, "clean");
    clean.commit("clean.txt", "work");
    clean.weir("submit").code(0);
    assert!(!clean.exists());
}

#[test]
fn a_commit_that_a_hook_makes_keeps_it() {
    let lab = Lab::without_policy();
    with_hooks(&lab, "pre-remove = 'git commit -qm Late --allow-empty'");
    let tree = lab.work("fix", "work");
    let answer = tree.weir("submit --json").code(6).json();
    assert_eq!(answer["worktree"]["reason"]["code"], "unlanded-commits");
    assert_eq!(tree.git(&["log", "-1", "--format=%s"]), "Late");
}

#[test]
fn hooks_run_in_order_and_are_told_the_ports_that_the_place_had() {
    let lab = Lab::without_policy();
    let log = lab.root.join("log");
    let say = |name| format!("{name} = 'echo {name} $WEIR_PORT_BASE >> {}'\n", log.str());
    let hooks = ["post-create", "pre-remove", "post-remove"].map(say).concat();
    lab.check_with("true", &format!("[queue]\n{}[worktree]\n{hooks}", say("release")));
    let made = lab.repo.weir("worktree add ../fix --json").code(0).json();
    lab.root.join("fix").commit("fix.txt", "work");
    lab.root.join("fix").weir("submit").code(0);
    let expected = ["post-create", "release", "pre-remove", "post-remove"];
    assert_eq!(
        lab.root.read("log"),
        expected.map(|name| format!("{name} {}\n", made["port_base"])).concat()
    );
}

#[test]
fn a_branch_that_another_worktree_has_too_stays() {
    let lab = Lab::new();
    let tree = lab.work("fix", "work");
    lab.repo.git(&["worktree", "add", "-qf", "../twin", "fix"]);
    tree.weir("submit").code(0);
    assert!(!tree.exists() && has_branch(&lab, "fix"));
}

#[test]
fn the_manifest_follows_the_verdicts() {
    let lab = Lab::new();
    let tree = attempt(&lab, "try");
    tree.commit("try.txt", "broken");
    tree.weir("submit").code(4);
    assert_eq!(entries(&lab)[0]["status"], "active");
    tree.commit("try.txt", "mended");
    land(&tree);
    assert_eq!(entries(&lab)[0]["status"], "merged");
    let listed = lab.repo.weir("worktree list --json").json();
    assert_eq!(listed["worktrees"][0]["submission"]["state"], "landed");
    tree.weir("submit --remove").code(0);
    assert!(entries(&lab).is_empty() && !has_branch(&lab, "loop/try"));
}

#[test]
fn a_bare_repository_works_from_its_worktrees() {
    let lab = Lab::new();
    lab.root.sh("git clone -q --bare repo bare.git; git -C bare.git worktree add -q ../trunk main");
    let (trunk, tree) = (lab.root.join("trunk"), lab.root.join("bare.git/.loop-worktrees/try"));
    trunk.weir("worktree create --run-id try --pattern test").code(0);
    tree.commit("try.txt", "work");
    tree.write("a.env", "key");
    assert_eq!(tree.weir("submit --json").code(0).json()["worktree"]["return_to"], trunk.str());
    trunk.weir("worktree remove . --force").code(3);
    trunk.weir("worktree restore try").code(0);
    assert_eq!(tree.sh("git status --porcelain --ignored"), "!! a.env");
}

#[test]
fn what_was_kept_outlasts_an_outside_tool_that_fails_halfway() {
    let lab = Lab::new();
    lab.root
        .write("home/.config/weir/profiles/worktree/own.toml", "remove = ['take', '{worktree}']");
    let tree = lab.work("fix", "work");
    tree.write("a.env", "key");
    let kept = || each(&lab.repo.weir("worktree restore --json").json()["kept"], "name");
    let submit = |script: &str| {
        lab.script("bin/take", script);
        lab.repo.weir("-C ../fix submit --profile own")
    };
    submit("true").code(6).says("still there");
    assert!(kept().is_empty());
    submit("rm \"$1/a.env\"; exit 1").code(6);
    let first = kept().remove(0);
    submit("rm -r \"$1\"; exit 1").code(0);
    assert!(registered(&lab) == 0 && !has_branch(&lab, "fix"));
    lab.repo.weir(&format!("worktree restore {first}")).code(0);
    assert_eq!(tree.read("a.env"), "key");
}
