//! Landing on a target that is checked out, and that others move too.

use super::support::*;
use crate::lab::{Dir, Lab};

/// Submits, sees the hold, clears the way, and sees the same waiter land.
#[track_caller]
fn held_until(lab: &Lab, tree: &Dir, cause: &str, clear: &str) {
    let before = lab.repo.git(&["rev-parse", "main"]);
    let mut waiter = tree.call("submit").spawn();
    assert!(waiter.until("held").contains(cause));
    assert_eq!(lab.repo.git(&["rev-parse", "main"]), before);
    lab.repo.sh(clear);
    waiter.finish().code(0);
    assert_eq!(lab.repo.git(&["status", "--porcelain"]), "");
}

#[test]
fn files_follow_and_local_edits_stay_as_they_were() {
    let lab = Lab::new();
    lab.repo.sh("for f in staged unstaged both gone; do echo old > $f; done; git add -A; git commit -qm more");
    let tree = lab.work("fix", "good");
    tree.sh("git rm -q gone; echo new > base.txt; git commit -qam change");
    lab.repo.sh("echo stashed > both; git stash -q; echo 1 > staged; echo 2 > both; git add -A; echo 3 > both; echo 4 > unstaged; echo 5 > loose");
    // Touched but unchanged, which git's index alone takes for an edit.
    lab.repo.sh("touch -t 200001010000 base.txt");
    let look = || {
        lab.repo.sh("git --no-optional-locks status --porcelain; git diff -- both unstaged; git diff --cached; git stash list")
    };
    let before = look();
    submit(&tree, "", 0);
    assert_eq!(look(), before);
    assert_eq!([lab.repo.read("base.txt"), lab.repo.read("fix.txt")], ["new\n", "good"]);
    assert!(!lab.repo.join("gone").exists());
}

#[test]
fn whatever_would_be_overwritten_holds_the_landing() {
    let cases = [
        ("echo mine > base.txt", "base.txt", "grep -q mine base.txt; git checkout -q base.txt"),
        (
            "echo mine > base.txt; git add base.txt",
            "base.txt",
            "grep -q mine base.txt; git checkout -q HEAD base.txt",
        ),
        (
            "git config core.trustctime false; age() { touch -t 200001010000 base.txt; }; age; git add -u
             git update-index --skip-worktree base.txt; echo mine > base.txt; age",
            "base.txt",
            "grep -q mine base.txt; echo base > base.txt; git update-index --no-skip-worktree base.txt",
        ),
        ("echo mine > new.env", "new.env", "grep -q mine new.env; rm new.env"),
        (
            "mkdir new.env; echo mine > new.env/x",
            "new.env/x",
            "grep -q mine new.env/x; mv new.env ../away",
        ),
        ("echo mine > node_modules", "node_modules", "grep -q mine node_modules; rm node_modules"),
        ("touch .git/index.lock", "index.lock", "rm .git/index.lock"),
    ];
    for (obstruct, cause, clear) in cases {
        let lab = Lab::without_policy();
        lab.check(&count_run(&lab, "run"));
        let tree = lab.worktree("fix");
        tree.sh("mkdir node_modules; for f in base.txt new.env node_modules/x; do echo new > $f; done; git add -Af; git commit -qm x");
        lab.repo.sh(obstruct);
        held_until(&lab, &tree, cause, clear);
        assert_eq!((lab.repo.read("new.env"), runs(&lab).len()), ("new\n".into(), 1), "{obstruct}");
    }
}

#[test]
fn an_operation_under_way_holds_the_landing() {
    for operation in ["cherry-pick", "merge", "rebase"] {
        let lab = Lab::new();
        lab.worktree("side").commit("base.txt", "side\n");
        lab.repo.commit("base.txt", "main\n");
        let tree = lab.work("fix", "good");
        lab.repo.cmd("git").args([operation, "side"]).run().code(1);
        held_until(&lab, &tree, operation, &format!("git {operation} --abort"));
    }
}

#[test]
fn work_that_nothing_obstructs_passes_work_that_is_held() {
    let lab = Lab::new();
    let (held, free) = (lab.worktree("held"), lab.work("free", "good"));
    held.commit("base.txt", "new\n");
    lab.repo.write("base.txt", "mine\n");
    queue_together(&lab, &[&held, &free]);
    submit(&free, "", 0);
    held.call("submit").spawn().until("local edits are in the way: base.txt");
    assert_eq!(lab.repo.read("base.txt"), "mine\n");
}

#[test]
fn a_commit_to_the_target_during_a_check_stays_and_is_checked_with() {
    let lab = Lab::without_policy();
    let gate = lab.gate("gate");
    lab.check(&format!("{}; {}", count_run(&lab, "$(git rev-parse HEAD)"), gate.script()));
    let waiter = lab.work("fix", "good").call("submit").spawn();
    gate.reached();
    let theirs = lab.repo.commit("theirs.txt", "good");
    gate.open();
    waiter.finish().code(0);
    assert_eq!(lab.repo.git(&["rev-parse", "main^1"]), theirs);
    assert_eq!(runs(&lab).last(), Some(&lab.repo.head()));
}

