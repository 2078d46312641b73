//! The worktrees that git has on record.

use std::fs;
use std::path::PathBuf;

use bstr::ByteSlice;

use super::call::fields;
use super::{Branch, Checkout, Config, Oid, Repo};
use crate::base::{Result, dirs, text};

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

impl Checkout {
    /// The linked worktree that an admin folder points to, whether or not its folder is there.
    pub fn registered(git_dir: PathBuf) -> Option<Self> {
        let pointer = fs::read(git_dir.join("gitdir")).ok()?;
        let dot_git = text::path_of(pointer.trim_end_with(|c| c == '\n' || c == '\r'));
        Some(Self { path: dirs::resolve(git_dir.join(dot_git).parent()?).ok()?, git_dir })
    }
}

impl Repo {
    /// The main worktree, if the repository has one that can be found from its git folder.
    pub fn main_checkout(&self, config: &Config) -> Option<Checkout> {
        let top = config.get("core.worktree").map_or("..".as_ref(), text::path_of);
        let found = Checkout::open(&dirs::resolve(&self.common_dir().join(top)).ok()?).ok()?;
        found.filter(|found| self.is_main(found))
    }

    /// The git folder of each worktree, the repository's own first.
    pub fn admin_dirs(&self) -> Vec<PathBuf> {
        let linked = fs::read_dir(self.common_dir().join("worktrees")).into_iter().flatten();
        let own = self.common_dir().to_owned();
        std::iter::once(own).chain(linked.flatten().map(|admin| admin.path())).collect()
    }

    /// Every linked worktree on record, by path, whether or not its folder is there. It takes no git call.
    pub fn linked(&self) -> Vec<Checkout> {
        let admins = self.admin_dirs().into_iter().skip(1);
        let mut linked: Vec<_> = admins.filter_map(Checkout::registered).collect();
        linked.sort_by(|one, other| one.path.cmp(&other.path));
        linked
    }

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
