//! Keeps heads and candidates from `git gc`, by refs under `refs/weir/`.

use std::collections::BTreeMap;

use crate::base::Result;
use crate::git::{Oid, RefEdit, Repo};
use crate::queue::SubmissionId;

const HEADS: &str = "refs/weir/heads/";
const CANDIDATES: &str = "refs/weir/candidates/";

/// The ref that pins a submission's head.
pub fn head_pin(id: SubmissionId) -> String {
    format!("{HEADS}{}", id.0)
}

/// The pins that exist; `None` until they have been listed.
#[derive(Default)]
pub struct Pins(Option<BTreeMap<String, Oid>>);

impl Pins {
    /// Makes these the only pins, in one git call if anything changes.
    pub fn set<'a>(
        &mut self,
        repo: &Repo,
        heads: Vec<(SubmissionId, Oid)>,
        candidates: impl Iterator<Item = &'a Oid>,
    ) -> Result<()> {
        let heads = heads.into_iter().map(|(id, head)| (head_pin(id), head));
        let wanted: BTreeMap<_, _> = heads
            .chain(candidates.map(|commit| (format!("{CANDIDATES}{commit}"), commit.clone())))
            .collect();
        let existing = match self.0.take() {
            Some(existing) => existing,
            None => {
                let is_pin = |(name, _): &(String, Oid)| {
                    name.starts_with(HEADS) || name.starts_with(CANDIDATES)
                };
                repo.git().refs_under("refs/weir/")?.into_iter().filter(is_pin).collect()
            }
        };
        let edit = |name: &String| RefEdit {
            name: name.into(),
            new: wanted.get(name).cloned(),
            old: None,
        };
        let new = wanted.keys().filter(|name| existing.get(*name) != wanted.get(*name));
        let edits: Vec<_> = new
            .chain(existing.keys().filter(|name| !wanted.contains_key(*name)))
            .map(edit)
            .collect();
        repo.git().edit_refs(&edits, "weir: pin")?;
        self.0 = Some(wanted);
        Ok(())
    }
}
