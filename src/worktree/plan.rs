//! Decides whether a worktree may be removed, and what has to be kept of it.

use std::path::Path;

use super::Tool;
use super::files;
use super::safety::{Contents, refusal};
use super::tool::is_present;
use crate::base::{Error, Result, parallel, process_table, text};
use crate::git::{Branch, Checkout, Git, Oid, Repo};

/// The file in an admin folder that names the branch which weir made for the worktree.
pub const OWN_BRANCH: &str = "weir-branch";

/// Whether unfinished work stops a removal.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Force {
    /// It does.
    No,
    /// It is kept aside instead.
    Yes,
}

/// Why a worktree is to go.
#[derive(Clone, Copy, Debug)]
pub enum Grounds<'a> {
    /// This head of it has landed.
    Landed(&'a Oid),
    /// Its user asked.
    Asked(Force),
    /// A sweep came by, which must leave alone whatever is in use.
    Swept(Force),
}

/// A removal that has passed the safety check.
#[derive(Debug, Default)]
pub struct Plan {
    /// Whether there is a folder, and not only git's record of one.
    pub present: bool,
    pub head: Option<Oid>,
    pub branch: Option<Branch>,
    pub delete_branch: bool,
    pub contents: Contents,
    /// The commits that nothing would hold afterwards.
    pub pins: Vec<Oid>,
    /// Whether anything is kept that the user may miss.
    pub notable: bool,
}

impl Plan {
    /// A value that changes whenever the head or the unfinished work does.
    pub fn snapshot(&self, place: &Checkout) -> (Option<Oid>, String) {
        (self.head.clone(), self.contents.fingerprint(&place.path))
    }
}

/// Where a worktree stands in the repository's history.
#[derive(Default)]
struct History {
    head: Option<Oid>,
    branch: Option<Branch>,
    delete_branch: bool,
    sole_tips: Vec<Oid>,
}

impl Tool<'_> {
    /// Why a sweep would leave alone the worktree whose `head` has landed, if it would. Changes nothing.
    pub fn hindrance(&self, place: &Checkout, head: &Oid) -> Option<Error> {
        self.plan(place, Grounds::Landed(head)).and_then(|_| require_vacant(&place.path)).err()
    }

    /// The safety check. Changes nothing.
    pub(super) fn plan(&self, place: &Checkout, grounds: Grounds<'_>) -> Result<Plan> {
        let (top, present) = (&place.path, is_present(place));
        self.require_unprotected(place, grounds)?;
        if !present && files::exists(top) {
            let cause = "is no longer the worktree that git has on record";
            return Err(refusal("not-a-worktree", top, cause, "See `git worktree repair`."));
        }
        let (repo, settings) = (&self.repo, &self.settings);
        let own = self.own_branch(place, grounds);
        let (contents, history) = parallel::both(
            || if present { Contents::of(place, &settings.cache) } else { Ok(Contents::default()) },
            || History::of(repo, place, grounds, settings.target.as_ref(), own),
        );
        let (contents, History { head, branch, delete_branch, sole_tips }) = (contents?, history?);
        if self.is_target(branch.as_ref()) {
            return Err(refusal("target-checked-out", top, "has the target checked out", ""));
        }
        contents.require_no_repository(top)?;
        match grounds {
            Grounds::Landed(landed) if head.as_ref() != Some(landed) => {
                let git = repo.git();
                let later = head.map(|head| git.commits_beyond(&head, [landed])).transpose()?;
                let later = text::some_of(later.iter().flatten().map(Oid::short));
                let cause = format!("has moved on from {}, which landed: {later}", landed.short());
                let error = refusal("unlanded-commits", top, cause.trim_end_matches(": "), "");
                return Err(error.next("weir submit"));
            }
            Grounds::Landed(_) => contents.require_no_work(top)?,
            Grounds::Asked(Force::No) | Grounds::Swept(Force::No) => {
                contents.require_no_work(top)?;
                if let (Some(head), None) = (&head, &branch)
                    && !repo.git().is_on_a_ref(head)?
                {
                    let cause = format!("is at {}, which no branch has", head.short());
                    let advice = "Submit it, or put it on a branch with `git switch -c NAME`.";
                    return Err(refusal("unlanded-commits", top, cause, advice));
                }
            }
            Grounds::Asked(Force::Yes) | Grounds::Swept(Force::Yes) => {}
        }
        let has_landed = |tip: &Oid| matches!(grounds, Grounds::Landed(head) if head == tip);
        let notable = contents.has_work()
            || !contents.survey.precious.is_empty()
            || !sole_tips.iter().all(has_landed);
        Ok(Plan { present, head, branch, delete_branch, contents, pins: sole_tips, notable })
    }

    fn require_unprotected(&self, place: &Checkout, grounds: Grounds<'_>) -> Result<()> {
        let top = &place.path;
        if self.repo.is_main(place) {
            return Err(refusal("main-worktree", top, "is the main worktree", ""));
        }
        if files::exists(&place.git_dir.join("locked")) {
            let unlock = format!("git worktree unlock {}", text::quote(top));
            return Err(refusal("locked", top, "is locked", &format!("`{unlock}` unlocks it.")));
        }
        if !matches!(grounds, Grounds::Landed(_))
            && let Some(standing) = self.tenancy.standing(place)?.filter(|it| it.undecided)
        {
            let cause = format!("has submission {}, which is {}", standing.id, standing.state);
            let error = refusal("submission-undecided", top, cause, "Wait for it, or withdraw it.");
            return Err(error.next(format!("weir wait {}", standing.id)));
        }
        if matches!(grounds, Grounds::Swept(_)) { require_vacant(top) } else { Ok(()) }
    }

    /// The branch that was made for this worktree, which is the only kind that a user's removal deletes.
    fn own_branch(&self, place: &Checkout, grounds: Grounds<'_>) -> Option<Branch> {
        if matches!(grounds, Grounds::Landed(_)) {
            return None;
        }
        let noted = std::fs::read(place.git_dir.join(OWN_BRANCH)).ok();
        let listed = || Some(Branch::new(self.manifest().at(&place.path).ok()??.branch));
        noted.map(|name| Branch::new(text::path_of(&name))).or_else(listed)
    }
}

