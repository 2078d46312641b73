//! The worktree tool's answers, as text.

use std::fmt::Display;
use std::path::Path;

use bytesize::ByteSize;

use crate::base::text::{self, one_line};
use crate::cli::style::{WARN, table};
use crate::worktree::{
    Collection, Compaction, Created, Listed, Method, Outcome, Removed, Repair, Restorable, Skipped,
    Sweep,
};

pub fn created(created: &Created) -> String {
    let on = created.branch.as_ref().map_or("a detached HEAD".into(), ToString::to_string);
    let how = match (created.method, created.shares_blocks) {
        (Method::Spare, true) => ", from a spare that shares disk blocks",
        (Method::Spare, false) => ", from a spare",
        (Method::Clone, _) => ", sharing disk blocks",
        (Method::Checkout, _) => "",
    };
    format!("Created a worktree on {on} at {}{how}.", created.head.short())
}

pub fn worktrees(worktrees: &[Listed]) -> String {
    if worktrees.is_empty() {
        return "No worktrees.".into();
    }
    let row = |it: &Listed| {
        [
            it.path.display().to_string(),
            or_dash(it.branch.as_ref()),
            or_dash(it.id.as_ref()),
            or_dash(it.status),
            or_dash(it.submission.as_ref().map(|it| format!("{} {}", it.id, it.state))),
            if it.present { ByteSize(it.usage.allocated_bytes).to_string() } else { "gone".into() },
        ]
    };
    table(["PATH", "BRANCH", "RUN ID", "STATUS", "SUBMISSION", "DISK"], worktrees.iter().map(row))
}

pub fn removed(verb: &str, removed: &Removed) -> String {
    let branch = match &removed.branch {
        Some(branch) if removed.branch_deleted => format!(" and its branch {branch}"),
        Some(branch) => format!("; its branch {branch} stays"),
        None => String::new(),
    };
    let kept = removed.kept_aside.as_ref().map(|name| {
        format!("\n  What it alone held is kept for 7 days: weir worktree restore {name}")
    });
    format!("{verb} {}{branch}.{}", shown(&removed.path), kept.unwrap_or_default())
}

pub fn restorable(kept: &[Restorable]) -> String {
    if kept.is_empty() {
        return "Nothing is kept.".into();
    }
    let row = |it: &Restorable| {
        let age = jiff::Timestamp::now().duration_since(it.removed_at).unsigned_abs();
        let age = format!("{} ago", text::duration(age));
        [it.name.clone(), it.path.display().to_string(), or_dash(it.branch.as_ref()), age]
    };
    table(["NAME", "PATH", "BRANCH", "REMOVED"], kept.iter().map(row))
}

pub fn sweep(sweep: &Sweep) -> String {
    let verb = if sweep.dry_run { "Would remove" } else { "Removed" };
    let lines = sweep.removed.iter().map(|it| removed(verb, &it.worktree));
    summary(lines, &sweep.skipped, "Nothing to remove.")
}

pub fn collection(found: &Collection) -> String {
    let mut lines = Vec::new();
    let mut note = |due: &str, done: &str, what: String| {
        lines.push(format!("{} {}", if found.applied { done } else { due }, one_line(what)));
    };
    for orphan in if found.applied { &found.removed_orphans } else { &found.orphans } {
        note("Found", "Removed", format!("the orphan {orphan}"));
    }
    for attempt in &found.dropped {
        note("Would drop", "Dropped", format!("the entry {}, whose worktree is gone", attempt.id));
    }
    for unused in &found.unused_bases {
        let size = ByteSize(unused.usage.allocated_bytes);
        note("Would free", "Freed", format!("{size} at {}", unused.path.display()));
    }
    for name in &found.expired {
        note("Would delete", "Deleted", format!("{name}, which was kept for 7 days"));
    }
    let next = (!found.applied && !lines.is_empty()).then_some("\nnext: weir worktree gc --apply");
    summary(lines.into_iter(), &found.skipped, "Nothing to collect.") + next.unwrap_or_default()
}

pub fn repair(repair: &Repair) -> String {
    let lines = repair.repaired.iter().map(|it| {
        let done = match it.outcome {
            Outcome::CreateFinished => "Finished creating",
            Outcome::CreateRolledBack => "Rolled back the creation of",
            Outcome::RemoveFinished => "Finished removing",
            Outcome::RemoveRolledBack => "Rolled back the removal of",
        };
        format!("{done} {}", shown(&it.path))
    });
    summary(lines, &repair.skipped, "Nothing to repair.")
}

pub fn compaction(compaction: &Compaction) -> String {
    let lines = compaction.compacted.iter().map(|it| {
        let (files, freed) = (text::count(it.files, "file"), ByteSize(it.freed_bytes));
        format!("{}: shared {files} again, freeing {freed}", shown(&it.path))
    });
    summary(lines, &compaction.skipped, "No worktrees.")
}

/// What was done, then what was skipped and why.
fn summary(done: impl Iterator<Item = String>, skipped: &[Skipped], nothing: &str) -> String {
    let skipped = skipped.iter().map(|it| {
        format!("{WARN}Skipped:{WARN:#} {}", text::printable(&it.message).replace('\n', "\n  "))
    });
    done.chain(skipped).reduce(|all, line| all + "\n" + &line).unwrap_or_else(|| nothing.into())
}

fn shown(path: &Path) -> String {
    one_line(path.display())
}

fn or_dash(value: Option<impl Display>) -> String {
    value.map_or("-".into(), |value| value.to_string())
}
