//! Whether new worktrees at a destination can share disk blocks.

use std::io::Write;
use std::path::{Path, PathBuf};

use schemars::JsonSchema;
use serde::Serialize;

use super::{Tool, files, manifest};
use crate::base::settings::Cow;
use crate::base::{Result, text};

/// What a harness needs to know before it asks for a worktree.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Readiness {
    /// Whether the destination's file system has reflinks.
    pub cow_backend_active: bool,
    /// Whether the policy lets worktrees share blocks: `cow` is not `never`.
    pub repository_enabled: bool,
    /// Whether a worktree can be made there.
    pub destination_readiness: DestinationReadiness,
}

/// Whether a worktree can be made at a path.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct DestinationReadiness {
    /// The answer.
    pub status: ReadinessStatus,
    /// The path that was looked at.
    #[serde(serialize_with = "text::lossy_path")]
    pub path: PathBuf,
    /// The answer, for people.
    pub message: String,
}

/// What `weir worktree add` would do.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum ReadinessStatus {
    /// Make the worktree, with shared blocks where the file system has them.
    Ready,
    /// Make a full copy, although the file system could share blocks: `cow` is `never`.
    NeedsActivation,
    /// Refuse.
    Blocked,
}

impl Tool<'_> {
    /// Looks at a destination, by default the folder of attempts, and leaves nothing behind.
    pub fn readiness(&self, destination: Option<&Path>) -> Result<Readiness> {
        use ReadinessStatus::{Blocked, NeedsActivation, Ready};
        let path = destination
            .map_or_else(|| super::tool::root(&self.repo).join(manifest::FOLDER), Path::to_owned);
        let (reflinks, cow) = (has_reflinks(&path), self.settings.worktree.cow);
        let obstacle = destination.map_or(Ok(()), require_room).err();
        let (status, message) = match (obstacle, reflinks, cow) {
            (Some(error), ..) => (Blocked, error.to_string()),
            (_, false, Cow::Require) => (Blocked, no_reflinks(&path).to_string()),
            (_, true, Cow::Never) => (NeedsActivation, "the policy has cow = \"never\"".into()),
            (_, true, _) => (Ready, "worktrees share disk blocks".into()),
            (_, false, _) => (Ready, "no reflinks here, so worktrees are full copies".into()),
        };
        Ok(Readiness {
            cow_backend_active: reflinks,
            repository_enabled: cow != Cow::Never,
            destination_readiness: DestinationReadiness { status, path, message },
        })
    }
}

/// The nearest thing that exists at or above a path.
pub(super) fn nearest(path: &Path) -> &Path {
    path.ancestors().find(|dir| files::exists(dir)).unwrap_or(path)
}

/// Refuses unless the path is free or an empty folder, and can be written to.
pub(super) fn require_room(path: &Path) -> Result<()> {
    let above = nearest(path);
    let (code, cause) = if above == path && !(path.is_dir() && files::children(path)?.is_empty()) {
        ("destination-exists", "already exists")
    } else if !above.is_dir() || rustix::fs::access(above, rustix::fs::Access::WRITE_OK).is_err() {
        ("destination-unwritable", "is not a folder that can be written to")
    } else {
        return Ok(());
    };
    Err(super::safety::refusal(code, above, cause, "Choose another path."))
}

/// The refusal under `cow = "require"`.
pub(super) fn no_reflinks(path: &Path) -> crate::base::Error {
    let cause = "is on a file system without reflinks, and the policy has cow = \"require\"";
    super::safety::refusal("cow-unavailable", path, cause, "Use XFS, Btrfs or APFS.")
}

/// Tries a reflink on the file system that would hold the path.
pub(super) fn has_reflinks(path: &Path) -> bool {
    let attempt = |dir: &Path| -> std::io::Result<()> {
        let mut source = tempfile::tempfile_in(dir)?;
        source.write_all(b"probe")?;
        if cfg!(target_os = "linux") {
            // Neither file has a name, so not even a crash leaves one.
            reflink_copy::reflink_file(&source, &tempfile::tempfile_in(dir)?)
        } else {
            reflink_copy::reflink_file_to_path(&source, tempfile::tempdir_in(dir)?.path().join("x"))
        }
    };
    attempt(nearest(path)).is_ok()
}
