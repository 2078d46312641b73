//! The checkout that is prepared in the background always equals git's own.

use std::os::unix::fs::MetadataExt;

use super::support::*;
use crate::lab::{Dir, Lab};

/// A repository with a spare, and the spare's files.
fn stocked() -> (Lab, Dir) {
    let lab = Lab::without_policy();
    commit_variety(&lab.repo);
    lab.repo.git(&["config", "weir.spare", "true"]);
    lab.repo.weir("worktree add ../first").code(0);
    let files = spare(&lab);
    (lab, files)
}

/// Makes a worktree, compares it with git's, and returns how it was made.
#[track_caller]
fn method(lab: &Lab, name: &str) -> String {
    let made = lab.repo.weir(&format!("worktree add ../{name} --json")).code(0).json();
    assert_equals_gits(lab, &lab.root.join(name));
    made["method"].as_str().unwrap().into()
}

#[test]
fn it_is_moved_into_place_updated_and_mended() {
    let (lab, files) = stocked();
    let inode = |dir: &Dir| dir.path.join("a long one").metadata().unwrap().ino();
    let prepared = inode(&files);
    files.sh("echo stray > stray.env; echo edit > deep/er/dos.bat; rm bin/link");
    lab.repo.sh("git rm -q empty; chmod -x bin/run; git add bin; git commit -qm Change");
    lab.repo.commit("empty/now-a-folder", "new");
    assert_eq!(method(&lab, "second"), "spare");
    assert_eq!(inode(&lab.root.join("second")), prepared);
    spare(&lab);
    assert_eq!(method(&lab, "third"), "spare");
}

#[test]
fn it_is_passed_over_when_git_would_write_other_bytes() {
    let changes = [
        "git config core.autocrlf true",
        "echo '*.txt text eol=crlf' > .git/info/attributes",
        "echo '*.txt text eol=crlf' >> .gitattributes; git commit -qam Attributes",
        "git config filter.where.smudge pwd",
        "git sparse-checkout set bin",
    ];
    std::thread::scope(|scope| {
        for change in changes {
            scope.spawn(move || {
                let (lab, _) = stocked();
                lab.repo.sh(change);
                assert_ne!(method(&lab, "second"), "spare", "{change}");
            });
        }
    });
}

#[test]
fn it_is_passed_over_under_another_umask_or_for_a_folder_that_exists() {
    let (lab, _) = stocked();
    lab.root
        .sh("mkdir second; cd second; weir -C ../repo worktree add ../second; test -f base.txt");
    let mode =
        lab.repo.sh("umask 077; weir worktree add ../third >&2; stat -c %a ../third/base.txt");
    assert_eq!(mode, "600");
}

#[test]
fn gc_frees_it_once_there_are_no_worktrees() {
    let (lab, files) = stocked();
    lab.repo.weir("worktree gc --apply").code(0).says("Nothing to collect");
    remove(&lab, &lab.root.join("first"), "").code(0);
    lab.repo.weir("worktree gc").code(0).says("Would free");
    assert!(files.exists());
    lab.repo.weir("worktree gc --apply --yes").code(0).says("Freed");
    assert!(!files.exists());
}
