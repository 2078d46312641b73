//! Repositories and configurations as they really come.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;

use super::support::*;
use crate::lab::{Dir, Lab, NOT_BROKEN};

/// Lands a stale branch and rejects a broken one, from worktrees of `repo`.
#[track_caller]
fn gives_the_usual_verdicts(lab: &Lab, repo: &Dir) {
    let [good, bad] = ["good", "broken"].map(|name| {
        let tree = lab.root.join(name);
        repo.git(&["worktree", "add", "-qb", name, tree.str()]);
        tree.commit(&format!("{name}.txt"), &format!("{name}\n"));
        tree
    });
    repo.commit("meanwhile.txt", "fine\n");
    submit(&good, "", 0);
    assert_eq!(reason(&submit(&bad, "", 4)), "check-failed");
    assert!(repo.read("good.txt").starts_with("good") && !good.exists());
    assert_eq!(repo.git(&["status", "--porcelain"]), "");
}

const WHOLE_CHECKOUT: &str = "git log -1 && git diff --quiet HEAD && grep -qx deep far/away.md";

#[test]
fn sha256_and_reftable_repositories_work() {
    let has_reftable = std::process::Command::new("git")
        .args(["init", "-h"])
        .output()
        .is_ok_and(|help| String::from_utf8_lossy(&help.stdout).contains("ref-format"));
    for init in ["--object-format=sha256", "--ref-format=reftable"]
        .into_iter()
        .take(if has_reftable { 2 } else { 1 })
    {
        let lab = Lab::within(&std::env::temp_dir(), "repo", &[init]);
        lab.repo.write("far/away.md", "deep\n");
        lab.check(&format!("{WHOLE_CHECKOUT} && {NOT_BROKEN}"));
        gives_the_usual_verdicts(&lab, &lab.repo);
    }
}

#[test]
fn shallow_partial_and_sparse_clones_work() {
    for options in ["--depth 1", "--filter=blob:none --sparse", "--filter=tree:0", "--sparse"] {
        let lab = Lab::without_policy();
        lab.repo.write("far/away.md", "deep\n");
        lab.check(&format!("{WHOLE_CHECKOUT} && {NOT_BROKEN}"));
        lab.root.sh(&format!("git -C repo config uploadpack.allowFilter true; git clone -q {options} \"file://$PWD/repo\" clone"));
        gives_the_usual_verdicts(&lab, &lab.root.join("clone"));
    }
}

#[test]
fn unusual_configuration_changes_no_verdict() {
    let lab = Lab::without_policy();
    lab.repo.write("far/away.md", "deep\n");
    lab.check(&format!(
        "{WHOLE_CHECKOUT} && git checkout -q HEAD && test ! -e ~/hooked && {NOT_BROKEN}"
    ));
    lab.script("hooks/post-checkout", "case $PWD in */slots/*) touch ~/hooked;; esac");
    let settings = "core.autocrlf=true core.safecrlf=false merge.ff=only rerere.enabled=true diff.renames=false merge.renames=false \
                    color.ui=always core.quotePath=true status.short=true status.branch=true log.showSignature=true \
                    safe.bareRepository=explicit safe.directory=* core.splitIndex=true core.untrackedCache=true index.version=4 \
                    clean.requireForce=true diff.external=false core.abbrev=5 submodule.recurse=true i18n.logOutputEncoding=UTF-16";
    for (key, value) in settings.split(' ').filter_map(|setting| setting.split_once('=')) {
        lab.repo.git(&["config", "--global", key, value]);
    }
    lab.repo.git(&["config", "--global", "core.hooksPath", lab.root.join("hooks").str()]);
    lab.repo.commit("old-name", "one\ntwo\nthree\n");
    let edits = lab.worktree("edits");
    edits.commit("old-name", "one\ntwo\nthree\nfour\n");
    lab.repo.sh("git mv old-name new-name; git commit -qm rename");
    submit(&edits, "", 0);
    assert!(lab.repo.read("new-name").contains("four"));
    gives_the_usual_verdicts(&lab, &lab.repo);
}

#[test]
fn merges_use_the_targets_attributes_and_drivers() {
    for attributes in ["notes merge=union", "notes merge=own"] {
        let lab = Lab::new();
        lab.repo.commit("sub/notes", "base\n");
        let tree = lab.worktree("fix");
        tree.commit("sub/notes", "base\nours\n");
        if attributes.ends_with("own") {
            lab.script("repo/join", "git merge-file --union \"$@\"");
            lab.repo.git(&["config", "merge.own.driver", "./join %A %O %B"]);
        }
        lab.repo.write("sub/.gitattributes", attributes);
        lab.repo.commit("sub/notes", "base\ntheirs\n");
        // Neither the caller's checkout nor the main one has the attributes now.
        lab.repo.git(&["switch", "-q", "--detach", "HEAD~1"]);
        submit(&tree, "", 0);
        assert_eq!(lab.repo.git(&["show", "main:sub/notes"]), "base\ntheirs\nours");
    }
}

#[test]
fn a_submission_cannot_bring_the_attributes_for_its_own_merge() {
    let lab = Lab::new();
    let tree = lab.worktree("fix");
    tree.write(".gitattributes", "* merge=union\n");
    tree.commit("base.txt", "ours\n");
    lab.repo.commit("base.txt", "theirs\n");
    assert_eq!(reason(&submit(&tree, "", 4)), "conflict");
}

