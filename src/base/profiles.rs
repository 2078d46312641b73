//! Finds profiles: the TOML files that bind weir to outside tools.
//!
//! Those under `profiles/` are built in. A file in the user's configuration folder adds one or
//! replaces one. None is ever read from a repository.

use std::collections::BTreeSet;
use std::fs;

use include_dir::{Dir, include_dir};
use serde::de::DeserializeOwned;

use super::{Error, IoContext, Result, config, dirs, text};

static BUILT_IN: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/profiles");

/// A kind of profile, with its folder under `profiles/`.
pub trait Profile: DeserializeOwned {
    /// The folder's name, which also names the kind in messages.
    const KIND: &'static str;

    /// The names of all profiles of this kind, in order.
    fn names() -> BTreeSet<String> {
        let built_in = BUILT_IN
            .get_dir(Self::KIND)
            .into_iter()
            .flat_map(Dir::files)
            .map(|file| file.path().to_owned());
        let folder = dirs::config()
            .ok()
            .and_then(|dir| fs::read_dir(dir.join("profiles").join(Self::KIND)).ok());
        built_in
            .chain(folder.into_iter().flatten().flatten().map(|entry| entry.path()))
            .filter_map(|path| Some(path.file_name()?.to_str()?.strip_suffix(".toml")?.to_owned()))
            .collect()
    }

    /// Reads the profile of that name.
    fn load(name: &str) -> Result<Self> {
        let names = Self::names();
        if !names.contains(name) {
            let (kind, known) = (Self::KIND, text::some_of(names));
            return Err(Error::usage(
                "unknown-profile",
                format!("no {kind} profile is named `{name}`; there are: {known}"),
            ));
        }
        let relative = format!("{}/{name}.toml", Self::KIND);
        let own = dirs::config()?.join("profiles").join(&relative);
        let bytes = match BUILT_IN.get_file(&relative) {
            Some(file) if !own.exists() => file.contents().to_vec(),
            _ => fs::read(&own).on("read", &own)?,
        };
        config::parse(&bytes).map_err(|cause| {
            Error::refused("profile-invalid", format!("{}: {cause}", own.display()))
        })
    }
}
