//! The generated documents are current, and real output fits the schemas.
//!
//! With `UPDATE_DOCS=1` the documents are rewritten instead.

use std::collections::BTreeSet;
use std::fs;

use serde_json::{Value, json};

use super::support::{assert_fits, docs};
use crate::lab::{Dir, Lab};

#[track_caller]
fn assert_current(file: &str, content: &str) {
    if std::env::var_os("UPDATE_DOCS").is_some() {
        fs::write(docs(file), content).unwrap();
    }
    let is_current = fs::read_to_string(docs(file)).is_ok_and(|kept| kept == content);
    assert!(is_current, "docs/{file} is out of date: UPDATE_DOCS=1 cargo test is_current");
}

/// The commands that a help text lists, each with those under it.
fn commands(dir: &Dir, parent: &str) -> Vec<String> {
    let help = dir.weir(&format!("{parent} --help")).code(0).stdout;
    let listing =
        help.split("Options:").next().unwrap().lines().filter(|_| help.contains("<COMMAND>"));
    let names = listing.filter_map(|line| line.strip_prefix("  ")?.split(' ').next());
    let names = names.filter(|name| !name.is_empty() && *name != "help");
    let full = names.map(|name| format!("{parent} {name}").trim().to_owned());
    full.flat_map(|command| [vec![command.clone()], commands(dir, &command)].concat()).collect()
}

#[test]
fn the_command_reference_is_current() {
    let lab = Lab::without_policy();
    let section = |command: &str| {
        let help = lab.root.weir(&format!("{command} --help")).stdout;
        // They are listed once, at the top.
        let parts =
            help.trim_end().split("\n\n").filter(|part| !part.starts_with("Global options"));
        let help = parts.collect::<Vec<_>>().join("\n\n");
        format!("\n## {}\n\n```text\n{help}\n```\n", format!("weir {command}").trim_end())
    };
    let sections: String = commands(&lab.root, "").iter().map(|it| section(it)).collect();
    let top = "# Commands\n\nThis page is generated from `--help`; `UPDATE_DOCS=1 cargo test is_current` \
               rewrites it.\n`-C`, `--json` and `--json-errors` work on every command. The answers' shapes \
               are in [schemas](schemas/README.md).\n";
    assert_current("commands.md", &format!("{top}{}{sections}", section("")));
}

#[test]
fn each_schema_is_current() {
    let lab = Lab::without_policy();
    let mut index = "# JSON Schemas\n\nThese files are generated from weir's types; `weir schema NAME` \
                     prints the one of the installed version.\nA command's schema describes its answer \
                     under `--json`.\n\n| schema | describes |\n| --- | --- |\n"
        .to_owned();
    let catalogue = lab.root.weir("schema --json").json();
    let schemas = catalogue["schemas"].as_array().unwrap();
    for schema in schemas {
        let [name, describes] = ["name", "describes"].map(|key| schema[key].as_str().unwrap());
        assert_current(&format!("schemas/{name}.json"), &format!("{:#}\n", schema["definition"]));
        index += &format!("| [{name}]({name}.json) | {describes} |\n");
    }
    assert_current("schemas/README.md", &index);
    assert_eq!(
        fs::read_dir(docs("schemas")).unwrap().count(),
        schemas.len() + 1,
        "one is left over"
    );
}

