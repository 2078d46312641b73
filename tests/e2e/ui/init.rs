//! `weir init`: the policy, and the way to commit it.

use insta::assert_snapshot;

use super::support::{assert_fits, do_next, transcript};
use crate::lab::Lab;

const POLICY: &str = ".config/weir.toml";

#[test]
fn from_nothing_to_a_policy_that_is_never_overwritten() {
    let lab = Lab::without_policy();
    let said = ["init", "init --check ''", "init --check true", "init --check false"];
    assert_snapshot!(said.map(|args| transcript(&lab, &lab.repo, args)).concat(), @r#"
    $ weir init
    error: found no Cargo, Node, Python, Go or Make project with tests at the top of this worktree; name the command that must pass
    next: weir init --check COMMAND
    [exit 3]
    $ weir init --check ''
    error: that makes no valid policy: the check "check" has an empty `run`
    [exit 2]
    $ weir init --check true
    wrote .config/weir.toml
    checks: check
    Read the policy, then commit it to the branch that work lands on.
    next: git add -f .config/weir.toml && git commit -m 'Set up weir' .config/weir.toml
    [exit 0]
    $ weir init --check false
    error: .config/weir.toml is here but not yet on the target, and was left as it is
    next: git add -f .config/weir.toml && git commit -m 'Set up weir' .config/weir.toml
    [exit 3]
    "#);
    assert!(lab.repo.read(POLICY).contains("run = \"true\""));
}

#[test]
fn the_next_command_gets_the_policy_to_the_target_from_anywhere() {
    for place in ["top", "subfolder", "linked", "other branch"] {
        let lab = Lab::within(&std::env::temp_dir(), "it's here", &[]);
        lab.repo.commit("src/lib.txt", "code");
        let dir = match place {
            "subfolder" => lab.repo.join("src"),
            "linked" => lab.work("unrelated", "broken"),
            _ => lab.repo.clone(),
        };
        if place == "other branch" {
            lab.repo.git(&["switch", "-qc", "topic"]);
        }
        lab.repo.sh("echo staged > staged.txt; git add staged.txt");
        do_next(&dir, &dir.weir("init --check true --json").code(0));
        assert!(!lab.landed("staged.txt") && !lab.landed("unrelated.txt"), "{place}");
        lab.work("fix", "good").weir("submit").code(0);
        dir.weir("init --check false").code(3).says("on the target already");
    }
}

#[test]
fn any_command_reaches_the_policy_as_it_was_typed() {
    let lab = Lab::without_policy();
    let commands = ["echo \"a\" 'b' \\n ''' \"\"\"\n[[check]] # é", "-x {guarded}"];
    lab.repo.call("init").args(commands.iter().flat_map(|it| ["--check", it])).run().code(0);
    let policy: serde_json::Value = toml::from_str(&lab.repo.read(POLICY)).unwrap();
    assert_eq!([&policy["check"][0]["run"], &policy["check"][1]["run"]], commands);
    assert_fits("policy", &policy);
}

#[test]
fn the_settings_in_comments_are_valid_too() {
    let lab = Lab::without_policy();
    lab.repo.weir("init --check true").code(0);
    let setting = regex::Regex::new(r"(?m)^# ([a-z-]+ = |\[)").unwrap();
    let policy = setting.replace_all(&lab.repo.read(POLICY), "$1").into_owned();
    assert!(policy.contains("\n[worktree]\npost-create"));
    lab.policy(&policy);
    assert!(lab.repo.weir("status --json").json()["problem"].is_null());
}

#[test]
fn each_kind_of_project_gets_one_check() {
    let tested = ("package.json", r#"{"scripts": {"test": "node t.js"}}"#);
    type Files<'a> = &'a [(&'a str, &'a str)];
    let cases: [(Files, &[&str]); 8] = [
        (
            &[("Cargo.toml", ""), ("Makefile", "test:\n"), ("go.mod", "")],
            &["cargo test", "go test"],
        ),
        (&[tested], &["npm test"]),
        (&[tested, ("pnpm-lock.yaml", "")], &["pnpm test"]),
        (&[tested, ("yarn.lock", "")], &["yarn test"]),
        (&[("package.json", r#"{"test": "echo Error: no test specified"}"#)], &[]),
        (&[("pyproject.toml", ""), ("uv.lock", "")], &["uv sync"]),
        (&[("requirements.txt", "")], &["pip install"]),
        (&[("Makefile", "\u{feff}check:\r\n\ttrue\r\nlatest:\r\n")], &["make check"]),
    ];
    for (files, expected) in cases {
        let lab = Lab::without_policy();
        files.iter().for_each(|(name, content)| lab.repo.write(name, content));
        if lab.repo.weir("init").code(if expected.is_empty() { 3 } else { 0 }).code == 0 {
            let policy = lab.repo.read(POLICY);
            assert_eq!(policy.matches("[[check]]").count(), expected.len(), "{policy}");
            assert!(expected.iter().all(|command| policy.contains(command)), "{policy}");
        }
    }
}
