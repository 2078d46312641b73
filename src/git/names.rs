//! Object ids and branch names.

use std::ffi::{OsStr, OsString};
use std::fmt;
use std::os::unix::ffi::{OsStrExt, OsStringExt};

use bstr::{BString, ByteSlice};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize, Serializer};

use crate::base::{Error, Result, text};

/// The full SHA-1 or SHA-256 name of a git object.
#[derive(
    Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema,
)]
#[serde(transparent)]
pub struct Oid(String);

impl Oid {
    /// Git's name for the hash function that made it.
    pub fn format(&self) -> &'static str {
        if self.byte_length() == 20 { "sha1" } else { "sha256" }
    }

    /// Reads an id as git prints it.
    pub fn parse(printed: &[u8]) -> Result<Self> {
        match printed.trim_ascii() {
            id if matches!(id.len(), 40 | 64) && id.iter().all(u8::is_ascii_hexdigit) => {
                Ok(Self(id.to_str_lossy().into()))
            }
            other => Err(unexpected("an object id", other)),
        }
    }

    /// The id that a tree or an index holds as these bytes.
    pub(super) fn from_bytes(bytes: &[u8]) -> Self {
        Self(hex::encode(bytes))
    }

    pub(super) fn to_bytes(&self) -> Vec<u8> {
        hex::decode(&self.0).unwrap_or_default()
    }

    pub(super) fn byte_length(&self) -> usize {
        self.0.len() / 2
    }

    /// The id of an empty file, under the same hash function.
    pub(super) fn empty_blob(&self) -> Self {
        Self(String::from(match self.format() {
            "sha1" => "e69de29bb2d1d6434b8b29ae775ad8c2e48c5391",
            _ => "473a0f4c3be8a93681a267e3b1e9a7dcda1185436fe141f7749120a303721813",
        }))
    }

    /// The id of an empty tree, which git knows without storing it.
    pub(super) fn empty_tree(&self) -> Self {
        Self(String::from(match self.format() {
            "sha1" => "4b825dc642cb6eb9a060e54bf8d69288fbee4904",
            _ => "6ef19b41225c5369f1c104d45d8d85efa9b057b53b14b4b9b939dd74decc5321",
        }))
    }

    /// The id in hex.
    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// The first digits, for people.
    pub fn short(&self) -> &str {
        self.0.get(..8).unwrap_or(&self.0)
    }

    /// Whether this is the all-zero id that stands for "none".
    pub fn is_null(&self) -> bool {
        self.0.bytes().all(|digit| digit == b'0')
    }
}

impl fmt::Display for Oid {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl AsRef<OsStr> for Oid {
    fn as_ref(&self) -> &OsStr {
        self.0.as_ref()
    }
}

/// A branch's name without `refs/heads/`. It need not be UTF-8, and may begin with a dash.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, JsonSchema)]
#[schemars(with = "String")]
pub struct Branch(BString);

impl Branch {
    /// A branch of this name, whether or not it exists.
    pub fn new(name: impl AsRef<OsStr>) -> Self {
        Self(name.as_ref().as_bytes().into())
    }

    /// The branch that a full ref names, if it is one.
    pub fn from_ref(full: &[u8]) -> Option<Self> {
        full.strip_prefix(b"refs/heads/").map(|name| Self(name.into()))
    }

    /// The full ref, which no git command can mistake for an option or a tag.
    pub fn to_ref(&self) -> OsString {
        self.under("refs/heads/")
    }

    /// The name behind a prefix, such as `refs/remotes/origin/`.
    pub fn under(&self, prefix: &str) -> OsString {
        OsString::from_vec([prefix.as_bytes(), &self.0].concat())
    }

    /// Whether git would read the name as a ref, and not as a revision such as `main~1`.
    pub fn is_well_formed(&self) -> bool {
        !self.0.is_empty()
            && self.0.find_byteset(" ~^:?*[\\").is_none()
            && !["..", "@{"].iter().any(|bad| self.0.contains_str(bad))
    }

    /// The name's bytes.
    pub fn as_bytes(&self) -> &[u8] {
        &self.0
    }
}

impl AsRef<OsStr> for Branch {
    fn as_ref(&self) -> &OsStr {
        OsStr::from_bytes(&self.0)
    }
}

impl fmt::Display for Branch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&text::one_line(&self.0))
    }
}

impl Serialize for Branch {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(&self.0)
    }
}

/// The error for output that does not have the form that git documents.
pub(super) fn unexpected(wanted: &str, printed: &[u8]) -> Error {
    let start = printed.get(..200).unwrap_or(printed).as_bstr();
    Error::operational(
        "git-output",
        format!("expected {wanted} from git, but it printed {start:?}"),
    )
}
