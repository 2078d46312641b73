//! Git's configuration, identity and version.

use bstr::{BString, ByteSlice};

use super::Git;
use super::call::fields;
use super::names::unexpected;
use crate::base::{Error, Result};

/// The first git whose `merge-tree` does all that weir needs.
const OLDEST_GIT: (u32, u32) = (2, 39);

/// Git's configuration at one moment.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Config(Vec<(String, BString)>);

impl Config {
    pub(super) fn parse(listing: &[u8]) -> Self {
        let entry = |field: &[u8]| {
            let (key, value) = field.split_once_str("\n").unwrap_or((field, b"true"));
            (key.to_str_lossy().into(), value.into())
        };
        Self(fields(listing).map(entry).collect())
    }

    /// The value in force for a key, whose section and last part must be in lower case.
    pub fn get(&self, key: &str) -> Option<&[u8]> {
        self.0.iter().rev().find(|(name, _)| name == key).map(|(_, value)| value.as_slice())
    }

    /// The value in force for a key, as text.
    pub fn text(&self, key: &str) -> Option<String> {
        self.get(key).map(|value| value.to_str_lossy().into())
    }

    /// Whether a key is set to one of git's words for true.
    pub fn is_true(&self, key: &str) -> bool {
        self.text(key).is_some_and(|value| {
            matches!(value.to_lowercase().as_str(), "true" | "yes" | "on" | "1")
        })
    }

    /// The same, but that commits are not signed.
    pub fn unsigned(&self) -> Self {
        Self(self.0.iter().filter(|(key, _)| key != "commit.gpgsign").cloned().collect())
    }

    /// Every setting whose key begins with `prefix`, with the rest of its key.
    pub fn under<'a>(&'a self, prefix: &'a str) -> impl Iterator<Item = (&'a str, &'a [u8])> {
        self.0
            .iter()
            .filter_map(move |(key, value)| Some((key.strip_prefix(prefix)?, value.as_slice())))
    }
}

impl Git {
    /// Reads all of the configuration.
    pub fn config(&self) -> Result<Config> {
        Ok(Config::parse(&self.call("config --list -z").run()?))
    }

    /// Reads a configuration file that is committed, such as `COMMIT:.gitmodules`.
    pub fn config_blob(&self, blob: &str) -> Result<Config> {
        Ok(Config::parse(&self.call("config --list -z --blob").arg(blob).run()?))
    }

    /// Refuses if git does not know whose name to put on a commit.
    pub fn require_identity(&self, config: &Config) -> Result<()> {
        let is_set = |key| config.get(key).is_some_and(|value| !value.is_empty());
        if is_set("user.name") && is_set("user.email")
            || self.call("var GIT_COMMITTER_IDENT").output()?.status.success()
        {
            return Ok(());
        }
        let message =
            "git has no identity (user.name and user.email), and a landing needs a committer";
        Err(Error::refused("no-identity", message)
            .next("git config user.name NAME && git config user.email ADDRESS"))
    }
}

/// Returns git's version, or refuses one that is too old.
pub fn check_version() -> Result<String> {
    let printed = Git::at("/").call("version").run()?;
    let version = printed.to_str_lossy().trim().trim_start_matches("git version ").to_owned();
    let mut numbers = version.split('.').map_while(|part| part.parse::<u32>().ok());
    match numbers.next().zip(numbers.next()) {
        Some(found) if found >= OLDEST_GIT => Ok(version),
        Some(_) => {
            let (major, minor) = OLDEST_GIT;
            Err(Error::refused(
                "git-too-old",
                format!("git {version} is too old; install {major}.{minor} or later"),
            ))
        }
        None => Err(unexpected("its version", &printed)),
    }
}
