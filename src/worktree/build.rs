//! The journaled steps by which a worktree comes to be.
//!
//! It is put on record, locked, and given its files. Up to there a crash is rolled back. Then it is
//! unlocked, listed and set up; someone may be working in it by now, so a crash is finished instead.

use std::fs;
use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::files::{self, Raw};
use super::fill::{Filled, Method};
use super::hooks::{Hook, Subject};
use super::journal::{Claim, Intent};
use super::manifest::Attempt;
use super::plan::OWN_BRANCH;
use super::tool::is_present;
use super::{Tool, tool};
use crate::base::{Cleanup, Error, IoContext, Recovery, Result, crash, dirs, ports, process, text};
use crate::git::{Branch, Checkout, Oid, Registration};

/// Whether a new worktree's `cache` folders start as clones of the main worktree's.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Warmth {
    /// They do, where the file system has reflinks.
    Warm,
    /// They do not.
    Cold,
}

/// A new worktree.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Created {
    /// Where it is.
    #[serde(serialize_with = "text::lossy_path")]
    pub path: PathBuf,
    /// Its branch; null if detached.
    pub branch: Option<Branch>,
    /// Its commit.
    pub head: Oid,
    /// Its run id, if it is an attempt.
    pub id: Option<String>,
    /// How it got its files.
    pub method: Method,
    /// Whether they share disk blocks with a base.
    pub shares_blocks: bool,
    /// The first of its ports.
    pub port_base: Option<u16>,
}

/// What the journal has to know of a worktree in the making.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Creation {
    /// The reason of its lock, by which its admin folder is told from any other.
    reason: String,
    /// The branch that is made for it, and where.
    pub new_branch: Option<(Raw, Oid)>,
    attempt: Option<Attempt>,
}

impl Creation {
    pub fn new(new_branch: Option<(Raw, Oid)>, attempt: Option<Attempt>) -> Self {
        Self {
            reason: format!("weir is creating it ({})", text::unique_name()),
            new_branch,
            attempt,
        }
    }
}

