//! Worktrees that share disk blocks. `WEIR_TEST_REFLINK_DIR` names a folder on reflink XFS.

use std::path::PathBuf;

use serde_json::Value;

use super::support::*;
use crate::lab::Lab;

const BIG: u64 = 4 << 20;

fn volume() -> PathBuf {
    std::env::var_os("WEIR_TEST_REFLINK_DIR").expect("WEIR_TEST_REFLINK_DIR is not set").into()
}

fn stock(lab: Lab) -> Lab {
    lab.repo.sh(&format!("head -c {BIG} /dev/urandom > big"));
    commit_variety(&lab.repo);
    lab
}

#[track_caller]
fn add(lab: &Lab, args: &str) -> Value {
    lab.repo.weir(&format!("worktree add {args} --json")).code(0).json()
}

/// The bytes that the first worktree has to itself.
fn allocated(lab: &Lab) -> u64 {
    let listed = &lab.repo.weir("worktree list --json").code(0).json()["worktrees"][0];
    assert!(listed["logical_bytes"].as_u64().unwrap() > BIG);
    listed["allocated_bytes"].as_u64().unwrap()
}

#[test]
#[ignore = "needs a reflink volume"]
fn clones_equal_gits_checkout_and_are_independent() {
    for init in [&[][..], &["--object-format=sha256"]] {
        let lab = stock(Lab::within(&volume(), "repo", init));
        assert_eq!(add(&lab, "../a")["method"], "clone");
        assert!(allocated(&lab) < BIG / 10);
        assert_equals_gits(&lab, &lab.root.join("a"));
        lab.root.sh("echo edit >> a/big; git -C a fsck --no-dangling");
        assert_eq!(lab.root.join("a").git(&["status", "--porcelain"]), " M big");
        lab.repo.sh(&format!("echo stray | tee {RECORDS}/stores/own/*/files/empty"));
        lab.repo.commit("base.txt", "moved on");
        lab.repo.git(&["config", "weir.spare", "true"]);
        assert_eq!(add(&lab, "../b")["method"], "clone");
        spare(&lab);
        let made = add(&lab, "../c");
        assert!(made["method"] == "spare" && made["shares_blocks"] == true);
        ["b", "c"].iter().for_each(|name| assert_equals_gits(&lab, &lab.root.join(name)));
    }
}

#[test]
#[ignore = "needs a reflink volume"]
fn a_base_takes_from_the_main_worktree_only_what_git_would_write() {
    let lab = stock(Lab::within(&volume(), "repo", &[]));
    lab.repo.sh("echo hidden > hidden; echo staged > staged; printf 'a\\r\\n' > normalised
                 echo 'normalised text' >> .gitattributes; git add -A; git commit -qm More
                 git update-index --assume-unchanged hidden; echo HIDDEN > hidden; chmod 600 empty
                 echo STAGED > staged; git add staged; echo BASE > base.txt; rm 'a long one'");
    add(&lab, "../a");
    assert_equals_gits(&lab, &lab.root.join("a"));
    remove(&lab, &lab.root.join("a"), "").code(0);
    let base = &lab.repo.weir("worktree gc --json").json()["unused_bases"][0];
    assert!(base["allocated_bytes"].as_u64().unwrap() < BIG / 10);
}

#[test]
#[ignore = "needs a reflink volume"]
fn compact_shares_what_is_identical_and_gc_frees_the_base() {
    let lab = stock(Lab::within(&volume(), "repo", &[]));
    let tree = lab.worktree("plain");
    tree.write("base.txt", "edit\n");
    let before = (picture(&tree), tree.sh("stat -c '%i %y' big"));
    assert!(allocated(&lab) > BIG);
    let freed = || lab.repo.weir("worktree compact --json").code(0).json()["compacted"][0].clone();
    assert!(freed()["freed_bytes"].as_u64().unwrap() >= BIG);
    assert!(allocated(&lab) < BIG / 10 && freed()["files"] == 0);
    assert_eq!((picture(&tree), tree.sh("stat -c '%i %y' big")), before);
    let unused = || lab.repo.weir("worktree gc --apply --json").json()["unused_bases"].clone();
    assert_eq!(unused(), serde_json::json!([]));
    remove(&lab, &tree, "--force").code(0);
    assert!(!lab.root.join(&each(&unused(), "path")[0]).exists());
}

#[test]
#[ignore = "needs a reflink volume"]
fn caches_start_as_clones_that_are_older_than_the_sources() {
    let lab = stock(Lab::within(&volume(), "repo", &[]));
    lab.check_with("true", "[queue]\ncache = ['target', 'py.env']");
    add(&lab, "../a");
    lab.repo.sh("mkdir target py.env; cp big target/built; touch py.env/pyvenv.cfg");
    add(&lab, "../b");
    lab.root.join("b").sh("cmp target/built big; test big -nt target/built; test ! -e py.env");
    add(&lab, "../c --no-cache");
    assert!(!lab.root.join("c/target").exists());
}

#[test]
#[ignore = "needs a reflink volume"]
fn the_repository_may_lie_on_another_file_system() {
    let (lab, far) = (
        stock(Lab::within("/dev/shm".as_ref(), "repo", &[])),
        Lab::within(&volume(), "unused", &[]),
    );
    with_hooks(&lab, "cow = 'require'");
    let tree = lab.root.join(far.root.path.join("fix"));
    let report = lab.repo.call("doctor --json --destination").arg(&tree.path).run().json();
    assert!(
        report["cow_backend_active"] == true
            && report["destination_readiness"]["status"] == "ready"
    );
    assert_eq!(add(&lab, tree.str())["shares_blocks"], true);
    assert!(allocated(&lab) < BIG / 10);
    assert_equals_gits(&lab, &tree);
}

#[test]
#[ignore = "needs a reflink volume"]
fn the_policy_can_forbid_sharing() {
    let lab = stock(Lab::within(&volume(), "repo", &[]));
    with_hooks(&lab, "cow = 'never'");
    let report = lab.repo.weir("doctor --json").json();
    assert!(report["repository_enabled"] == false);
    assert_eq!(report["destination_readiness"]["status"], "needs-activation");
    assert_eq!(add(&lab, "../a")["method"], "checkout");
    assert!(allocated(&lab) > BIG);
}
