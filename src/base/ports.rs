//! Blocks of ports, so that the servers of different places and slots do not collide.
//!
//! A block belongs to a folder: a worktree's git admin folder, or a slot. The register is one link
//! for each block in the user's cache, so it spans repositories, and a block is free again once its
//! folder is gone.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use super::lock::Lock;
use super::{Error, IoContext, Result, dirs};

/// The variable that holds the first port of a block.
pub const VARIABLE: &str = "WEIR_PORT_BASE";
/// Ports in each block.
pub const BLOCK: u16 = 10;
/// Above the ports of common services, and below those that Linux hands to outgoing connections.
const RANGE: std::ops::Range<u16> = 20000..32760;
const NOTE: &str = "weir-ports";

/// The first port of the folder's block, which is assigned on first use.
pub fn assign(owner: &Path) -> Result<u16> {
    let register = register()?;
    let _lock = Lock::acquire(&register.join("lock"))?;
    if let Some(base) = held_by(owner) {
        return Ok(base);
    }
    let taken = |base: &u16| {
        fs::read_link(register.join(base.to_string()))
            .is_ok_and(|holder| noted(&holder) == Some(*base))
    };
    let base = RANGE.step_by(BLOCK.into()).find(|base| !taken(base)).ok_or_else(|| {
        Error::operational(
            "no-ports",
            "every block of ports is in use; remove worktrees that are no longer needed",
        )
    })?;
    let link = register.join(base.to_string());
    dirs::delete(&link)?;
    symlink(owner, &link).on("create", &link)?;
    fs::write(owner.join(NOTE), base.to_string()).on("write in", owner)?;
    Ok(base)
}

/// The first port of the folder's block, if it has one.
pub fn held_by(owner: &Path) -> Option<u16> {
    let base = noted(owner)?;
    (fs::read_link(register().ok()?.join(base.to_string())).ok()? == owner).then_some(base)
}

/// Frees the folder's block, if it has one.
pub fn free(owner: &Path) -> Result<()> {
    dirs::delete(&owner.join(NOTE))
}

fn noted(owner: &Path) -> Option<u16> {
    fs::read_to_string(owner.join(NOTE)).ok()?.parse().ok()
}

fn register() -> Result<PathBuf> {
    Ok(dirs::cache()?.join("ports"))
}
