//! The seeded list of changes, and of the mishaps that come with them.

use std::time::Duration;

use fastrand::Rng;

/// What an agent does with a change.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Course {
    /// Submits it.
    Plain,
    /// Submits it from a worktree with an ignored file that exists nowhere else.
    WithNotes,
    /// Also adds a line to a file that others add to, and starts afresh after each conflict.
    Contested,
    /// Submits it broken, then mends it.
    Mended,
    /// Submits it broken, then gives up.
    Broken,
    /// Submits it, commits more, and submits again.
    Extended,
    /// Submits it and takes it back for good.
    Withdrawn,
    /// Submits it, takes it back, and submits it again.
    Retried,
}

/// Something that happens to the queue from outside.
#[derive(Clone, Copy, Debug)]
pub enum Mishap {
    Flake,
    KillCheck,
    KillRunner,
    KillRunnerInLanding,
    KillWaiter,
    KillWaitersGroup,
    OutsideCommit,
    OutsideCommitInLanding,
    Gc,
}

/// How many of every 40 changes take each course.
const COURSES: [(Course, usize); 8] = [
    (Course::Plain, 24),
    (Course::WithNotes, 4),
    (Course::Contested, 3),
    (Course::Mended, 2),
    (Course::Broken, 1),
    (Course::Extended, 4),
    (Course::Withdrawn, 1),
    (Course::Retried, 1),
];

/// How many of every 40 changes bring each mishap.
const MISHAPS: [(Option<Mishap>, usize); 10] = [
    (None, 24),
    (Some(Mishap::Flake), 2),
    (Some(Mishap::KillCheck), 2),
    (Some(Mishap::KillRunner), 2),
    (Some(Mishap::KillRunnerInLanding), 1),
    (Some(Mishap::KillWaiter), 3),
    (Some(Mishap::KillWaitersGroup), 3),
    (Some(Mishap::OutsideCommit), 1),
    (Some(Mishap::OutsideCommitInLanding), 1),
    (Some(Mishap::Gc), 1),
];

/// One piece of work.
#[derive(Clone, Debug)]
pub struct Change {
    /// The name of its branch, its worktree and its file.
    pub name: String,
    pub course: Course,
    /// Sets in once the agent has begun. Tied to progress, mishaps cannot swamp a slow machine.
    pub mishap: Option<Mishap>,
    /// How long the agent thinks between two steps.
    pub pause: Duration,
}

/// The changes of a soak. Every 40 in a row have each course and each mishap.
pub fn changes(count: usize, rng: &mut Rng) -> Vec<Change> {
    let dealt = deal(&COURSES, count, rng).into_iter().zip(deal(&MISHAPS, count, rng));
    let change = |(number, (course, mishap))| Change {
        name: format!("c{number}"),
        course,
        mishap,
        pause: Duration::from_millis(rng.u64(..600)),
    };
    dealt.enumerate().map(change).collect()
}

fn deal<T: Copy>(shares: &[(T, usize)], count: usize, rng: &mut Rng) -> Vec<T> {
    let mut deck: Vec<_> = shares.iter().flat_map(|&(card, share)| vec![card; share]).collect();
    let shuffled = std::iter::repeat_with(|| {
        rng.shuffle(&mut deck);
        deck.clone()
    });
    shuffled.flatten().take(count).collect()
}
