//! What a caller asks for, and the terms that come of it.

use crate::git::{Branch, Oid};
use crate::queue::{Submission, SubmissionId, Terms};

/// What a caller asks for. What it leaves out stays as the standing submission has it.
#[derive(Clone, Debug, Default)]
pub struct Request {
    /// The branch to land on.
    pub target: Option<Branch>,
    /// Whether to queue a rejected head again.
    pub retry: bool,
    /// Whether the worktree stays after the landing.
    pub keep: Option<bool>,
    /// Higher goes first.
    pub priority: Option<i32>,
    /// Submissions that must land first.
    pub after: Vec<SubmissionId>,
    /// The message of the landing's commit.
    pub message: Option<String>,
    /// Who submits.
    pub agent: Option<String>,
}

impl Request {
    /// These terms, with what the caller has changed.
    pub(super) fn over(&self, terms: Terms) -> Terms {
        Terms {
            keep: self.keep.unwrap_or(terms.keep),
            priority: self.priority.unwrap_or(terms.priority),
            after: if self.after.is_empty() { terms.after } else { self.after.clone() },
            message: self.message.clone().or(terms.message),
            agent: terms.agent.or(self.agent.clone()),
            ..terms
        }
    }

    /// The terms of a new submission. Another try at work that has not landed inherits the last try's.
    pub(super) fn after_earlier(&self, earlier: Option<&Submission>, head: &Oid) -> Terms {
        let inherited =
            earlier.filter(|earlier| earlier.state.landed_as().is_none()).map(|earlier| Terms {
                after: if earlier.state.is_undecided() {
                    earlier.terms.after.clone()
                } else {
                    Vec::new()
                },
                approved: earlier.terms.approved
                    && earlier.offer.head == *head
                    && self.target.is_none(),
                agent: None,
                ..earlier.terms.clone()
            });
        Terms { retried: self.retry, ..self.over(inherited.unwrap_or_default()) }
    }
}
