//! What decides the bytes of a checkout, apart from its commit.
//!
//! Files that were written ahead of time are used only under an equal recipe, so a new worktree
//! always equals git's own checkout.

use std::fs;
use std::os::unix::ffi::OsStrExt;

use rustix::fs::Mode;
use rustix::process::umask;

use crate::base::{Result, dirs, text};
use crate::git::{Config, Git, Oid, Repo, TreeEntry};

/// The settings that change what a checkout writes.
const CONVERSIONS: [&str; 6] = [
    "core.autocrlf",
    "core.eol",
    "core.symlinks",
    "core.ignorecase",
    "core.precomposeunicode",
    "attr.tree",
];

/// A commit, its files, and the key of the recipe under which they are written.
pub struct Recipe {
    pub commit: Oid,
    pub files: Vec<TreeEntry>,
    pub key: String,
    /// Whether the configuration has line ends written as CRLF.
    pub converts_line_ends: bool,
}

impl Recipe {
    /// Whether files can be written anywhere but in the worktree itself.
    ///
    /// A sparse checkout has files of its own choosing, and an unknown filter may write anything.
    pub fn is_possible(config: &Config) -> bool {
        let unknown_filter = config.under("filter.").any(|(key, _)| {
            !key.starts_with("lfs.") && (key.ends_with(".smudge") || key.ends_with(".process"))
        });
        !unknown_filter && !config.is_true("core.sparsecheckout")
    }

    pub fn read(repo: &Repo, git: &Git, config: &Config, commit: &Oid) -> Result<Self> {
        let files = git.list_tree(commit)?;
        let mut parts: Vec<Vec<u8>> = Vec::new();
        parts.extend(CONVERSIONS.map(|key| config.get(key).unwrap_or_default().to_vec()));
        let lfs = config.under("filter.lfs.").chain(config.under("lfs.fetch"));
        parts.extend(lfs.flat_map(|(key, value)| [key.into(), value.into()]));
        parts
            .push(std::env::var_os("GIT_LFS_SKIP_SMUDGE").unwrap_or_default().into_encoded_bytes());
        let attributes = [Some(repo.common_dir().join("info/attributes")), own_attributes(config)];
        parts.extend(
            attributes.map(|file| file.and_then(|it| fs::read(it).ok()).unwrap_or_default()),
        );
        for file in files.iter().filter(|file| file.path.ends_with(".gitattributes")) {
            parts.extend([file.path.as_os_str().as_bytes().into(), file.id.as_str().into()]);
        }
        // The mask can only be read by setting it.
        let mask = umask(Mode::from_raw_mode(0o077));
        umask(mask);
        parts.push(format!("{mask:?} {:?}", rustix::process::geteuid()).into());
        let converts_line_ends = config.is_true("core.autocrlf")
            || config.get("core.eol").is_some_and(|eol| eol.eq_ignore_ascii_case(b"crlf"));
        Ok(Self {
            commit: commit.clone(),
            files,
            key: text::fingerprint(parts),
            converts_line_ends,
        })
    }
}

/// The user's own attributes file.
fn own_attributes(config: &Config) -> Option<std::path::PathBuf> {
    match config.get("core.attributesfile").map(text::path_of) {
        Some(path) => match path.strip_prefix("~") {
            Ok(under_home) => Some(std::env::home_dir()?.join(under_home)),
            Err(_) => Some(path.to_owned()),
        },
        None => Some(dirs::config().ok()?.with_file_name("git").join("attributes")),
    }
}
