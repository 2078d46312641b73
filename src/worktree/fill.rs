//! Gives a new worktree its files by the quickest way that equals git's own checkout.
//!
//! A spare is moved into place; else a base is cloned; else git writes them all. Either way git has
//! the last word: it compares every file with the commit's, and writes those that differ.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::time::SystemTime;

use schemars::JsonSchema;
use serde::Serialize;

use super::readiness::has_reflinks;
use super::recipe::Recipe;
use super::restock::activity;
use super::store::{Label, Store};
use super::{Tool, files};
use crate::base::patterns::Patterns;
use crate::base::settings::Cow;
use crate::base::{Error, IoContext, Result, crash, dirs};
use crate::git::{Checkout, Config, Oid, Repo};

/// The file in an admin folder that names the base with which the worktree shares blocks.
pub const BASE_NOTE: &str = "weir-base";
/// The size of the index of about a thousand files. Git writes fewer in no time.
const WORTH_A_SPARE: u64 = 80 << 10;

/// How a worktree got its files.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Method {
    /// A checkout that was prepared in the background was moved into place.
    Spare,
    /// A base was cloned, file by file.
    Clone,
    /// Git wrote them.
    Checkout,
}

/// A worktree that has its files.
pub struct Filled {
    pub method: Method,
    pub shares_blocks: bool,
    /// None of its files is dated earlier.
    pub born: SystemTime,
    /// Where a spare for the next one would go.
    pub restock: Option<Store>,
}

impl Tool<'_> {
    /// Writes the files of a worktree that has none. With `replaceable`, a spare can take its folder.
    pub(super) fn fill(&self, place: &Checkout, head: &Oid, replaceable: bool) -> Result<Filled> {
        let activity = activity(&self.repo)?;
        activity.lock_shared().trying_to("lock the store")?;
        let (git, cow) = (place.git(), self.settings.worktree.cow);
        let config = git.config()?;
        let sharing = cow != Cow::Never && has_reflinks(&place.path);
        let store = if !Recipe::is_possible(&config) {
            None
        } else if sharing {
            Some(Store::serving(&self.repo, &place.path)?)
        } else {
            Some(Store::within(&self.repo)).filter(|store| store.serves(&place.path))
        };
        let born = SystemTime::now();
        let mut filled =
            Filled { method: Method::Checkout, shares_blocks: false, born, restock: None };
        let drawn = store.as_ref().map_or(Ok(None), |store| {
            let supply = Supply { repo: &self.repo, store, config: &config, place, sharing };
            supply.draw(head, replaceable)
        });
        match drawn {
            Ok(Some((method, Label { key, shares_blocks, born, .. }))) => {
                filled = Filled { method, shares_blocks, born, ..filled };
                if shares_blocks {
                    fs::write(place.git_dir.join(BASE_NOTE), key).on("write in", &place.git_dir)?;
                }
            }
            Err(error) if cow == Cow::Require => return Err(error),
            Ok(None) if cow == Cow::Require => {
                let cause = "a sparse checkout, or one with a filter, cannot share disk blocks";
                let message = format!("{cause}, and the policy has cow = \"require\"");
                return Err(Error::refused("cow-unavailable", message));
            }
            Ok(None) => {}
            Err(error) => {
                (self.narrate)(&format!("warning: {error}; making a plain checkout"));
                dirs::delete(&place.git_dir.join("index"))?;
                git.clean_except(&Patterns::default())?;
            }
        }
        crash::point("create-drawn");
        let git = git.on_idle_cores(&config);
        match filled.method {
            Method::Spare => git.reset_files(head, &Patterns::default())?,
            Method::Clone | Method::Checkout => git.force_files(head)?,
        }
        let large = place.git_dir.join("index").metadata().is_ok_and(|it| it.len() > WORTH_A_SPARE);
        let wanted = config.get("weir.spare").map_or(large, |_| config.is_true("weir.spare"));
        Ok(Filled { restock: store.filter(|_| wanted), ..filled })
    }
}

/// What a store has for one new worktree.
struct Supply<'a> {
    repo: &'a Repo,
    store: &'a Store,
    config: &'a Config,
    place: &'a Checkout,
    sharing: bool,
}

impl Supply<'_> {
    fn draw(&self, head: &Oid, replaceable: bool) -> Result<Option<(Method, Label)>> {
        // In a folder that hands down its group, a spare's files would have the wrong one.
        let inherits = self.place.path.metadata().is_ok_and(|it| it.mode() & 0o2000 != 0);
        let has_spare = replaceable && !inherits && self.store.spare().label().is_some();
        if !has_spare && !self.sharing {
            return Ok(None);
        }
        let recipe = Recipe::read(self.repo, &self.place.git(), self.config, head)?;
        if has_spare && let Some(label) = self.take_spare(&recipe)? {
            return Ok(Some((Method::Spare, label)));
        }
        if !self.sharing {
            return Ok(None);
        }
        let base = self.store.base(&recipe);
        let lock = base.lock()?;
        let label = base.update(&recipe, &self.place.git_dir, &lock)?;
        base.clone_into(&recipe, &self.place.path, &self.place.git_dir.join("index"))?;
        Ok(Some((Method::Clone, label)))
    }

    fn take_spare(&self, recipe: &Recipe) -> Result<Option<Label>> {
        let (spare, top) = (self.store.spare(), &self.place.path);
        let Some(_lock) = spare.try_lock()? else { return Ok(None) };
        let fits = |label: &Label| label.key == recipe.key && label.shares_blocks == self.sharing;
        let Some(label) = spare.label().filter(fits) else { return Ok(None) };
        spare.set_label(None)?;
        let (pointer, parked) = (top.join(".git"), spare.files().join(".git"));
        // Two mounts of one file system fail here, before anything has moved.
        if fs::rename(&pointer, &parked).is_err() {
            return Ok(None);
        }
        crash::point("create-swapping");
        if fs::rename(spare.files(), top).is_err() {
            return fs::rename(&parked, &pointer).on("move", &parked).map(|()| None);
        }
        files::move_over(&spare.index(), &self.place.git_dir.join("index"))?;
        Ok(Some(label))
    }
}
