//! The checkout that a check finds on the far side.

use super::rig::{Engine, Rig};
use crate::lab::Dir;

under!([local, own, ssh, slurm]:
    it_is_warm_and_holds_the_candidate_and_the_cache_alone,
    submodules_are_there,
);
under!([own]:
    the_hosts_git_settings_change_no_file,
    a_damaged_store_mends_itself,
    a_shallow_partial_clone_can_be_sent,
    files_that_need_a_filter_are_refused,
);
under!([slurm]: a_shared_slot_has_filtered_files);

/// Commits a check that runs the candidate's own `check.sh`, if it has one.
fn scripted(rig: &Rig) {
    rig.lab.check_with("[ ! -f check.sh ] || sh -ex check.sh", "[queue]\ncache = ['target']");
}

fn land(rig: &Rig, name: &str, prepare: impl FnOnce(&Dir), script: &str) {
    let tree = rig.lab.worktree(name);
    prepare(&tree);
    tree.commit("check.sh", script);
    rig.call(&tree, "submit --keep").run().code(0);
}

fn it_is_warm_and_holds_the_candidate_and_the_cache_alone(rig: Rig) {
    scripted(&rig);
    rig.lab.repo.git(&["tag", "-am", "One", "v1"]);
    let add =
        |tree: &Dir| ["gone", "edited", "a b'c/d"].iter().for_each(|file| tree.write(file, "x"));
    let litter = "mkdir -p target locked/in; stat -c '%i %y' base.txt > target/stamp; touch \"$TMPDIR/old\"
        touch junk left.env; chmod 500 locked; echo more >> edited; git config user.name Litter; git tag litter";
    land(&rig, "first", add, litter);
    let inspect = "test \"$(stat -c '%i %y' base.txt)\" = \"$(cat target/stamp)\"
        test \"$(git status --porcelain --ignored)\" = '!! target/'; test ! -e gone; test ! -e locked
        test \"$(cat edited \"a b'c/d\")\" = xx; test -z \"$(ls -A \"$TMPDIR\")\"
        test \"$(git tag)\" = v1; test -z \"$(git config --local user.name)\"
        test \"$(git describe --abbrev=0)\" = v1; git diff --name-only main | grep gone; git fsck";
    land(&rig, "second", |tree| drop(tree.git(&["rm", "gone"])), inspect);
}

fn submodules_are_there(rig: Rig) {
    let root = &rig.lab.root;
    root.git(&["config", "--global", "protocol.file.allow", "always"]);
    for name in ["inner", "lib"] {
        root.git(&["init", "-q", name]);
        root.join(name).commit("file", name);
    }
    root.join("lib").sh("git submodule -q add ../inner inner && git commit -qm Nest");
    rig.lab
        .repo
        .sh("git submodule -q add ../lib lib && git submodule -q update --init --recursive");
    scripted(&rig);
    let read = "test \"$(cat lib/file lib/inner/file)\" = libinner; git -C lib/inner log";
    land(&rig, "first", |_| {}, &format!("{read}; touch lib/junk; echo more >> lib/inner/file"));
    land(&rig, "second", |_| {}, &format!("{read}; test ! -e lib/junk"));
    land(&rig, "third", |tree| drop(tree.git(&["rm", "lib"])), "test ! -e lib");
}

fn the_hosts_git_settings_change_no_file(rig: Rig) {
    rig.lab.root.write("far/.gitconfig", "[core]\nautocrlf = true\n");
    rig.lab.root.write("far/.config/git/attributes", "* eol=crlf\n");
    scripted(&rig);
    land(&rig, "a", |_| {}, "test $(wc -c < base.txt) = 5");
}

fn a_damaged_store_mends_itself(rig: Rig) {
    scripted(&rig);
    land(&rig, "first", |_| {}, "true");
    rig.lab.root.sh("cd far/.cache/weir/visits/*; rm store-*/objects/pack/*; echo x | tee index-*");
    land(&rig, "second", |_| {}, "git fsck");
}

fn a_shallow_partial_clone_can_be_sent(rig: Rig) {
    scripted(&rig);
    (0..3).for_each(|n| drop(rig.lab.repo.commit("base.txt", &n.to_string())));
    rig.lab.repo.git(&["config", "uploadpack.allowFilter", "true"]);
    let root = &rig.lab.root;
    root.sh(&format!(
        "git clone -q --depth=3 --filter=blob:none -c weir.executor=own -c weir.own.home={0}/far file://{0}/repo clone",
        root.str()
    ));
    let clone = root.join("clone");
    clone.git(&["switch", "-qc", "work"]);
    clone.commit(
        "check.sh",
        "pwd | grep /far/; test $(git rev-list --count HEAD) = 4; grep 2 base.txt",
    );
    rig.call(&clone, "submit").run().code(0);
}

/// A filter that, like Git LFS, keeps other bytes in git than in the file.
fn add_filtered_file(rig: &Rig) -> Dir {
    rig.lab
        .repo
        .sh("git config filter.big.smudge 'tr a-z A-Z'; git config filter.big.clean 'tr A-Z a-z'");
    scripted(rig);
    land(rig, "unfiltered", |_| {}, "true");
    let tree = rig.lab.worktree("filtered");
    tree.write(".gitattributes", "*.bin filter=big\n");
    tree.write("data.bin", "CONTENT");
    tree.commit("check.sh", "grep CONTENT data.bin");
    tree
}

fn files_that_need_a_filter_are_refused(rig: Rig) {
    let tree = add_filtered_file(&rig);
    rig.call(&tree, "submit").run().code(1).says("git's `big` filter writes (data.bin)");
}

#[test]
#[ignore = "needs git-lfs"]
fn files_of_git_lfs_are_refused() {
    let rig = Rig::new(Engine::Own);
    rig.lab.repo.sh("git lfs install --local --skip-repo; git lfs track '*.bin'");
    scripted(&rig);
    let tree = rig.lab.worktree("a");
    tree.commit("data.bin", "content");
    tree.weir("submit").code(1).says("git's `lfs` filter writes (data.bin)");
}

fn a_shared_slot_has_filtered_files(rig: Rig) {
    rig.call(&add_filtered_file(&rig), "submit").run().code(0);
}
