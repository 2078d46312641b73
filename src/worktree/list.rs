//! Lists the linked worktrees, with what the manifest and the queue know of each.

use std::collections::{BTreeMap, HashMap};
use std::path::PathBuf;

use schemars::JsonSchema;
use serde::Serialize;

use super::fill::BASE_NOTE;
use super::manifest::{Attempt, AttemptStatus};
use super::tool::is_present;
use super::usage::Usage;
use super::{Standing, Tool};
use crate::base::{Result, parallel, ports, text};
use crate::git::{Branch, Checkout, Oid};

/// One worktree. The manifest's fields keep its spelling, and are null if it is not an attempt.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Listed {
    /// Its run id.
    pub id: Option<String>,
    /// Where it is.
    #[serde(serialize_with = "text::lossy_path")]
    pub path: PathBuf,
    /// Its branch; null if detached.
    pub branch: Option<Branch>,
    /// Its commit.
    pub head: Option<Oid>,
    /// What it began from.
    #[serde(rename = "baseBranch")]
    pub base_branch: Option<String>,
    /// The loop that made it.
    pub pattern: Option<String>,
    /// When it was made.
    #[serde(rename = "createdAt")]
    pub created_at: Option<String>,
    /// Its status in the manifest.
    pub status: Option<AttemptStatus>,
    /// Whether its folder is there.
    pub present: bool,
    /// Whether `git worktree lock` protects it.
    pub locked: bool,
    /// The first of its ports, if it has any.
    pub port_base: Option<u16>,
    /// Its latest submission.
    pub submission: Option<Standing>,
    /// The disk that it takes.
    #[serde(flatten)]
    pub usage: Usage,
}

impl Tool<'_> {
    /// Every linked worktree and every attempt, or only the attempts with one of `statuses`.
    pub fn list(&self, statuses: &[AttemptStatus]) -> Result<Vec<Listed>> {
        let manifest = self.manifest();
        let mut known: BTreeMap<PathBuf, (Option<Attempt>, Option<Checkout>)> = BTreeMap::new();
        for attempt in manifest.attempts()? {
            let path = manifest.path_of(&attempt);
            known.entry(path).or_default().0 = Some(attempt);
        }
        for place in self.repo.linked() {
            let path = place.path.clone();
            known.entry(path).or_default().1 = Some(place);
        }
        known.retain(|_, (attempt, _)| {
            statuses.is_empty() || attempt.as_ref().is_some_and(|it| statuses.contains(&it.status))
        });
        let known: Vec<_> = known.into_iter().collect();
        let (on_record, tenancy) = (self.repo.worktrees()?, self.tenancy);
        let on_record: HashMap<_, _> = on_record.iter().map(|it| (&it.path, it)).collect();
        let listed = parallel::map(&known, |(path, (attempt, place))| {
            let (record, attempt) = (on_record.get(path), attempt.as_ref());
            let place = place.as_ref().filter(|place| is_present(place));
            let usage = |it: &Checkout| Usage::of(&it.path, it.git_dir.join(BASE_NOTE).exists());
            Ok(Listed {
                id: attempt.map(|it| it.id.clone()),
                branch: match record {
                    Some(record) => record.branch.clone(),
                    None => attempt.map(|it| Branch::new(&it.branch)),
                },
                head: record.and_then(|it| it.head.clone()),
                base_branch: attempt.map(|it| it.base_branch.clone()),
                pattern: attempt.map(|it| it.pattern.clone()),
                created_at: attempt.map(|it| it.created_at.clone()),
                status: attempt.map(|it| it.status),
                present: place.is_some(),
                locked: record.is_some_and(|it| it.locked),
                port_base: place.and_then(|it| ports::held_by(&it.git_dir)),
                submission: place.map(|it| tenancy.standing(it)).transpose()?.flatten(),
                usage: place.map(usage).unwrap_or_default(),
                path: path.clone(),
            })
        });
        listed.into_iter().collect()
    }
}
