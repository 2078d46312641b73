//! `weir submit --dry-run`: what a head would meet in the queue.

use std::collections::HashSet;

use schemars::JsonSchema;
use serde::Serialize;

use super::{Queue, Request};
use crate::base::{IoContext, Result};
use crate::git::{Branch, Checkout, Oid};
use crate::queue::candidate::{Builder, Built, Solo};
use crate::queue::place::PlaceId;
use crate::queue::{Reason, SubmissionId, collisions};

/// What would happen to a head if it were submitted now.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Forecast {
    /// The branch that it would land on.
    pub target: Branch,
    /// The target as git names it, such as `main` or `origin/main`.
    #[serde(skip)]
    pub onto: String,
    /// The commit.
    pub head: Oid,
    /// The commits that the target lacks.
    pub commits: usize,
    /// Its conflict with the target, for which it would be rejected.
    pub conflict: Option<Reason>,
    /// Its conflicts with queued work, each a verdict if that lands first.
    pub queued_conflicts: Vec<Reason>,
    /// The undecided submissions that it contains, and so depends on.
    pub depends_on: Vec<SubmissionId>,
    /// The guarded paths that it changes, for which it would be held.
    pub guarded: Vec<String>,
}

impl Queue {
    /// Forecasts a submission. No ref, file or record changes.
    pub fn forecast(&self, checkout: &Checkout, request: &Request) -> Result<Forecast> {
        let (head, branch) = self.head_of(checkout)?;
        let target = self.target_for(request, self.latest(checkout)?.as_ref(), &head, &branch)?;
        self.refuse_unfit(checkout, &target, &head)?;
        let place = PlaceId::of(checkout)?.unwrap_or(PlaceId(String::new()));
        let offer = self.describe(checkout, place, &target, head, branch)?;
        let (git, tip, config) = (self.repo.git(), &target.at.tip, self.config()?.unsigned());
        let own = Solo::read(&git, &self.objects, &self.store, &offer, tip)?;
        let mut queued = self.store.read(|records| records.undecided())?;
        queued
            .retain(|other| other.offer.target == offer.target && other.offer.place != offer.place);
        let contained =
            queued.extract_if(.., |other| own.lineage.commits.contains(&other.offer.head));
        let mut forecast = Forecast {
            target: offer.target.clone(),
            onto: target.at.to_string(),
            head: offer.head.clone(),
            commits: own.lineage.commits.len(),
            conflict: None,
            queued_conflicts: Vec::new(),
            depends_on: contained.map(|other| other.id).collect(),
            guarded: Vec::new(),
        };
        let scratch = tempfile::tempdir().trying_to("create a temporary folder")?;
        let mut builder =
            Builder::new(&self.repo, self.objects.clone(), scratch.path().join("merges"));
        let paths: HashSet<_> = match builder.add(&target, &config, tip, own.work())? {
            Built::Commit(commit) => {
                self.objects.diff(tip, &commit)?.into_iter().map(|change| change.path).collect()
            }
            Built::Conflict(paths) => {
                forecast.conflict = Some(collisions::with_target(
                    &self.repo,
                    &self.store,
                    &self.objects,
                    &target.at,
                    &offer,
                    &paths,
                )?);
                return Ok(forecast);
            }
        };
        forecast.guarded = paths
            .iter()
            .filter(|path| target.policy.guards(path))
            .map(|path| path.display().to_string())
            .collect();
        forecast.guarded.sort();
        let mut overlapping =
            git.paths_beyond(queued.iter().map(|other| &other.offer.head), tip)?;
        overlapping.retain(|_, theirs| theirs.iter().any(|path| paths.contains(path)));
        for other in queued {
            if overlapping.contains_key(&other.offer.head)
                && let Built::Commit(first) = builder.add(
                    &target,
                    &config,
                    tip,
                    Solo::read(&git, &self.objects, &self.store, &other.offer, tip)?.work(),
                )?
                && let Built::Conflict(paths) = builder.add(&target, &config, &first, own.work())?
            {
                forecast.queued_conflicts.push(collisions::with_queued(&[&other], &paths));
            }
        }
        Ok(forecast)
    }
}
