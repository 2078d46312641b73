//! What the runner has seen of each route, so that a host that is down or differs decides nothing.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use crate::queue::checks::executor::Route;
use crate::queue::planner::CheckId;

/// How long a route that gave trouble is tried last, so that not every check waits for a dead host.
const SHUNNED_FOR: Duration = Duration::from_secs(5 * 60);

static SEEN: Mutex<BTreeMap<String, Seen>> = Mutex::new(BTreeMap::new());

#[derive(Default)]
struct Seen {
    troubled_at: Option<Instant>,
    passed_at: BTreeMap<CheckId, Instant>,
    /// The checks whose latest run here passed.
    passing: BTreeSet<CheckId>,
}

fn about<T>(route: &Route, look: impl FnOnce(&mut Seen) -> T) -> T {
    let mut all = SEEN.lock().unwrap_or_else(PoisonError::into_inner);
    look(all.entry(route.label.clone()).or_default())
}

/// The routes, with those that lately gave trouble at the end.
pub fn in_order(mut routes: Vec<Route>) -> Vec<Route> {
    routes.sort_by_cached_key(|route| {
        about(route, |seen| seen.troubled_at.filter(|then| then.elapsed() < SHUNNED_FOR))
    });
    routes
}

/// Has a route tried last for a while.
pub fn shun(route: &Route) {
    about(route, |seen| seen.troubled_at = Some(Instant::now()));
}

pub fn note_pass(route: &Route, check: CheckId) {
    about(route, |seen| {
        seen.troubled_at = None;
        seen.passed_at.insert(check, Instant::now());
        seen.passing.insert(check);
    });
}

/// Notes a failure, and returns the routes of which one has to confirm it, the best first.
///
/// A failure stands by itself only where the check passed the time before, or passed last of all. So the
/// failure that completes a verdict comes from a host that has passed the check since the first one.
pub fn note_failure(route: &Route, check: CheckId, mut all: Vec<Route>) -> Vec<Route> {
    let passed_at = |route: &Route| about(route, |seen| seen.passed_at.get(&check).copied());
    let was_passing = about(route, |seen| seen.passing.remove(&check));
    all.retain(|other| {
        !was_passing && other.label != route.label && passed_at(other) >= passed_at(route)
    });
    all.sort_by_cached_key(|other| Reverse(passed_at(other)));
    all
}
