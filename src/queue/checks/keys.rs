//! The keys under which passes are remembered: all that a check's answer is taken to depend on.

use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::sync::Arc;

use super::{Executor, Variables};
use crate::base::{Result, text};
use crate::git::{Git, Mode, Objects, Oid, TreeEntry};
use crate::queue::planner::CheckId;
use crate::queue::policy::Check;

/// A check, with the key of its run on one candidate.
#[derive(Clone, Debug)]
pub struct Keyed {
    /// The check.
    pub check: Check,
    /// The allow-listed environment.
    pub variables: Arc<Variables>,
    /// Where it runs.
    pub executor: Arc<Executor>,
    /// The hash of its definition, the executor, the environment and its inputs.
    pub key: String,
}

/// Tells checks apart for the planner; a check whose command changes is another check.
pub fn check_id(check: &Check) -> CheckId {
    use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
    CheckId(BuildHasherDefault::<DefaultHasher>::default().hash_one((
        &check.name,
        &check.run,
        check.timeout,
    )))
}

/// Whether a check's inputs cover a path.
pub fn reads(check: &Check, path: &Path) -> bool {
    // Attributes decide what the other files look like once they are checked out.
    check
        .inputs
        .as_ref()
        .is_none_or(|inputs| inputs.covers(path, false) || path.ends_with(".gitattributes"))
}

/// Works out the key of each check on a commit.
pub fn keyed(
    git: &Git,
    objects: &Objects,
    commit: &Oid,
    checks: &[Check],
    executor: Arc<Executor>,
    variables: Arc<Variables>,
) -> Result<Vec<Keyed>> {
    let tree = objects.commit(commit)?.tree;
    let files = if checks.iter().any(|check| check.inputs.is_some()) {
        git.list_tree(&tree)?
    } else {
        Vec::new()
    };
    let setting = variables.iter().flat_map(|(name, value)| [name.as_bytes(), value.as_bytes()]);
    let setting = text::fingerprint(setting.chain([executor.identity().as_bytes()]));
    let key = |check: &Check| {
        let inputs = hash_inputs(check, &files).unwrap_or_else(|| tree.to_string());
        text::fingerprint([
            &setting,
            &check.name,
            &check.run,
            &check.timeout.as_millis().to_string(),
            &inputs,
        ])
    };
    Ok(checks
        .iter()
        .map(|check| Keyed {
            check: check.clone(),
            variables: variables.clone(),
            executor: executor.clone(),
            key: key(check),
        })
        .collect())
}

/// `None` stands for the whole tree. So it does for inputs that match no file: that is a slip, and
/// the check would otherwise never run again.
fn hash_inputs(check: &Check, files: &[TreeEntry]) -> Option<String> {
    let inputs = check.inputs.as_ref()?;
    // A pattern may reach into a submodule, whose files the tree does not list.
    let read: Vec<_> = files
        .iter()
        .filter(|file| file.mode == Mode::Submodule || reads(check, &file.path))
        .collect();
    let line = |file: &&TreeEntry| {
        [&[file.mode as u8], file.id.as_str().as_bytes(), file.path.as_os_str().as_bytes()].concat()
    };
    read.iter()
        .any(|file| inputs.covers(&file.path, false))
        .then(|| text::fingerprint(read.iter().map(line)))
}