#[test]
fn every_answer_fits_its_schema() {
    let lab = Lab::without_policy();
    let mut asked = BTreeSet::new();
    let mut ask = |dir: &Dir, args: &str, exit: i32, schema: &str| {
        assert_fits(schema, &dir.weir(&format!("--json {args}")).code(exit).json());
        asked.insert(format!("{args} "));
    };
    let repo = &lab.repo;
    ask(repo, "status", 0, "status");
    ask(repo, "init --check true --agents", 0, "init");
    let gate = lab.gated("");
    let (good, bad, clash) =
        (lab.work("good", "fine"), lab.work("bad", "broken"), lab.worktree("clash"));
    clash.commit("good.txt", "other");
    ask(&good, "enqueue", 0, "submit");
    gate.reached();
    ask(&good, "submit --timeout 0", 5, "submit");
    ask(&clash, "submit --dry-run", 0, "forecast");
    ask(&good, "watch", 0, "status");
    ask(repo, "approve 1", 0, "changed");
    gate.open();
    ask(&good, "wait", 0, "submit");
    ask(&bad, "check", 4, "check");
    ask(&bad, "submit", 4, "submit");
    ask(&clash, "submit", 4, "submit");
    ask(repo, "pause", 0, "queue");
    ask(&bad, "enqueue --retry", 0, "submit");
    ask(&bad, "withdraw", 0, "changed");
    ask(&bad, "release", 0, "release");
    ask(&good, "status --all", 0, "status");
    ask(repo, "tidy", 0, "tidy");
    ask(&good, "submit", 0, "submit");
    ask(repo, "log 99", 2, "receipt");
    let simple = [
        ("resume", "queue"),
        ("step", "queue"),
        ("env", "env"),
        ("log 2", "log"),
        ("events", "events"),
        ("stats", "stats"),
        ("protect", "protect"),
        ("doctor", "doctor"),
        ("completions bash", "completions"),
        ("man ../man", "man"),
        ("schema policy", "schema"),
        ("worktree create --run-id a --pattern p", "worktree-create"),
        ("worktree list", "worktree-list"),
        ("worktree mark --run-id a --status rejected", "worktree-mark"),
        ("worktree cleanup", "worktree-cleanup"),
        ("worktree remove ../bad", "worktree-remove"),
        ("worktree restore", "worktree-kept"),
        ("worktree restore bad", "worktree-restore"),
        ("worktree gc", "worktree-gc"),
        ("worktree repair", "worktree-repair"),
    ];
    simple.into_iter().for_each(|(args, schema)| ask(repo, args, 0, schema));
    let compaction = repo.weir("worktree compact --json");
    assert_fits(
        if compaction.code == 0 { "worktree-compact" } else { "receipt" },
        &compaction.json(),
    );
    let mut untried = commands(repo, "");
    untried.retain(|command| !asked.iter().any(|args| args.starts_with(&format!("{command} "))));
    // `run` answers as `step` does, `exec` becomes another program, and the demo has its own test.
    assert_eq!(untried, ["run", "worktree compact", "worktree exec", "demo"]);
}

#[test]
fn every_command_fails_with_a_receipt() {
    let lab = Lab::without_policy();
    for command in commands(&lab.root, "") {
        let misuse = |flag| lab.root.weir(&format!("{flag} {command} --no-such-option")).code(2);
        assert_fits("receipt", &misuse("--json").json());
        assert_fits("receipt", &serde_json::from_str(&misuse("--json-errors").stderr).unwrap());
    }
    for command in ["status", "watch", "log", "events", "stats", "init", "protect", "doctor"] {
        let run = lab.root.weir(&format!("{command} --json-errors")).code(3);
        let receipt: Value = serde_json::from_str(&run.stderr).unwrap();
        assert_eq!((&*run.stdout, &receipt["code"]), ("", &json!("not-a-repository")));
    }
}

#[test]
fn the_policy_schema_catches_a_typo() {
    let schema = serde_json::from_str(&Lab::new().root.weir("schema policy").stdout).unwrap();
    assert!(jsonschema::is_valid(&schema, &json!({"queue": {"slots": 2}})));
    assert!(!jsonschema::is_valid(&schema, &json!({"queue": {"slot": 2}})));
}

#[test]
fn completions_and_man_pages_cover_every_command() {
    let lab = Lab::without_policy();
    lab.root.weir("man pages").code(0);
    let script = lab.root.weir("completions fish").code(0).stdout;
    for command in commands(&lab.root, "") {
        let page = lab.root.read(format!("pages/weir-{}.1", command.replace(' ', "-")));
        assert!(page.contains(".SH SYNOPSIS"), "{page}");
        assert!(
            script.contains(&format!("\"{}\"", command.rsplit(' ').next().unwrap())),
            "{command}"
        );
    }
}
