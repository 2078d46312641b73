//! Finds the commits that would be lost with a worktree or a repository.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::fs;

use bstr::ByteSlice;

use super::{Branch, Checkout, Git, Oid};
use crate::base::Result;

/// The files in which an unfinished operation notes commits that no ref may hold.
const NOTES: [&str; 5] = [
    "MERGE_HEAD",
    "MERGE_AUTOSTASH",
    "rebase-merge/autostash",
    "rebase-merge/orig-head",
    "rebase-apply/autostash",
];

impl Checkout {
    /// The tips of all that only this worktree holds: by `HEAD`, its reflogs or its own refs.
    ///
    /// `doomed` is a branch that goes with the worktree, and so holds nothing.
    pub fn sole_tips(&self, head: &Oid, doomed: Option<&Branch>) -> Result<Vec<Oid>> {
        let git = Git::bare(&self.git_dir);
        let reflogs = git.call("rev-list --walk-reflogs --ignore-missing HEAD");
        let mut starts = reflogs.args(doomed.map(Branch::to_ref)).arg("--").run()?;
        starts.extend(format!("{head}\n").bytes());
        starts.extend(NOTES.iter().flat_map(|note| fs::read(self.git_dir.join(note))).flatten());
        let exclude = doomed.map(|branch| branch.under("--exclude="));
        let call = git.call("rev-list --parents --ignore-missing --stdin --glob=refs/worktree");
        let call =
            call.arg("--not").args(exclude).args(["--branches", "--tags", "--remotes", "--"]);
        tips(&call.input(starts).run()?)
    }
}

impl Git {
    /// Whether `HEAD`, a branch or the stash has a commit that came from no remote.
    pub fn has_unpushed_commits(&self) -> Result<bool> {
        let ours = "rev-list -1 --ignore-missing HEAD refs/stash --branches";
        Ok(!self.call(ours).args(["--not", "--remotes", "FETCH_HEAD", "--"]).run()?.is_empty())
    }

    /// Whether a branch, a tag or a remote has the commit.
    pub fn is_on_a_ref(&self, commit: &Oid) -> Result<bool> {
        let others = ["--not", "--branches", "--tags", "--remotes", "--"];
        Ok(self.call("rev-list -1").arg(commit).args(others).run()?.is_empty())
    }

    /// Drops a branch's settings, such as its upstream.
    pub fn forget_branch_settings(&self, branch: &Branch) -> Result<()> {
        let section: OsString = branch.under("branch.");
        self.call("config --local --remove-section").arg(section).run().map(drop)
    }
}

/// The commits of a `rev-list --parents` listing that are no other's parent.
fn tips(listing: &[u8]) -> Result<Vec<Oid>> {
    let parents: BTreeSet<_> = listing.lines().flat_map(|line| line.fields().skip(1)).collect();
    let commits = listing.lines().filter_map(|line| line.fields().next());
    commits.filter(|commit| !parents.contains(commit)).map(Oid::parse).collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::base::config::seeded())]

        #[test]
        fn each_line_of_history_has_one_tip(lengths in prop::collection::vec(1usize..5, 0..5)) {
            let id = |line: usize, depth: usize| format!("{line:020x}{depth:020x}");
            let lines = || lengths.iter().enumerate();
            let listing: String = lines()
                .flat_map(|(line, &length)| (0..length).map(move |depth| (line, depth)))
                .map(|(line, depth)| format!("{} {}\n", id(line, depth), id(line, depth + 1)))
                .collect();
            let found: Vec<_> = tips(listing.as_bytes()).unwrap().iter().map(Oid::to_string).collect();
            prop_assert_eq!(found, lines().map(|(line, _)| id(line, 0)).collect::<Vec<_>>());
        }
    }
}
