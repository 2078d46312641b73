//! Takes an entry in: does it merge, what does it change, and does that need approval?

use std::cmp::Reverse;
use std::collections::HashSet;
use std::path::PathBuf;

use super::entry::Entry;
use super::lane::Lane;
use super::shop::Shop;
use crate::base::{Result, text};
use crate::git::Oid;
use crate::queue::candidate::{Built, Lineage};
use crate::queue::checks::Executor;
use crate::queue::policy::{Found, POLICY_PATH, Policy, Strategy};
use crate::queue::{Code, Reason, State, SubmissionId, Target};

/// Earlier entries with which a newcomer is test-merged. Further conflicts show when candidates are built.
const TRIAL_MERGES: usize = 3;
/// Checks need not wait until all of a long queue is admitted.
const ADMITTED_AT_ONCE: usize = 64;

impl Lane {
    /// Admits the entries that are new or have to be looked at again, and rejects those that cannot land.
    /// Returns whether some were left for the next call.
    pub(super) fn admit(&mut self, shop: &Shop, target: &Target, paused: bool) -> Result<bool> {
        let (mut allowance, mut left_some) =
            (ADMITTED_AT_ONCE.max(target.policy.queue.batch.get()), false);
        loop {
            let before = self.entries.len();
            // In a pause each command may start a runner, which must not go through the whole queue again.
            let rests = |entry: &Entry| {
                paused
                    && matches!(&entry.submission.state, State::Held(why) if why.code == Code::Paused)
            };
            let due = self
                .entries
                .values()
                .filter(|entry| entry.hold.until(shop.now()).is_none() && !rests(entry));
            let mut due: Vec<_> = due
                .map(|entry| {
                    (Reverse(entry.submission.terms.priority), entry.id(), entry.paths.is_none())
                })
                .collect();
            due.sort();
            let newcomers = due.iter().filter(|(.., is_new)| *is_new).map(|(_, id, _)| *id);
            let mut lineages = self.read_lineages(shop, target, newcomers.take(allowance));
            for (_, id, is_new) in due {
                if is_new && allowance == 0 {
                    left_some = true;
                    continue;
                }
                allowance -= usize::from(is_new);
                match self.examine(shop, target, id, lineages.remove(&id)) {
                    Ok(None) => {}
                    Ok(Some(verdict)) => self.reject(shop, id, &verdict)?,
                    Err(fault) => self.count_fault(shop, &[id], &fault)?,
                }
            }
            // A rejection takes with it whatever was stacked on it, which may stand earlier.
            if self.entries.len() == before {
                return Ok(left_some);
            }
        }
    }

    /// Marks the entries whose admission a move of the target has outdated.
    pub(super) fn reconsider(
        &mut self,
        shop: &Shop,
        before: &Target,
        after: &Target,
        rewound: bool,
    ) {
        let everyone = rewound || before.policy_blob != after.policy_blob;
        for entry in self.entries.values_mut() {
            if everyone || !entry.guarded.is_empty() || !entry.conflicts.is_empty() {
                entry.paths = None;
            }
            entry.kin.take_if(|_| rewound);
            entry.lacked_program = false;
        }
        self.drop_overtaken_forks(shop, &before.at.tip, &after.at.tip);
        self.keep_built_on(&after.at.tip, everyone);
    }

    fn examine(
        &mut self,
        shop: &Shop,
        target: &Target,
        id: SubmissionId,
        lineage: Option<Lineage>,
    ) -> Result<Option<State>> {
        let Some(entry) = self.entries.get_mut(&id) else { return Ok(None) };
        if entry.kin.is_none() {
            let kin = Self::read_kin(shop, target, &entry.submission, lineage)?;
            if let Some(reason) =
                local_commits(shop, target, &entry.submission, &kin.lineage.commits)?
            {
                return Ok(Some(State::Failed(reason)));
            }
            entry.kin = Some(kin);
        }
        if let Some(reason) = self.weigh_kin(shop, target, id)? {
            return Ok(Some(State::Failed(reason)));
        }
        let Some(entry) = self.entries.get(&id).filter(|entry| entry.paths.is_none()) else {
            return Ok(None);
        };
        let (from, to) = match own_base(shop, target, entry)? {
            Some(base) => (base.clone(), entry.submission.offer.head.clone()),
            None => match self.add_to_target(shop, target, id)? {
                Built::Commit(commit) => (target.at.tip.clone(), commit),
                Built::Conflict(paths) => {
                    return self.conflict_verdict(shop, target, id, &paths).map(Some);
                }
            },
        };
        let paths: Vec<_> =
            shop.objects.diff(&from, &to)?.into_iter().map(|change| change.path).collect();
        if paths.iter().any(|path| path.as_os_str() == POLICY_PATH)
            && let Err(reason) = brought_policy(shop, &to)?
        {
            return Ok(Some(State::Failed(reason)));
        }
        self.find_conflicts(shop, target, id, &paths)?;
        if let Some(entry) = self.entries.get_mut(&id) {
            entry.guarded =
                paths.iter().filter(|path| target.policy.guards(path)).cloned().collect();
            entry.paths = Some(paths);
        }
        Ok(None)
    }