#[test]
fn submodules_are_in_the_slot_at_the_candidates_commits() {
    let lab = Lab::without_policy();
    lab.root.sh(
        "git config --global protocol.file.allow always
         git init -q inner; cd inner; echo inner > file; git add -A; git commit -qm inner; cd ..
         git init -q lib; cd lib; echo one > file; git submodule -q add ../inner; git add -A; git commit -qm one; cd ..
         cd repo; git submodule -q add ../lib vendor/lib",
    );
    let report = count_run(&lab, "$(cat vendor/lib/file vendor/lib/inner/file) $(ls vendor/lib)");
    lab.check(&format!("{report}; test ! -e vendor/lib || {{ git -C vendor/lib log -1 && touch vendor/lib/litter; }}"));
    submit(&lab.work("plain", "good"), "", 0);
    let bump = lab.worktree("bump");
    bump.sh("git submodule -q update --init; cd vendor/lib; echo two > file; git commit -qam two; cd ../..; git commit -qam bump");
    bump.weir("submit").code(6).says("vendor/lib");
    let dropped = lab.worktree("dropped");
    dropped.sh("git rm -q vendor/lib .gitmodules -f; git commit -qm drop");
    submit(&dropped, "", 0);
    assert_eq!(runs(&lab), ["one inner file inner", "two inner file inner", ""]);
}

#[test]
#[ignore = "needs git-lfs"]
fn lfs_files_are_in_the_slot_and_in_the_target() {
    let lab = Lab::without_policy();
    lab.repo.sh("git lfs install --local; git lfs track '*.bin'");
    lab.check("grep -qx payload data.bin && git diff --quiet HEAD");
    let tree = lab.worktree("fix");
    tree.commit("data.bin", "payload\n");
    lab.repo.commit("meanwhile.txt", "good");
    submit(&tree, "", 0);
    assert!(lab.repo.git(&["show", "main:data.bin"]).contains("git-lfs"));
    assert_eq!(lab.repo.read("data.bin"), "payload\n");
}

#[test]
fn a_repository_that_is_itself_a_submodule_works() {
    let lab = Lab::new();
    lab.root.sh("git init -q super; cd super; git -c protocol.file.allow=always submodule -q add ../repo sub");
    gives_the_usual_verdicts(&lab, &lab.root.join("super/sub"));
}

#[test]
fn awkward_paths_branches_and_subjects_stay_text() {
    let deep = format!("{0}/{0}/-it's $(touch pwned) \"here\"", "d".repeat(150));
    let lab = Lab::within(&std::env::temp_dir(), &deep, &[]);
    lab.check_with(NOT_BROKEN, "[queue]\nrelease = 'test \"$WEIR_WORKTREE\" = \"$PWD\"'");
    for (content, code) in [("good", 0), ("broken", 4)] {
        let tree = lab.root.join(OsStr::from_bytes(
            &[b"-w \xff$(touch pwned)\n\x1b[31m", content.as_bytes()].concat(),
        ));
        let branch = [b"refs/heads/-b\xfe$(touch${IFS}pwned)'", content.as_bytes()].concat();
        lab.repo
            .cmd("git")
            .args(["worktree", "add", "-q", "--detach"])
            .arg(&tree.path)
            .run()
            .code(0);
        tree.cmd("git").arg("update-ref").arg(OsStr::from_bytes(&branch)).arg("HEAD").run().code(0);
        tree.cmd("git")
            .args(["symbolic-ref", "HEAD"])
            .arg(OsStr::from_bytes(&branch))
            .run()
            .code(0);
        tree.write(OsStr::from_bytes(b"\xfd \x1b]0;title\x07.txt"), content);
        tree.sh("git add -A; git commit -qm \"$(printf '\\033[2J$(touch pwned)')\"");
        lab.repo.commit(&format!("meanwhile-{code}"), "fine");
        let said = tree.weir("submit").code(code);
        assert!(!format!("{}{}", said.stdout, said.stderr).contains(['\x1b', '\x07']));
        lab.repo.call("submit --json -C").arg(&tree.path).run().code(code).json();
        assert_eq!(tree.exists(), code != 0);
    }
    assert_eq!(lab.root.sh("find . -name pwned"), "");
}

/// weir tells a refusal from a failure by git's words.
#[test]
#[ignore = "needs the German locale"]
fn a_git_that_speaks_german_is_understood() {
    let lab = Lab::new();
    lab.root.sh("mkdir locales; localedef -i de_DE -f UTF-8 \"$PWD/locales/de_DE.UTF-8\"");
    // Debian's git has its translations, which one built from source may lack.
    let path = format!("/usr/bin:{}", lab.root.sh("echo \"$PATH\""));
    let in_german = |call: crate::lab::Cmd| {
        let locales = lab.root.join("locales").path;
        call.env("PATH", &path).env("LOCPATH", locales).env("LC_ALL", "de_DE.UTF-8").run()
    };
    in_german(lab.repo.cmd("git").arg("status")).says("Auf Branch main");
    let tree = lab.worktree("unrelated");
    tree.sh("git checkout -q --orphan other; git commit -qm Other");
    in_german(tree.call("submit")).code(4).says("no history in common");
    in_german(lab.work("fix", "good").call("submit")).code(0);
}
