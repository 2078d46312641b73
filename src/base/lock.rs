//! Locks between processes, which the kernel frees when their holder dies.

use std::fs::{File, TryLockError};
use std::path::Path;
use std::sync::Arc;

use super::{IoContext, Result, dirs};

/// An exclusive lock on a file, held until every clone and every copy of its descriptor are gone.
#[derive(Clone, Debug)]
pub struct Lock(Arc<File>);

impl Lock {
    /// Waits for the lock, creating its file and folder if need be.
    pub fn acquire(path: &Path) -> Result<Self> {
        let file = open(path)?;
        file.lock().on("lock", path)?;
        Ok(Self(file.into()))
    }

    /// Takes the lock, or returns `None` if someone holds it.
    pub fn try_acquire(path: &Path) -> Result<Option<Self>> {
        let file = open(path)?;
        match file.try_lock() {
            Ok(()) => Ok(Some(Self(file.into()))),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(cause)) => Err(cause).on("lock", path),
        }
    }

    /// A descriptor with which a child process can keep the lock after this one has died.
    pub fn share(&self) -> Result<File> {
        self.0.try_clone().trying_to("share a lock")
    }
}

fn open(path: &Path) -> Result<File> {
    if let Some(folder) = path.parent() {
        dirs::create_private(folder)?;
    }
    dirs::open_private(path).on("open", path)
}
