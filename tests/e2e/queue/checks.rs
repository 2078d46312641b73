//! Slots, the checks' environment and the pass cache.

use super::support::*;
use crate::lab::{Lab, NOT_BROKEN};

#[test]
fn only_cache_paths_survive_in_a_slot() {
    let lab = Lab::without_policy();
    let look = "test ! -e loose -a ! -e left.env -a ! -e \"$TMPDIR/t\" -a ! -e nested; grep -qx base base.txt; ! git config left.over; ! git rev-parse -q --verify left";
    let litter = "mkdir -p target locked/in; echo >> target/runs; touch loose left.env \"$TMPDIR/t\" locked/in/x; chmod a-w locked/in; \
                  git init -q nested; git update-index --skip-worktree base.txt; echo BASE > base.txt; git config left.over 1; git branch left";
    let report = count_run(&lab, "$(wc -l < target/runs) $(stat -c %y .gitignore | cksum)");
    lab.check_with(
        &format!("set -e; {} || exit 1; {litter}; {report}", look.replace(';', " &&")),
        "[queue]\ncache = ['target']",
    );
    for name in ["a", "b"] {
        submit(&lab.work(name, "good"), "", 0);
    }
    let runs = runs(&lab);
    assert_eq!((&runs[0][..1], &runs[1][..1], runs.len()), ("1", "2", 2));
    assert_eq!(runs[0][1..], runs[1][1..], "a file that no candidate changed keeps its time");
}

#[test]
fn a_file_that_an_earlier_candidate_left_cannot_make_a_check_pass() {
    let lab = Lab::without_policy();
    lab.repo.write("generate.sh", "touch made.env\n");
    lab.check("sh generate.sh && test -e made.env");
    submit(&lab.work("earlier", "good"), "", 0);
    let tree = lab.worktree("fix");
    tree.commit("generate.sh", "true\n");
    submit(&tree, "", 4);
}

#[test]
fn a_check_sees_the_allow_list_and_nothing_of_any_place() {
    let lab = Lab::without_policy();
    let check = format!(
        "cat > stdin; test ! -s stdin && git diff --quiet HEAD && git rev-parse main v1 && pwd > {0}/pwd && env > {0}/env",
        lab.root.str()
    );
    lab.check_with(&check, "[queue]\npass_env = ['DATABASE_*', 'GIT_*', 'WORKTRUNK_*']");
    lab.repo.git(&["tag", "v1"]);
    let tree = lab.work("fix", "good");
    let path = format!("{}/.venv/bin:{}", tree.str(), tree.sh("echo $PATH"));
    let call = tree
        .call("submit")
        .env("PATH", path)
        .env("SECRET", "1")
        .env("DATABASE_URL", "db://h:1")
        .env("https_proxy", "p");
    call.env("DATABASE_FILE", tree.path.join("db"))
        .env("GIT_INDEX_FILE", "index")
        .env("WORKTRUNK_DIRECTIVE_CD_FILE", "/cd")
        .run()
        .code(0);
    let seen = lab.root.read("env");
    for wanted in [
        "DATABASE_URL=db://h:1\n",
        "https_proxy=p\n",
        "WEIR_SLOT=0\n",
        "WEIR_PORT_BASE=2",
        "TMPDIR=",
        "HOME=",
    ] {
        assert!(seen.contains(wanted), "{wanted} in {seen}");
    }
    for unwanted in ["SECRET", "DATABASE_FILE", ".venv", "GIT_INDEX_FILE", "WORKTRUNK"] {
        assert!(!seen.contains(unwanted), "{unwanted} in {seen}");
    }
    assert!(lab.root.read("pwd").starts_with(lab.root.join("home/.cache/weir").str()));
}

#[test]
fn a_submitter_whose_passed_variables_differ_is_warned() {
    let lab = Lab::without_policy();
    let gate = lab.gated("[queue]\npass_env = ['DATABASE_*']");
    lab.work("a", "good").call("submit --no-wait").env("DATABASE_URL", "one").run().code(0);
    gate.reached();
    let mut waiter = lab.work("b", "good").call("submit").env("DATABASE_URL", "secret").spawn();
    assert!(!waiter.until("not yours, of DATABASE_URL").contains("secret"));
}

#[test]
fn only_the_checks_that_read_a_change_run_and_a_failure_stops_the_rest() {
    let lab = Lab::without_policy();
    lab.repo.write("docs/a.md", "a");
    let check = |name: &str, rest: &str, inputs: &str| {
        format!(
            "[[check]]\nname = '{name}'\nrun = '{}; {rest}'\ninputs = ['{inputs}']\n",
            count_run(&lab, name)
        )
    };
    lab.policy(
        &[
            check("code", NOT_BROKEN, "*.txt"),
            check("docs", "true", "docs/**"),
            check("slip", "true", "scr/**"),
        ]
        .concat(),
    );
    let ran = |name: &str, file: &str, content: &str, code| {
        lab.root.write("runs", "");
        let tree = lab.worktree(name);
        tree.commit(file, content);
        submit(&tree, "", code);
        let mut runs = runs(&lab);
        runs.sort();
        runs.dedup();
        runs
    };
    assert_eq!(ran("first", "first.txt", "good", 0), ["code", "docs", "slip"]);
    assert_eq!(ran("docs", "docs/a.md", "b", 0), ["docs", "slip"]);
    ran("bad", "bad.txt", "broken", 4);
    assert_eq!(lab.repo.weir("events").stdout.matches("`docs` on main + #3").count(), 0);
}

