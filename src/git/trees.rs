//! Has git list and merge trees.

use std::collections::HashMap;
use std::path::PathBuf;

use bstr::ByteSlice;

use super::call::fields;
use super::names::unexpected;
use super::{Git, Oid};
use crate::base::{Result, text};

/// What kind of thing a tree holds at a path.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    /// A plain file.
    File,
    /// An executable file.
    Executable,
    /// A symbolic link.
    Link,
    /// A submodule's commit.
    Submodule,
}

impl Mode {
    /// The kind that git takes these bits of a file's mode for; `None` for a folder, or for nothing.
    pub(super) fn from_bits(bits: u32) -> Option<Self> {
        match bits & 0o170000 {
            0o100000 if bits & 0o100 == 0 => Some(Self::File),
            0o100000 => Some(Self::Executable),
            0o120000 => Some(Self::Link),
            0o160000 => Some(Self::Submodule),
            _ => None,
        }
    }

    pub(super) fn bits(self) -> u32 {
        match self {
            Self::File => 0o100644,
            Self::Executable => 0o100755,
            Self::Link => 0o120000,
            Self::Submodule => 0o160000,
        }
    }

    pub(super) fn parse(octal: &[u8]) -> Option<Self> {
        Self::from_bits(u32::from_str_radix(octal.to_str().ok()?, 8).ok()?)
    }
}

/// A file of a tree.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TreeEntry {
    /// Its path from the top.
    pub path: PathBuf,
    /// Its kind.
    pub mode: Mode,
    /// Its blob, or a submodule's commit.
    pub id: Oid,
}

/// A path at which two trees differ.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Change {
    /// The path from the top.
    pub path: PathBuf,
    /// What the first tree has there, if anything.
    pub old: Option<(Mode, Oid)>,
    /// What the second tree has there, if anything.
    pub new: Option<(Mode, Oid)>,
}

/// The result of merging two commits.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Merge {
    /// They merge, to this tree.
    Clean(Oid),
    /// They conflict at these paths.
    Conflict(Vec<PathBuf>),
    /// They have no commit in common.
    Unrelated,
}

impl Git {
    /// Every file of a commit or tree.
    pub fn list_tree(&self, tree: &Oid) -> Result<Vec<TreeEntry>> {
        parse_tree(&self.call("ls-tree -r -z --full-tree").arg(tree).run()?)
    }

    /// The paths that each head's commits beyond `base` change. A commit that several have counts for one.
    pub fn paths_beyond<'a>(
        &self,
        heads: impl Iterator<Item = &'a Oid>,
        base: &Oid,
    ) -> Result<HashMap<Oid, Vec<PathBuf>>> {
        const LOG: &str = "log --ignore-missing --stdin -z --format=/%S --name-only --no-renames \
                           --no-show-signature --no-relative --encoding=none --";
        let input: String =
            heads.map(|head| format!("{head}\n")).chain([format!("^{base}\n")]).collect();
        let listing = self.call(LOG).input(input).run()?;
        let (mut paths, mut head) = (HashMap::<_, Vec<_>>::new(), base.clone());
        for field in fields(&listing) {
            // No path begins with a slash.
            match field.strip_prefix(b"/") {
                Some(id) => head = Oid::parse(id)?,
                None => {
                    let path = text::path_of(field.strip_prefix(b"\n").unwrap_or(field));
                    paths.entry(head.clone()).or_default().push(path.to_owned());
                }
            }
        }
        Ok(paths)
    }

    /// The `.gitattributes` files of a commit, as additions to an empty tree.
    pub fn attribute_files(&self, commit: &Oid) -> Result<Vec<Change>> {
        // `ls-tree` takes no wildcards.
        let call = self.call("diff-tree -r -z").args([&commit.empty_tree(), commit]);
        parse_diff(&call.args(["--", ":(glob)**/.gitattributes"]).run()?)
    }

    /// Merges two commits without touching any checkout. Attributes come from this work tree.
    pub fn merge(&self, ours: &Oid, theirs: &Oid) -> Result<Merge> {
        let git = self.clone().with_config(&["merge.renames=true"]);
        let mut call =
            git.call("merge-tree --write-tree -z --name-only --no-messages").args([ours, theirs]);
        let output = call.output()?;
        let mut printed = fields(&output.stdout).take_while(|field| !field.is_empty());
        match (output.status.code(), printed.next()) {
            (Some(0), Some(tree)) => Ok(Merge::Clean(Oid::parse(tree)?)),
            (Some(1), Some(_)) => {
                Ok(Merge::Conflict(printed.map(|path| text::path_of(path).to_owned()).collect()))
            }
            _ if output.stderr.contains_str("unrelated histories") => Ok(Merge::Unrelated),
            _ => Err(call.failure(&output)),
        }
    }
}

pub(super) fn parse_tree(listing: &[u8]) -> Result<Vec<TreeEntry>> {
    let entry = |field: &[u8]| {
        let (facts, path) = field.split_once_str("\t")?;
        let mut facts = facts.split_str(" ");
        let (mode, id) = (Mode::parse(facts.next()?)?, Oid::parse(facts.nth(1)?).ok()?);
        Some(TreeEntry { path: text::path_of(path).to_owned(), mode, id })
    };
    fields(listing)
        .map(|field| entry(field).ok_or_else(|| unexpected("a tree entry", field)))
        .collect()
}

pub(super) fn parse_diff(listing: &[u8]) -> Result<Vec<Change>> {
    let side =
        |mode, id| Mode::parse(mode).map(|mode| Oid::parse(id).map(|id| (mode, id))).transpose();
    let mut fields = fields(listing);
    let mut changes = Vec::new();
    while let Some(facts) = fields.next() {
        let words: Vec<_> = facts.strip_prefix(b":").unwrap_or_default().split_str(" ").collect();
        let (&[old_mode, new_mode, old_id, new_id, _], Some(path)) = (&words[..], fields.next())
        else {
            return Err(unexpected("a changed path", facts));
        };
        let path = text::path_of(path).to_owned();
        changes.push(Change { path, old: side(old_mode, old_id)?, new: side(new_mode, new_id)? });
    }
    Ok(changes)
}
