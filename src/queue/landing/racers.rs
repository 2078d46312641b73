//! Keeps a landing in the index of a checkout in which someone commits at that very moment.
//!
//! `git commit` reads the index before it locks it, and so can write back the one from before the
//! landing. That commit fails on the ref, but the next would revert the landing without a word.

use std::collections::HashSet;
use std::time::{Duration, Instant};

use crate::base::{Error, Result, process_table};
use crate::git::{Change, Checkout, Oid};

/// A commit that takes longer is past the index, in a hook or an editor.
const LONGEST_WAIT: Duration = Duration::from_secs(1);
const LOOK_EVERY: Duration = Duration::from_millis(5);
/// A second commit may have read what the first wrote back.
const MOST_ROUNDS: usize = 5;

/// Waits for the commits that are under way, and stages again whichever changes they have put back.
///
/// The caller holds the lock on the ref, so none of them can succeed.
pub fn outlast(checkout: &Checkout, new: &Oid, changes: &[Change]) -> Result<()> {
    for _ in 0..MOST_ROUNDS {
        await_commits(checkout);
        let differing: HashSet<_> = checkout.git().staged_against(new)?.into_iter().collect();
        let undone = changes.iter().map(|change| change.path.as_path());
        let undone: Vec<_> = undone.filter(|path| differing.contains(*path)).collect();
        if undone.is_empty() {
            return Ok(());
        }
        // It fails if someone has the index locked, and the next round sees that.
        let _ = checkout.git().reset_index_at(new, &undone);
    }
    Err(Error::operational("checkout-busy", "something keeps putting its index back"))
}

fn await_commits(checkout: &Checkout) {
    let (began, mut racers) = (Instant::now(), process_table::pids().collect::<Vec<_>>());
    while began.elapsed() < LONGEST_WAIT {
        racers.retain(|&pid| process_table::runs_in(pid, &checkout.path, "commit"));
        if racers.is_empty() {
            return;
        }
        std::thread::sleep(LOOK_EVERY);
    }
}
