//! Where weir keeps things outside a repository, and how it makes and deletes folders.

use std::fs::{self, DirBuilder, Permissions};
use std::io::{self, ErrorKind, Read, Seek, SeekFrom};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt, PermissionsExt};
use std::path::{Component, Path, PathBuf};

use super::{Error, IoContext, Result};

/// weir's folder in the user's cache: `$XDG_CACHE_HOME/weir` or `~/.cache/weir`.
pub fn cache() -> Result<PathBuf> {
    user_dir("XDG_CACHE_HOME", ".cache")
}

/// weir's folder in the user's configuration: `$XDG_CONFIG_HOME/weir` or `~/.config/weir`.
pub fn config() -> Result<PathBuf> {
    user_dir("XDG_CONFIG_HOME", ".config")
}

fn user_dir(variable: &str, under_home: &str) -> Result<PathBuf> {
    std::env::var_os(variable)
        .map(PathBuf::from)
        .filter(|dir| dir.is_absolute())
        .or_else(|| Some(std::env::home_dir()?.join(under_home)))
        .map(|dir| dir.join("weir"))
        .ok_or_else(|| {
            Error::refused("no-home", format!("there is no home folder; set HOME or {variable}"))
        })
}

/// Creates a folder, and any missing parents, open to their owner only.
pub fn create_private(path: &Path) -> Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(path).on("create", path)
}

/// Opens a file for writing without emptying it; a new one is open to its owner only.
pub fn open_private(path: &Path) -> io::Result<fs::File> {
    fs::File::options().write(true).create(true).truncate(false).mode(0o600).open(path)
}

/// Replaces a user's file in one step, keeping its permissions. A new one gets `mode`, less the umask.
pub fn replace(path: &Path, bytes: &[u8], mode: u32) -> Result<()> {
    let folder = path.parent().unwrap_or(path);
    let write = || {
        fs::create_dir_all(folder)?;
        let mut draft = tempfile::Builder::new()
            .permissions(Permissions::from_mode(mode))
            .tempfile_in(folder)?;
        if let Some(old) = if_present(path.metadata())? {
            draft.as_file().set_permissions(old.permissions())?;
        }
        io::Write::write_all(&mut draft, bytes)?;
        draft.as_file().sync_data()?;
        draft.persist(path).map(drop).map_err(io::Error::from)
    };
    write().on("write", path)
}

/// Deletes whatever is at `path`, read-only folders included. Links are not followed.
pub fn delete(path: &Path) -> Result<()> {
    let deleted = match path.symlink_metadata() {
        Ok(found) if found.is_dir() => fs::remove_dir_all(path).or_else(|_| {
            make_writable(path);
            fs::remove_dir_all(path)
        }),
        Ok(_) => fs::remove_file(path),
        Err(error) => Err(error),
    };
    if_present(deleted).map(drop).on("delete", path)
}

/// Lets the owner change every folder under `path`; Go's module cache, for one, is read-only.
pub fn make_writable(path: &Path) {
    let _ = fs::set_permissions(path, Permissions::from_mode(0o700));
    for entry in fs::read_dir(path).into_iter().flatten().flatten() {
        if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
            make_writable(&entry.path());
        }
    }
}

/// Whether the file system that holds a path has next to no room left.
pub fn is_disk_full(path: &Path) -> bool {
    const CRAMPED_BYTES: u64 = 1 << 20;
    rustix::fs::statvfs(path)
        .is_ok_and(|disk| disk.f_bavail.saturating_mul(disk.f_frsize) < CRAMPED_BYTES)
}

/// Reads a file's last bytes.
pub fn read_end(mut file: &fs::File, most: u64) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    file.seek(SeekFrom::Start(file.metadata()?.len().saturating_sub(most)))?;
    file.take(most).read_to_end(&mut bytes).map(|_| bytes)
}

/// Turns "not found" into `None`.
pub fn if_present<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
            Ok(None)
        }
        other => other.map(Some),
    }
}

/// Makes a path absolute and resolves the links in as much of it as exists.
pub fn resolve(path: &Path) -> Result<PathBuf> {
    if let Ok(existing) = path.canonicalize() {
        return Ok(existing);
    }
    let mut resolved = PathBuf::new();
    for component in std::path::absolute(path).on("resolve", path)?.components() {
        if component == Component::ParentDir {
            resolved.pop();
        } else {
            resolved.push(component);
            resolved = resolved.canonicalize().unwrap_or(resolved);
        }
    }
    Ok(resolved)
}
