//! `weir worktree exec`.

use super::support::*;
use crate::lab::{Lab, Run};

fn exec(lab: &Lab, script: &str) -> Run {
    lab.repo.call("worktree exec -- sh -ec").arg(script).stdin("from the caller").run()
}

#[test]
fn a_programs_own_worktrees_are_made_by_weir() {
    let lab = Lab::without_policy();
    commit_variety(&lab.repo);
    with_hooks(&lab, "post-create = 'echo \"$WEIR_BRANCH\" >> \"$HOME/made\"'");
    let script = "git worktree add -q -b one ../a main; cd ..; git -C repo worktree add ../two
                  weir worktree exec -- git -C repo worktree add ../three
                  weir -C repo worktree add ../four";
    exec(&lab, script).code(0);
    assert_eq!(lab.root.read("home/made"), "one\ntwo\nthree\nfour\n");
    assert_equals_gits(&lab, &lab.root.join("a"));
    assert!(!lab.repo.git(&["worktree", "list"]).contains("locked"));
}

#[test]
fn everything_else_is_gits_own() {
    let lab = Lab::without_policy();
    let calls = [
        "git hash-object --stdin",
        "git rev-parse --sq-quote 'a worktree add b' '' '$x' --json",
        "git no-such-command",
        "git worktree add -b main ../x",
        "git worktree add --bogus ../x",
        "git -C .. worktree add x",
        "exit 42",
    ];
    for call in calls {
        let (through, direct) = (
            exec(&lab, call),
            lab.repo.cmd("sh").args(["-ec", call]).stdin("from the caller").run(),
        );
        assert_eq!(
            (through.code, through.stdout, through.stderr),
            (direct.code, direct.stdout, direct.stderr),
            "{call}"
        );
    }
    assert_eq!(
        exec(&lab, "git worktree add -q --no-checkout ../bare; ls -A ../bare").stdout,
        ".git\n"
    );
    lab.repo.weir("worktree exec -- no-such-program").code(2).says("no-such-program");
}
