//! Brings a checkout's index and files to a commit.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use super::call::{fields, nul_terminated};
use super::{Git, Oid};
use crate::base::{Result, text};

impl Git {
    /// Settings for a checkout of weir's own: whole, exact, and the same under any user's configuration.
    pub const PLAIN_CHECKOUT: &[&str] = &[
        "core.autocrlf=false",
        "core.eol=lf",
        "core.checkStat=default",
        "core.fileMode=true",
        "core.fsmonitor=false",
        "core.hooksPath=/dev/null",
        "core.ignoreStat=false",
        "core.sparseCheckout=false",
        "core.splitIndex=false",
        "core.symlinks=true",
        "core.trustctime=true",
        "core.untrackedCache=false",
        "index.sparse=false",
        "lfs.fetchexclude=",
        "lfs.fetchinclude=",
    ];

    /// Makes the index and the tracked files equal a commit, writing only those that differ.
    pub fn force_files(&self, commit: &Oid) -> Result<()> {
        self.call("read-tree --reset -u --no-recurse-submodules").arg(commit).run().map(drop)
    }

    /// The same, for a checkout whose files are known to match its index.
    pub fn switch_files(&self, commit: &Oid) -> Result<()> {
        self.call("read-tree -m -u --no-recurse-submodules").arg(commit).run().map(drop)
    }

    /// Deletes all that is not tracked, except what the patterns match.
    pub fn clean_except(&self, patterns: &[String]) -> Result<()> {
        self.call("clean -ffdxq")
            .args(patterns.iter().map(|pattern| format!("--exclude={pattern}")))
            .run()
            .map(drop)
    }

    /// Carries the index and files from one commit to another as a fast-forward does: local edits
    /// stay, and if one is in the way nothing changes. Repeating it does no harm.
    pub fn fast_forward_files(&self, old: &Oid, new: &Oid) -> Result<()> {
        let carry = || {
            self.call("read-tree -m -u --no-recurse-submodules")
                .args([old, new])
                .shielded()
                .run()
                .map(drop)
        };
        carry().or_else(|_| {
            // A file that was only touched counts as edited until the index has seen it again.
            self.call("update-index -q --refresh").shielded().output()?;
            carry()
        })
    }

    /// The paths that the index has.
    pub fn indexed_paths(&self) -> Result<HashSet<PathBuf>> {
        Ok(fields(&self.call("ls-files -z").run()?)
            .map(|path| text::path_of(path).to_owned())
            .collect())
    }

    /// The id that a file of the checkout would have as a blob.
    pub fn hash_file(&self, path: &Path) -> Result<Oid> {
        self.call("hash-object --").arg(path).oid()
    }

    /// Makes the index say what is, or is no longer, at these paths.
    pub fn stage(&self, paths: &[&Path]) -> Result<()> {
        self.call("update-index --add --remove --replace -z --stdin")
            .input(nul_terminated(paths))
            .shielded()
            .run()
            .map(drop)
    }
}
