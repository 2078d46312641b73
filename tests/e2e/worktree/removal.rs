//! What stops a removal, and what survives one.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;

use super::support::*;
use crate::lab::{Dir, Lab};

#[test]
fn a_clean_worktree_goes_and_a_branch_that_weir_did_not_make_stays() {
    let lab = Lab::without_policy();
    let (tree, fresh) = (lab.work("fix", "work"), lab.worktree("fresh"));
    for tree in [&tree, &fresh] {
        let answer = remove(&lab, tree, "").code(0).json();
        assert!(answer["branch_deleted"] == false && answer["kept_aside"].is_null());
        assert_eq!(sifted(&lab, &answer["name"]).sh("ls -A"), "");
    }
    assert!(!tree.exists() && has_branch(&lab, "fix") && has_branch(&lab, "fresh"));
    assert_eq!(
        (registered(&lab), lab.repo.git(&["for-each-ref", "refs/weir-kept"])),
        (0, "".into())
    );
}

#[test]
fn a_shell_that_stood_in_it_finds_it_gone_and_can_leave() {
    let lab = Lab::without_policy();
    let script = "weir worktree remove . >&2; ls -A; ls -A ..; cd -P ../repo; pwd";
    assert_eq!(lab.worktree("fix").sh(script), format!("home\nrepo\n{}", lab.repo.str()));
}

#[test]
fn work_that_git_is_told_to_hide_stops_it() {
    let lab = Lab::without_policy();
    lab.repo.git(&["config", "status.showUntrackedFiles", "no"]);
    let hidings = [
        ("echo x > notes.md", "notes.md"),
        ("echo x > base.txt; git add base.txt", "base.txt"),
        ("rm base.txt", "base.txt"),
        ("git update-index --skip-worktree base.txt; echo x > base.txt", "base.txt"),
        ("git update-index --assume-unchanged base.txt; echo x > base.txt", "base.txt"),
        ("git bisect start", "bisect"),
    ];
    for (number, (script, named)) in hidings.into_iter().enumerate() {
        let tree = lab.worktree(&format!("w{number}"));
        tree.sh(script);
        refused(&lab, &tree, "dirty", named);
    }
}

#[test]
fn flags_and_sparseness_without_edits_do_not() {
    let lab = Lab::without_policy();
    lab.repo.commit("far/away.txt", "far");
    let tree = lab.worktree("fix");
    tree.sh("git sparse-checkout set near; git update-index --assume-unchanged base.txt");
    remove(&lab, &tree, "").code(0);
    restore(&lab, &tree);
    assert!(tree.join("base.txt").exists() && !tree.join("far").exists());
}

#[test]
fn only_rebuildable_folders_go_for_good() {
    let lab = Lab::without_policy();
    lab.check_with("true", "[queue]\ncache = ['target', 'src']");
    lab.repo.write("src/tracked.txt", "tracked");
    lab.repo.commit(".gitignore", "*.env\ntarget/\nnode_modules\ntmp/\n");
    let tree = lab.worktree("fix");
    for file in ["a.env", "target/out", "node_modules/x/y", "tmp/notes", "tmp/node_modules/z"] {
        tree.write(file, file);
    }
    tree.write("tmp/tagged/CACHEDIR.TAG", "Signature: 8a477f597d28d172789f06886806bc55\n");
    tree.write("tmp/false/CACHEDIR.TAG", "no signature");
    let answer = remove(&lab, &tree, "").code(0).json();
    let kept = sifted(&lab, &answer["kept_aside"]).sh("find . -type f | sort");
    assert_eq!(kept, "./a.env\n./tmp/false/CACHEDIR.TAG\n./tmp/notes");
    assert_eq!(lab.repo.sh(&format!("stat -c %a {RECORDS}/kept/*")), "700");
}

#[test]
fn a_repository_within_stops_it_even_by_force() {
    let lab = Lab::without_policy();
    let nestings = [
        "git init -q x.env/deep/inner",
        "git init -q --bare x.env/inner",
        "git worktree add -q --detach target/inner",
        "git clone -q . node_modules/inner; git -C node_modules/inner commit -qm Own --allow-empty",
        "git init -q new/inner",
        "mkdir inner; touch inner/x; git add inner; git commit -qm Inner; git init -q inner",
    ];
    for (number, script) in nestings.into_iter().enumerate() {
        let tree = lab.worktree(&format!("w{number}"));
        tree.sh(script);
        refused(&lab, &tree, "nested-repository", "inner");
        remove(&lab, &tree, "--force").code(3);
    }
    let tree = lab.worktree("fetched");
    tree.sh("git clone -q . node_modules/dependency");
    remove(&lab, &tree, "").code(0);
}

