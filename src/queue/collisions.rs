//! Says with whom a head conflicts.

use std::ffi::OsString;
use std::path::PathBuf;

use super::store::Store;
use super::{Code, Location, Offer, Reason, State, Submission};
use crate::base::{Result, text};
use crate::git::{Objects, Oid, Repo};

const LANDINGS_SEARCHED: u32 = 200;
const PATHS_SEARCHED: usize = 5;
const NAMED: usize = 3;

/// The reason for a head that conflicts with its target at these paths.
pub fn with_target(
    repo: &Repo,
    store: &Store,
    objects: &Objects,
    at: &Location,
    offer: &Offer,
    paths: &[PathBuf],
) -> Result<Reason> {
    if paths.is_empty() {
        return Ok(Reason::new(Code::Conflict, format!("it has no history in common with {at}")));
    }
    let blob = |commit: &Oid, path: &PathBuf| {
        objects.resolve(OsString::from_iter([format!("{commit}:").as_ref(), path.as_os_str()])).ok()
    };
    let changed_them = |other: &&Submission| match &other.state {
        State::Landed(step) if other.offer.target == offer.target => paths
            .iter()
            .take(PATHS_SEARCHED)
            .any(|path| blob(&step.onto, path) != blob(&step.commit, path)),
        _ => false,
    };
    let decided = store.read(|records| records.decided(LANDINGS_SEARCHED))?;
    let others: Vec<_> = decided
        .iter()
        .filter(changed_them)
        .take(NAMED)
        .filter(|other| is_unseen(repo, offer, other))
        .collect();
    let since = if others.is_empty() {
        String::new()
    } else {
        format!(", changed there by {}", text::some_of(&others))
    };
    let message = format!(
        "it conflicts with {at} in {}{since}",
        text::some_of(paths.iter().map(|path| path.display()))
    );
    Ok(Reason::new(Code::Conflict, message).at(paths).with(others.iter().map(|other| other.id)))
}

/// The warning for a head that conflicts at these paths with work that is only queued.
pub fn with_queued(others: &[&Submission], paths: &[PathBuf]) -> Reason {
    let (named, listed) =
        (text::some_of(others), text::some_of(paths.iter().map(|path| path.display())));
    let message =
        format!("it conflicts with the queued {named} in {listed}; only one of them can land");
    Reason::new(Code::Conflict, message).at(paths).with(others.iter().map(|other| other.id))
}

/// What has landed since a head left its target, if that is so little that naming it helps.
pub fn landed_meanwhile(repo: &Repo, store: &Store, offer: &Offer) -> Result<Vec<Submission>> {
    let decided = store.read(|records| records.decided(LANDINGS_SEARCHED))?;
    let landed = decided
        .into_iter()
        .filter(|other| other.offer.target == offer.target && other.state.landed_as().is_some());
    let unseen: Vec<_> =
        landed.take(NAMED + 1).take_while(|other| is_unseen(repo, offer, other)).collect();
    Ok(if unseen.len() > NAMED { Vec::new() } else { unseen })
}

/// Whether a head has neither another submission's head nor what that landed as.
fn is_unseen(repo: &Repo, offer: &Offer, other: &Submission) -> bool {
    let lacks = |commit: &Oid| repo.git().contains(&offer.head, commit).is_ok_and(|has| !has);
    lacks(&other.offer.head)
        && other.state.landed_as().is_none_or(|commit| *commit == other.offer.head || lacks(commit))
}
