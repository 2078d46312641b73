//! Removes a worktree without losing anything.
//!
//! Under the path's claim: safety check, release, `pre-remove`, check again, keep aside, remove,
//! `post-remove`. The worktree goes in one rename. Up to there a crash is rolled back, and from
//! there on it is finished, by whoever next claims the path.

use std::fs;
use std::path::{Path, PathBuf};

use schemars::JsonSchema;
use serde::Serialize;

use super::build::Creation;
use super::files::{self, Raw};
use super::hooks::{Hook, Subject};
use super::journal::{Claim, Intent};
use super::kept::{Kept, Record};
use super::outside::{self, Variables};
use super::plan::{Force, Grounds, Plan};
use super::safety::refusal;
use super::tool::is_present;
use super::{Tool, jobs};
use crate::base::{Error, IoContext, Result, crash, ports, text};
use crate::git::{Branch, Checkout, Oid};

/// The most entries at a worktree's top that a removal moves itself; with more, the sifter does.
const GATHERED_AT_ONCE: usize = 1000;

/// Who deletes the folder.
#[derive(Clone, Copy)]
pub enum Remover<'a> {
    /// weir itself.
    Own,
    /// Another tool, which must leave the branch alone.
    Outside(&'a dyn Fn(Variables) -> Result<()>),
}

/// A worktree that is gone.
#[derive(Clone, Debug, Default, Serialize, JsonSchema)]
pub struct Removed {
    /// Where it was.
    #[serde(serialize_with = "text::lossy_path")]
    pub path: PathBuf,
    /// The branch that it had checked out.
    pub branch: Option<Branch>,
    /// Whether the branch went with it.
    pub branch_deleted: bool,
    /// The name under which `weir worktree restore` brings it back; null if another process removed it.
    pub name: Option<String>,
    /// The same name, if files or commits were kept that exist nowhere else.
    pub kept_aside: Option<String>,
}

