//! Undoing a removal, and how long that is possible.

use serde_json::{Value, json};

use super::support::*;
use crate::lab::Lab;

#[test]
fn a_forced_removal_comes_back_as_it_was() {
    for init in [&[][..], &["--object-format=sha256"]] {
        let lab = Lab::within(&std::env::temp_dir(), "repo", init);
        commit_variety(&lab.repo);
        let tree = lab.work("fix", "work");
        tree.sh("echo staged > base.txt; git add base.txt; echo unstaged >> base.txt; rm empty
                 echo only > staged; git add staged; rm staged; git rm -q fix.txt; chmod -x bin/run
                 mkdir new; echo new > new/file; ln -s nowhere new/link; echo key > a.env
                 echo later > intended; git add -N intended; rm -r deep; echo file > deep");
        let before = (picture(&tree), tree.git(&["diff", "--cached"]));
        let name = remove(&lab, &tree, "--force").code(0).json()["kept_aside"].clone();
        sifted(&lab, &name);
        prune(&lab);
        lab.repo.call("worktree restore").arg(name.as_str().unwrap()).run().code(0);
        assert_eq!((picture(&tree), tree.git(&["diff", "--cached"])), before);
        assert_eq!(lab.repo.sh(&format!("git for-each-ref refs/weir-kept; ls {RECORDS}/kept")), "");
    }
}

#[test]
fn a_rebase_that_stopped_at_a_conflict_can_be_carried_on() {
    let lab = Lab::without_policy();
    let tree = lab.worktree("fix");
    tree.commit("base.txt", "theirs\n");
    lab.repo.commit("base.txt", "ours\n");
    tree.sh("! git rebase -q main");
    let before = picture(&tree);
    remove(&lab, &tree, "--force").code(0);
    restore(&lab, &tree);
    assert_eq!(picture(&tree), before);
    tree.sh("echo both > base.txt; git add base.txt; GIT_EDITOR=true git rebase --continue");
    assert_eq!(tree.git(&["branch", "--show-current"]), "fix");
}

#[test]
fn commits_that_only_the_reflog_held_come_back_with_it() {
    let lab = Lab::without_policy();
    let tree = attempt(&lab, "try");
    let dropped = tree.commit("idea.txt", "idea");
    tree.git(&["reset", "-q", "--hard", "main"]);
    let answer = remove(&lab, &tree, "").code(0).json();
    assert!(answer["kept_aside"].is_string() && answer["branch_deleted"] == true);
    prune(&lab);
    assert_eq!(restore(&lab, &tree).json()["branch"], "loop/try");
    assert!(tree.git(&["reflog", "--format=%H"]).contains(&dropped));
    assert_eq!(tree.git(&["show", &format!("{dropped}:idea.txt")]), "idea");
    assert_eq!(entries(&lab)[0]["status"], "active");
}

#[test]
fn neither_a_stale_lock_nor_a_prune_after_a_crash_prevents_it() {
    let lab = Lab::without_policy();
    let tree = lab.worktree("fix");
    tree.sh("echo key > a.env; touch ../repo/.git/worktrees/fix/index.lock");
    assert_eq!(sifted(&lab, &remove(&lab, &tree, "").code(0).json()["name"]).sh("ls -A"), "a.env");
    restore(&lab, &tree);
    lab.repo.call("worktree remove ../fix").env("WEIR_CRASH_AT", "remove-moved").run().code(-9);
    lab.repo.git(&["worktree", "prune"]);
    restore(&lab, &tree);
    assert_eq!(tree.git(&["status", "--porcelain", "--ignored"]), "!! a.env");
}

#[test]
fn nothing_that_has_taken_its_place_is_touched() {
    let lab = Lab::without_policy();
    let tree = lab.work("fix", "first");
    let first = tree.head();
    remove(&lab, &tree, "").code(0);
    lab.repo.git(&["worktree", "add", "-q", tree.str(), "fix"]);
    let second = tree.commit("fix.txt", "second");
    lab.repo.weir("worktree restore fix").code(3).says("--to PATH");
    let answer = lab.repo.weir("worktree restore fix --to ../old --json").code(0).json();
    assert!(answer["branch"].is_null());
    assert_eq!((lab.root.join("old").head(), tree.head()), (first, second));
    for name in ["fix", "../../x", "."] {
        assert_eq!(
            lab.repo.weir(&format!("worktree restore {name} --json")).code(2).json()["code"],
            "unknown-name"
        );
    }
}

#[test]
fn a_worktree_on_another_file_system_is_kept_too() {
    let lab = Lab::without_policy();
    let elsewhere = Lab::within("/dev/shm".as_ref(), "unused", &[]);
    let tree = lab.root.join(elsewhere.root.path.join("far/fix"));
    lab.repo.call("worktree add").arg(&tree.path).run().code(0);
    tree.sh("echo key > a.env; echo edit > base.txt");
    let before = picture(&tree);
    remove(&lab, &tree, "--force").code(0);
    restore(&lab, &tree);
    assert_eq!((picture(&tree), elsewhere.root.sh("ls -A far")), (before, "fix".into()));
}

#[test]
fn the_next_removal_discards_what_is_older_than_seven_days() {
    let lab = Lab::without_policy();
    let names = [("old", 169), ("recent", 167)].map(|(name, hours)| {
        let tree = lab.worktree(name);
        tree.sh("git checkout -q --detach; git commit -qm \"$PWD\" --allow-empty");
        let name = remove(&lab, &tree, "--force").code(0).json()["name"].clone();
        sifted(&lab, &name);
        let records = lab.repo.join(RECORDS);
        wait_in(&records.path, || records.join("maintained").exists());
        (name.as_str().unwrap().to_owned(), hours)
    });
    for (name, hours) in &names {
        let file = format!("{RECORDS}/kept/{name}/record.json");
        let mut record: Value = serde_json::from_str(&lab.repo.read(&file)).unwrap();
        record["removed_at"] =
            json!(jiff::Timestamp::now() - jiff::SignedDuration::from_hours(*hours));
        lab.repo.write(file, record.to_string());
    }
    let [(old, _), (recent, _)] = names;
    assert_eq!(lab.repo.weir("worktree gc --json").json()["expired"], json!([old]));
    lab.repo.sh(&format!("touch -d '2 hours ago' {RECORDS}/maintained"));
    remove(&lab, &lab.worktree("next"), "").code(0);
    let shelf = lab.repo.join(RECORDS).join("kept");
    wait_in(&shelf.path, || !shelf.join(&old).exists());
    let pins = lab.repo.git(&["for-each-ref", "refs/weir-kept"]);
    assert!(pins.contains(&recent) && !pins.contains(&old));
}

#[test]
fn a_record_of_format_1_is_restored_and_a_later_format_is_refused() {
    let lab = Lab::without_policy();
    let (tree, kept) = (lab.root.join("fix"), lab.repo.join(RECORDS).join("kept/fix-0a1b2c3d"));
    let sample = include_str!("kept-format-1.json").replace("HEAD", &lab.repo.head());
    let sample = sample.replace("PATH", tree.str());
    kept.write("files/a.env", "key");
    kept.write("record.json", sample.replace("\"version\": 1", "\"version\": 2"));
    lab.repo.weir("worktree restore fix-0a1b2c3d").code(3).says("format 2");
    kept.write("record.json", sample);
    lab.repo.weir("worktree restore fix-0a1b2c3d").code(0);
    assert_eq!(tree.sh("git branch --show-current; ls"), "fix\na.env");
}
