//! The worktrees that git has on record.

use std::path::PathBuf;

use bstr::ByteSlice;

use super::call::fields;
use super::{Branch, Oid, Repo};
use crate::base::{Result, text};

/// One entry of `git worktree list`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Worktree {
    /// Where git believes it is.
    pub path: PathBuf,
    /// Its commit, if it has one.
    pub head: Option<Oid>,
    /// Its branch; `None` if detached.
    pub branch: Option<Branch>,
    /// Whether this is a bare repository's own folder, which has no files.
    pub bare: bool,
    /// Whether `git worktree lock` protects it.
    pub locked: bool,
}

impl Repo {
    /// All worktrees, the main one (or the bare repository) first.
    pub fn worktrees(&self) -> Result<Vec<Worktree>> {
        let list = || self.git().call("worktree list --porcelain -z").run();
        // Git dies if a worktree is half added or half removed as it looks, which passes at once.
        parse(&list().or_else(|_| list()).or_else(|_| list())?)
    }
}

pub(super) fn parse(listing: &[u8]) -> Result<Vec<Worktree>> {
    let mut worktrees: Vec<Worktree> = Vec::new();
    for field in fields(listing) {
        match (field.split_once_str(" ").unwrap_or((field, b"")), worktrees.last_mut()) {
            ((b"worktree", path), _) => {
                worktrees.push(Worktree { path: text::path_of(path).into(), ..Worktree::default() })
            }
            ((b"HEAD", id), Some(last)) => {
                last.head = Some(Oid::parse(id)?).filter(|id| !id.is_null())
            }
            ((b"branch", name), Some(last)) => last.branch = Branch::from_ref(name),
            ((b"bare", _), Some(last)) => last.bare = true,
            ((b"locked", _), Some(last)) => last.locked = true,
            _ => {}
        }
    }
    Ok(worktrees)
}
