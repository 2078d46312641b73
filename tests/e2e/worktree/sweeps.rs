//! `cleanup` and `gc`.

use serde_json::{Value, json};

use super::support::*;
use crate::lab::Lab;

#[track_caller]
fn sweep(lab: &Lab, args: &str) -> Value {
    lab.repo.weir(&format!("worktree {args} --json")).code(0).json()
}

#[test]
fn cleanup_takes_what_is_over_and_strands_no_commit() {
    let lab = Lab::without_policy();
    for status in ["active", "rejected", "escalated", "merged", "stale"] {
        marked(&lab, status, status);
    }
    let work = lab.repo.join(".loop-worktrees/rejected").commit("idea.txt", "idea");
    let before = lab.root.sh("find . -printf '%p %T@\\n' | sort");
    assert_eq!(each(&sweep(&lab, "cleanup --dry-run")["removed"], "id"), ["rejected", "escalated"]);
    assert_eq!(lab.root.sh("find . -printf '%p %T@\\n' | sort"), before);
    assert_eq!(each(&sweep(&lab, "cleanup")["removed"], "id"), ["rejected", "escalated"]);
    assert!(
        lab.repo.git(&["rev-parse", "loop/rejected"]) == work
            && !has_branch(&lab, "loop/escalated")
    );
    let rest = sweep(&lab, "cleanup --status active,stale --force");
    assert_eq!(
        (each(&rest["removed"], "id"), each(&rest["skipped"], "code")),
        (vec!["stale".into()], vec!["active".into()])
    );
    assert_eq!(each(&entries(&lab).into(), "id"), ["active", "merged"]);
}

#[test]
fn age_counts_from_creation() {
    let lab = Lab::without_policy();
    for id in ["old", "undated", "young"] {
        marked(&lab, id, "rejected");
    }
    let mut all = entries(&lab);
    all[0]["createdAt"] = json!(jiff::Timestamp::now() - jiff::SignedDuration::from_hours(25));
    all[1]["createdAt"] = json!("yesterday");
    lab.repo.write(MANIFEST, json!({"version": 1, "worktrees": all}).to_string());
    let done = sweep(&lab, "cleanup --older-than 24h");
    assert_eq!(each(&done["removed"], "id"), ["old"]);
    assert_eq!(each(&done["skipped"], "id"), ["undated"]);
    lab.repo.weir("worktree cleanup --older-than soon").code(2);
}

#[test]
fn cleanup_says_what_it_skips_and_force_takes_only_the_dirty_one() {
    let lab = Lab::without_policy();
    let (check, shell) = (
        lab.gated("[queue]\nrelease = 'echo $WEIR_PORT_BASE > ../../../released'"),
        lab.gate("shell"),
    );
    let [dirty, occupied, queued] =
        ["dirty", "occupied", "queued"].map(|id| marked(&lab, id, "rejected"));
    dirty.write("notes.md", "notes");
    let resident = occupied.cmd("sh").args(["-c", &shell.script()]).spawn();
    shell.reached();
    queued.commit("queued.txt", "work");
    queued.weir("enqueue").code(0);
    check.reached();
    let skipped = each(&sweep(&lab, "cleanup")["skipped"], "code");
    assert_eq!(skipped, ["dirty", "occupied", "submission-undecided"]);
    assert!(!lab.root.join("released").exists());
    assert_eq!(each(&sweep(&lab, "cleanup --force")["removed"], "id"), ["dirty"]);
    assert!(lab.root.join("released").exists() && occupied.exists() && queued.exists());
    restore(&lab, &dirty);
    assert_eq!(dirty.read("notes.md"), "notes");
    shell.open();
    resident.finish().code(0);
}

#[test]
fn an_entry_that_points_at_something_else_takes_nothing() {
    let lab = Lab::without_policy();
    marked(&lab, "try", "rejected");
    lab.root.write("documents/thesis", "years");
    let manifest = lab.repo.read(MANIFEST);
    for path in [".", "../documents"] {
        lab.repo.write(MANIFEST, manifest.replace(".loop-worktrees/try", path));
        assert_eq!(each(&sweep(&lab, "cleanup --force")["skipped"], "code"), ["not-a-worktree"]);
    }
    assert_eq!(lab.root.read("documents/thesis"), "years");
}

#[test]
fn gc_reports_until_it_is_told_to_act_and_never_takes_work() {
    let lab = Lab::without_policy();
    attempt(&lab, "gone");
    attempt(&lab, "here");
    let outside = lab.worktree("outside");
    lab.repo.sh("cd .loop-worktrees; rm -r gone; git worktree add -q clean; git worktree add -q dirty; echo x > dirty/x");
    let before = lab.root.sh("find . -printf '%p %T@\\n' | sort");
    let report = sweep(&lab, "gc --yes");
    assert_eq!(report["orphans"], json!([".loop-worktrees/clean", ".loop-worktrees/dirty"]));
    assert!(each(&report["dropped"], "id") == ["gone"] && report["removed_orphans"] == json!([]));
    assert_eq!(lab.root.sh("find . -printf '%p %T@\\n' | sort"), before);
    let done = sweep(&lab, "gc --force --apply");
    assert_eq!(done["removed_orphans"], json!([".loop-worktrees/clean"]));
    assert_eq!(each(&done["skipped"], "code"), ["dirty"]);
    assert!(
        each(&entries(&lab).into(), "id") == ["here"] && outside.exists() && registered(&lab) == 3
    );
}
