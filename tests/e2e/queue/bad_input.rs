//! Bad input gets exit 2 or 3, its cause, and changes nothing.

use serde_json::Value;

use super::support::*;
use crate::lab::{Dir, Lab};

#[track_caller]
fn refused(dir: &Dir, args: &str, exit: i32, code: &str, words: &str) {
    let receipt = dir.weir(&format!("{args} --json")).code(exit).json();
    assert_eq!([&receipt["code"], &receipt["cleanup"]], [code, "not-needed"], "{args}");
    assert_eq!(receipt["category"], if exit == 2 { "usage" } else { "policy" });
    let on_stderr = dir.weir(&format!("{args} --json-errors")).code(exit);
    assert_eq!(
        (serde_json::from_str::<Value>(&on_stderr.stderr).unwrap(), on_stderr.stdout),
        (receipt, String::new())
    );
    assert_eq!(dir.weir(args).code(exit).says(words).stdout, "");
}

#[test]
fn wrong_calls_are_refused() {
    let lab = Lab::new();
    let tree = lab.work("fix", "good");
    for command in [
        "submit",
        "enqueue",
        "wait",
        "status",
        "log",
        "withdraw",
        "release",
        "approve 1",
        "step",
        "run",
        "check",
        "tidy",
    ] {
        refused(&lab.root, command, 3, "not-a-repository", "inside a git worktree");
    }
    for command in ["wait", "withdraw", "log", "approve", "submit --after"] {
        refused(&tree, &format!("{command} 99"), 2, "unknown-id", "no submission #99");
    }
    for branch in ["mian", "main~1", "'main^{tree}'", "''"] {
        refused(&tree, &format!("submit {branch}"), 2, "unknown-branch", "there is no branch");
    }
    for duration in ["soon", "90", "--timeout=-1s"] {
        refused(&tree, &format!("submit --timeout {duration}"), 2, "usage", "--timeout");
    }
    refused(&tree, "submit --profile ../x", 2, "unknown-profile", "worktrunk");
    refused(&tree, "submit --wat", 2, "usage", "--wat");
    refused(&tree, "submit -C ../nowhere", 2, "no-such-folder", "nowhere");
    refused(&tree, "wait", 3, "no-submission", "weir submit");
    refused(&lab.repo.join(".git"), "submit", 3, "not-a-worktree", "not in a worktree");
    tree.git(&["config", "weir.slots", "many"]);
    refused(&tree, "submit", 3, "config-invalid", "weir.slots");
    assert!(!lab.repo.join(".git/weir").exists());
}

#[test]
fn a_missing_or_faulty_policy_is_refused_with_its_line() {
    let lab = Lab::without_policy();
    let tree = lab.work("fix", "good");
    tree.commit(".config/weir.toml", "[[check]]\nname = 'own'\nrun = 'true'\n");
    refused(&tree, "submit", 3, "no-policy", "weir init");
    let check = "[[check]]\nname = 'test'\nrun = 'true'\n";
    let huge = format!("{check}{}", "# padding\n".repeat(110_000));
    for (policy, code, words) in [
        ("", "no-checks", "has no [[check]]"),
        (
            "[queue]\n\nstratgy = 'merge'",
            "policy-invalid",
            "line 3: unknown key `stratgy`; did you mean `strategy`?",
        ),
        (
            "[queue]\nstrategy = 'sqash'",
            "policy-invalid",
            "line 2: unknown value `sqash`; did you mean `squash`?",
        ),
        ("[worktree]\npre_remove = 'x'", "policy-invalid", "did you mean `pre-remove`?"),
        ("[[checks]]", "policy-invalid", "did you mean `check`?"),
        ("[queue]\nslots = 0", "policy-invalid", "line 2"),
        ("[queue]\nslots = 9999", "policy-invalid", "the limit is 256"),
        ("[queue]\nguarded = ['ci/[a']", "policy-invalid", "ci/[a"),
        (&format!("{check}timeout = 'long'"), "policy-invalid", "line 4"),
        (&format!("{check}{check}"), "policy-invalid", "is there twice"),
        (&huge, "policy-invalid", "the limit is 1048576"),
    ] {
        lab.policy(policy);
        refused(&tree, "submit", 3, code, words);
    }
    lab.policy(&format!("{check}[worktree]\nprofile = 'worktrnk'"));
    refused(&tree, "submit", 2, "unknown-profile", "worktrnk");
    assert!(!lab.repo.join(".git/weir").exists());
}

#[test]
fn a_policy_with_crlf_and_a_bom_works_the_same() {
    let lab = Lab::without_policy();
    lab.policy("\u{feff}[[check]]\r\nname = 'test'\r\nrun = '''\r\ntest -e base.txt\r\n! grep -l broken *.txt\r\n'''\r\n");
    submit(&lab.work("good", "good"), "", 0);
    submit(&lab.work("bad", "broken"), "", 4);
}

#[test]
fn a_missing_identity_is_named() {
    let lab = Lab::new();
    let tree = lab.work("fix", "good");
    lab.root.write("home/.gitconfig", "[user]\nuseConfigOnly = true\n");
    refused(&tree, "submit", 3, "no-identity", "user.email");
}

#[test]
fn an_old_git_is_refused() {
    let lab = Lab::new();
    let tree = lab.work("fix", "good");
    let git = lab.root.sh("command -v git");
    lab.script(
        "bin/git",
        &format!(
            "if [ \"$1\" = version ]; then echo git version 2.34.1; else exec {git} \"$@\"; fi"
        ),
    );
    refused(&tree, "submit", 3, "git-too-old", "2.34.1 is too old; install 2.39");
}

#[test]
fn a_git_folder_that_cannot_be_written_gives_a_clear_error() {
    let lab = Lab::new();
    let tree = lab.work("fix", "good");
    // Unlike a file mode, this stops root too.
    lab.repo.write(".git/weir", "");
    tree.weir("submit").code(1).says(".git/weir");
    lab.repo.sh("rm .git/weir");
    assert_eq!(id(&submit(&tree, "", 0)), 1);
}
