//! Merge, rebase and squash.

use super::support::*;
use crate::lab::{Lab, NOT_BROKEN};

#[test]
fn three_stale_branches_land_in_one_run_as_the_tree_that_was_checked() {
    for (strategy, commits, merges) in
        [("merge", "9", "3"), ("rebase", "6", "0"), ("squash", "3", "0")]
    {
        let lab = Lab::without_policy();
        lab.check_with(
            &count_run(&lab, "$(git rev-parse HEAD^{tree})"),
            &format!("[queue]\nstrategy = '{strategy}'"),
        );
        let trees = ["a", "b", "c"].map(|name| lab.work(name, "good"));
        for (tree, name) in trees.iter().zip(["a", "b", "c"]) {
            tree.sh(&format!("echo > {name}2.txt; git add -A; git commit -qm 'Second of {name}' -m Body --author 'Agent {name} <{name}@example.com>'"));
        }
        let range = format!("{}..main", lab.repo.commit("meanwhile.txt", "good"));
        queue_together(&lab, &trees.each_ref());
        trees.iter().for_each(|tree| drop(submit(tree, "", 0)));
        assert!(
            ["a", "a2", "b", "b2", "c", "c2", "meanwhile"]
                .iter()
                .all(|name| lab.landed(&format!("{name}.txt")))
        );
        assert_eq!(runs(&lab), [lab.repo.git(&["rev-parse", "main^{tree}"])]);
        assert_eq!(lab.repo.git(&["rev-list", "--count", &range]), commits);
        assert_eq!(lab.repo.git(&["rev-list", "--count", "--merges", &range]), merges);
        let history = lab.repo.git(&["log", "--format=%an <%ae>%n%B", &range]);
        assert!(
            ["Write b.txt", "Second of b\n\nBody", "Agent b <b@example.com>"]
                .iter()
                .all(|kept| history.contains(kept)),
            "{history}"
        );
        assert_eq!(lab.repo.git(&["branch", "--format=%(refname:short)"]), "main");
    }
}

#[test]
fn work_that_turns_out_empty_lands_without_an_empty_commit() {
    for strategy in ["rebase", "squash"] {
        let lab = lab_under(strategy);
        let tree = lab.work("fix", "a first try");
        tree.commit("fix.txt", "good");
        lab.repo.write("other.txt", "good");
        let tip = lab.repo.commit("fix.txt", "good");
        let done = submit(&tree, "", 0);
        assert_eq!(
            (reason(&done), &done["submission"]["landed_as"], lab.repo.head()),
            ("empty", &tip.clone().into(), tip)
        );
        assert!(!tree.exists());
    }
}

#[test]
fn a_head_that_someone_merged_by_hand_lands_once() {
    for strategy in STRATEGIES {
        let lab = lab_under(strategy);
        let tree = lab.work("fix", "good");
        lab.repo.weir("pause").code(0);
        submit(&tree, "--no-wait", 0);
        lab.repo.git(&["merge", "-q", "--no-ff", "--no-edit", "fix"]);
        let tip = lab.repo.head();
        lab.repo.weir("resume").code(0);
        submit(&tree, "", 0);
        assert_eq!(lab.repo.head(), tip, "{strategy}");
    }
}

#[test]
fn what_was_resolved_in_a_merge_commit_is_not_lost() {
    for strategy in STRATEGIES {
        let lab = lab_under(strategy);
        let tree = lab.work("fix", "good");
        lab.repo.commit("theirs.txt", "good");
        tree.sh(
            "git merge -q --no-commit main; echo adapted > base.txt; git commit -qam 'Merge main'",
        );
        lab.repo.commit("later.txt", "good");
        submit(&tree, "", 0);
        assert_eq!(
            lab.repo.sh("cat base.txt fix.txt theirs.txt later.txt"),
            "adapted\ngoodgoodgood",
            "{strategy}"
        );
    }
}

#[test]
fn conflicts_and_unrelated_histories_are_rejected_under_each_strategy() {
    for strategy in STRATEGIES {
        let lab = lab_under(strategy);
        let (tree, stranger) = (lab.worktree("fix"), lab.worktree("stranger"));
        tree.commit("base.txt", "ours\n");
        lab.repo.commit("base.txt", "theirs\n");
        assert_eq!(reason(&submit(&tree, "", 4)), "conflict");
        stranger.sh("git switch -q --orphan orphan; echo > x; git add x; git commit -qm x");
        stranger.weir("submit").code(4).says("no history in common");
    }
}

#[test]
fn a_conflict_is_told_before_its_turn_even_if_only_a_rebased_step_has_it() {
    let lab = lab_under("rebase");
    let (whole, step) = (lab.worktree("whole"), lab.worktree("step"));
    whole.commit("shared.txt", "one");
    step.commit("shared.txt", "another");
    step.sh("git mv shared.txt own.txt; git commit -qm Rename");
    lab.repo.commit("shared.txt", "the target's");
    lab.repo.weir("pause").code(0);
    for tree in [whole, step] {
        assert_eq!(reason(&submit(&tree, "--timeout 20s", 4)), "conflict");
    }
}

#[test]
fn landings_are_signed_when_commits_are() {
    for strategy in STRATEGIES {
        let lab = lab_under(strategy);
        let tree = lab.work("fix", "good");
        lab.repo.commit("meanwhile.txt", "good");
        // Stands in for gpg, so that this runs anywhere; the test below uses a real key.
        let signer = "cat > /dev/null; printf '\\n[GNUPG:] SIG_CREATED \\n' >&2; echo '-----BEGIN PGP SIGNATURE-----'";
        lab.repo.git(&[
            "config",
            "gpg.program",
            lab.script("bin/signer", signer).to_str().unwrap(),
        ]);
        lab.repo.git(&["config", "commit.gpgSign", "true"]);
        submit(&tree, "", 0);
        assert!(lab.repo.git(&["cat-file", "commit", "main"]).contains("gpgsig "), "{strategy}");
    }
}

#[test]
#[ignore = "needs ssh-keygen"]
fn landings_signed_with_an_ssh_key_verify() {
    for strategy in STRATEGIES {
        let lab = lab_under(strategy);
        let tree = lab.work("fix", "good");
        lab.repo.commit("meanwhile.txt", "good");
        lab.repo.sh(
            "ssh-keygen -qt ed25519 -N '' -f ~/key; echo \"test@example.com $(cat ~/key.pub)\" > ~/signers
             git config gpg.format ssh; git config user.signingKey ~/key; git config commit.gpgSign true
             git config gpg.ssh.allowedSignersFile ~/signers",
        );
        submit(&tree, "", 0);
        lab.repo.git(&["verify-commit", "main"]);
    }
}

#[test]
fn batch_1_checks_every_step_of_history() {
    let lab = Lab::without_policy();
    lab.check_with(
        &format!("{NOT_BROKEN} && {}", count_run(&lab, "$(git rev-parse HEAD^{tree})")),
        "[queue]\nbatch = 1\nslots = 2",
    );
    let start = lab.repo.head();
    let trees = ["a", "b", "c", "d"].map(|name| lab.work(name, "good"));
    queue_together(&lab, &trees.each_ref());
    trees.iter().for_each(|tree| drop(submit(tree, "", 0)));
    let steps = lab.repo.git(&["log", "--first-parent", "--format=%T", &format!("{start}..")]);
    assert_eq!(steps.lines().filter(|tree| runs(&lab).contains(&tree.to_string())).count(), 4);
}
