//! Follows a lane's target, which others move too.

use std::time::Duration;

use super::lane::Lane;
use super::shop::Shop;
use super::trials::{Stage, Trial};
use crate::base::Result;
use crate::queue::landing::{Moved, Remote};
use crate::queue::{Location, Target};

/// How often a lane in which nothing runs fetches its remote unasked.
const LOOK_AT_REMOTE: Duration = Duration::from_secs(30);

impl Lane {
    /// Reads the target afresh, after settling what a crash left open. `None` if that holds the lane.
    pub(super) fn observe(&mut self, shop: &Shop) -> Result<Option<Target>> {
        let branch = self.branch.clone();
        let mut open = shop.store.read(|records| records.open_moves())?;
        open.retain(|(target, _)| *target == branch);
        open.sort_by_key(|(_, open)| open.remote.is_some());
        for (_, open) in open {
            let moved = match &open.remote {
                None => shop.site(&branch).recover_local(&open)?,
                Some(name) => {
                    let remote =
                        self.remote.get_or_insert_with(|| Remote::new(&shop.repo, name, &branch));
                    remote.settle(shop.site(&branch), &open)?
                }
            };
            let members: Vec<_> = open.steps.iter().map(|(id, _)| *id).collect();
            match moved {
                // With a remote, the local branch is only a follower and holds nobody up.
                Moved::Blocked(reason, _) if !members.is_empty() => {
                    self.hold.extend(shop.now(), Some(reason))
                }
                Moved::Refused(reason) => self.note_refusal(shop.now(), &members, &reason),
                Moved::Done => {
                    for id in members {
                        self.note_acceptance(id);
                        self.remove(id);
                    }
                }
                _ => {}
            }
        }
        if self.hold.until(shop.now()).is_some() {
            return Ok(None);
        }
        let target = Target::read(&shop.objects, self.locate(shop)?)?;
        if let Some(before) =
            self.target.replace(target.clone()).filter(|before| before.at != target.at)
        {
            self.evidence.target_moved();
            self.unexplained.clear();
            let rewound =
                !shop.repo.git().contains(&target.at.tip, &before.at.tip).unwrap_or(false);
            self.reconsider(shop, &before, &target, rewound);
            // After a long check a lost race shows here, before any push.
            let is_wasted =
                |trial: &Trial| !trial.members.is_empty() && matches!(trial.stage, Stage::Passed);
            if let Some(remote) = &mut self.remote
                && self.trials.values().any(is_wasted)
            {
                remote.lost(shop.site(&branch))?;
            }
        }
        Ok(Some(target))
    }

    fn locate(&mut self, shop: &Shop) -> Result<Location> {
        let at = Location::find(&shop.objects, &self.branch)?;
        self.remote.take_if(|remote| Some(remote.name()) != at.remote.as_deref());
        let Some(name) = &at.remote else { return Ok(at) };
        // While a check runs, the fetch before the push is soon enough.
        let fresh = match (self.running(), std::mem::take(&mut self.wants_fetch)) {
            (0, true) => Duration::from_millis(500),
            (0, false) => LOOK_AT_REMOTE,
            _ => Duration::MAX,
        };
        let remote = self.remote.get_or_insert_with(|| Remote::new(&shop.repo, name, &self.branch));
        if !remote.fetched_within(fresh) {
            remote.fetch(&shop.repo)?;
            remote.lead_local(shop.site(&self.branch));
        }
        Location::find(&shop.objects, &self.branch)
    }
}
