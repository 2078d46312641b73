//! `weir protect`: only weir moves the target, and the rest of git goes on working.

use insta::assert_snapshot;

use super::support::steady;
use crate::lab::{Dir, Lab, NOT_BROKEN, Run, WEIR};

fn attempt(dir: &Dir, script: &str) -> Run {
    dir.cmd("sh").args(["-ec", script]).run()
}

#[track_caller]
fn assert_stopped(dir: &Dir, script: &str) {
    let tip = || dir.git(&["rev-parse", "refs/heads/main"]);
    let (before, run) = (tip(), attempt(dir, script));
    assert!(run.code != 0 && tip() == before, "{run:#?}");
    run.says("weir");
}

fn guards_the_target(lab: Lab) {
    lab.check(NOT_BROKEN);
    lab.repo.weir("protect").code(0).says("only weir moves main");
    let topic = lab.work("topic", "good");
    assert_stopped(&lab.repo, "git commit --allow-empty -m 'pack-refs fetch'");
    assert_stopped(&lab.repo, "git reset --soft HEAD~");
    assert_stopped(&topic, "git update-ref refs/heads/main HEAD");
    assert_stopped(
        &lab.repo,
        "cd /; git --git-dir \"$OLDPWD/.git\" update-ref refs/heads/main topic",
    );
    lab.repo.sh(
        "git gc -q; git pack-refs --all; git reset -q --hard; git tag v1; git switch -q --detach",
    );
    assert_stopped(&topic, "git branch -f main");
    assert_stopped(&topic, "git fetch . topic:main");
    assert_stopped(&topic, "git push . topic:main");
    lab.repo.sh(
        "git switch -q main; echo edit >> base.txt; git stash -q; git branch x; git branch -D x",
    );
    topic.weir("submit").code(0);
    lab.repo.sh("git gc -q");
    lab.repo.weir("protect --remove").code(0);
    lab.repo.commit("direct.txt", "");
    assert!(!lab.repo.join(".git/hooks/reference-transaction").exists());
}

#[test]
fn only_weir_moves_the_target() {
    guards_the_target(Lab::without_policy());
}

#[test]
#[ignore = "needs git 2.45"]
fn only_weir_moves_the_target_under_reftable() {
    guards_the_target(Lab::within(&std::env::temp_dir(), "repo", &["--ref-format=reftable"]));
}

