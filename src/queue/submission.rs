//! A submission: one head of one place, offered to one target.

use std::path::PathBuf;

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::place::PlaceId;
use super::{Code, Reason, SubmissionId};
use crate::git::{Branch, Git, Oid};

/// Where a submission stands.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum State {
    /// Waiting for a slot.
    Queued,
    /// In a candidate that is being checked.
    Checking,
    /// Undecided, and not being worked on.
    Held(Reason),
    /// On the target.
    Landed(Step),
    /// Rejected on evidence.
    Failed(Reason),
    /// Rejected because it does not merge.
    Conflict(Reason),
    /// Taken back.
    Withdrawn,
    /// Replaced by this newer head of the same place.
    Superseded(SubmissionId),
}

/// One submission's part of a candidate, and so of the target once that has landed.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Step {
    /// The commit that it was added to.
    pub onto: Oid,
    /// The first commit that has it.
    pub commit: Oid,
    /// Whether it changed no file.
    pub empty: bool,
}

/// A [`State`] without its details.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum StateName {
    Queued,
    Checking,
    Held,
    Landed,
    Failed,
    Conflict,
    Withdrawn,
    Superseded,
}

impl std::fmt::Display for StateName {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.serialize(f)
    }
}

impl State {
    /// The state's name.
    pub fn name(&self) -> StateName {
        match self {
            Self::Queued => StateName::Queued,
            Self::Checking => StateName::Checking,
            Self::Held(_) => StateName::Held,
            Self::Landed(_) => StateName::Landed,
            Self::Failed(_) => StateName::Failed,
            Self::Conflict(_) => StateName::Conflict,
            Self::Withdrawn => StateName::Withdrawn,
            Self::Superseded(_) => StateName::Superseded,
        }
    }

    /// Whether the verdict is still to come.
    pub fn is_undecided(&self) -> bool {
        matches!(self, Self::Queued | Self::Checking | Self::Held(_))
    }

    /// Whether it is held for something that no runner can bring about.
    pub fn awaits_a_person(&self) -> bool {
        use Code::{Dependency, NeedsApproval, Paused};
        matches!(self, Self::Held(Reason { code: NeedsApproval | Paused | Dependency, .. }))
    }

    /// The first commit of the target that had the submission, if it landed.
    pub fn landed_as(&self) -> Option<&Oid> {
        if let Self::Landed(step) = self { Some(&step.commit) } else { None }
    }

    /// Why it stands so, where that needs saying.
    pub fn reason(&self) -> Option<Reason> {
        match self {
            Self::Queued | Self::Checking | Self::Landed(Step { empty: false, .. }) => None,
            Self::Landed(_) => Some(Reason::new(Code::Empty, "it changed no file of the target")),
            Self::Held(reason) | Self::Failed(reason) | Self::Conflict(reason) => {
                Some(reason.clone())
            }
            Self::Withdrawn => Some(Reason::new(Code::Withdrawn, "it was withdrawn")),
            Self::Superseded(by) => {
                Some(Reason::new(Code::Superseded, format!("{by} took its place")).with([*by]))
            }
        }
    }
}

/// What a submitter asked for, beyond landing the head.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Terms {
    /// Whether the worktree stays after the landing.
    pub keep: bool,
    /// Higher goes first.
    pub priority: i32,
    /// Submissions that must land first.
    pub after: Vec<SubmissionId>,
    /// The message of the landing's commit.
    pub message: Option<String>,
    /// Who submitted it, from `WEIR_AGENT`.
    pub agent: Option<String>,
    /// Whether it was queued again with `--retry`, which adopts the rejected commits that it contains.
    pub retried: bool,
    /// Whether its changes to guarded paths were approved.
    pub approved: bool,
}

/// A head of a place and the target that it is meant for.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Offer {
    /// The place.
    pub place: PlaceId,
    /// Where the place was when it last ran weir.
    pub path: PathBuf,
    /// The place's branch; `None` if detached.
    pub branch: Option<Branch>,
    /// The commit.
    pub head: Oid,
    /// That commit's subject.
    pub subject: String,
    /// The branch to land on.
    pub target: Branch,
}

/// A submission, as the store has it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Submission {
    /// Its number.
    pub id: SubmissionId,
    /// What was offered.
    pub offer: Offer,
    /// On what terms.
    pub terms: Terms,
    /// Where it stands.
    pub state: State,
    /// What may become a verdict: a first failure, or a conflict with queued work.
    pub warning: Option<Reason>,
    /// Faults of the machine, in a row, while it was being checked.
    pub faults: u32,
    /// When it was queued.
    pub submitted_at: Timestamp,
    /// When it was decided.
    pub decided_at: Option<Timestamp>,
    /// The newest submission there was when this one was decided.
    pub outlived: Option<SubmissionId>,
}

impl Submission {
    /// The branch's name, or the commit for a detached head.
    pub fn name(&self) -> String {
        self.offer
            .branch
            .as_ref()
            .map_or_else(|| self.offer.head.short().to_owned(), Branch::to_string)
    }

    /// Whether it landed, and `tip` has that landing. After a rewind `git gc` may even have taken the commit.
    pub fn is_in(&self, git: &Git, tip: &Oid) -> bool {
        self.state.landed_as().is_some_and(|commit| git.contains(tip, commit).unwrap_or(false))
    }

    /// The submission as JSON shows it.
    pub fn view(&self) -> SubmissionView {
        SubmissionView {
            id: self.id,
            state: self.state.name(),
            target: self.offer.target.clone(),
            branch: self.offer.branch.clone(),
            head: self.offer.head.clone(),
            landed_as: self.state.landed_as().cloned(),
            reason: self.state.reason(),
            warning: self.warning.clone(),
            subject: self.offer.subject.clone(),
            path: self.offer.path.display().to_string(),
            terms: self.terms.clone(),
            submitted_at: self.submitted_at,
            decided_at: self.decided_at,
        }
    }
}

impl std::fmt::Display for Submission {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} ({})", self.id, self.name())
    }
}

/// One head of one worktree, offered to one target branch.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[schemars(rename = "Submission")]
pub struct SubmissionView {
    /// Its number.
    pub id: SubmissionId,
    /// Where it stands.
    pub state: StateName,
    /// The branch to land on.
    pub target: Branch,
    /// The worktree's branch; null if detached.
    pub branch: Option<Branch>,
    /// The commit that was submitted.
    pub head: Oid,
    /// The first commit of the target that had it.
    pub landed_as: Option<Oid>,
    /// Why it is held or was rejected.
    pub reason: Option<Reason>,
    /// What may become a verdict: a first failure, or a conflict with queued work.
    pub warning: Option<Reason>,
    /// The subject of its head.
    pub subject: String,
    /// Its worktree.
    pub path: String,
    /// What the submitter asked for.
    #[serde(flatten)]
    pub terms: Terms,
    /// When it was queued.
    #[schemars(with = "String")]
    pub submitted_at: Timestamp,
    /// When it was decided.
    #[schemars(with = "Option<String>")]
    pub decided_at: Option<Timestamp>,
}
