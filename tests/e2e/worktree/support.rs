//! What the worktree tool's tests share.

use std::path::Path;
use std::sync::mpsc;

use notify::{RecursiveMode, Watcher};
use serde_json::Value;

use crate::lab::{Dir, Lab, NOT_BROKEN, PATIENCE, Run};

/// The tool's records, from the top of the main worktree.
pub const RECORDS: &str = ".git/weir/worktrees";
pub const MANIFEST: &str = ".loop-worktrees/manifest.json";

/// Commits a policy with this `[worktree]` table.
pub fn with_hooks(lab: &Lab, table: &str) {
    lab.check_with(NOT_BROKEN, &format!("[worktree]\n{table}"));
}

/// Makes an attempt, and returns its worktree.
#[track_caller]
pub fn attempt(lab: &Lab, id: &str) -> Dir {
    lab.repo.weir(&format!("worktree create --run-id {id} --pattern test")).code(0);
    lab.repo.join(".loop-worktrees").join(id)
}

/// Makes an attempt with a status.
#[track_caller]
pub fn marked(lab: &Lab, id: &str, status: &str) -> Dir {
    let tree = attempt(lab, id);
    lab.repo.weir(&format!("worktree mark --run-id {id} --status {status}")).code(0);
    tree
}

/// The manifest's entries.
pub fn entries(lab: &Lab) -> Vec<Value> {
    let manifest: Value = serde_json::from_str(&lab.repo.read(MANIFEST)).unwrap();
    manifest["worktrees"].as_array().unwrap().clone()
}

/// One text field of each item.
pub fn each(items: &Value, field: &str) -> Vec<String> {
    items.as_array().unwrap().iter().map(|item| item[field].as_str().unwrap().into()).collect()
}

/// Runs `weir worktree remove --json` from the main worktree.
pub fn remove(lab: &Lab, tree: &Dir, options: &str) -> Run {
    lab.repo.call(&format!("worktree remove --json {options}")).arg(&tree.path).run()
}

/// Asserts that a removal is refused for a reason, with these words, and that the worktree stays.
#[track_caller]
pub fn refused(lab: &Lab, tree: &Dir, code: &str, words: &str) {
    let run = remove(lab, tree, "").code(3).says(words);
    assert_eq!(run.json()["code"], code);
    assert!(tree.join(".git").exists() && !run.stdout.contains("--force"));
}

/// Undoes the newest removal of a worktree.
#[track_caller]
pub fn restore(lab: &Lab, tree: &Dir) -> Run {
    lab.repo.call("worktree restore --json").arg(&tree.path).run().code(0)
}

/// Has git throw away every object that nothing holds.
pub fn prune(lab: &Lab) {
    lab.repo.sh("git reflog expire --expire=now --all; git gc -q --prune=now");
}

pub fn has_branch(lab: &Lab, name: &str) -> bool {
    !lab.repo.git(&["for-each-ref", &format!("refs/heads/{name}")]).is_empty()
}

/// The number of linked worktrees that git has on record.
pub fn registered(lab: &Lab) -> usize {
    lab.repo.git(&["worktree", "list"]).lines().count() - 1
}

/// Every path's kind, mode, link and content, and git's own view of them.
pub fn picture(tree: &Dir) -> String {
    tree.sh("find . -name .git -prune -o -printf '%p %y %m %l\\n' | sort
             find . -name .git -prune -o -type f -print0 | sort -z | xargs -0 cksum
             git ls-files -s; git status --porcelain --ignored")
}

/// Asserts that a worktree is what `git worktree add` makes of its commit.
#[track_caller]
pub fn assert_equals_gits(lab: &Lab, tree: &Dir) {
    let reference = lab.root.join("reference");
    lab.repo.git(&["worktree", "add", "-q", "--detach", reference.str(), &tree.head()]);
    assert_eq!(picture(tree), picture(&reference));
    lab.repo.git(&["worktree", "remove", "--force", reference.str()]);
}

/// Commits files of every kind that git can check out.
pub fn commit_variety(repo: &Dir) {
    repo.sh("mkdir -p bin deep/er; echo run > bin/run; chmod +x bin/run; ln -s ../base.txt bin/link
             : > empty; printf 'a\\nb\\n' > deep/er/dos.bat; echo '*.bat text eol=crlf' > .gitattributes
             seq 9000 > 'a long one'; git add -A; mkdir module
             git update-index --add --cacheinfo 160000,$(git rev-parse HEAD),module; git commit -qm Variety");
}

/// Waits until a background job has made something true of a folder's entries.
#[track_caller]
pub fn wait_in(dir: &Path, done: impl Fn() -> bool) {
    let (sender, events) = mpsc::channel();
    let mut watcher = notify::recommended_watcher(sender).unwrap();
    std::fs::create_dir_all(dir).unwrap();
    watcher.watch(dir, RecursiveMode::NonRecursive).unwrap();
    while !done() {
        events.recv_timeout(PATIENCE).expect("the background job never finished").unwrap();
    }
}

/// Waits until the spare is whole and its maker has let go of it, and returns its files.
#[track_caller]
pub fn spare(lab: &Lab) -> Dir {
    let store = lab.repo.join(RECORDS).join("stores/own");
    let (spare, lock) = (store.join("spare"), store.join("spare.lock"));
    while !spare.join("label.json").exists() {
        wait_in(&store.path, || spare.join("files").exists() || spare.join("label.json").exists());
        std::fs::File::open(&lock.path).unwrap().lock().unwrap();
    }
    std::fs::File::open(&lock.path).unwrap().lock().unwrap();
    spare.join("files")
}

/// Waits until a removal has been sifted, and returns what is kept of its files.
#[track_caller]
pub fn sifted(lab: &Lab, name: &Value) -> Dir {
    let kept = lab.repo.join(RECORDS).join("kept").join(name.as_str().unwrap());
    wait_in(&kept.path, || !kept.join("unsifted").exists());
    kept.join("files")
}