    /// Warns of conflicts with earlier entries that change the same files.
    fn find_conflicts(
        &mut self,
        shop: &Shop,
        target: &Target,
        id: SubmissionId,
        paths: &[PathBuf],
    ) -> Result<()> {
        let own: HashSet<_> = paths.iter().map(|path| path.as_os_str()).collect();
        let earlier = self
            .entries
            .range(..id)
            .map(|(_, entry)| entry)
            .filter(|entry| entry.after().is_empty());
        let overlapping = earlier.filter(|entry| {
            entry.paths.iter().flatten().any(|path| own.contains(path.as_os_str()))
        });
        let overlapping: Vec<_> = overlapping.map(|entry| entry.id()).take(TRIAL_MERGES).collect();
        if self.entries.get(&id).is_none_or(|entry| !entry.after().is_empty()) {
            return Ok(());
        }
        for other in overlapping {
            if let Built::Commit(first) = self.add_to_target(shop, target, other)?
                && let Built::Conflict(paths) = self.add(shop, target, &first, &[other], id)?
            {
                self.note_conflict(id, vec![other], &paths);
            }
        }
        Ok(())
    }
}

/// The commit above which an entry's head has just what it brings; `None` if only a merge can tell that.
fn own_base<'a>(shop: &Shop, target: &Target, entry: &'a Entry) -> Result<Option<&'a Oid>> {
    let Some(kin) = &entry.kin else { return Ok(None) };
    // Whether it merges is known once a candidate has what it is stacked on.
    if let Some((_, below)) = kin.stacked_on.last() {
        return Ok(Some(below));
    }
    // A commit on the way can conflict where the whole does not.
    let by_steps =
        target.policy.queue.strategy == Strategy::Rebase && kin.lineage.commits.len() > 1;
    let Some(fork) = kin.fork.as_ref().filter(|_| kin.landed.is_empty() && !by_steps) else {
        return Ok(None);
    };
    let tree = |commit| shop.objects.commit(commit).map(|commit| commit.tree);
    let (ours, theirs) = (tree(&target.at.tip)?, tree(&entry.submission.offer.head)?);
    Ok(shop.objects.would_splice(&tree(fork)?, &ours, &theirs)?.then_some(fork))
}

/// The policy of a commit that changes it, or why that may not land.
pub(super) fn brought_policy(shop: &Shop, commit: &Oid) -> Result<Result<Policy, Reason>> {
    let fault = match Policy::at(&shop.objects, commit)? {
        Found::Valid(policy, _) if !policy.checks.is_empty() => {
            match Executor::choose(&policy, &shop.config) {
                Ok(_) => return Ok(Ok(*policy)),
                Err(cause) => return Ok(Err(Reason::new(Code::PolicyInvalid, cause.to_string()))),
            }
        }
        Found::Valid(..) => "would have no [[check]]".into(),
        Found::Missing => "would be gone".into(),
        Found::Invalid(cause) => format!("would not be valid: {cause}"),
    };
    Ok(Err(Reason::new(Code::PolicyInvalid, format!("{POLICY_PATH} {fault}"))))
}

/// Objects to a head that would take the local branch's unpushed commits to the remote with it.
fn local_commits(
    shop: &Shop,
    target: &Target,
    submission: &crate::queue::Submission,
    commits: &HashSet<Oid>,
) -> Result<Option<Reason>> {
    let branch = &target.at.branch;
    let is_meant = submission.terms.retried || submission.offer.branch.as_ref() == Some(branch);
    let local = shop
        .objects
        .resolve(branch.to_ref())?
        .filter(|local| target.at.remote.is_some() && !is_meant && *local != target.at.tip);
    let Some(local) = local else { return Ok(None) };
    let mut carried = shop.repo.git().commits_beyond(&local, [&target.at.tip])?;
    carried.retain(|commit| commits.contains(commit));
    Ok((!carried.is_empty()).then(|| {
        let message = format!(
            "it contains commits of the local {branch} that {} lacks ({}); rebase onto {0}, or run `weir submit --retry` \
             to adopt them",
            target.at,
            text::some_of(carried.iter().map(Oid::short)),
        );
        Reason::new(Code::LocalCommits, message)
    }))
}