/// A worktree with the submodule `lib` checked out.
pub fn with_submodule(lab: &Lab, name: &str) -> Dir {
    if !lab.root.join("lib").exists() {
        lab.root.sh("git config --global protocol.file.allow always; git init -q lib");
        lab.root.join("lib").commit(".gitignore", "*.env\n");
        lab.repo.sh("git submodule -q add ../lib lib; git commit -qm 'Add lib'");
    }
    let tree = lab.worktree(name);
    tree.sh("git submodule -q update --init");
    tree
}

#[test]
fn a_submodule_stops_it_only_with_work_of_its_own() {
    let lab = Lab::without_policy();
    let works = [
        "git -C lib commit -qm Own --allow-empty; git commit -qam Bump",
        "cd lib; git switch -qc side; git commit -qm Own --allow-empty; git checkout -q HEAD~",
        "cd lib; git config status.showUntrackedFiles no; echo x > new",
        "cd lib; echo x >> .gitignore; git stash -q",
        "git -C lib commit -qm Own --allow-empty; git submodule -q deinit -f lib",
    ];
    for (number, script) in works.into_iter().enumerate() {
        let tree = with_submodule(&lab, &format!("w{number}"));
        tree.sh(script);
        refused(&lab, &tree, "submodule-work", "lib");
    }
    let tree = with_submodule(&lab, "clean");
    tree.write("lib/key.env", "key");
    assert!(remove(&lab, &tree, "").code(0).json()["kept_aside"].is_string());
    lab.repo.weir("worktree restore clean --to ../deep/other").code(0);
    let back = lab.root.join("deep/other");
    assert_eq!(back.read("lib/key.env"), "key");
    assert_eq!(
        back.sh("git status --porcelain; git -C lib rev-parse --show-toplevel"),
        back.join("lib").str()
    );
}

#[test]
fn links_are_not_followed_and_special_files_do_not_matter() {
    let lab = Lab::without_policy();
    lab.root.write("shared/module.js", "shared");
    let tree = lab.worktree("fix");
    tree.sh(
        "ln -s ../shared node_modules; ln -s \"$PWD/../shared\" link.env; mkfifo pipe pipe.env",
    );
    let _socket = std::os::unix::net::UnixListener::bind(tree.path.join("socket")).unwrap();
    let answer = remove(&lab, &tree, "").code(0).json();
    assert_eq!(sifted(&lab, &answer["name"]).sh("ls -A"), "link.env\nnode_modules");
    assert_eq!(lab.root.read("shared/module.js"), "shared");
}

#[test]
fn what_a_hook_writes_is_not_lost() {
    let lab = Lab::without_policy();
    with_hooks(&lab, "pre-remove = 'echo dump > \"$WEIR_BRANCH\"'");
    let (ignored, untracked) = (lab.worktree("dump.env"), lab.worktree("dump.sql"));
    assert!(remove(&lab, &ignored, "").code(0).json()["kept_aside"].is_string());
    restore(&lab, &ignored);
    assert_eq!(ignored.read("dump.env"), "dump\n");
    refused(&lab, &untracked, "dirty", "dump.sql");
}

#[test]
fn what_changes_after_the_last_check_is_kept() {
    let lab = Lab::without_policy();
    let tree = lab.worktree("fix");
    tree.sh(
        "git checkout -q --detach; git commit -qm Passing --allow-empty; git checkout -q main~0",
    );
    // Pinning that commit is the last step before the folder goes.
    let late =
        "echo late > new.md; echo late > base.txt; echo c > c; git add c; git commit -qm Late";
    let hook = format!(
        "[ $1 = committed ] && mkdir '{0}.once' 2>/dev/null || exit 0; unset GIT_DIR; cd '{0}'; {late}",
        tree.str()
    );
    lab.script("repo/.git/hooks/reference-transaction", &hook);
    let answer = remove(&lab, &tree, "").code(0).json();
    assert_eq!(sifted(&lab, &answer["name"]).sh("ls -A"), "base.txt\nnew.md");
    prune(&lab);
    restore(&lab, &tree);
    assert_eq!(tree.sh("git log -1 --format=%s; cat new.md base.txt c"), "Late\nlate\nlate\nc");
}

#[test]
fn what_a_filter_strips_from_a_commit_is_kept() {
    let lab = Lab::without_policy();
    lab.repo.git(&["config", "filter.strip.clean", "grep -v output"]);
    lab.repo.commit(".gitattributes", "*.ipynb filter=strip\n");
    let tree = lab.worktree("fix");
    tree.commit("study.ipynb", "code\noutput\n");
    remove(&lab, &tree, "").code(0);
    restore(&lab, &tree);
    assert_eq!(tree.read("study.ipynb"), "code\noutput\n");
}

#[test]
fn locked_main_and_target_worktrees_never_go() {
    let lab = Lab::without_policy();
    let locked = lab.worktree("fix");
    locked.git(&["worktree", "lock", "."]);
    lab.repo.sh("git switch -qc other; git worktree add -q ../trunk main");
    let trunk = lab.root.join("trunk");
    for (tree, code) in
        [(&locked, "locked"), (&lab.repo, "main-worktree"), (&trunk, "target-checked-out")]
    {
        refused(&lab, tree, code, tree.str());
        remove(&lab, tree, "--force").code(3);
    }
}

