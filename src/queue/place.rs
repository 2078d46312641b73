//! Places: users' worktrees, as the queue knows them.

use std::fs;
use std::io::Write;

use crate::base::{IoContext, Result, dirs, text};
use crate::git::Checkout;

/// Kept in the git admin folder, which moves with a worktree and goes with it.
const ID_FILE: &str = "weir-place";

/// The identity of a worktree. A new worktree at an old path has a new one.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct PlaceId(pub(super) String);

impl PlaceId {
    /// The identity of a worktree that has submitted before.
    pub fn of(checkout: &Checkout) -> Result<Option<Self>> {
        let file = checkout.git_dir.join(ID_FILE);
        Ok(dirs::if_present(fs::read_to_string(&file))
            .on("read", &file)?
            .filter(|id| !id.is_empty())
            .map(Self))
    }

    /// The identity of a worktree, which gets one now if it has none.
    pub fn assign(checkout: &Checkout) -> Result<Self> {
        if let Some(id) = Self::of(checkout)? {
            return Ok(id);
        }
        let (file, id) = (checkout.git_dir.join(ID_FILE), text::unique_name());
        let mut draft =
            tempfile::NamedTempFile::new_in(&checkout.git_dir).on("write in", &checkout.git_dir)?;
        draft.write_all(id.as_bytes()).on("write", &file)?;
        // Of two racing first submissions one names the place, and the other reads that name.
        if let Err(lost) = draft.persist_noclobber(&file) {
            match Self::of(checkout)? {
                Some(theirs) => return Ok(theirs),
                // A power cut can leave the file empty.
                None => drop(lost.file.persist(&file).on("write", &file)?),
            }
        }
        Ok(Self(id))
    }
}