#[test]
fn a_change_that_no_check_reads_lands_at_once_and_bad_code_does_not() {
    let lab = Lab::without_policy();
    let gate = lab.gate("gate");
    lab.check_with(
        &format!("{}; {}; {NOT_BROKEN}", count_run(&lab, "run"), gate.script()),
        "inputs = ['*.txt']",
    );
    gate.admit(1);
    submit(&lab.work("first", "good"), "", 0);
    gate.reached();
    for (code_is, exit, checks) in [("good", 0, 1), ("broken", 4, 3)] {
        lab.root.write("runs", "");
        let (code, docs) = (lab.work(code_is, code_is), lab.worktree(&format!("docs-{code_is}")));
        docs.commit("README.md", code_is);
        submit(&code, "--no-wait", 0);
        gate.reached();
        submit(&docs, "", 0);
        gate.admit(checks);
        submit(&code, "", exit);
        assert_eq!((runs(&lab).len(), lab.repo.read("README.md")), (checks, code_is.into()));
    }
    assert!(!lab.landed("broken.txt"));
}

#[test]
fn weir_check_lands_nothing_and_spares_submit_the_run() {
    let lab = Lab::without_policy();
    let gate = lab.gate("gate");
    lab.check(&format!("{}; {}; {NOT_BROKEN}", count_run(&lab, "run"), gate.script()));
    let tree = lab.work("fix", "broken");
    lab.repo.commit("meanwhile.txt", "good");
    tree.weir("check --timeout 0").code(5);
    gate.open();
    assert_eq!(tree.weir("check --json").code(4).json()["reason"]["output"], "fix.txt");
    tree.commit("fix.txt", "good");
    tree.weir("check").code(0).says("passed");
    assert!(!lab.landed("fix.txt"));
    submit(&tree, "", 0);
    assert_eq!(runs(&lab).len(), 2);
}

#[test]
fn a_pass_is_not_reused_under_another_environment() {
    let lab = Lab::without_policy();
    lab.check_with(&count_run(&lab, "$MODE"), "[queue]\npass_env = ['MODE']");
    let tree = lab.work("fix", "good");
    tree.call("check").env("MODE", "lax").run().code(0);
    await_runner_exit(&lab);
    tree.call("submit").env("MODE", "strict").run().code(0);
    assert_eq!(runs(&lab), ["lax", "strict"]);
}

#[test]
fn a_flood_of_output_leaves_a_bounded_log_with_its_start_and_end() {
    let lab = Lab::without_policy();
    let peak = count_run(&lab, "$(grep VmHWM /proc/$PPID/status)");
    lab.check(&format!("echo the-start; yes 0123456789 | head -c 300000000; echo the-end; {peak}"));
    submit(&lab.work("fix", "good"), "", 0);
    let log = lab.repo.read(".git/weir/logs/1.log");
    assert!(
        log.len() < 6 << 20
            && log.starts_with("the-start\n")
            && log.ends_with("the-end\n")
            && log.contains("left out")
    );
    let kilobytes: u32 = runs(&lab)[0].split(' ').nth(1).unwrap().parse().unwrap();
    assert!(kilobytes < 60_000, "the runner took {kilobytes} kB");
}

#[test]
fn edits_made_in_a_slot_between_runs_decide_nothing() {
    let lab = Lab::new();
    submit(&lab.work("earlier", "good"), "", 0);
    await_runner_exit(&lab);
    lab.root.sh(
        "cd home/.cache/weir/repos/*/slots/0/tree; echo broken > base.txt; echo broken > stray.txt",
    );
    submit(&lab.work("fix", "good"), "", 0);
    assert!(!lab.repo.weir("events").stdout.contains("failed"));
}

#[test]
fn a_repository_that_a_check_made_in_a_tracked_folder_does_not_survive() {
    let lab = Lab::without_policy();
    lab.repo.write("sub/file", "");
    lab.check("test ! -e sub/.git && git init -q sub");
    for name in ["first", "second"] {
        submit(&lab.work(name, "good"), "", 0);
    }
}

#[test]
fn a_link_that_a_check_puts_in_a_folders_place_is_not_followed() {
    let lab = Lab::without_policy();
    lab.repo.write("vendor/lib/file", "");
    lab.root.git(&["init", "-q", "home/own/lib"]);
    lab.check("test ! -L vendor && rm -r vendor && ln -s ~/own vendor");
    for name in ["first", "second"] {
        submit(&lab.work(name, "good"), "", 0);
    }
    assert!(lab.root.join("home/own/lib/.git").exists());
}
