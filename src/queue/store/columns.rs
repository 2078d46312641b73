//! How weir's types are stored in columns.

use std::os::unix::ffi::OsStrExt;
use std::time::Duration;

use jiff::Timestamp;
use rusqlite::Row;
use rusqlite::types::{Assign, FromSql, FromSqlError, FromSqlResult, ToSql, ValueRef};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::base::text;
use crate::git::{Branch, Oid};
use crate::queue::place::PlaceId;
use crate::queue::{Offer, SubmissionId};

/// A value kept as JSON text.
pub struct Json<T>(pub T);

impl<T: Serialize> ToSql for Json<T> {
    fn to_sql(&self, column: Assign) -> rusqlite::Result<()> {
        let text = serde_json::to_string(&self.0)
            .map_err(|cause| rusqlite::Error::ToSqlConversionFailure(cause.into()));
        text?.to_sql(column)
    }
}

impl<T: DeserializeOwned> FromSql for Json<T> {
    fn column_result(value: ValueRef<'_>) -> FromSqlResult<Self> {
        serde_json::from_str(value.as_str()?).map(Self).map_err(FromSqlError::other)
    }
}

/// A time kept as milliseconds.
pub struct Time(pub Timestamp);

impl FromSql for Time {
    fn column_result(value: ValueRef<'_>) -> FromSqlResult<Self> {
        Timestamp::from_millisecond(value.as_i64()?).map(Self).map_err(FromSqlError::other)
    }
}

/// The present, as it is stored.
pub fn now() -> i64 {
    Timestamp::now().as_millisecond()
}

/// A time that long before the present, as it is stored.
pub fn ago(length: Duration) -> i64 {
    now().saturating_sub_unsigned(length.as_secs() * 1000)
}

impl ToSql for SubmissionId {
    fn to_sql(&self, column: Assign) -> rusqlite::Result<()> {
        self.0.to_sql(column)
    }
}

impl FromSql for SubmissionId {
    fn column_result(value: ValueRef<'_>) -> FromSqlResult<Self> {
        value.as_i64().map(Self)
    }
}

impl ToSql for Oid {
    fn to_sql(&self, column: Assign) -> rusqlite::Result<()> {
        self.as_str().to_sql(column)
    }
}

impl FromSql for Oid {
    fn column_result(value: ValueRef<'_>) -> FromSqlResult<Self> {
        Self::parse(value.as_bytes()?).map_err(FromSqlError::other)
    }
}

impl ToSql for Branch {
    fn to_sql(&self, column: Assign) -> rusqlite::Result<()> {
        self.as_bytes().to_sql(column)
    }
}

impl FromSql for Branch {
    fn column_result(value: ValueRef<'_>) -> FromSqlResult<Self> {
        Ok(Self::new(text::path_of(value.as_bytes()?)))
    }
}

/// The columns of an [`Offer`], in the order of [`offer_values`].
pub const OFFER: &str = "place, path, branch, head, subject, target";

/// An offer as the first six parameters of a statement.
pub fn offer_values(offer: &Offer) -> (&str, &[u8], &Option<Branch>, &Oid, &str, &Branch) {
    (
        &offer.place.0,
        offer.path.as_os_str().as_bytes(),
        &offer.branch,
        &offer.head,
        &offer.subject,
        &offer.target,
    )
}

/// Reads the columns of an [`Offer`].
pub fn read_offer(row: &Row) -> rusqlite::Result<Offer> {
    Ok(Offer {
        place: PlaceId(row.get("place")?),
        path: text::path_of(row.get_ref("path")?.as_bytes()?).to_owned(),
        branch: row.get("branch")?,
        head: row.get("head")?,
        subject: row.get("subject")?,
        target: row.get("target")?,
    })
}
