//! Removal through outside worktree tools.

use super::support::*;
use crate::lab::{Cmd, Dir, Lab};

fn wt(tree: &Dir, args: &str) -> Cmd {
    tree.cmd("wt").args(args.split(' '))
}

fn with_worktrunk_hook(hook: &str) -> (Lab, Dir) {
    let lab = Lab::without_policy();
    lab.repo.write(".config/wt.toml", format!("pre-remove = '{hook}'\n"));
    lab.check_with(
        "env | grep -c WORKTRUNK | grep -qx 0",
        &format!("[worktree]\npre-remove = '{}'", count_run(&lab, "policy")),
    );
    let tree = lab.work("fix", "good");
    (lab, tree)
}

#[test]
#[ignore = "needs worktrunk"]
fn wt_submit_honours_hook_approvals_and_moves_the_shell() {
    let (lab, tree) = with_worktrunk_hook("echo worktrunk >> ../runs");
    tree.write("secret.env", "only copy");
    assert_eq!(
        wt(&tree, "submit --no-wait --json").run().code(0).json()["nextCommand"],
        "wt submit"
    );
    assert_eq!(
        wt(&tree, "submit --json").run().code(6).json()["nextCommand"],
        "wt config approvals add"
    );
    assert_eq!(runs(&lab), ["policy"]);
    lab.root.write("cd", "");
    let done = wt(&tree, "submit --json --yes")
        .env("WORKTRUNK_DIRECTIVE_CD_FILE", lab.root.path.join("cd"))
        .run()
        .code(0)
        .json();
    assert_eq!(runs(&lab), ["policy", "policy", "worktrunk"]);
    assert_eq!(lab.root.read("cd").trim(), lab.repo.str());
    assert!(!tree.exists() && lab.repo.git(&["branch", "--list", "fix"]).is_empty());
    lab.repo.weir(&format!("worktree restore {}", done["worktree"]["kept_aside"])).code(0);
    assert_eq!(tree.read("secret.env"), "only copy");
}

#[test]
#[ignore = "needs worktrunk"]
fn worktrunk_is_detected_and_its_hooks_exit_code_does_not_leak() {
    let (_lab, tree) = with_worktrunk_hook("echo vetoed; exit 5");
    assert_eq!(
        tree.weir("submit --json --yes").code(6).says("vetoed").json()["worktree"]["state"],
        "kept"
    );
}

#[test]
#[ignore = "needs worktrunk"]
fn worktrunks_setting_not_to_remove_is_honoured() {
    let lab = Lab::new();
    lab.repo.git(&["remote", "add", "origin", "https://example.com/org/app.git"]);
    let tree = lab.work("fix", "good");
    let outcome = |config: &str, variable: Option<&str>, code| {
        lab.root.write("home/.config/worktrunk/config.toml", config);
        let call = variable.into_iter().fold(tree.cmd("wt-submit").arg("--json"), |call, value| {
            call.env("WORKTRUNK_MERGE__REMOVE", value)
        });
        call.run().code(code).json()["worktree"]["reason"]["code"].clone()
    };
    assert_eq!(outcome("[merge]\nremove = false", None, 0), "tool-setting");
    assert_eq!(
        outcome(
            "[merge]\nremove = true\n[projects.'example.com/org/app'.merge]\nremove = false",
            None,
            0
        ),
        "tool-setting"
    );
    assert_eq!(outcome("", Some("false"), 0), "tool-setting");
    assert_eq!(outcome("[merge", None, 6), "setting-unreadable");
    assert!(outcome("[merge]\nremove = false", Some("true"), 0).is_null() && !tree.exists());
}

#[test]
#[ignore = "needs worktrunk"]
fn work_that_worktrunk_would_delete_is_kept() {
    let lab = Lab::new();
    lab.repo.git(&["config", "status.showUntrackedFiles", "no"]);
    let tree = lab.work("fix", "good");
    tree.write("hidden.md", "only copy");
    wt(&tree, "submit").run().code(6).says("hidden.md");
    assert_eq!(tree.read("hidden.md"), "only copy");
}

