//! What `submit` and `tidy` say.

use insta::assert_snapshot;

use super::support::transcript;
use crate::lab::Lab;

#[test]
fn landed() {
    let lab = Lab::new();
    assert_snapshot!(transcript(&lab, &lab.work("fix", "good"), "submit"), @r"
    $ weir submit
    landed #1 (fix) on main as COMMIT
    removed ~/fix; go on in ~/repo
    [exit 0]
    ");
}

#[test]
fn failed() {
    let lab = Lab::new();
    assert_snapshot!(transcript(&lab, &lab.work("fix", "broken"), "submit"), @r"
    $ weir submit
    failed #1 (fix): `test` failed (exit status: 1) on main with this head, and passes without it
      | fix.txt
    log: ~/repo/.git/weir/logs/N.log
    Fix it, commit, and submit again.
    next: weir log 1
    [exit 4]
    ");
}

#[test]
fn conflict() {
    let lab = Lab::new();
    let (first, second) = (lab.worktree("first"), lab.worktree("second"));
    first.commit("base.txt", "one\n");
    second.commit("base.txt", "two\n");
    first.weir("submit").code(0);
    let said = ["submit --dry-run", "submit"].map(|args| transcript(&lab, &second, args));
    assert_snapshot!(said.concat(), @r"
    $ weir submit --dry-run
    would be rejected: it conflicts with main in base.txt, changed there by #1 (first)
    next: git rebase main
    [exit 4]
    $ weir submit
    conflict #2 (second): it conflicts with main in base.txt, changed there by #1 (first)
    Rebase, resolve the conflicts, and submit again.
    next: git rebase main
    [exit 4]
    ");
}

#[test]
fn held() {
    let lab = Lab::without_policy();
    lab.check_with("true", "[queue]\nguarded = ['fix.txt']");
    let fix = lab.work("fix", "good");
    let said = ["submit --dry-run", "submit --timeout 0"].map(|args| transcript(&lab, &fix, args));
    assert_snapshot!(said.concat(), @r"
    $ weir submit --dry-run
    would queue 1 commit for main, without conflict there
    it would wait for approval of fix.txt
    next: weir submit
    [exit 0]
    $ weir submit --timeout 0
    held #1 (fix): it changes guarded paths (fix.txt), so it waits for a maintainer's approval
    next: weir submit
    [exit 5]
    ");
}

#[test]
fn undecided() {
    let lab = Lab::without_policy();
    let gate = lab.gated("[queue]\nbatch = 1");
    gate.admit(1);
    lab.work("earlier", "good").weir("submit").code(0);
    gate.reached();
    lab.work("first", "good").weir("enqueue").code(0);
    gate.reached();
    assert_snapshot!(transcript(&lab, &lab.work("second", "good"), "submit --timeout 0"), @r"
    $ weir submit --timeout 0
    queued #3 (second) for main, position 2
    running: `test` on main + #2, for 9s
    estimate: about 9s more
    next: weir submit
    [exit 5]
    ");
}

#[test]
fn landed_but_kept() {
    let lab = Lab::without_policy();
    lab.check_with("true", "[worktree]\npre-remove = 'echo the server is still up; exit 7'");
    assert_snapshot!(transcript(&lab, &lab.work("fix", "good"), "submit"), @r"
    $ weir submit
    landed #1 (fix) on main as COMMIT
    kept ~/fix: the pre-remove hook failed (exit status: 7)
    the server is still up
    next: weir submit
    [exit 6]
    ");
}

#[test]
fn refused() {
    let lab = Lab::new();
    let fix = lab.work("fix", "good");
    fix.write("notes.txt", "not committed");
    assert_snapshot!(transcript(&lab, &fix, "submit"), @r"
    $ weir submit
    error: there are uncommitted or untracked files: notes.txt
    Commit, ignore or delete them, then submit again.
    next: git status
    [exit 3]
    ");
}

#[test]
fn tidied() {
    let lab = Lab::new();
    let fix = lab.work("fix", "good");
    fix.weir("enqueue").code(0);
    fix.weir("wait").code(0);
    let said = ["tidy", "tidy --apply", "tidy"].map(|args| transcript(&lab, &lab.repo, args));
    assert_snapshot!(said.concat(), @r"
    $ weir tidy
    #1 would remove ~/fix
    next: weir tidy --apply
    [exit 0]
    $ weir tidy --apply
    #1 removed ~/fix
    [exit 0]
    $ weir tidy
    no landed worktree is left
    [exit 0]
    ");
}

#[test]
fn colour_is_for_terminals_and_follows_no_color() {
    let lab = Lab::new();
    let fix = lab.work("fix", "broken");
    let forced = || fix.call("submit").env("CLICOLOR_FORCE", "1");
    assert!(forced().run().code(4).stdout.contains('\x1b'));
    assert!(!forced().env("NO_COLOR", "1").run().code(4).stdout.contains('\x1b'));
    assert!(!fix.weir("submit").code(4).stdout.contains('\x1b'));
}
