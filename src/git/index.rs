//! What a checkout's index holds, and how its files differ from it.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use bstr::ByteSlice;

use super::call::{fields, nul_terminated};
use super::index_file::PlainIndex;
use super::names::unexpected;
use super::scan::Scan;
use super::{Git, Oid, StatusEntry};
use crate::base::{IoContext, Result, text};

/// Settings under which git believes no cache, and every part of a file's `stat`.
const DISTRUST: [&str; 6] = [
    "core.fsmonitor=false",
    "core.ignoreStat=false",
    "core.trustctime=true",
    "core.checkStat=default",
    "core.splitIndex=false",
    "core.hooksPath=/dev/null",
];

/// The entries of an index, as `git ls-files -v -s -z` lists them.
#[derive(Debug)]
pub struct Index(Vec<u8>);

/// One tracked path.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct IndexEntry<'a> {
    /// The path from the top.
    pub path: &'a Path,
    /// Whether `skip-worktree` or `assume-unchanged` keeps its edits out of `git status`.
    pub hidden: bool,
    /// Whether it is a submodule.
    pub submodule: bool,
    /// Mode, id, stage and path, as `update-index --index-info` reads them.
    info: &'a [u8],
}

impl<'a> IndexEntry<'a> {
    /// Its blob, or a submodule's commit, in hex.
    pub fn id(&self) -> &'a str {
        self.info.split_str(" ").nth(1).and_then(|id| id.to_str().ok()).unwrap_or_default()
    }

    fn parse(field: &'a [u8]) -> Option<Self> {
        let [tag, b' ', info @ ..] = field else { return None };
        Some(Self {
            path: text::path_of(info.split_once_str("\t")?.1),
            hidden: *tag == b'S' || tag.is_ascii_lowercase(),
            submodule: info.starts_with(b"160000"),
            info,
        })
    }
}

impl Index {
    /// The entries, or an error at one that git does not print.
    pub fn entries(&self) -> Result<Vec<IndexEntry<'_>>> {
        let parse = |field| IndexEntry::parse(field).ok_or_else(|| unexpected("an entry", field));
        fields(&self.0).map(parse).collect()
    }
}

impl Git {
    /// Reads the index.
    pub fn index(&self) -> Result<Index> {
        self.clone().with_config(&DISTRUST).call("ls-files -v -s -z").run().map(Index)
    }

    /// The index, if it is plain, without a git call. `sample` is any id of the repository.
    pub fn plain_index(&self, sample: &Oid) -> Option<PlainIndex> {
        PlainIndex::read(&self.index_file()?, sample)
    }

    /// Compares the files with the index, if that is plain.
    pub(super) fn scan(&self, sample: &Oid) -> Option<Scan> {
        self.plain_index(sample).map(|index| Scan::of(&index, self.dir()))
    }

    /// The tracked files that may differ from the index, going by their `stat`.
    pub fn touched_files(&self) -> Result<Vec<PathBuf>> {
        let git = self.clone().with_config(&DISTRUST);
        Ok(paths(&git.call("diff-files --name-only -z --ignore-submodules=all").run()?))
    }

    /// Brings the index's `stat` data up to date, comparing contents where it has to.
    pub fn refresh_index(&self) -> Result<()> {
        let git = self.clone().with_config(&DISTRUST);
        git.call("update-index -q --unmerged --ignore-submodules --refresh").ask().map(drop)
    }