#[test]
#[ignore = "needs worktrunk"]
fn an_ignored_file_that_worktrunks_own_hook_writes_is_kept_aside() {
    let (lab, tree) = with_worktrunk_hook("echo dump > late.env");
    let done = wt(&tree, "submit --json --yes").run().code(0).json();
    lab.repo.weir(&format!("worktree restore {}", done["worktree"]["kept_aside"])).code(0);
    assert_eq!(tree.read("late.env"), "dump\n");
}

#[test]
fn what_appears_while_another_tool_is_at_work_is_kept_aside() {
    let lab = Lab::new();
    lab.repo.git(&["config", "status.showUntrackedFiles", "no"]);
    let tool = "cd \"$1\"; echo dump > late.env; echo notes > hidden.md; git worktree remove .";
    lab.script("bin/tool", tool);
    lab.root
        .write("home/.config/weir/profiles/worktree/mine.toml", "remove = ['tool', '{worktree}']");
    let tree = lab.work("fix", "good");
    let name = &submit(&tree, "--profile mine", 0)["worktree"]["kept_aside"];
    lab.repo.weir(&format!("worktree restore {name}")).code(0);
    assert_eq!([tree.read("late.env"), tree.read("hidden.md")], ["dump\n", "notes\n"]);
}

#[test]
fn a_link_that_another_tool_puts_in_a_folders_place_is_not_followed() {
    let lab = Lab::new();
    lab.repo.commit("data/file", "tracked");
    lab.root.write("home/own/file", "only copy");
    let tool = "cd \"$1\"; rm -r data; ln -s ~/own data; git status -s; git status -s; exit 1";
    lab.script("bin/tool", tool);
    lab.root
        .write("home/.config/weir/profiles/worktree/mine.toml", "remove = ['tool', '{worktree}']");
    submit(&lab.work("fix", "good"), "--profile mine", 6);
    assert_eq!(lab.root.read("home/own/file"), "only copy");
}

#[test]
fn wt_submit_keeps_the_worktree_if_worktrunk_gives_no_answer() {
    let lab = Lab::new();
    lab.script("bin/wt", "exit 3");
    let tree = lab.work("fix", "good");
    tree.cmd("wt-submit").run().code(6).says("cannot tell whether worktrunk removes");
    assert!(lab.landed("fix.txt") && tree.exists());
}

/// Riftri itself does not install here, so this stand-in does what its documentation says.
#[test]
fn riftri_removes_the_worktrees_that_it_manages() {
    let lab = Lab::new();
    let owner = "case $3 in */managed) echo '{\"state_directory\": \"/s\"}';; *) echo '{\"state_directory\": null}';; esac";
    lab.script(
        "bin/riftri",
        &format!(
            "case $2 in owner) {owner};; remove) {}; git worktree remove \"$3\";; esac",
            count_run(&lab, "\"$@\"")
        ),
    );
    for name in ["managed", "other"] {
        assert_eq!(submit(&lab.work(name, "good"), "", 0)["worktree"]["state"], "removed");
    }
    assert_eq!(runs(&lab), [format!("worktree remove {}/managed --json", lab.root.str())]);
}

#[test]
fn a_user_can_add_a_profile_and_a_submission_cannot() {
    let lab = Lab::new();
    let tree = lab.work("fix", "good");
    tree.commit("profiles/worktree/mine.toml", "remove = ['false']");
    submit(&tree, "--profile mine", 2);
    lab.root.write(
        "home/.config/weir/profiles/worktree/mine.toml",
        "remove = ['true', '{worktree}']\r\n",
    );
    assert_eq!(submit(&tree, "--profile mine", 6)["worktree"]["reason"]["code"], "not-removed");
    lab.root.write(
        "home/.config/weir/profiles/worktree/mine.toml",
        "remove = ['git', 'worktree', 'remove', '{worktree}']",
    );
    submit(&tree, "--profile mine", 0);
    assert!(!tree.exists());
}
