//! Landings that a hook refuses. It may refuse everything for a while, or one submission for good.

use std::time::Duration;

use super::lane::Lane;
use crate::queue::{Reason, SubmissionId};

/// How an entry was last refused. From then on it is tried by itself, so that it keeps nobody out.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Refused {
    WithOthers,
    Alone,
}

impl Lane {
    pub(super) fn note_refusal(&mut self, now: Duration, members: &[SubmissionId], why: &Reason) {
        for entry in self.entries.values_mut().filter(|entry| members.contains(&entry.id())) {
            if members.len() == 1 {
                entry.refused = Some(Refused::Alone);
                entry.hold.extend(now, Some(why.clone()));
            } else {
                entry.refused = Some(Refused::WithOthers);
            }
        }
    }

    /// If what was refused by itself has now landed, the hook has changed its mind about all.
    pub(super) fn note_acceptance(&mut self, landed: SubmissionId) {
        if self.entries.get(&landed).is_some_and(|entry| entry.refused == Some(Refused::Alone)) {
            let refused = self.entries.values_mut().filter(|entry| entry.refused.is_some());
            refused.for_each(|entry| (entry.refused, entry.hold) = Default::default());
        }
    }
}
