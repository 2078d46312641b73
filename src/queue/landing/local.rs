//! Moves a local branch, and the files of any checkout that has it.
//!
//! The order is journal, lock on the ref, files and index, ref. Were the ref first, a commit made in
//! the checkout after a crash would undo the landing. The commits are on the disk before the ref moves.

use super::{Moved, Site, obstacles, racers};
use crate::base::lock::Lock;
use crate::base::{Error, Result, crash, parallel, text};
use crate::git::{Change, Checkout, PreparedUpdate, RefEdit};
use crate::queue::store::Move;
use crate::queue::{Code, Reason};

/// Why git would not carry a move out.
enum Refusal<'a> {
    Ref(Error),
    Files(&'a Checkout, Error),
}

impl Site<'_> {
    /// Moves the local branch. `changes` is the difference between the move's two commits.
    ///
    /// An attempt locks the checkout's index, which could make someone's commit there fail. So one that
    /// is `likely_blocked` first looks for local edits without a lock.
    pub fn move_local(
        &self,
        planned: &Move,
        changes: &[Change],
        likely_blocked: bool,
    ) -> Result<Moved> {
        let lock = self.lock()?;
        let checkouts = match self.checkouts()? {
            Ok(checkouts) => checkouts,
            Err(blocked) => return Ok(blocked),
        };
        if let Some(blocked) = self.first_obstacle(&checkouts, changes, likely_blocked)? {
            return Ok(blocked);
        }
        if !self.store.commit(|records| records.begin_move(self.branch, planned))? {
            return Ok(Moved::Overtaken);
        }
        crash::point("land-journaled");
        self.carry_out(planned, changes, &checkouts, &lock, 0)
    }

    /// Finishes, or calls off, a move of the local branch that a crash left open.
    pub fn recover_local(&self, open: &Move) -> Result<Moved> {
        let lock = self.lock()?;
        let tip = self.objects.resolve(self.branch.to_ref())?;
        let Some((tip, _)) = tip.zip(self.objects.resolve(&open.new)?) else {
            return self.close(open, false);
        };
        if tip != open.old {
            if self.repo.git().contains(&tip, &open.new)? {
                return self.close(open, true);
            }
            let swept_up = self.swept_up(open, &tip)?;
            return self.close(swept_up.as_ref().unwrap_or(open), swept_up.is_some());
        }
        let checkouts = match self.checkouts()? {
            Ok(checkouts) => checkouts,
            Err(blocked) => return Ok(blocked),
        };
        let changes = self.objects.diff(&open.old, &open.new)?;
        checkouts.iter().try_for_each(|checkout| Self::own_up(checkout, &changes))?;
        match self.first_obstacle(&checkouts, &changes, false)? {
            Some(_) => self.call_off(open, &checkouts, &lock),
            None => self.carry_out(open, &changes, &checkouts, &lock, checkouts.len()),
        }
    }

    /// `touched` counts the checkouts whose files may have followed already.
    fn carry_out(
        &self,
        planned: &Move,
        changes: &[Change],
        checkouts: &[Checkout],
        lock: &Lock,
        mut touched: usize,
    ) -> Result<Moved> {
        let Move { old, new, steps, .. } = planned;
        let edit =
            RefEdit { name: self.branch.to_ref(), new: Some(new.clone()), old: Some(old.clone()) };
        let why = match &steps[..] {
            [] => "weir: follow the remote".to_owned(),
            steps => format!("weir: land {}", text::some_of(steps.iter().map(|(id, _)| id))),
        };
        let mut follow = || {
            let update = self.repo.git().prepare_update(&edit, &why).map_err(Refusal::Ref)?;
            crash::point("land-locked");
            for (done, checkout) in checkouts.iter().enumerate() {
                checkout
                    .git()
                    .holding(lock)
                    .fast_forward_files(old, new)
                    .map_err(|cause| Refusal::Files(checkout, cause))?;
                touched = touched.max(done + 1);
                racers::outlast(checkout, new, changes)
                    .map_err(|cause| Refusal::Files(checkout, cause))?;
            }
            crash::point("land-checked-out");
            Ok(update)
        };
        let (synced, update) = parallel::both(|| self.repo.sync_objects(new, old), &mut follow);
        let commit = |update: PreparedUpdate| synced.and_then(|()| update.commit());
        let refusal = match update.and_then(|update| commit(update).map_err(Refusal::Ref)) {
            Ok(()) => {
                crash::point("land-moved");
                return self.close(planned, true);
            }
            Err(_) if self.objects.resolve(&edit.name)?.as_ref() != Some(old) => {
                return self.close(planned, self.has(&edit.name, new)?);
            }
            Err(refusal) => refusal,
        };
        if let Refusal::Files(checkout, cause) = &refusal
            && !["would be overwritten", "not uptodate", "index.lock"]
                .iter()
                .any(|sign| cause.to_string().contains(sign))
        {
            // Git did not refuse, but failed, perhaps half way.
            Self::own_up(checkout, changes)?;
            touched = checkouts.len();
        }
        self.call_off(planned, &checkouts[..touched], lock)?;
        Ok(match refusal {
            Refusal::Ref(cause) => {
                let message = format!("{} cannot be moved: {cause}", self.branch);
                let reason = Reason::new(Code::LandingRefused, message);
                match cause.to_string().contains(" hook") {
                    true => Moved::Refused(reason),
                    false => Moved::Blocked(reason, Vec::new()),
                }
            }
            Refusal::Files(checkout, cause) => {
                match obstacles::edits_in_the_way(checkout, changes)? {
                    paths if !paths.is_empty() => self.in_the_way(checkout, "local edits", paths),
                    _ => self.checkout_blocked(
                        checkout,
                        cause.to_string().lines().next().unwrap_or_default(),
                    ),
                }
            }
        })
    }

    /// Puts the files back and clears the journal. If they cannot be put back, the move stays open.
    fn call_off(&self, planned: &Move, touched: &[Checkout], lock: &Lock) -> Result<Moved> {
        touched.iter().try_for_each(|checkout| {
            checkout.git().holding(lock).fast_forward_files(&planned.new, &planned.old)
        })?;
        self.close(planned, false)
    }

    pub(super) fn close(&self, planned: &Move, happened: bool) -> Result<Moved> {
        self.store.note(|records| records.end_move(self.branch, planned, happened))?;
        crash::point("land-recorded");
        Ok(if happened { Moved::Done } else { Moved::Overtaken })
    }

    /// Tells the index of files that an interrupted update wrote, which would otherwise pass for local edits.
    fn own_up(checkout: &Checkout, changes: &[Change]) -> Result<()> {
        let written = changes.iter().filter(|change| obstacles::is_written(checkout, change));
        checkout.git().stage(&written.map(|change| change.path.as_path()).collect::<Vec<_>>())
    }

    fn lock(&self) -> Result<Lock> {
        Lock::acquire(&self.store.dir().join("landing.lock"))
    }
}
