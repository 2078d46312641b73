//! Finds the checkouts that have the target, and says why one cannot follow it.

use std::path::PathBuf;

use super::{Moved, Site, obstacles};
use crate::base::{Result, text};
use crate::git::{Change, Checkout, Worktree};
use crate::queue::{Code, Reason};

impl Site<'_> {
    /// The checkouts that have the branch, or why one of them cannot follow it now.
    pub(super) fn checkouts(&self) -> Result<Result<Vec<Checkout>, Moved>> {
        let mut checkouts = Vec::new();
        for worktree in self.repo.worktrees()? {
            let has_branch = worktree.branch.as_ref() == Some(self.branch);
            if worktree.bare || worktree.branch.is_some() && !has_branch {
                continue;
            }
            match self.open(&worktree)? {
                Some(checkout)
                    if has_branch || checkout.rebasing().as_ref() == Some(self.branch) =>
                {
                    if let Some(operation) = checkout.operation()? {
                        return Ok(Err(self
                            .checkout_blocked(&checkout, &format!("a {operation} is under way"))));
                    }
                    checkouts.push(checkout);
                }
                None if has_branch
                    && (worktree.locked || worktree.path == self.repo.common_dir()) =>
                {
                    let message = format!(
                        "{} is checked out, but its files are not at {}; put them back, or name them in `core.worktree`",
                        self.branch,
                        worktree.path.display()
                    );
                    return Ok(Err(Moved::blocked(Code::CheckoutBlocked, message)));
                }
                _ => {}
            }
        }
        Ok(Ok(checkouts))
    }

    fn open(&self, worktree: &Worktree) -> Result<Option<Checkout>> {
        // For a submodule, git lists the git folder in place of the main worktree.
        if worktree.path == self.repo.common_dir() {
            return Ok(self.repo.main_checkout(self.config));
        }
        Checkout::open(&worktree.path)
    }

    pub(super) fn first_obstacle(
        &self,
        checkouts: &[Checkout],
        changes: &[Change],
        edits_too: bool,
    ) -> Result<Option<Moved>> {
        for checkout in checkouts {
            let paths = obstacles::untracked_in_the_way(checkout, changes)?;
            if !paths.is_empty() {
                return Ok(Some(self.in_the_way(checkout, "untracked or ignored files", paths)));
            }
            let mut paths = obstacles::hidden_edits_in_the_way(checkout, changes)?;
            if edits_too {
                paths.extend(obstacles::edits_in_the_way(checkout, changes)?);
            }
            if !paths.is_empty() {
                return Ok(Some(self.in_the_way(checkout, "local edits", paths)));
            }
        }
        Ok(None)
    }

    pub(super) fn in_the_way(&self, checkout: &Checkout, what: &str, paths: Vec<PathBuf>) -> Moved {
        let listed = text::some_of(paths.iter().map(|path| path.display()));
        Moved::Blocked(
            self.reason(checkout, &format!("{what} are in the way: {listed}")).at(&paths),
            paths,
        )
    }

    pub(super) fn checkout_blocked(&self, checkout: &Checkout, cause: &str) -> Moved {
        Moved::Blocked(self.reason(checkout, cause), Vec::new())
    }

    fn reason(&self, checkout: &Checkout, cause: &str) -> Reason {
        let (branch, path) = (self.branch, checkout.path.display());
        let message = format!(
            "in {path}, where {branch} is checked out, {cause}\nIt lands by itself once the way is clear."
        );
        Reason::new(Code::CheckoutBlocked, message)
    }
}
