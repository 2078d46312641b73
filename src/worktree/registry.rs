//! Takes a worktree and its branch off git's record.

use std::fs;

use bstr::ByteSlice;

use super::kept::{Kept, Record};
use super::tool::{is_present, records};
use super::{Tool, files};
use crate::base::lock::Lock;
use crate::base::{IoContext, Result, dirs};
use crate::git::{Branch, Checkout, Oid, RefEdit};

impl Tool<'_> {
    /// Takes the admin folder out of git's sight, in one step.
    pub(super) fn unregister(&self, kept: &Kept) -> Result<()> {
        let place = kept.place();
        // Its name may have passed to a new worktree since a crash.
        if Checkout::registered(place.git_dir.clone()).as_ref() != Some(&place)
            || is_present(&place)
        {
            return Ok(());
        }
        let _registry = self.lock_registry()?;
        dirs::delete(&kept.admin())?;
        fs::rename(&place.git_dir, kept.admin()).on("move", &place.git_dir)
    }

    /// Keeps other weir processes from adding or dropping a worktree, at which git can stumble.
    pub(super) fn lock_registry(&self) -> Result<Lock> {
        Lock::acquire(&records(&self.repo).join("registry.lock"))
    }

    /// Deletes the branch if it is due and has not moved. Returns whether it is gone.
    pub(super) fn delete_branch(&self, kept: &Kept) -> Result<bool> {
        let Record { delete_branch: true, branch: Some(branch), head: Some(head), .. } =
            &kept.record
        else {
            return Ok(false);
        };
        // After a crash, a new worktree at the same path may have taken the branch.
        Ok(!files::exists(&kept.place().path) && self.delete_branch_at(&branch.branch(), head)?)
    }

    /// Deletes a branch and its settings if it points at `head`. Returns whether it is gone.
    pub(super) fn delete_branch_at(&self, branch: &Branch, head: &Oid) -> Result<bool> {
        let git = self.repo.git();
        let edit = RefEdit { name: branch.to_ref(), new: None, old: Some(head.clone()) };
        if let Err(error) = git.edit_refs(&[edit], "weir: remove worktree") {
            match git.resolve(branch.to_ref())? {
                Some(tip) if tip == *head => drop(self.warn_if_failed::<()>(Err(error))),
                Some(_) => {}
                None => return Ok(true),
            }
            return Ok(false);
        }
        let section = [b"[branch \"", branch.as_bytes(), b"\"]"].concat();
        if fs::read(self.repo.common_dir().join("config")).is_ok_and(|it| it.contains_str(section))
        {
            let _registry = self.lock_registry()?;
            self.warn_if_failed(git.forget_branch_settings(branch));
        }
        Ok(true)
    }
}