impl Tool<'_> {
    /// Removes a worktree whose `head` has landed, and its branch. After an error it is still there.
    pub fn remove_landed(
        &self,
        place: &Checkout,
        head: &Oid,
        remover: Remover<'_>,
    ) -> Result<Removed> {
        let claim = Claim::wait(&self.repo, &place.path)?;
        let finished = self.settle(&claim)?;
        if !files::exists(&place.path) {
            return Ok(finished.unwrap_or_else(|| nothing_left(&claim)));
        }
        self.remove_claimed(&claim, place, Grounds::Landed(head), remover)
    }

    /// Waits for whoever is removing the worktree at a path, and finishes what a crash has left.
    pub fn finish_removal(&self, path: &Path) -> Result<Removed> {
        let claim = Claim::wait(&self.repo, path)?;
        Ok(self.settle(&claim)?.unwrap_or_else(|| nothing_left(&claim)))
    }

    /// Removes the worktree at a path. Its branch stays, unless weir made it and the target has it all.
    pub fn remove(&self, path: &Path, force: Force) -> Result<Removed> {
        let claim = Claim::now(&self.repo, path)?;
        match self.settle(&claim)? {
            Some(removed) if !files::exists(path) => Ok(removed),
            _ => {
                let place = self.worktree_at(path)?;
                self.remove_claimed(&claim, &place, Grounds::Asked(force), Remover::Own)
            }
        }
    }

    /// Removes a worktree that never was ready, without hooks. What anyone put in it is kept aside.
    pub(super) fn scrap(&self, claim: &Claim, place: &Checkout, creation: &Creation) -> Result<()> {
        let (head, branch) = place.head()?.unzip();
        let branch = branch.flatten();
        let untouched =
            |(made, at): &(Raw, Oid)| Some(made.branch()) == branch && Some(at) == head.as_ref();
        let delete_branch = creation.new_branch.as_ref().is_some_and(untouched);
        let plan = Plan { present: true, head, branch, delete_branch, ..Plan::default() };
        let record = Record { was_ready: false, ..self.record(place, &plan, None) };
        self.carry_out(claim, &plan, record, Remover::Own).map(drop)
    }

    pub(super) fn remove_claimed(
        &self,
        claim: &Claim,
        place: &Checkout,
        grounds: Grounds<'_>,
        remover: Remover<'_>,
    ) -> Result<Removed> {
        let (plan, port_base) = self.prepare(place, grounds)?;
        self.carry_out(claim, &plan, self.record(place, &plan, port_base), remover)
    }

    fn carry_out(
        &self,
        claim: &Claim,
        plan: &Plan,
        record: Record,
        remover: Remover<'_>,
    ) -> Result<Removed> {
        let kept = Kept::new(&self.repo, record);
        let place = &kept.place();
        claim.begin(Intent::Remove { kept: kept.name.clone() })?;
        crash::point("remove-journaled");
        let taken = self.take_away(place, plan, &kept, remover);
        // The record may have grown while another tool was at work.
        let kept = Kept::open(&self.repo, &kept.name).ok().flatten().unwrap_or(kept);
        if !has_left(&kept) {
            self.warn_if_failed(roll_back(claim, &kept));
            let stayed = || format!("{} is still there after its removal", place.path.display());
            return Err(taken.err().unwrap_or_else(|| Error::operational("not-removed", stayed())));
        }
        self.warn_if_failed(taken);
        crash::point("remove-moved");
        Ok(self.finish(claim, &kept))
    }

    /// Checks, releases, runs `pre-remove`, and checks again if that could have changed anything.
    fn prepare(&self, place: &Checkout, grounds: Grounds<'_>) -> Result<(Plan, Option<u16>)> {
        let mut plan = self.plan(place, grounds)?;
        crash::point("remove-checked");
        if !plan.present {
            self.warn_if_failed(self.tenancy.release(place));
            return Ok((plan, None));
        }
        let [before, after] = [Hook::PreRemove, Hook::PostRemove].map(|it| self.hook(it).is_some());
        let port_base = (before || after).then(|| port_base(place)).transpose()?;
        let commands_run = before || self.tenancy.release_runs_command(place)?;
        let snapshot = commands_run.then(|| plan.snapshot(place));
        (self.narrate)(&self.tenancy.release(place)?);
        crash::point("remove-released");
        let subject = Subject { path: &place.path, branch: plan.branch.as_ref(), port_base };
        self.run_hook(Hook::PreRemove, &subject)?;
        crash::point("remove-hooked");
        if let Some(snapshot) = snapshot {
            plan = self.plan(place, grounds)?;
            if plan.snapshot(place) != snapshot {
                let cause = "changed while it was being removed";
                return Err(refusal("worktree-changed", &place.path, cause, "See what did that."));
            }
        }
        Ok((plan, port_base))
    }

    fn record(&self, place: &Checkout, plan: &Plan, port_base: Option<u16>) -> Record {
        Record {
            removed_at: jiff::Timestamp::now(),
            path: Raw::new(&place.path),
            admin: Raw::new(place.git_dir.file_name().unwrap_or_default()),
            head: plan.head.clone(),
            branch: plan.branch.as_ref().map(Raw::new),
            delete_branch: plan.delete_branch,
            unfinished: plan.contents.has_work(),
            notable: plan.notable,
            was_ready: true,
            cache: self.settings.cache.lines().to_vec(),
            port_base,
            attempt: self.manifest().at(&place.path).ok().flatten(),
            deleted: None,
        }
    }

    fn take_away(
        &self,
        place: &Checkout,
        plan: &Plan,
        kept: &Kept,
        remover: Remover<'_>,
    ) -> Result<()> {
        kept.save()?;
        kept.pin(&plan.pins)?;
        crash::point("remove-kept");
        match remover {
            Remover::Outside(remove) => remove(outside::prepare(&self.repo, kept, &plan.contents)?),
            Remover::Own if !plan.present => Ok(()),
            Remover::Own => fs::rename(&place.path, kept.beside()).on("remove", &place.path),
        }
    }

    /// Finishes a removal that had taken the folder away, and rolls back any other.
    pub(super) fn settle_removal(&self, claim: &Claim, name: &str) -> Result<Option<Removed>> {
        match Kept::open(&self.repo, name)? {
            Some(kept) if has_left(&kept) => Ok(Some(self.finish(claim, &kept))),
            Some(kept) => roll_back(claim, &kept).map(|()| None),
            None => claim.end().map(|()| None),
        }
    }

    /// Does all that follows once the folder is gone. A failure is a warning, and stays in the journal.
    fn finish(&self, claim: &Claim, kept: &Kept) -> Removed {
        let branch = kept.record.branch.as_ref().map(Raw::branch);
        if fs::read_dir(kept.beside()).is_ok_and(|mut top| top.nth(GATHERED_AT_ONCE).is_none()) {
            self.warn_if_failed(kept.gather());
        }
        let unregistered = self.warn_if_failed(self.unregister(kept));
        crash::point("remove-unregistered");
        let deleted = unregistered.and_then(|()| self.warn_if_failed(self.delete_branch(kept)));
        crash::point("remove-branch-deleted");
        self.warn_if_failed(self.manifest().forget(&claim.path));
        crash::point("remove-unlisted");
        if deleted.is_some() {
            let port_base = kept.record.port_base;
            let subject = Subject { path: &claim.path, branch: branch.as_ref(), port_base };
            if kept.record.was_ready {
                self.warn_if_failed(self.run_hook(Hook::PostRemove, &subject));
            }
            self.warn_if_failed(jobs::start(jobs::MAINTAIN, &self.repo, &[kept.name.as_ref()]));
            self.warn_if_failed(claim.end());
        }
        Removed {
            path: claim.path.clone(),
            branch,
            branch_deleted: deleted == Some(true),
            name: Some(kept.name.clone()),
            kept_aside: kept.record.notable.then(|| kept.name.clone()),
        }
    }
}

fn nothing_left(claim: &Claim) -> Removed {
    Removed { path: claim.path.clone(), ..Removed::default() }
}

/// The place's block of ports, which is noted so that a second try tells hooks the same one.
fn port_base(place: &Checkout) -> Result<u16> {
    let note = place.git_dir.join("weir-released-ports");
    let released = || fs::read_to_string(&note).ok()?.parse().ok();
    let base = ports::held_by(&place.git_dir).or_else(released);
    let base = base.map_or_else(|| ports::assign(&place.git_dir), Ok)?;
    fs::write(&note, base.to_string()).on("write", &note)?;
    Ok(base)
}

/// Whether the worktree's folder has been taken away.
fn has_left(kept: &Kept) -> bool {
    let sifted = kept.record.deleted.is_some();
    sifted || kept.unsifted().is_some() || !files::exists(&kept.record.path.path())
}

/// Calls a removal off. If another tool got halfway, what was kept may be the only copy, and stays.
fn roll_back(claim: &Claim, kept: &Kept) -> Result<()> {
    let top = kept.files();
    let mut copies = walkdir::WalkDir::new(&top).into_iter().flatten();
    let has_original = |copy: &Path| {
        copy.strip_prefix(&top).is_ok_and(|path| files::exists(&claim.path.join(path)))
    };
    if is_present(&kept.place()) && copies.all(|copy| has_original(copy.path())) {
        kept.discard()?;
    }
    claim.end()
}
