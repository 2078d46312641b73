//! Merges with the target's attributes, whoever calls.
//!
//! `git merge-tree` reads `.gitattributes` from its work tree, and git 2.39 has no `--attr-source`.
//! So merges run in a work tree of their own that holds the target's attribute files.

use std::fs;
use std::path::PathBuf;

use crate::base::{IoContext, Result, dirs};
use crate::git::{Config, Git, Merge, Objects, Oid, Repo};

/// A scratch work tree in which merges run.
#[derive(Debug)]
pub struct Merger {
    dir: PathBuf,
    git: Git,
    /// The tip whose files the work tree has.
    laid_for: Option<Oid>,
}

impl Merger {
    /// A merger that works in `dir`.
    pub fn new(repo: &Repo, dir: PathBuf) -> Self {
        let git = Git::explicit(repo.common_dir(), &dir.join("tree")).with_index(dir.join("index"));
        Self { dir, git, laid_for: None }
    }

    /// Merges two commits under the attributes of `tip`.
    pub fn merge(
        &mut self,
        objects: &Objects,
        config: &Config,
        tip: &Oid,
        ours: &Oid,
        theirs: &Oid,
    ) -> Result<Merge> {
        if self.laid_for.as_ref() != Some(tip) {
            self.lay(objects, config, tip)?;
        }
        self.git.merge(ours, theirs).inspect_err(|_| self.laid_for = None)
    }

    fn lay(&mut self, objects: &Objects, config: &Config, tip: &Oid) -> Result<()> {
        let tree = self.dir.join("tree");
        // A merge driver may be a script of the repository, so then all files must be there.
        let whole = config.under("merge.").any(|(key, _)| key.ends_with(".driver"));
        if self.laid_for.take().is_none() || !whole {
            dirs::delete(&self.dir)?;
            dirs::create_private(&tree)?;
        }
        if whole {
            self.git.clone().with_config(Git::PLAIN_CHECKOUT).force_files(tip)?;
        } else {
            for file in self.git.attribute_files(tip)? {
                // Git checks the paths that it writes itself; these we must.
                let is_inside = file
                    .path
                    .components()
                    .all(|part| matches!(part, std::path::Component::Normal(_)));
                let Some((_, blob)) = file.new.filter(|_| is_inside) else { continue };
                let path = tree.join(&file.path);
                dirs::create_private(path.parent().unwrap_or(&tree))?;
                fs::write(&path, objects.read(&blob)?).on("write", &path)?;
            }
        }
        self.laid_for = Some(tip.clone());
        Ok(())
    }
}
