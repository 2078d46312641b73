//! Each preset's check, with the real tool, in a fresh slot: good work lands and bad work fails.

use super::support::do_next;
use crate::lab::Lab;

/// Sets up a project whose test passes while `answer.txt` holds 42, after `prepare` has written its lock file.
fn lands_only_good_work(files: &[(&str, &str)], prepare: &str) {
    let lab = Lab::without_policy();
    // The lab's home is empty, so the tools are told where their toolchains and packages are.
    let home = std::env::home_dir().unwrap();
    for name in [".rustup", ".cargo", ".pyenv", ".config/pip"] {
        let link = lab.root.path.join("home").join(name);
        std::fs::create_dir_all(link.parent().unwrap()).unwrap();
        std::os::unix::fs::symlink(home.join(name), link).unwrap();
    }
    let settings = ["RUSTUP_HOME", "CARGO_HOME", "PIP_", "UV_", "SSL_"];
    let outer =
        || std::env::vars().filter(|(name, _)| settings.iter().any(|it| name.starts_with(it)));
    let with_tools =
        |cmd| outer().fold(cmd, |cmd: crate::lab::Cmd, (name, value)| cmd.env(&name, value));
    files.iter().for_each(|(name, content)| lab.repo.write(name, content));
    with_tools(lab.repo.cmd("sh")).args(["-ec", prepare]).run().code(0);
    lab.repo.commit("answer.txt", "42");
    do_next(&lab.repo, &lab.repo.weir("init --json").code(0));
    with_tools(lab.work("good", "good").call("submit --timeout 100s")).run().code(0);
    let bad = lab.worktree("bad");
    bad.commit("answer.txt", "41");
    with_tools(bad.call("check --timeout 100s")).run().code(4).says("failed");
}

/// The test needs a dependency that only an install puts in place.
const NODE: [(&str, &str); 4] = [
    (
        "package.json",
        r#"{"scripts": {"test": "node test.js"}, "dependencies": {"right": "file:right"}}"#,
    ),
    ("right/package.json", r#"{"name": "right", "version": "1.0.0"}"#),
    ("right/index.js", "module.exports = '42'"),
    (
        "test.js",
        "require('assert').equal(require('fs').readFileSync('answer.txt', 'utf8'), require('right'))",
    ),
];

/// The test imports a package that only an install puts on the path.
const PYTHON: [(&str, &str); 3] = [
    (
        "pyproject.toml",
        "[project]\nname = 'right'\nversion = '1'\n[build-system]\nrequires = ['setuptools']\nbuild-backend = 'setuptools.build_meta'",
    ),
    ("src/right/__init__.py", "ANSWER = '42'"),
    ("test_it.py", "import right\ndef test_it(): assert open('answer.txt').read() == right.ANSWER"),
];

#[test]
#[ignore = "needs cargo"]
fn cargo() {
    let manifest = "[package]\nname = 'it'\nedition = '2021'\n[lib]\ndoctest = false";
    let test = "#[test] fn it() { assert_eq!(include_str!(\"../answer.txt\"), \"42\") }";
    lands_only_good_work(&[("Cargo.toml", manifest), ("src/lib.rs", test)], "");
}

#[test]
#[ignore = "needs make"]
fn make() {
    lands_only_good_work(&[("Makefile", "test:\n\tgrep -x 42 answer.txt\n")], "");
}

#[test]
#[ignore = "needs npm"]
fn npm() {
    lands_only_good_work(&NODE, "npm install --offline --no-audit");
}

#[test]
#[ignore = "needs pnpm"]
fn pnpm() {
    lands_only_good_work(&NODE, "pnpm install --offline");
}

#[test]
#[ignore = "needs yarn"]
fn yarn() {
    lands_only_good_work(&NODE, "yarn install --offline");
}

#[test]
#[ignore = "needs python3 and a package index"]
fn python() {
    lands_only_good_work(&PYTHON, "");
}

#[test]
#[ignore = "needs uv and a package index"]
fn uv() {
    lands_only_good_work(&PYTHON, "uv lock");
}

#[test]
#[ignore = "needs go"]
fn go() {
    let test = "package it\nimport (\"os\"; \"testing\")\n\
        func TestIt(t *testing.T) { if b, _ := os.ReadFile(\"answer.txt\"); string(b) != \"42\" { t.Fail() } }";
    lands_only_good_work(&[("go.mod", "module it\ngo 1.19"), ("it_test.go", test)], "");
}