#[test]
fn a_rewind_during_a_check_does_not_bring_the_dropped_commit_back() {
    let lab = Lab::without_policy();
    let gate = lab.gated("");
    let tree = lab.work("fix", "good");
    lab.repo.commit("regretted.txt", "good");
    let waiter = tree.call("submit").spawn();
    gate.reached();
    lab.repo.git(&["reset", "-q", "--hard", "HEAD~1"]);
    gate.open();
    waiter.finish().code(0);
    assert!(lab.landed("fix.txt") && !lab.landed("regretted.txt"));
}

#[test]
fn a_hook_that_vetoes_the_update_holds_it_and_no_file_moves() {
    let lab = Lab::new();
    let tree = lab.work("fix", "good");
    let hook = lab.script(
        "repo/.git/hooks/reference-transaction",
        "if [ $1 = prepared ] && grep -q refs/heads/main; then echo frozen >&2; exit 1; fi",
    );
    let mut waiter = tree.call("submit").spawn();
    waiter.until("frozen");
    assert!(!lab.repo.join("fix.txt").exists());
    std::fs::remove_file(hook).unwrap();
    submit(&tree, "--no-wait", 0);
    waiter.finish().code(0);
}

#[test]
fn a_target_in_a_linked_worktree_of_a_bare_repository_follows() {
    let lab = Lab::new();
    lab.root.sh("git clone -q --bare repo bare.git; cd bare.git; git worktree add -q ../trunk main; git worktree add -qb fix ../fix main");
    let (trunk, tree) = (lab.root.join("trunk"), lab.root.join("fix"));
    tree.commit("fix.txt", "good");
    trunk.commit("other.txt", "good");
    assert_eq!(submit(&tree, "", 0)["worktree"]["return_to"], trunk.str());
    assert_eq!(
        (trunk.read("fix.txt"), trunk.git(&["status", "--porcelain"])),
        ("good".into(), String::new())
    );
}

#[test]
fn probing_a_hold_never_makes_a_commit_in_the_checkout_fail() {
    let lab = Lab::new();
    let tree = lab.worktree("fix");
    tree.commit("base.txt", "new\n");
    lab.repo.write("base.txt", "mine\n");
    tree.call("submit").spawn().until("local edits are in the way");
    let prober = tree
        .cmd("sh")
        .args(["-c", "until test -e ../done; do weir wait --timeout 0; done; true"])
        .spawn();
    lab.repo.sh("for i in $(seq 60); do echo $i > notes; git add notes; done; touch ../done");
    prober.finish().code(0);
}

#[test]
fn a_hook_that_refuses_one_submission_holds_only_that_one() {
    let lab = Lab::new();
    let [secret, plain] = ["secret", "plain"].map(|name| lab.work(name, "good"));
    let veto = "read old new ref; [ $1:$ref = prepared:refs/heads/main ] || exit 0
                ! git cat-file -e $new:secret.txt 2>/dev/null || { echo 'no secrets' >&2; exit 1; }";
    lab.script("repo/.git/hooks/reference-transaction", veto);
    queue_together(&lab, &[&secret, &plain]);
    submit(&plain, "", 0);
    secret.call("submit").spawn().until("no secrets");
    assert!(!lab.landed("secret.txt"));
}

#[test]
fn a_commit_that_read_the_index_before_the_landing_does_not_undo_it_when_tried_again() {
    let lab = Lab::new();
    let (tree, gate) = (lab.work("fix", "good"), lab.gate("monitor"));
    tree.sh("echo new > base.txt; ln -s fix.txt link; git add -A; git commit -qm More");
    lab.repo.sh("echo mine > mine.txt; git add mine.txt");
    // Git asks a monitor between its reading of the index and its lock; the landing's write lets it go on.
    let monitor = lab.script("monitor.sh", &format!("{}; exit 1", gate.script()));
    let setting = format!("core.fsmonitor={}", monitor.display());
    let commit = lab.repo.cmd("git").args(["-c", &setting, "commit", "-qm", "Mine"]).spawn();
    gate.reached();
    let open = r"test ! -e mine.txt || printf '\n\n\n\n' > ../monitor.tickets";
    lab.script("repo/.git/hooks/post-index-change", open);
    submit(&tree, "", 0);
    assert_ne!(commit.finish().code, 0);
    lab.repo.git(&["commit", "-qm", "Mine"]);
    assert_eq!(lab.repo.git(&["diff", "--name-only", "main~", "main"]), "mine.txt");
    assert_eq!(lab.repo.git(&["status", "--porcelain"]), "");
}
