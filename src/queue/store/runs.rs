//! The record of check runs, and the passes that are remembered.

use std::path::{Path, PathBuf};
use std::time::Duration;

use jiff::Timestamp;
use rusqlite::Params;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Records;
use super::columns::{Json, Time, ago, now};
use crate::base::{Result, text};
use crate::git::{Branch, Oid};
use crate::queue::SubmissionId;

/// The world outside the tree drifts, so a pass is trusted for this long only.
const PASS_LIFETIME: Duration = Duration::from_secs(24 * 3600);
const KEPT_RUNS: u32 = 2000;
const KEPT_LOG_BYTES: i64 = 512 << 20;

/// A run's number, which also names its log.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(transparent)]
pub struct RunId(pub i64);

impl RunId {
    /// The run's log, under a repository's state folder.
    pub fn log(self, state_dir: &Path) -> PathBuf {
        state_dir.join("logs").join(format!("{}.log", self.0))
    }
}

/// How a run ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum RunResult {
    /// The check passed.
    Passed,
    /// The check failed or timed out.
    Failed,
    /// The check failed, but all that it ran on passed later.
    Flaked,
    /// Its answer no longer mattered.
    Cancelled,
    /// The machine failed, so it says nothing.
    Lost,
}

impl std::fmt::Display for RunResult {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.serialize(f)
    }
}

/// What a run is of.
#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
pub struct NewRun {
    /// The check's name.
    pub check: String,
    /// The branch that the candidate is for.
    pub target: Branch,
    /// The slot's number, from 0.
    pub slot: u16,
    /// The commit being checked.
    pub candidate: Oid,
    /// The submissions in it; none for the target itself, or for `weir check`.
    pub members: Vec<SubmissionId>,
}

impl std::fmt::Display for NewRun {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match &self.members[..] {
            [] => write!(f, "`{}` on {}", text::one_line(&self.check), self.candidate.short()),
            members => write!(
                f,
                "`{}` on {} + {}",
                text::one_line(&self.check),
                self.target,
                text::some_of(members)
            ),
        }
    }
}

/// One check on one candidate.
#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
pub struct Run {
    /// Its number.
    pub id: RunId,
    /// What it is of.
    #[serde(flatten)]
    pub of: NewRun,
    /// When it began.
    #[schemars(with = "String")]
    pub started_at: Timestamp,
    /// When it ended.
    #[schemars(with = "Option<String>")]
    pub ended_at: Option<Timestamp>,
    /// How it ended.
    pub result: Option<RunResult>,
}

impl Run {
    /// How long it took, or has taken so far.
    pub fn length(&self) -> Duration {
        self.ended_at
            .unwrap_or_else(Timestamp::now)
            .duration_since(self.started_at)
            .try_into()
            .unwrap_or_default()
    }
}

/// How one check has fared.
#[derive(Clone, Debug)]
pub struct CheckHistory {
    /// The check's name.
    pub name: String,
    /// Runs that came to a verdict.
    pub runs: u32,
    /// Those that failed, flakes included.
    pub failures: u32,
    /// Those that failed on work that passed later.
    pub flakes: u32,
    /// The mean length of a pass, or of a failure if none has passed.
    pub typical: Duration,
}

