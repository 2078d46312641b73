//! `compact`: wins disk back, by letting equal files share their blocks again.

use std::fs::{self, File};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use schemars::JsonSchema;
use serde::Serialize;

use super::fill::BASE_NOTE;
use super::readiness::has_reflinks;
use super::recipe::Recipe;
use super::safety::refusal;
use super::store::Store;
use super::sweep::Skipped;
use super::tool::is_present;
use super::{Tool, extents};
use crate::base::settings::Cow;
use crate::base::{IoContext, Result, text};
use crate::git::Checkout;

/// What `compact` did.
#[derive(Clone, Debug, Default, Serialize, JsonSchema)]
pub struct Compaction {
    /// The worktrees that were gone through.
    pub compacted: Vec<Compacted>,
    /// Those that cannot share blocks.
    pub skipped: Vec<Skipped>,
}

/// One worktree that was gone through.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Compacted {
    /// Where it is.
    #[serde(serialize_with = "text::lossy_path")]
    pub path: PathBuf,
    /// The files that share blocks with the base again.
    pub files: usize,
    /// The bytes that they no longer have to themselves.
    pub freed_bytes: u64,
}

impl Tool<'_> {
    /// Lets the files that equal the target's share its blocks, in one worktree or in all.
    ///
    /// No file changes in content, name or time, so it is safe while agents work.
    pub fn compact(&self, only: Option<&Path>) -> Result<Compaction> {
        let places = match only {
            Some(path) => vec![self.worktree_at(path)?],
            None => self.repo.linked(),
        };
        let mut report = Compaction::default();
        for place in places.into_iter().filter(is_present) {
            match self.compact_one(&place) {
                Ok(compacted) => report.compacted.push(compacted),
                Err(error) => report.skipped.push(Skipped::new(&place.path, None, &error)),
            }
        }
        Ok(report)
    }

    fn compact_one(&self, place: &Checkout) -> Result<Compacted> {
        let git = place.git();
        let unable = |cause| refusal("cow-unavailable", &place.path, cause, "");
        if self.settings.worktree.cow == Cow::Never {
            return Err(unable("shares nothing, since the policy has cow = \"never\""));
        } else if !has_reflinks(&place.path) {
            return Err(unable("is on a file system without reflinks"));
        }
        let revision = self.settings.target.as_ref().map_or("HEAD".into(), |it| it.to_ref());
        let commit =
            git.resolve(revision)?.ok_or_else(|| unable("has no commit to compare with"))?;
        let recipe = Recipe::read(&self.repo, &git, &git.config()?, &commit)?;
        let base = Store::serving(&self.repo, &place.path)?.base(&recipe);
        let lock = base.lock()?;
        base.update(&recipe, &place.git_dir, &lock)?;
        fs::write(place.git_dir.join(BASE_NOTE), &recipe.key).on("write in", &place.git_dir)?;
        let mut done = Compacted { path: place.path.clone(), files: 0, freed_bytes: 0 };
        for file in &recipe.files {
            let copy = place.path.join(&file.path);
            if let Some(freed) =
                share(&base.files().join(&file.path), &copy).on("compact", &copy)?
            {
                done.files += 1;
                done.freed_bytes += freed;
            }
        }
        Ok(done)
    }
}

/// Shares a file's blocks with an equal one. Returns the bytes freed, or `None` if nothing changed.
fn share(source: &Path, copy: &Path) -> std::io::Result<Option<u64>> {
    let plain =
        |path: &Path| path.symlink_metadata().ok().filter(|it| it.is_file() && it.len() > 0);
    let Some((_, before)) = plain(source).zip(plain(copy)).filter(|(a, b)| a.len() == b.len())
    else {
        return Ok(None);
    };
    let (source, copy) = (File::open(source)?, File::open(copy)?);
    let (theirs, ours) = (extents::layout(&source)?, extents::layout(&copy)?);
    let own_bytes = (before.blocks() * 512).saturating_sub(ours.shared_bytes);
    let shared_already =
        ours.shared_bytes >= before.len() && ours.shared_start == theirs.shared_start;
    Ok((!shared_already && extents::share(&source, &copy)?).then_some(own_bytes))
}
