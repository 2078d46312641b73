//! Measures the disk that a folder takes.

use std::fs::{self, File};
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use schemars::JsonSchema;
use serde::Serialize;

use super::extents;

/// The disk that a folder takes.
#[derive(Clone, Copy, Debug, Default, Serialize, JsonSchema)]
pub struct Usage {
    /// The blocks that it alone has. Outside Linux, shared ones count too.
    pub allocated_bytes: u64,
    /// The sum of its files' lengths.
    pub logical_bytes: u64,
}

impl Usage {
    /// Measures a folder; with `may_share`, each file is asked what it shares.
    pub(super) fn of(top: &Path, may_share: bool) -> Self {
        let (mut usage, mut due) = (Self::default(), vec![top.to_owned()]);
        while let Some(folder) = due.pop() {
            for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
                // By name within the open folder, which is much quicker than by path.
                let Ok(found) = entry.metadata() else { continue };
                let layout = (may_share && found.is_file())
                    .then(|| extents::layout(&File::open(entry.path()).ok()?).ok());
                let shared = layout.flatten().map_or(0, |layout| layout.shared_bytes);
                usage.allocated_bytes += (found.blocks() * 512).saturating_sub(shared);
                match found.is_dir() {
                    true => due.push(entry.path()),
                    false => usage.logical_bytes += found.len(),
                }
            }
        }
        usage
    }
}
