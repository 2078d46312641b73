//! What the agents did and were told, and what the checks logged. The checker knows nothing else.

use std::collections::{BTreeMap, BTreeSet};

use crate::support::Lab;

/// The check. It fails if a change is broken, or after SIGUSR1, and leaves a process behind.
///
/// It hashes the files that it really sees, and notes how far the target's reflog had got when it
/// passed, so that a pass after the landing does not count. While a mishap looks for a victim, it
/// lingers before it passes.
pub const CHECK: &str = r#"
tree=$(export GIT_INDEX_FILE="$TMPDIR/index"; git add -Af && git write-tree) || exit 2
note() { echo "$1 $$ $tree $(wc -l < "$HOME/../repo/.git/logs/refs/heads/main")" >> "$HOME/checks.log"; }
trap 'note flaked; echo "timed out in changes/$(ls changes | tail -n 1)"; exit 1' USR1
note began
sleep 600 &
sleep 0.2
if broken=$(grep -rl broken changes); then
    note failed
    case $tree in [0-7]*) echo "error in $broken" ;; esac
    exit 1
fi
if [ -e "$HOME/linger" ]; then note lingered; fi
while [ -e "$HOME/linger" ]; do sleep 0.1; done
note passed
"#;

/// A line of the checks' log.
pub struct Note {
    /// `began`, `lingered`, `passed`, `failed` or `flaked`.
    pub event: String,
    pub pid: i32,
    pub tree: String,
    /// How many positions the target had had by then.
    pub positions: usize,
}

/// The checks' log.
pub fn notes(lab: &Lab) -> Vec<Note> {
    let note = |line: &str| {
        let [event, pid, tree, positions] = line.split_whitespace().collect::<Vec<_>>()[..] else {
            return None;
        };
        let (pid, positions) = (pid.parse().ok()?, positions.parse().ok()?);
        Some(Note { event: event.into(), pid, tree: tree.into(), positions })
    };
    lab.root.read("home/checks.log").lines().filter_map(note).collect()
}

/// The agents' own account.
#[derive(Default)]
pub struct Ledger {
    /// Commits that a person put on the target.
    pub outside: BTreeSet<String>,
    /// The lines that each file of the target must have, once each.
    pub lines: BTreeMap<String, BTreeSet<String>>,
    /// The contents of ignored files that were in removed worktrees.
    pub ignored: BTreeSet<String>,
    /// Answers of weir that were not the right ones.
    pub wrong_answers: Vec<String>,
    /// The ids that weir gave out.
    pub submissions: BTreeSet<u64>,
    /// How often each thing happened.
    pub counts: BTreeMap<String, usize>,
}

impl Ledger {
    pub fn count(&mut self, what: impl Into<String>) {
        *self.counts.entry(what.into()).or_default() += 1;
    }

    /// Notes a line that has to be on the target.
    pub fn expect(&mut self, file: &str, line: &str) {
        self.lines.entry(file.into()).or_default().insert(line.into());
    }
}
