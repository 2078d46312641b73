//! Moves and copies trees, and reads and writes the tool's records.

use std::ffi::{OsStr, OsString};
use std::fs::{self, DirEntry};
use std::io::ErrorKind;
use std::os::unix::ffi::OsStringExt;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::base::{Error, IoContext, Result, dirs};
use crate::git::Branch;

/// The format of the records that this weir writes.
const VERSION: u32 = 1;

/// A path or a name in a record: a string if it is UTF-8, and its bytes otherwise.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Raw {
    Text(String),
    Bytes(Vec<u8>),
}

impl Raw {
    pub fn new(value: impl AsRef<OsStr>) -> Self {
        let value = value.as_ref();
        value.to_str().map_or_else(
            || Self::Bytes(value.as_encoded_bytes().to_vec()),
            |text| Self::Text(text.to_owned()),
        )
    }

    pub fn path(&self) -> PathBuf {
        match self {
            Self::Text(text) => text.into(),
            Self::Bytes(bytes) => OsString::from_vec(bytes.clone()).into(),
        }
    }

    pub fn branch(&self) -> Branch {
        Branch::new(self.path())
    }
}

#[derive(Serialize, Deserialize)]
struct Versioned<T> {
    version: u32,
    #[serde(flatten)]
    body: T,
}

/// Reads a record, if it is there.
pub fn read_record<T: DeserializeOwned>(path: &Path) -> Result<Option<T>> {
    let Some(bytes) = dirs::if_present(fs::read(path)).on("read", path)? else { return Ok(None) };
    let unreadable =
        |cause: String| Error::refused("record-unreadable", format!("{}: {cause}", path.display()));
    match serde_json::from_slice::<Versioned<serde_json::Value>>(&bytes) {
        Ok(Versioned { version: VERSION, body }) => serde_json::from_value(body),
        Ok(Versioned { version, .. }) => {
            return Err(unreadable(format!("it has format {version}; upgrade weir")));
        }
        Err(cause) => Err(cause),
    }
    .map_err(|cause| unreadable(cause.to_string()))
}

/// Writes a record, which is then either whole or absent.
pub fn write_record(path: &Path, body: &impl Serialize) -> Result<()> {
    let json = serde_json::to_vec(&Versioned { version: VERSION, body }).on("write", path)?;
    replace(path, &json)
}

/// Replaces one of the tool's own files in one step, without waiting for the disk. The caller holds its lock.
pub fn replace(path: &Path, bytes: &[u8]) -> Result<()> {
    let draft = path.with_extension("draft");
    fs::write(&draft, bytes).and_then(|()| fs::rename(&draft, path)).on("write", path)
}

/// The way from one absolute path to another.
pub fn relative(from: &Path, to: &Path) -> PathBuf {
    pathdiff::diff_paths(to, from).unwrap_or_else(|| to.to_owned())
}

/// Whether anything, a broken link included, is at the path.
pub fn exists(path: &Path) -> bool {
    path.symlink_metadata().is_ok()
}

/// Whether the path is a folder, and not a link to one.
pub fn is_folder(path: &Path) -> bool {
    path.symlink_metadata().is_ok_and(|found| found.is_dir())
}

/// What a folder holds; nothing if it is not there.
pub fn children(dir: &Path) -> Result<Vec<DirEntry>> {
    let listing = fs::read_dir(dir).and_then(Iterator::collect);
    Ok(dirs::if_present(listing).on("read", dir)?.unwrap_or_default())
}

/// Creates the folders above a path.
pub fn create_parents(path: &Path) -> Result<()> {
    path.parent().map_or(Ok(()), |parent| fs::create_dir_all(parent).on("create", parent))
}

/// Makes the same tree at `to`, with `copy` for each plain file. FIFOs and sockets are left out.
pub fn mirror(
    from: &Path,
    to: &Path,
    copy: &dyn Fn(&Path, &Path) -> std::io::Result<()>,
) -> Result<()> {
    let Some(found) = dirs::if_present(from.symlink_metadata()).on("read", from)? else {
        return Ok(());
    };
    if found.is_dir() {
        if !is_folder(to) {
            dirs::delete(to)?;
        }
        fs::create_dir_all(to).on("create", to)?;
        for child in children(from)? {
            mirror(&child.path(), &to.join(child.file_name()), copy)?;
        }
        return fs::set_permissions(to, found.permissions()).on("change", to);
    }
    dirs::delete(to)?;
    if found.is_symlink() {
        fs::read_link(from).and_then(|target| symlink(target, to)).on("copy", from)?;
    } else if found.is_file() {
        dirs::if_present(copy(from, to)).on("copy", from)?;
    }
    Ok(())
}

/// Gives a file a second name or, where that cannot be, copies it.
pub fn link_or_copy(from: &Path, to: &Path) -> std::io::Result<()> {
    fs::hard_link(from, to).or_else(|_| fs::copy(from, to).map(drop))
}

/// Moves a tree into another, whose folders it joins and whose files it replaces.
pub fn move_over(from: &Path, to: &Path) -> Result<()> {
    if is_folder(from) && is_folder(to) {
        for child in children(from)? {
            move_over(&child.path(), &to.join(child.file_name()))?;
        }
        return dirs::if_present(fs::remove_dir(from)).map(drop).on("delete", from);
    }
    dirs::delete(to)?;
    match fs::rename(from, to) {
        // The second: a read-only folder cannot be moved to another parent.
        Err(cause)
            if matches!(cause.kind(), ErrorKind::CrossesDevices | ErrorKind::PermissionDenied) =>
        {
            mirror(from, to, &link_or_copy).and_then(|()| dirs::delete(from))
        }
        moved => moved.on("move", from),
    }
}