impl Records<'_> {
    fn runs(&self, clause: &str, params: impl Params) -> Result<Vec<Run>> {
        self.all(&format!("SELECT * FROM runs {clause}"), params, |row| {
            let of = NewRun {
                check: row.get("name")?,
                target: row.get("target")?,
                slot: row.get("slot")?,
                candidate: row.get("candidate")?,
                members: row.get::<_, Json<_>>("members")?.0,
            };
            Ok(Run {
                id: RunId(row.get("id")?),
                of,
                started_at: row.get::<_, Time>("started_at")?.0,
                ended_at: row.get::<_, Option<Time>>("ended_at")?.map(|time| time.0),
                result: row.get::<_, Option<Json<_>>>("result")?.map(|json| json.0),
            })
        })
    }

    /// The runs that have not ended, oldest first.
    pub fn running(&self) -> Result<Vec<Run>> {
        self.runs("INDEXED BY running WHERE ended_at IS NULL ORDER BY id", [])
    }

    /// The run that says most about a submission: the one under way, or the one behind its verdict.
    pub fn last_run_of(&self, id: SubmissionId) -> Result<Option<Run>> {
        Ok(self.runs("WHERE id = (SELECT last_run FROM submissions WHERE id = ?)", [id])?.pop())
    }

    /// The first run from number `from` on that has either submission in it.
    pub fn first_run_of(&self, either: [SubmissionId; 2], from: RunId) -> Result<Option<Run>> {
        let clause =
            "WHERE id >= ? AND EXISTS (SELECT 1 FROM json_each(members) WHERE value IN (?, ?))
                      ORDER BY id LIMIT 1";
        Ok(self.runs(clause, (from.0, either[0], either[1]))?.pop())
    }

    /// Makes a run the one that `weir log` shows for a submission.
    pub fn show_run(&self, id: SubmissionId, run: RunId) -> Result<()> {
        self.run("UPDATE submissions SET last_run = ? WHERE id = ?", (run.0, id)).map(drop)
    }

    /// Records the start of a run.
    pub fn begin_run(&self, run: &NewRun) -> Result<RunId> {
        self.run(
            "INSERT INTO runs (target, slot, candidate, members, name, started_at) VALUES (?, ?, ?, ?, ?, ?)",
            (&run.target, run.slot, &run.candidate, Json(&run.members), &run.check, now()),
        )?;
        let id = RunId(self.sql.last_insert_rowid());
        run.members.iter().try_for_each(|member| self.show_run(*member, id))?;
        self.announce("check-started", None, &run.to_string())?;
        Ok(id)
    }

    /// Records the end of a run.
    pub fn end_run(
        &self,
        id: RunId,
        run: &NewRun,
        result: RunResult,
        log_bytes: u32,
    ) -> Result<()> {
        let end = "UPDATE runs SET ended_at = ?, result = ?, log_bytes = ? WHERE id = ?";
        self.run(end, (now(), Json(result), log_bytes, id.0))?;
        self.announce("check-ended", None, &format!("{run}: {result}"))
    }

    /// Records that a failed run was a flake.
    pub fn mark_flake(&self, id: RunId) -> Result<()> {
        self.run("UPDATE runs SET result = ? WHERE id = ?", (Json(RunResult::Flaked), id.0))?;
        let Some(run) = self.runs("WHERE id = ?", [id.0])?.pop() else { return Ok(()) };
        self.announce("flake", None, &format!("{} failed, and the same work passed later", run.of))
    }

    /// When each of the latest runs began, newest first.
    pub fn run_starts(&self, most: u32) -> Result<Vec<Timestamp>> {
        let starts = "SELECT started_at FROM runs ORDER BY id DESC LIMIT ?";
        self.all(starts, [most], |row| row.get(0).map(|Time(start)| start))
    }

    /// How each check has fared in the latest `window` runs.
    pub fn check_history(&self, window: u32) -> Result<Vec<CheckHistory>> {
        let history = r#"
            SELECT name, count(*), sum(result <> '"passed"'), sum(result = '"flaked"'),
                   coalesce(avg(length) FILTER (WHERE result = '"passed"'), avg(length))
            FROM (SELECT name, result, max(ended_at - started_at, 0) AS length FROM runs ORDER BY id DESC LIMIT ?)
            WHERE result IN ('"passed"', '"failed"', '"flaked"') GROUP BY name ORDER BY name"#;
        self.all(history, [window], |row| {
            let typical = Duration::from_millis(row.get::<_, f64>(4)? as u64);
            Ok(CheckHistory {
                name: row.get(0)?,
                runs: row.get(1)?,
                failures: row.get(2)?,
                flakes: row.get(3)?,
                typical,
            })
        })
    }

    /// Whether a check has lately passed under this key.
    pub fn has_passed(&self, key: &str) -> Result<bool> {
        Ok(self
            .value::<i64>(
                "SELECT at FROM passes WHERE key = ? AND at > ?",
                (key, ago(PASS_LIFETIME)),
            )?
            .is_some())
    }

    /// Remembers a pass under a key, or forgets it after a failure.
    pub fn remember(&self, key: &str, passed: bool) -> Result<()> {
        if passed {
            self.run("INSERT OR REPLACE INTO passes VALUES (?, ?)", (key, now())).map(drop)
        } else {
            self.run("DELETE FROM passes WHERE key = ?", [key]).map(drop)
        }
    }

    /// Forgets old passes and runs. Returns the runs, whose logs can go.
    pub fn expire_runs(&self) -> Result<Vec<RunId>> {
        self.run("DELETE FROM passes WHERE at < ?", [ago(PASS_LIFETIME)])?;
        let expire = "
            DELETE FROM runs WHERE ended_at IS NOT NULL AND id <= (
                SELECT max(id) FROM (SELECT id, count(*) OVER newer AS runs, sum(log_bytes) OVER newer AS bytes
                                     FROM runs WINDOW newer AS (ORDER BY id DESC))
                WHERE runs > ? OR bytes > ?)
            RETURNING id";
        self.all(expire, (KEPT_RUNS, KEPT_LOG_BYTES), |row| row.get(0).map(RunId))
    }
}
