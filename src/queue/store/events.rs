//! The numbered stream of what happened.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::Serialize;

use super::Records;
use super::columns::{Time, now};
use crate::base::Result;
use crate::queue::SubmissionId;

const KEPT_EVENTS: i64 = 100_000;

/// Something that happened in the queue.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Event {
    /// Its number, which rises without gaps.
    pub seq: i64,
    /// When it happened.
    #[schemars(with = "String")]
    pub at: Timestamp,
    /// A submission's new state, or `warning`, `approved`, `released`, `check-started`, `check-ended`, `flake`,
    /// `rehearsed`, `paused` or `resumed`.
    pub kind: String,
    /// The submission that it is about.
    pub submission: Option<SubmissionId>,
    /// The details, for people.
    pub message: String,
}

impl Records<'_> {
    /// Adds an event.
    pub fn announce(
        &self,
        kind: &str,
        submission: Option<SubmissionId>,
        message: &str,
    ) -> Result<()> {
        self.has_news.set(true);
        let add = "INSERT INTO events (at, kind, submission, message) VALUES (?, ?, ?, ?)";
        self.run(add, (now(), kind, submission, message)).map(drop)
    }

    /// The first `most` events after number `seq`.
    pub fn events_after(&self, seq: i64, most: u32) -> Result<Vec<Event>> {
        self.all("SELECT * FROM events WHERE seq > ? ORDER BY seq LIMIT ?", (seq, most), |row| {
            Ok(Event {
                seq: row.get("seq")?,
                at: row.get::<_, Time>("at")?.0,
                kind: row.get("kind")?,
                submission: row.get("submission")?,
                message: row.get("message")?,
            })
        })
    }

    /// The number of the latest event, or 0.
    pub fn last_event(&self) -> Result<i64> {
        Ok(self.value("SELECT max(seq) FROM events", [])?.unwrap_or(0))
    }

    /// Forgets the oldest events.
    pub fn expire_events(&self) -> Result<()> {
        self.run("DELETE FROM events WHERE seq <= ?", [self.last_event()? - KEPT_EVENTS]).map(drop)
    }
}
