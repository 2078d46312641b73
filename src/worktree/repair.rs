//! Finishes or rolls back what a killed process has left.

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::Serialize;

use super::journal::{self, Claim, Intent};
use super::sweep::Skipped;
use super::{Removed, Tool, jobs};
use crate::base::{Recovery, Result, text};

/// What `repair` did.
#[derive(Clone, Debug, Default, Serialize, JsonSchema)]
pub struct Repair {
    /// The operations that were half done.
    pub repaired: Vec<Repaired>,
    /// Those whose process is still at work, or that could not be settled.
    pub skipped: Vec<Skipped>,
}

/// One operation that was half done.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Repaired {
    /// The worktree.
    #[serde(serialize_with = "text::lossy_path")]
    pub path: PathBuf,
    /// What became of it.
    pub outcome: Outcome,
}

/// How a half-done operation ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Outcome {
    /// The worktree is there, and set up.
    CreateFinished,
    /// The worktree is gone, as if it had never been asked for.
    CreateRolledBack,
    /// The worktree is gone.
    RemoveFinished,
    /// The worktree is still there.
    RemoveRolledBack,
}

impl Tool<'_> {
    /// Settles every operation whose process has died.
    pub fn repair(&self) -> Result<Repair> {
        let mut report = Repair::default();
        for path in journal::unfinished_paths(&self.repo)? {
            match Claim::now(&self.repo, &path).and_then(|claim| self.repair_claimed(&claim)) {
                Ok(outcome) => {
                    report.repaired.extend(outcome.map(|outcome| Repaired { path, outcome }))
                }
                Err(cause) => report.skipped.push(Skipped::new(&path, None, &cause)),
            }
        }
        if super::tool::records(&self.repo).is_dir() {
            jobs::start(jobs::MAINTAIN, &self.repo, &[])?;
        }
        Ok(report)
    }

    fn repair_claimed(&self, claim: &Claim) -> Result<Option<Outcome>> {
        let Some(intent) = claim.unfinished()? else { return Ok(None) };
        if let Intent::SetUp(creation) = &intent {
            return self
                .finish_creation(claim, creation, true)
                .map(|()| Some(Outcome::CreateFinished));
        }
        Ok(Some(match (self.settle(claim)?, intent) {
            (Some(_), _) => Outcome::RemoveFinished,
            (None, Intent::Remove { .. }) => Outcome::RemoveRolledBack,
            (None, _) => Outcome::CreateRolledBack,
        }))
    }

    /// Settles what is half done at a path, before something else is done there.
    ///
    /// Returns the removal, if that is what was finished.
    pub(super) fn settle(&self, claim: &Claim) -> Result<Option<Removed>> {
        let removed = match claim.unfinished()? {
            None => return Ok(None),
            Some(Intent::Remove { kept }) => self.settle_removal(claim, &kept)?,
            Some(Intent::Create(it)) => self.roll_back_creation(claim, &it).map(|()| None)?,
            Some(Intent::SetUp(it)) => self.finish_creation(claim, &it, false).map(|()| None)?,
        };
        if claim.unfinished()?.is_some() {
            let message = format!("what was begun at {} cannot be finished", claim.path.display());
            let error = crate::base::Error::operational("unfinished", message);
            return Err(error.recovery(Recovery::Inspect).next("weir worktree repair"));
        }
        Ok(removed)
    }
}
