//! Single facts about the queue as a whole.

use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::Records;
use super::columns::Json;
use crate::base::Result;

/// The runner that last started.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct RunnerFacts {
    /// Its process id.
    pub pid: u32,
    /// Its version of weir.
    pub version: String,
    /// Whether it is a `weir run`, which stays when idle.
    pub resident: bool,
}

impl Records<'_> {
    fn fact<T: DeserializeOwned>(&self, name: &str) -> Result<Option<T>> {
        Ok(self
            .value::<Json<T>>("SELECT value FROM facts WHERE name = ?", [name])?
            .map(|json| json.0))
    }

    fn set_fact(&self, name: &str, value: impl Serialize) -> Result<()> {
        self.run("INSERT OR REPLACE INTO facts VALUES (?, ?)", (name, Json(value))).map(drop)
    }

    /// Whether the queue is paused.
    pub fn is_paused(&self) -> Result<bool> {
        Ok(self.fact("paused")?.unwrap_or(false))
    }

    /// Pauses or resumes the queue.
    pub fn set_paused(&self, paused: bool) -> Result<()> {
        if self.is_paused()? != paused {
            self.set_fact("paused", paused)?;
            self.announce(if paused { "paused" } else { "resumed" }, None, "")?;
        }
        Ok(())
    }

    /// The runner that last started, which may be long gone.
    pub fn last_runner(&self) -> Result<Option<RunnerFacts>> {
        self.fact("runner")
    }

    /// Records that a runner has started.
    pub fn set_runner(&self, runner: &RunnerFacts) -> Result<()> {
        self.set_fact("runner", runner)
    }
}
