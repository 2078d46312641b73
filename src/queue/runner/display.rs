//! Writes down where each entry stands, for waiters and `weir status`.

use std::collections::BTreeSet;
use std::time::Duration;

use super::entry::Entry;
use super::lane::Lane;
use super::shop::Shop;
use super::trials::NOT_FOUND;
use crate::base::{Result, text};
use crate::queue::landing::Remote;
use crate::queue::{Code, Reason, State, SubmissionId};

impl Lane {
    /// Records each entry's state and warning, where they have changed.
    pub fn display(&mut self, shop: &Shop, paused: bool) -> Result<()> {
        let now = shop.now();
        let running = self.trials.values().filter(|trial| trial.is_running());
        let (checking, ready): (BTreeSet<_>, _) =
            (running.flat_map(|trial| &trial.members).copied().collect(), self.ready(now));
        let mut changed = Vec::new();
        for entry in self.entries.values() {
            let state = match self.obstacle(entry, now, paused, &ready) {
                _ if checking.contains(&entry.id()) => State::Checking,
                Some(reason) => State::Held(reason),
                None => State::Queued,
            };
            // A conflict with something that has left the queue is no longer one.
            let is_past = |warning: &&Reason| {
                warning.code == Code::Conflict
                    && !warning.with.iter().any(|id| self.entries.contains_key(id))
            };
            let warning = entry.warning.as_ref().filter(|warning| !is_past(warning)).cloned();
            if state != entry.submission.state || warning != entry.submission.warning {
                changed.push((entry.id(), state, warning));
            }
        }
        if changed.is_empty() {
            return Ok(());
        }
        shop.store.note(|records| {
            for (id, state, warning) in changed {
                let Some(Entry { submission, .. }) = self.entries.get_mut(&id) else { continue };
                if warning != submission.warning {
                    records.set_warning(id, warning.as_ref())?;
                }
                if state != submission.state {
                    records.set_state(id, &state)?;
                }
                (submission.state, submission.warning) = (state, warning);
            }
            Ok(())
        })
    }

    fn obstacle(
        &self,
        entry: &Entry,
        now: Duration,
        paused: bool,
        ready: &BTreeSet<SubmissionId>,
    ) -> Option<Reason> {
        if entry.needs_approval() {
            let listed = text::some_of(entry.guarded.iter().map(|path| path.display()));
            let message = format!(
                "it changes guarded paths ({listed}), so it waits for a maintainer's approval"
            );
            return Some(Reason::new(Code::NeedsApproval, message).at(&entry.guarded));
        }
        if paused {
            return Some(Reason::new(Code::Paused, "the queue is paused"));
        }
        let held = entry.hold.reason(now).or(self.hold.reason(now)).cloned();
        let waiting = entry.after().iter().find(|first| !ready.contains(first));
        let waiting = waiting.map(|first| {
            Reason::new(Code::Dependency, format!("it waits for {first}")).with([*first])
        });
        held.or(waiting).or_else(|| self.red_target(entry))
    }

    fn red_target(&self, entry: &Entry) -> Option<Reason> {
        let failed = self.trials.get(&self.red?)?.failure()?;
        let is_final = entry.lacked_program
            && failed.failure.exit_code == Some(NOT_FOUND)
            && self.running() == 0;
        let (code, advice) = match is_final {
            true => (
                Code::CheckNotFound,
                "its program was not found; install it, or put it on the runner's PATH",
            ),
            false => (Code::TargetRed, "a submission that mends it lands, and the rest follow"),
        };
        let message =
            format!("{} on {} itself, so nobody is blamed; {advice}", failed.summary, self.branch);
        Some(Reason { failure: Some(failed.failure.clone()), ..Reason::new(code, message) })
    }

    /// Whether nothing runs and nothing is about to.
    pub fn is_settled(&self) -> bool {
        let is_held = |entry: &Entry| matches!(entry.submission.state, State::Held(_));
        self.running() == 0
            && self.rehearsals.is_empty()
            && !self.remote.as_ref().is_some_and(Remote::is_busy)
            && self.entries.values().all(is_held)
    }

    /// Whether only a person's command, which starts a runner, can bring anything forward.
    pub fn awaits_a_person(&self) -> bool {
        let by_person = |entry: &Entry| entry.submission.state.awaits_a_person();
        self.is_settled() && self.entries.values().all(by_person)
    }
}
