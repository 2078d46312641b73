//! Finds a repository that has each of a commit's submodules.

use std::path::{Component, Path, PathBuf};

use crate::base::lock::Lock;
use crate::base::{Result, text};
use crate::git::{Git, Mode, Oid};

/// A submodule of a commit, and where its objects are.
pub struct Submodule {
    /// Its path in the commit.
    pub path: PathBuf,
    /// The commit that it must be at.
    pub commit: Oid,
    /// Where it comes from.
    pub url: String,
    /// The git folders in which it may have been cloned, the first of which has the commit.
    pub git_dirs: Vec<PathBuf>,
}

/// The submodules of `commit`, which `parents[0]` has. Those that no clone has are fetched into `mirrors`.
///
/// `parent_url` is given if the commit is itself a submodule's.
pub fn locate(
    parents: &[PathBuf],
    parent_url: Option<&str>,
    commit: &Oid,
    mirrors: &Path,
) -> Result<Vec<Submodule>> {
    let Some(parent) = parents.first() else { return Ok(Vec::new()) };
    let git = without_checkout(parent);
    let (listed, config) = (git.config_blob(&format!("{commit}:.gitmodules"))?, git.config()?);
    let mut submodules = Vec::new();
    for entry in git.list_tree(commit)?.into_iter().filter(|entry| entry.mode == Mode::Submodule) {
        let is_here = |(key, path): (&str, _)| {
            key.strip_suffix(".path")
                .filter(|_| text::path_of(path) == entry.path)
                .map(String::from)
        };
        let is_plain = |name: &String| {
            Path::new(name).components().all(|part| matches!(part, Component::Normal(_)))
        };
        let Some(name) = listed.under("submodule.").find_map(is_here).filter(is_plain) else {
            continue;
        };
        let setting = |key: &str| {
            config
                .text(&format!("submodule.{name}.{key}"))
                .or(listed.text(&format!("submodule.{name}.{key}")))
        };
        if setting("update").is_some_and(|update| update == "none") {
            continue;
        }
        let base = parent_url
            .map(String::from)
            .or(config.text("remote.origin.url"))
            .unwrap_or_else(|| parent.with_file_name("").display().to_string());
        let url = absolute_url(&base, &setting("url").unwrap_or_default());
        let mirror = mirrors.join(text::fingerprint([&url]));
        let clones = parents.iter().map(|parent| parent.join("modules").join(&name));
        let mut git_dirs: Vec<_> =
            clones.chain([mirror.clone()]).filter(|dir| dir.is_dir()).collect();
        // A worktree's clone may be removed in mid-check, so what it has is copied to the mirror.
        let has_commit = |dir: &PathBuf| {
            without_checkout(dir).resolve(&entry.id).is_ok_and(|found| found.is_some())
        };
        let _lock = Lock::acquire(&mirror.with_extension("lock"))?;
        let source = match git_dirs.iter().find(|dir| has_commit(dir)) {
            Some(dir) if dir.starts_with(parent.join("modules")) && !is_linked(dir) => dir.clone(),
            _ if mirror.is_dir() && has_commit(&mirror) => mirror,
            clone => {
                Git::fetch_submodule(
                    &mirror,
                    clone.map_or(url.as_ref(), |dir| dir.as_os_str()),
                    &entry.id,
                    clone.is_some(),
                )?;
                mirror
            }
        };
        git_dirs.insert(0, source);
        submodules.push(Submodule { path: entry.path, commit: entry.id, url, git_dirs });
    }
    Ok(submodules)
}

fn is_linked(dir: &Path) -> bool {
    dir.ancestors().any(|above| above.join("commondir").is_file())
}

/// A submodule's git folder names its work tree, and git gives up if that one is gone.
fn without_checkout(git_dir: &Path) -> Git {
    Git::explicit(git_dir, git_dir)
}

/// Resolves a URL that begins with `./` or `../` against the parent's.
fn absolute_url(base: &str, url: &str) -> String {
    let base = base.trim_end_matches('/');
    match (url.strip_prefix("../"), url.strip_prefix("./")) {
        (Some(rest), _) => {
            let above = base.rfind(['/', ':']).map_or("", |end| &base[..=end]);
            if rest.starts_with("../") {
                absolute_url(above, rest)
            } else {
                format!("{above}{rest}")
            }
        }
        (_, Some(rest)) => format!("{base}/{rest}"),
        _ => url.to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use super::absolute_url;

    #[test]
    fn relative_urls_resolve_as_git_resolves_them() {
        assert_eq!(
            absolute_url("https://example.com/org/app.git", "../lib.git"),
            "https://example.com/org/lib.git"
        );
        assert_eq!(
            absolute_url("git@example.com:org/app", "../../other/lib"),
            "git@example.com:other/lib"
        );
        assert_eq!(absolute_url("/srv/app/", "./lib"), "/srv/app/lib");
        assert_eq!(absolute_url("/srv/app", "ssh://example.com/lib"), "ssh://example.com/lib");
    }
}
