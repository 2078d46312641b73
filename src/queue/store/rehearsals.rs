//! Requests of `weir check`: heads to be checked on the target without landing.

use std::time::Duration;

use rusqlite::{Params, params};
use serde::{Deserialize, Serialize};

use super::Records;
use super::columns::{Json, OFFER, ago, now, offer_values, read_offer};
use crate::base::Result;
use crate::queue::place::PlaceId;
use crate::queue::{Offer, Reason};

const KEPT: Duration = Duration::from_secs(24 * 3600);

/// What came of a rehearsal.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Verdict {
    /// Every check passed.
    Passed,
    /// A check failed, the head conflicts, or the machine failed.
    Failed(Box<Reason>),
}

/// A request to check a head.
#[derive(Clone, Debug)]
pub struct Rehearsal {
    /// Its number, which users do not see.
    pub id: i64,
    /// The head and its target.
    pub offer: Offer,
    /// What came of it, once that is known.
    pub verdict: Option<Verdict>,
}

impl Records<'_> {
    fn rehearsals(&self, clause: &str, params: impl Params) -> Result<Vec<Rehearsal>> {
        self.all(&format!("SELECT * FROM rehearsals {clause}"), params, |row| {
            let verdict = row.get::<_, Option<Json<_>>>("verdict")?.map(|json| json.0);
            Ok(Rehearsal { id: row.get("id")?, offer: read_offer(row)?, verdict })
        })
    }

    /// A place's latest rehearsal.
    pub fn rehearsal_of(&self, place: &PlaceId) -> Result<Option<Rehearsal>> {
        Ok(self.rehearsals("WHERE place = ?", [&place.0])?.pop())
    }

    /// Those that await a verdict, oldest first.
    pub fn pending_rehearsals(&self) -> Result<Vec<Rehearsal>> {
        self.rehearsals("WHERE verdict IS NULL ORDER BY id", [])
    }

    /// Asks for a rehearsal, in place of any that the place had.
    pub fn request_rehearsal(&self, offer: &Offer) -> Result<()> {
        let (place, path, branch, head, subject, target) = offer_values(offer);
        let request =
            format!("INSERT OR REPLACE INTO rehearsals ({OFFER}, at) VALUES (?, ?, ?, ?, ?, ?, ?)");
        self.run(&request, params![place, path, branch, head, subject, target, now()]).map(drop)
    }

    /// Records what came of a rehearsal.
    pub fn conclude_rehearsal(&self, id: i64, verdict: &Verdict) -> Result<()> {
        self.run("UPDATE rehearsals SET verdict = ? WHERE id = ?", (Json(verdict), id))?;
        let message = match verdict {
            Verdict::Passed => "passed",
            Verdict::Failed(reason) => &reason.message,
        };
        self.announce("rehearsed", None, message)
    }

    /// Forgets a rehearsal whose verdict has been seen, so that asking again runs it again.
    pub fn forget_rehearsal(&self, id: i64) -> Result<()> {
        self.run("DELETE FROM rehearsals WHERE id = ?", [id]).map(drop)
    }

    /// Forgets old rehearsals.
    pub fn expire_rehearsals(&self) -> Result<()> {
        self.run("DELETE FROM rehearsals WHERE verdict IS NOT NULL AND at < ?", [ago(KEPT)])
            .map(drop)
    }
}
