//! The record of submissions. Every query here goes by an index, so none slows as the table grows.

use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::time::Duration;

use rusqlite::{Params, params};

use super::Records;
use super::columns::{Json, OFFER, Time, ago, now, offer_values, read_offer};
use crate::base::{Error, Result};
use crate::git::{Branch, Oid};
use crate::queue::place::PlaceId;
use crate::queue::{Offer, Reason, State, Submission, SubmissionId, Terms};

/// How long a rejected head stays pinned, in case its worktree and branch were deleted meanwhile.
const REJECTED_PIN: Duration = Duration::from_secs(7 * 24 * 3600);

impl Records<'_> {
    fn submissions(&self, clause: &str, params: impl Params) -> Result<Vec<Submission>> {
        self.all(&format!("SELECT * FROM submissions {clause}"), params, |row| {
            Ok(Submission {
                id: row.get("id")?,
                offer: read_offer(row)?,
                terms: row.get::<_, Json<_>>("terms")?.0,
                state: row.get::<_, Json<_>>("state")?.0,
                warning: row.get::<_, Option<Json<_>>>("warning")?.map(|json| json.0),
                faults: row.get("faults")?,
                submitted_at: row.get::<_, Time>("submitted_at")?.0,
                decided_at: row.get::<_, Option<Time>>("decided_at")?.map(|time| time.0),
                outlived: row.get("outlived")?,
            })
        })
    }

    /// The submission of that id.
    pub fn submission(&self, id: SubmissionId) -> Result<Submission> {
        let unknown = || {
            Error::usage("unknown-id", format!("there is no submission {id}"))
                .next("weir status --all")
        };
        self.submissions("WHERE id = ?", [id])?.pop().ok_or_else(unknown)
    }

    /// The submission of that id, or the one that has taken its place.
    pub fn successor(&self, id: SubmissionId) -> Result<Submission> {
        let mut submission = self.submission(id)?;
        while let State::Superseded(by) = submission.state {
            submission = self.submission(by)?;
        }
        Ok(submission)
    }

    /// A place's latest submission.
    pub fn latest_of(&self, place: &PlaceId) -> Result<Option<Submission>> {
        Ok(self.submissions("WHERE place = ? ORDER BY id DESC LIMIT 1", [&place.0])?.pop())
    }

    /// A place's latest submission to a target.
    pub fn latest_to(&self, place: &PlaceId, target: &Branch) -> Result<Option<Submission>> {
        Ok(self
            .submissions(
                "WHERE place = ? AND target = ? ORDER BY id DESC LIMIT 1",
                (&place.0, target),
            )?
            .pop())
    }

    /// The latest submission of any place that was at this path.
    pub fn latest_at(&self, path: &Path) -> Result<Option<Submission>> {
        Ok(self
            .submissions("WHERE path = ? ORDER BY id DESC LIMIT 1", [path.as_os_str().as_bytes()])?
            .pop())
    }

    /// The submissions of a commit, oldest first.
    pub fn with_head(&self, head: &Oid) -> Result<Vec<Submission>> {
        self.submissions("WHERE head = ? ORDER BY id", [head])
    }

    /// All that await a verdict, oldest first.
    pub fn undecided(&self) -> Result<Vec<Submission>> {
        self.submissions("WHERE decided_at IS NULL ORDER BY id", [])
    }

    /// How many await a verdict.
    pub fn queue_length(&self) -> Result<u32> {
        Ok(self
            .value("SELECT count(*) FROM submissions WHERE decided_at IS NULL", [])?
            .unwrap_or(0))
    }

    /// Where an undecided submission stands in its target's queue, from 1.
    pub fn position(&self, submission: &Submission) -> Result<u32> {
        let ahead = "SELECT count(*) FROM submissions WHERE decided_at IS NULL AND target = ?1
                     AND (terms ->> 'priority', -id) >= (?2, -?3)";
        Ok(self
            .value(ahead, (&submission.offer.target, submission.terms.priority, submission.id))?
            .unwrap_or(1))
    }

    /// The latest verdicts, newest first.
    pub fn decided(&self, most: u32) -> Result<Vec<Submission>> {
        self.submissions(
            "WHERE decided_at IS NOT NULL ORDER BY decided_at DESC, id DESC LIMIT ?",
            [most],
        )
    }

    /// How many of the latest verdicts were landings, and how many failures.
    pub fn tally(&self, most: u32) -> Result<(u32, u32)> {
        let tally = r#"SELECT count(*) FILTER (WHERE state LIKE '{"landed"%'), count(*) FILTER (WHERE state LIKE '{"failed"%')
                       FROM (SELECT state FROM submissions WHERE decided_at IS NOT NULL ORDER BY decided_at DESC LIMIT ?)"#;
        Ok(self.all(tally, [most], |row| Ok((row.get(0)?, row.get(1)?)))?.pop().unwrap_or_default())
    }

    /// Queues an offer, in place of whatever its place has queued.
    pub fn enqueue(&self, offer: &Offer, terms: &Terms) -> Result<Submission> {
        let earlier = self.latest_of(&offer.place)?;
        self.unpin(&offer.place)?;
        let (place, path, branch, head, subject, target) = offer_values(offer);
        self.run(
            &format!("INSERT INTO submissions ({OFFER}, terms, state, submitted_at) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)"),
            params![place, path, branch, head, subject, target, Json(terms), Json(State::Queued), now()],
        )?;
        let submission = self.submission(SubmissionId(self.sql.last_insert_rowid()))?;
        if let Some(earlier) = earlier {
            self.set_state(earlier.id, &State::Superseded(submission.id))?;
        }
        self.announce(
            "queued",
            Some(submission.id),
            &format!("{}: {}", submission.name(), offer.subject),
        )?;
        Ok(submission)
    }

    /// Moves an undecided submission to a state. Returns false if it was decided already.
    ///
    /// A landing is a fact, and so also overrides a verdict that raced it.
    pub fn set_state(&self, id: SubmissionId, state: &State) -> Result<bool> {
        let before = self.submission(id)?.state;
        if !before.is_undecided() && (state.landed_as().is_none() || before.landed_as().is_some()) {
            return Ok(false);
        }
        self.run("UPDATE submissions SET state = ? WHERE id = ?", (Json(state), id))?;
        if !state.is_undecided() {
            let decide = "UPDATE submissions SET decided_at = ?, pinned = ?, warning = NULL,
                          outlived = (SELECT max(id) FROM submissions) WHERE id = ?";
            self.run(decide, (now(), matches!(state, State::Failed(_) | State::Conflict(_)), id))?;
        }
        let landed = state.landed_as().map(|commit| format!("as {}", commit.short()));
        let message = state.reason().map(|reason| reason.message).or(landed).unwrap_or_default();
        self.announce(&state.name().to_string(), Some(id), &message)?;
        Ok(true)
    }

    /// Sets or clears an undecided submission's warning.
    pub fn set_warning(&self, id: SubmissionId, warning: Option<&Reason>) -> Result<()> {
        let set = "UPDATE submissions SET warning = ? WHERE id = ? AND decided_at IS NULL";
        match (self.run(set, (warning.map(Json), id))?, warning) {
            (1, Some(warning)) => self.announce("warning", Some(id), &warning.message),
            _ => Ok(()),
        }
    }

    /// Changes a submission's terms, and where its place is.
    pub fn amend(&self, id: SubmissionId, terms: &Terms, path: &Path) -> Result<()> {
        let amend = "UPDATE submissions SET terms = ?, path = ? WHERE id = ?";
        self.run(amend, (Json(terms), path.as_os_str().as_bytes(), id)).map(drop)
    }

    /// Counts one more fault of the machine against a submission, or clears the count.
    pub fn count_fault(&self, id: SubmissionId, faulted: bool) -> Result<()> {
        self.run("UPDATE submissions SET faults = (faults + 1) * ? WHERE id = ?", (faulted, id))
            .map(drop)
    }

    /// The heads that `git gc` must not take.
    pub fn pinned_heads(&self) -> Result<Vec<(SubmissionId, Oid)>> {
        let pinned = "SELECT id, head FROM submissions INDEXED BY pinned WHERE pinned";
        self.all(pinned, [], |row| Ok((row.get(0)?, row.get(1)?)))
    }

    /// Lets go of a place's rejected heads, and returns their ids.
    pub fn unpin(&self, place: &PlaceId) -> Result<Vec<SubmissionId>> {
        let unpin = "UPDATE submissions INDEXED BY pinned SET pinned = 0
                     WHERE pinned AND place = ? AND decided_at IS NOT NULL RETURNING id";
        self.all(unpin, [&place.0], |row| row.get(0))
    }

    /// Lets go of heads that were rejected long ago.
    pub fn expire_pins(&self) -> Result<()> {
        let expire =
            "UPDATE submissions INDEXED BY pinned SET pinned = 0 WHERE pinned AND decided_at < ?";
        self.run(expire, [ago(REJECTED_PIN)]).map(drop)
    }
}
