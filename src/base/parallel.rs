//! Runs jobs side by side, on threads that end with the call.

use std::num::NonZeroUsize;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread::{self, ScopedJoinHandle};

/// Runs two jobs at once.
pub fn both<A: Send, B>(first: impl FnOnce() -> A + Send, second: impl FnOnce() -> B) -> (A, B) {
    thread::scope(|scope| {
        let first = scope.spawn(first);
        let second = second();
        (join(first), second)
    })
}

/// Does a job for each item, on several cores, and returns the results in the items' order.
pub fn map<'a, T: Sync, R: Send>(items: &'a [T], job: impl Fn(&'a T) -> R + Sync) -> Vec<R> {
    // These jobs are system calls on one file system, which stop scaling early.
    const MOST_THREADS: usize = 8;
    let next = AtomicUsize::new(0);
    let work = || {
        let turns = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed));
        turns.map_while(|turn| Some((turn, job(items.get(turn)?)))).collect::<Vec<_>>()
    };
    let mut results = thread::scope(|scope| {
        let threads = cores().min(items.len()).min(MOST_THREADS);
        let helpers: Vec<_> = (1..threads).map(|_| scope.spawn(work)).collect();
        work().into_iter().chain(helpers.into_iter().flat_map(join)).collect::<Vec<_>>()
    });
    results.sort_unstable_by_key(|(turn, _)| *turn);
    results.into_iter().map(|(_, result)| result).collect()
}

/// The cores that nobody else uses at this moment; one where the system does not say.
pub fn idle_cores() -> usize {
    let load = std::fs::read_to_string("/proc/loadavg").unwrap_or_default();
    // Its fourth field begins with the number of running threads, this one included.
    let running = load.split([' ', '/']).nth(3).and_then(|count| count.parse().ok());
    running.map_or(1, |running| (cores() + 1).saturating_sub(running).max(1))
}

fn cores() -> usize {
    thread::available_parallelism().map_or(1, NonZeroUsize::get)
}

/// Waits for a thread, whose panic becomes the caller's.
pub fn join<T>(thread: ScopedJoinHandle<'_, T>) -> T {
    thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}