#[test]
fn a_stopped_merge_says_how_to_clean_up() {
    let lab = Lab::new();
    lab.repo.weir("protect").code(0);
    lab.work("topic", "good");
    lab.repo.write("base.txt", "edited");
    let said = ["--ff-only", "--no-ff"].map(|how| {
        let said = attempt(&lab.repo, &format!("git merge -q {how} topic")).stderr;
        lab.repo.sh(said.lines().find_map(|line| line.split_once("again: ")).unwrap().1);
        assert_eq!(lab.repo.git(&["status", "--porcelain"]), " M base.txt");
        assert!(!lab.repo.join(".git/MERGE_HEAD").exists());
        said
    });
    assert_snapshot!(steady(&lab, said[0].split("fatal").next().unwrap()), @r"
    error: main takes work only through weir's queue.
    Commit the work on a branch of its own (git switch -c NAME), and submit that.
    To take the merge's changes out of this checkout again: git read-tree -m -u COMMIT HEAD && git merge --quit
    next: weir submit
    ");
}

#[test]
fn a_hook_that_was_there_keeps_working_and_comes_back() {
    let lab = Lab::new();
    let body = format!("! tee -a {}/seen | grep -q forbidden", lab.root.str());
    let hook = lab.script("repo/.git/hooks/reference-transaction", &body);
    let before = std::fs::read(&hook).unwrap();
    lab.repo.weir("protect").code(0);
    lab.repo.weir("protect").code(0);
    assert_ne!(attempt(&lab.repo, "git branch forbidden").code, 0);
    lab.work("fix", "good").weir("submit").code(0);
    assert!(lab.root.read("seen").contains(&format!("{} refs/heads/main\n", lab.repo.head())));
    lab.repo.weir("protect --remove").code(0);
    assert_eq!(std::fs::read(&hook).unwrap(), before);
}

#[test]
fn a_broken_policy_can_be_mended_and_nothing_else() {
    let lab = Lab::new();
    lab.repo.weir("protect").code(0);
    lab.repo
        .sh("echo oops >> .config/weir.toml; git -c core.hooksPath=/dev/null commit -qam Break");
    lab.repo.sh("git gc -q");
    assert_stopped(&lab.repo, "git commit --allow-empty -m Other");
    lab.check("true");
    assert_stopped(&lab.repo, "git commit --allow-empty -m Other");
}

#[test]
fn without_weir_git_works() {
    let lab = Lab::new();
    let copy = lab.root.join("it's weir");
    lab.root.cmd("cp").args([WEIR, copy.str()]).run().code(0);
    lab.repo.cmd(&copy.path).arg("protect").run().code(0);
    let path = lab.repo.sh("echo \"${PATH#*:*:}\"");
    let bare_git = |script| lab.repo.cmd("sh").args(["-ec", script]).env("PATH", &path).run();
    bare_git("git commit --allow-empty -m Direct").says("weir submit");
    std::fs::remove_file(&copy.path).unwrap();
    assert_stopped(&lab.repo, "git commit --allow-empty -m Direct");
    assert_eq!(bare_git("git gc -q; git branch other").code(0).stderr, "");
}

/// Makes `origin`, and returns another clone of it.
fn publish(lab: &Lab) -> Dir {
    lab.root.sh("git clone -q --bare repo origin.git; git clone -q origin.git other");
    lab.repo.sh("git remote add origin ../origin.git; git fetch -q; git branch -qu origin/main");
    lab.root.join("other")
}

#[test]
fn a_remote_target_is_pulled_and_never_pushed_to() {
    let lab = Lab::without_policy();
    lab.check_with(NOT_BROKEN, "[queue]\nremote = 'origin'");
    let other = publish(&lab);
    lab.repo.weir("protect").code(0);
    let upstream_moves = || other.sh("git commit -q --allow-empty -m More; git push -q");
    upstream_moves();
    lab.repo.sh("git pull -q --ff-only; git switch -q --detach");
    upstream_moves();
    lab.repo.sh("git -c gc.auto=0 fetch -q origin main:main; git switch -q main");
    assert_eq!(lab.repo.head(), other.head());
    assert_stopped(&lab.repo, "git commit --allow-empty -m Direct");
    let fix = lab.work("fix", "good");
    assert_stopped(&fix, "git -C ../repo push origin fix:main");
    lab.repo.sh("git push -q origin fix");
    fix.weir("submit").code(0);
    assert!(lab.landed("fix.txt"));
}

#[test]
fn a_local_target_is_published_and_never_reset_to_the_remote() {
    let lab = Lab::new();
    publish(&lab);
    lab.repo.weir("protect").code(0);
    lab.work("fix", "good").weir("submit").code(0);
    assert_stopped(&lab.repo, "git reset --soft origin/main");
    lab.repo.sh("git push -q");
}

#[test]
fn a_shared_hooks_folder_guards_this_repository_alone() {
    let lab = Lab::new();
    let other = publish(&lab);
    lab.repo.git(&["config", "--global", "core.hooksPath", "~/hooks"]);
    lab.repo.weir("protect").code(0);
    assert_stopped(&lab.repo, "git commit --allow-empty -m Direct");
    other.commit("free.txt", "");
    other.weir("protect").code(0);
    lab.repo.weir("protect --remove").code(0);
    lab.repo.commit("free.txt", "");
    assert_stopped(&other, "git commit --allow-empty -m Direct");
}

#[test]
fn hooks_among_the_files_are_left_to_their_owner() {
    let lab = Lab::new();
    lab.repo.git(&["config", "core.hooksPath", ".githooks"]);
    let refusal = lab.repo.weir("protect").code(3).stderr;
    assert_eq!(lab.repo.git(&["status", "--porcelain"]), "");
    for (name, line) in refusal.lines().filter_map(|line| line.strip_prefix("  ")?.split_once(": "))
    {
        lab.script(format!("repo/.githooks/{name}"), line);
    }
    lab.repo.sh("git add .; git commit -qm Hooks; weir protect");
    let fix = lab.work("fix", "good");
    assert_stopped(&fix, "git update-ref refs/heads/main HEAD");
    fix.weir("submit").code(0);
}