#[test]
fn a_detached_head_with_commits_of_its_own_stops_it() {
    let lab = Lab::without_policy();
    let tree = lab.worktree("fix");
    tree.git(&["checkout", "-q", "--detach"]);
    let commit = tree.commit("own.txt", "own");
    refused(&lab, &tree, "unlanded-commits", &commit[..8]);
    remove(&lab, &tree, "--force").code(0);
    prune(&lab);
    restore(&lab, &tree);
    assert_eq!(tree.head(), commit);
}

#[test]
fn a_hook_that_fails_or_hangs_keeps_the_worktree() {
    let lab = Lab::without_policy();
    let tree = lab.worktree("fix");
    with_hooks(&lab, "pre-remove = 'echo still serving; exit 5'");
    assert_eq!(remove(&lab, &tree, "").code(1).says("still serving").json()["code"], "hook-failed");
    with_hooks(&lab, "pre-remove = 'sleep 1000'\nhook-timeout = '100ms'");
    assert_eq!(remove(&lab, &tree, "").code(1).json()["code"], "hook-timeout");
    assert!(tree.exists());
    with_hooks(&lab, "post-remove = 'echo too late; exit 3'");
    assert_eq!(remove(&lab, &tree, "").code(0).says("too late").json()["branch"], "fix");
}

#[test]
fn a_forced_removal_refuses_a_worktree_that_changes_meanwhile() {
    let lab = Lab::without_policy();
    let gate = lab.gate("gate");
    with_hooks(&lab, &format!("pre-remove = '''{}'''", gate.script()));
    let tree = lab.worktree("fix");
    tree.write("draft/notes.md", "one");
    let removal = lab.repo.call("worktree remove ../fix --force --json").spawn();
    gate.reached();
    let second = remove(&lab, &tree, "--force").code(1).json();
    assert!(second["code"] == "worktree-busy" && second["recovery"] == "retry");
    tree.write("draft/notes.md", "two");
    gate.open();
    assert_eq!(removal.finish().code(3).json()["code"], "worktree-changed");
    assert_eq!(tree.read("draft/notes.md"), "two");
}

#[test]
fn odd_names_stay_text() {
    let lab = Lab::within(&std::env::temp_dir(), &format!("{0}/{0}", "long ".repeat(31)), &[]);
    let log = lab.root.join("log");
    let note = format!("printf '%s|%s\\n' \"$WEIR_WORKTREE\" \"$WEIR_BRANCH\" >> {}", log.str());
    with_hooks(
        &lab,
        &format!(
            "post-create = '''{note}'''\npre-remove = '''{note}'''\npost-remove = '''{note}'''"
        ),
    );
    let tree = lab.root.join(OsStr::from_bytes(b"-a 'b' $(touch x) \xff\x1b[2J"));
    let branch = OsStr::from_bytes(b"$(id)\"'\xfe");
    let made = lab.repo.call("worktree add -b").arg(branch).arg(&tree.path).run().code(0);
    let secret = OsStr::from_bytes(b"-\xff\n.env");
    tree.write(secret, "secret");
    let removed = lab.repo.call("worktree remove").arg(&tree.path).run().code(0);
    let listed = lab.repo.weir("worktree restore").code(0);
    assert!([made, removed, listed].iter().all(|run| !run.stdout.contains('\x1b')));
    let line = [tree.path.as_os_str().as_bytes(), b"|", branch.as_bytes(), b"\n"].concat();
    assert_eq!(std::fs::read(&log.path).unwrap(), line.repeat(3));
    restore(&lab, &tree);
    assert_eq!(tree.read(secret), "secret");
    assert_eq!(tree.git(&["branch", "--show-current"]), branch.to_string_lossy());
}

#[test]
fn what_is_no_worktree_of_this_repository_is_left_alone() {
    let lab = Lab::without_policy();
    let tree = lab.worktree("fix");
    lab.root.sh("git init -q other; cp -r fix copy; mkdir fix/sub");
    for path in ["other", "copy", "fix/sub", "nowhere"] {
        assert_eq!(
            remove(&lab, &lab.root.join(path), "--force").code(2).json()["code"],
            "not-a-worktree"
        );
    }
    assert!(tree.join("sub").exists() && lab.root.join("copy/base.txt").exists());
}

#[test]
fn a_folder_that_was_deleted_by_hand_is_taken_off_the_record_alone() {
    let lab = Lab::without_policy();
    let (tree, _unmounted) = (lab.work("fix", "work"), lab.worktree("away"));
    lab.root.sh("rm -r fix; mv away out-of-sight");
    remove(&lab, &tree, "").code(0);
    assert!(registered(&lab) == 1 && has_branch(&lab, "fix"));
}