impl History {
    fn of(
        repo: &Repo,
        place: &Checkout,
        grounds: Grounds<'_>,
        target: Option<&Branch>,
        own: Option<Branch>,
    ) -> Result<Self> {
        let Some((head, branch)) = place.head()? else { return Ok(Self::default()) };
        let git = Git::bare(&place.git_dir);
        let spent = match (grounds, target) {
            (Grounds::Landed(_), _) => true,
            (_, Some(target)) if branch == own => {
                git.resolve(target.to_ref())?.map_or(Ok(false), |tip| git.contains(&tip, &head))?
            }
            _ => false,
        };
        let doomed = branch.as_ref().filter(|_| spent);
        let sole_tips = place.sole_tips(&head, doomed);
        let delete_branch = doomed.is_some_and(|branch| !is_shared(repo, place, branch));
        Ok(Self { sole_tips: sole_tips?, head: Some(head), branch, delete_branch })
    }
}

/// Whether another worktree has the branch checked out too.
fn is_shared(repo: &Repo, place: &Checkout, branch: &Branch) -> bool {
    let others = repo.admin_dirs().into_iter().filter(|other| *other != place.git_dir);
    // One that cannot be read is being removed at this moment.
    let mut branches = others.map(|git_dir| Checkout { path: git_dir.clone(), git_dir }.branch());
    branches.any(|theirs| theirs.is_ok_and(|theirs| theirs.as_ref() == Some(branch)))
}

/// Refuses if any process, weir's caller included, works in the folder.
fn require_vacant(top: &Path) -> Result<()> {
    if std::env::current_dir().is_ok_and(|dir| dir.starts_with(top)) {
        return Err(refusal("occupied", top, "is the current folder", "Run this from another."));
    }
    let within = process_table::working_folders()?.into_iter().filter(|it| it.1.starts_with(top));
    match text::some_of(within.map(|(pid, _)| pid)) {
        nobody if nobody.is_empty() => Ok(()),
        pids => Err(refusal("occupied", top, format!("has a process in it: {pids}"), "")),
    }
}
