//! Brings a checkout's index and files to a commit.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use super::call::nul_terminated;
use super::{Config, Git, Oid};
use crate::base::patterns::Patterns;
use crate::base::{IoContext, Result, dirs, parallel};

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

    /// Lets git write many files on the idle cores, unless the user has chosen. On busy ones that is slower.
    pub fn on_idle_cores(self, config: &Config) -> Self {
        match config.get("checkout.workers") {
            Some(_) => self,
            None => self.with_config(&[&format!("checkout.workers={}", parallel::idle_cores())]),
        }
    }

    /// Makes the checkout hold exactly a commit and what `spared` covers, whatever was done to it.
    pub fn reset_files(&self, commit: &Oid, spared: &Patterns) -> Result<()> {
        let Some(scan) = self.scan(commit) else {
            return self.clean_except(spared).and_then(|()| self.force_files(commit));
        };
        scan.nested_git_entries()
            .filter(|path| !spared.covers(path, true))
            .try_for_each(|path| dirs::delete(&self.dir().join(path)))?;
        // Anything may lie in a folder that stands in a file's place.
        let is_spared = |(path, is_dir): &(PathBuf, bool)| spared.covers(path, *is_dir);
        if !scan.touched.is_empty() || !scan.strangers.iter().all(is_spared) {
            self.clean_except(spared)?;
        }
        if scan.touched.is_empty() && self.switch_files(commit).is_ok() {
            return Ok(());
        }
        self.force_files(commit)
    }

    /// Brings files that are known to match the index to a commit. Git looks only at those that it changes.
    fn switch_files(&self, commit: &Oid) -> Result<()> {
        // Or git would read again every file from the second in which the index was written.
        let vouch = |index: &PathBuf| File::open(index)?.set_modified(SystemTime::now());
        self.index_file().iter().try_for_each(vouch).trying_to("date the index")?;
        self.read_tree("-m", commit)
    }

    /// Makes the index and the tracked files equal a commit, writing only those that differ.
    pub fn force_files(&self, commit: &Oid) -> Result<()> {
        self.read_tree("--reset", commit)
    }

    fn read_tree(&self, how: &str, commit: &Oid) -> Result<()> {
        // No monitor has watched files that were prepared elsewhere.
        let git = self.clone().with_config(&["core.fsmonitor=false"]);
        git.call("read-tree -u --no-recurse-submodules").arg(how).arg(commit).run().map(drop)
    }

    /// Deletes all that is not tracked, except what the patterns match.
    pub fn clean_except(&self, spared: &Patterns) -> Result<()> {
        let excludes = spared.lines().iter().map(|pattern| format!("--exclude={pattern}"));
        let clean = || self.call("clean -ffdxq").args(excludes.clone()).run().map(drop);
        clean().or_else(|_| {
            dirs::make_writable(self.dir());
            clean()
        })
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

    /// The id that a file of the checkout would have as a blob.
    pub fn hash_file(&self, path: &Path) -> Result<Oid> {
        self.call("hash-object --").arg(path).oid()
    }

    /// Makes the index say what a commit has at these paths. No file is touched.
    pub fn reset_index_at(&self, commit: &Oid, paths: &[&Path]) -> Result<()> {
        let call =
            self.call("--literal-pathspecs reset -q --pathspec-from-file=- --pathspec-file-nul");
        call.arg(commit).input(nul_terminated(paths)).shielded().run().map(drop)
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
