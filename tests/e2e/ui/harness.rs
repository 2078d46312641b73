//! `weir init --agents`, `weir init --claude-code` and the hooks that it wires up.

use serde_json::{Value, json};

use crate::lab::{Lab, Run};

const SETTINGS: &str = ".claude/settings.json";

#[test]
fn the_agents_section_is_added_once_and_kept_current() {
    let lab = Lab::new();
    lab.repo.write("CLAUDE.md", b"\xef\xbb\xbf# Rules\r\nBe brief.");
    lab.repo.sh("ln -s CLAUDE.md AGENTS.md");
    lab.repo.weir("init --agents").code(0).says("updated AGENTS.md");
    let first = lab.repo.read("CLAUDE.md");
    assert!(
        first.starts_with("\u{feff}# Rules\r\nBe brief.\r\n\r\n<!-- weir:begin -->\r\n"),
        "{first}"
    );
    assert_eq!(first.matches('\n').count(), first.matches("\r\n").count());
    lab.repo.weir("init --agents").code(0).says("AGENTS.md is up to date");

    lab.repo.write("CLAUDE.md", first.replace("weir submit", "outdated") + "More.\r\n");
    lab.repo.weir("init --agents").code(0);
    assert_eq!(lab.repo.read("AGENTS.md"), first.clone() + "More.\r\n");

    lab.repo.write("CLAUDE.md", first.replace("weir:end", ""));
    lab.repo.weir("init --agents").code(3).says("or neither");
}

#[test]
fn other_settings_stay() {
    let lab = Lab::new();
    let own = json!([{"hooks": [{"type": "command", "command": "./bye"}]}]);
    let before = json!({"model": "x", "hooks": {"Stop": own, "WorktreeRemove": own}});
    lab.repo.write(SETTINGS, format!("\u{feff}{before}"));
    lab.repo.weir("init --claude-code").code(0);
    lab.repo.weir("init --claude-code").code(0).says("up to date");
    let after: Value = serde_json::from_str(&lab.repo.read(SETTINGS)).unwrap();
    let hooks = &after["hooks"];
    assert_eq!(
        [&after["model"], &hooks["Stop"], &hooks["WorktreeRemove"][0]],
        [&json!("x"), &own, &own[0]]
    );
    assert_eq!(hooks["WorktreeRemove"].as_array().unwrap().len(), 2);
}

#[test]
fn settings_that_cannot_be_merged_stop_everything() {
    let rival = r#"{"hooks": {"WorktreeCreate": [{"hooks": [{"command": "./mine"}]}]}}"#;
    for settings in ["{oops", "[]", r#"{"hooks": 1}"#, rival] {
        let lab = Lab::without_policy();
        lab.repo.commit(SETTINGS, settings);
        lab.repo.weir("init --check true --agents --claude-code").code(3).says(SETTINGS);
        assert_eq!(lab.repo.git(&["status", "--porcelain"]), "");
    }
}

/// Runs the command that the settings give for an event, as Claude Code would.
fn fire(lab: &Lab, event: &str, mut input: Value) -> Run {
    let settings: Value = serde_json::from_str(&lab.repo.read(SETTINGS)).unwrap();
    let command = settings["hooks"][event][0]["hooks"][0]["command"].as_str().unwrap();
    (input["hook_event_name"], input["cwd"]) = (event.into(), lab.repo.str().into());
    lab.repo.cmd("sh").args(["-c", command]).stdin(input.to_string()).run()
}

#[test]
fn a_worktree_from_the_hook_lands_or_is_removed_without_loss() {
    let lab = Lab::without_policy();
    lab.check_with("true", "[worktree]\npost-create = 'echo chatter'");
    lab.repo.weir("init --claude-code").code(0);
    lab.repo.commit(".worktreeinclude", "*.env\n");
    lab.repo.write("local.env", "key");
    let tree = lab.repo.join(".claude/worktrees/bold-fox");
    let create = || fire(&lab, "WorktreeCreate", json!({"name": "bold-fox"})).code(0).stdout;
    let remove = || fire(&lab, "WorktreeRemove", json!({"worktree_path": tree.str()}));

    assert_eq!([create(), create()], [0, 1].map(|_| format!("{}\n", tree.str())));
    assert_eq!(tree.read("local.env"), "key");
    assert_eq!(lab.repo.git(&["status", "--porcelain"]), "");
    tree.write("fix.txt", "not committed");
    remove().code(3);
    let head = tree.commit("fix.txt", "good");
    remove().code(0);
    assert!(!tree.exists());

    create();
    assert_eq!(tree.head(), head);
    tree.weir("submit").code(0);
    assert!(lab.landed("fix.txt") && !tree.exists());
    remove().code(0);

    for input in
        [json!({"name": "../out"}), json!({"name": "/out"}), json!({"name": ""}), json!({})]
    {
        fire(&lab, "WorktreeCreate", input).code(2);
    }
}