    /// Those of the entries whose files differ in content, whatever flags hide it.
    pub fn edited_among(&self, entries: &[IndexEntry<'_>]) -> Result<Vec<PathBuf>> {
        if entries.is_empty() {
            return Ok(Vec::new());
        }
        let (_scratch, git) = self.with_scratch_index()?;
        let infos = entries.iter().map(|entry| text::path_of(entry.info));
        git.call("update-index -z --index-info").input(nul_terminated(infos)).run()?;
        git.refresh_index()?;
        git.touched_files()
    }

    /// Writes a commit that keeps alive every blob that the index has and `head` lacks.
    ///
    /// Unlike the index's own tree, it can be made in the middle of a conflict.
    pub fn commit_staged_blobs(&self, head: Option<&Oid>) -> Result<Option<Oid>> {
        let committed = head.map(|head| self.list_tree(head)).transpose()?.unwrap_or_default();
        let committed: BTreeSet<_> = committed.iter().map(|file| file.id.as_str()).collect();
        let index = self.index()?;
        let files = index.entries()?.into_iter().filter(|entry| !entry.submodule);
        let staged: BTreeSet<_> =
            files.map(|entry| entry.id()).filter(|blob| !committed.contains(blob)).collect();
        if staged.is_empty() {
            return Ok(None);
        }
        let listing: String = staged.iter().map(|id| format!("100644 blob {id}\t{id}\n")).collect();
        let tree = self.call("mktree --missing").input(listing).oid()?;
        let git = self.clone().with_config(&["user.name=weir", "user.email=weir@localhost"]);
        git.call("commit-tree --no-gpg-sign").arg(tree).input("Staged files\n").oid().map(Some)
    }

    /// Whether the index holds exactly this commit's files.
    pub fn index_is(&self, commit: Option<&Oid>) -> Result<bool> {
        let Some(commit) = commit else { return Ok(false) };
        let call = self.call("diff-index --cached --quiet --ignore-submodules=none");
        Ok(call.arg(commit).arg("--").ask()?.is_some())
    }

    /// The paths at which the index differs from a commit.
    pub fn staged_against(&self, commit: &Oid) -> Result<Vec<PathBuf>> {
        let call = self.call("diff-index --cached --name-only -z --ignore-submodules=none");
        let listing = call.arg(commit).arg("--").run()?;
        Ok(fields(&listing).map(|path| text::path_of(path).to_owned()).collect())
    }

    /// The ignored files, and the folders that a pattern ignores whole. Submodules are not entered.
    pub fn ignored_paths(&self) -> Result<Vec<PathBuf>> {
        let git = self.clone().with_config(&DISTRUST).with_config(&["core.untrackedCache=false"]);
        let call = git.call("status --porcelain -z --no-renames --untracked-files=normal");
        let listing = call.args(["--ignored=matching", "--ignore-submodules=all"]).run()?;
        let ignored =
            StatusEntry::parse_all(&listing)?.into_iter().filter(|entry| &entry.code == b"!!");
        Ok(ignored.map(|entry| entry.path.components().collect()).collect())
    }

    /// Writes out every file of the index.
    pub fn check_out_index(&self) -> Result<()> {
        self.call("checkout-index --all --force --index --quiet").ask().map(drop)
    }

    /// The files that git does not track, by `patterns` in the syntax of `.gitignore`.
    ///
    /// Only ignored ones are given, since the others are somebody's unfinished work.
    pub fn ignored_files_matching(&self, patterns: &Path) -> Result<Vec<PathBuf>> {
        let mut option = OsString::from("--exclude-from=");
        option.push(patterns);
        let matching = paths(&self.call("ls-files -z --others --ignored").arg(option).run()?);
        // A leading colon would be read as a pathspec's magic.
        let plain = matching.iter().map(|path| Path::new(".").join(path));
        let ignored = self.call("check-ignore -z --stdin").input(nul_terminated(plain)).ask()?;
        let relative = |path: PathBuf| path.components().skip(1).collect();
        Ok(paths(&ignored.unwrap_or_default()).into_iter().map(relative).collect())
    }

    pub(super) fn with_scratch_index(&self) -> Result<(tempfile::TempDir, Self)> {
        let scratch = tempfile::tempdir().trying_to("create a temporary folder")?;
        let git = self.clone().with_config(&DISTRUST).with_config(&["core.sparseCheckout=false"]);
        let index = scratch.path().join("index");
        Ok((scratch, git.with_index(index)))
    }
}

fn paths(listing: &[u8]) -> Vec<PathBuf> {
    fields(listing).map(|path| text::path_of(path).to_owned()).collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::base::config::seeded())]

        #[test]
        fn any_path_survives_the_listing(
            path in prop::collection::vec(1u8.., 1..40),
            tag in prop::sample::select(&b"HSMhs"[..]),
        ) {
            let facts = format!("{} 100644 {} 0\t", char::from(tag), "a".repeat(40));
            let index = Index([facts.as_bytes(), &path, b"\0"].concat().repeat(2));
            let entries = index.entries().unwrap();
            prop_assert_eq!(entries.len(), 2);
            prop_assert_eq!(entries[1].path.as_os_str().as_encoded_bytes(), path);
            prop_assert_eq!(entries[1].hidden, !matches!(tag, b'H' | b'M'));
        }
    }
}