impl Tool<'_> {
    /// Makes a new worktree, which `register` puts on record.
    pub(super) fn build(
        &self,
        claim: &Claim,
        creation: &Creation,
        warmth: Warmth,
        register: impl FnOnce(Registration<'_>) -> Result<()>,
    ) -> Result<Created> {
        let was_there = files::exists(&claim.path);
        let (place, (head, branch, filled)) = self.raise(claim, creation, register, |place| {
            let (head, branch) = head_of(place)?;
            // A folder that was there may be someone's working folder, so none can take its place.
            let filled = self.fill(place, &head, !was_there)?;
            self.furnish(place, &filled, warmth)?;
            Ok((head, branch, filled))
        })?;
        let set_up = self.open(claim, &place, creation).and_then(|()| self.set_up(&place));
        let port_base =
            set_up.map_err(|error| undone(error, self.scrap(claim, &place, creation)))?;
        crash::point("create-set-up");
        claim.end()?;
        self.warn_if_failed(self.restock(&head, &filled));
        let (path, id) = (place.path, creation.attempt.as_ref().map(|it| it.id.clone()));
        let Filled { method, shares_blocks, .. } = filled;
        Ok(Created { path, branch, head, id, method, shares_blocks, port_base })
    }

    /// Puts a worktree on record and lets `fill` give it its files, or leaves nothing.
    pub(super) fn raise<T>(
        &self,
        claim: &Claim,
        creation: &Creation,
        register: impl FnOnce(Registration<'_>) -> Result<()>,
        fill: impl FnOnce(&Checkout) -> Result<T>,
    ) -> Result<(Checkout, T)> {
        claim.begin(Intent::Create(creation.clone()))?;
        crash::point("create-journaled");
        let steps = || {
            register(Registration { reason: &creation.reason, lock: &self.lock_registry()? })?;
            crash::point("create-registered");
            let missing = || Error::operational("git-failed", "git made no worktree");
            let place = Checkout::open(&claim.path)?.ok_or_else(missing)?;
            if let Some((branch, _)) = &creation.new_branch {
                let note = place.git_dir.join(OWN_BRANCH);
                fs::write(&note, branch.branch().as_bytes()).on("write", &note)?;
            }
            let filled = fill(&place)?;
            crash::point("create-filled");
            Ok((place, filled))
        };
        steps().map_err(|error| undone(error, self.roll_back_creation(claim, creation)))
    }

    /// Unlocks a worktree that has all its files, and lists it.
    pub(super) fn open(&self, claim: &Claim, place: &Checkout, creation: &Creation) -> Result<()> {
        claim.begin(Intent::SetUp(creation.clone()))?;
        crash::point("create-whole");
        if is_locked_for(&place.git_dir, creation) {
            dirs::delete(&place.git_dir.join("locked"))?;
        }
        creation.attempt.as_ref().map_or(Ok(()), |attempt| self.manifest().enter(attempt))?;
        crash::point("create-listed");
        Ok(())
    }

    /// Gives a worktree its ports and runs its hooks. Returns the first port.
    fn set_up(&self, place: &Checkout) -> Result<Option<u16>> {
        let (head, branch) = head_of(place)?;
        let port_base = self.warn_if_failed(ports::assign(&place.git_dir));
        let subject = Subject { path: &place.path, branch: branch.as_ref(), port_base };
        let mut hook = place.post_checkout_hook(&head);
        subject.describe_to(&mut hook);
        let limit = self.settings.worktree.hook_timeout;
        (self.narrate)(&process::run_hook("git's post-checkout hook", &mut hook, limit)?);
        self.run_hook(Hook::PostCreate, &subject)?;
        Ok(port_base)
    }

    /// Finishes the set-up of a worktree that had all its files at a crash.
    pub(super) fn finish_creation(
        &self,
        claim: &Claim,
        creation: &Creation,
        hooks: bool,
    ) -> Result<()> {
        if let Some(place) = tool::linked_at(&self.repo, &claim.path).filter(is_present) {
            self.open(claim, &place, creation)?;
            if hooks {
                self.warn_if_failed(self.set_up(&place));
            }
        }
        claim.end()
    }

    /// Takes back a worktree that never got all its files.
    pub(super) fn roll_back_creation(&self, claim: &Claim, creation: &Creation) -> Result<()> {
        // A git that has outlived weir still holds this lock.
        let registry = self.lock_registry()?;
        let admin = self.repo.admin_dirs().into_iter().find(|it| is_locked_for(it, creation));
        if let Some(place) = admin.map(|git_dir| Checkout { path: claim.path.clone(), git_dir }) {
            if is_present(&place) {
                drop(registry);
                return self.scrap(claim, &place, creation);
            }
            let _ = fs::remove_dir(&place.path);
            dirs::delete(&place.git_dir)?;
        }
        drop(registry);
        if let Some((branch, commit)) = &creation.new_branch
            && self.require_not_checked_out(&branch.branch()).is_ok()
        {
            self.delete_branch_at(&branch.branch(), commit)?;
        }
        claim.end()
    }
}

fn head_of(place: &Checkout) -> Result<(Oid, Option<Branch>)> {
    let unborn = || Error::refused("no-commit", "the new worktree's branch has no commit");
    place.head()?.ok_or_else(unborn)
}

fn is_locked_for(admin: &std::path::Path, creation: &Creation) -> bool {
    fs::read(admin.join("locked")).is_ok_and(|it| it.trim_ascii() == creation.reason.as_bytes())
}

/// Adds to an error what became of the half-made worktree.
fn undone(error: Error, rollback: Result<()>) -> Error {
    match rollback {
        Ok(()) => error.cleanup(Cleanup::RolledBack),
        Err(_) => error
            .cleanup(Cleanup::Unknown)
            .recovery(Recovery::Required)
            .next("weir worktree repair"),
    }
}
