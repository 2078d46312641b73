//! The variables that checks see. One agent's virtualenv must not decide another's verdict.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

use crate::base::patterns::Patterns;
use crate::base::text;

/// Passed to every check, besides `LC_*` and `*_proxy`. `docs/policy.md` repeats the list.
const ALLOWED: &str = "PATH HOME USER LOGNAME SHELL TZ LANG LANGUAGE XDG_CACHE_HOME XDG_CONFIG_HOME XDG_DATA_HOME \
    SSL_CERT_FILE SSL_CERT_DIR CURL_CA_BUNDLE REQUESTS_CA_BUNDLE NODE_EXTRA_CA_CERTS GIT_SSL_CAINFO PIP_CERT \
    CARGO_HTTP_CAINFO CARGO_HOME RUSTUP_HOME GOROOT GOPATH GOCACHE GOMODCACHE GOPROXY JAVA_HOME GRADLE_USER_HOME \
    PYENV_ROOT RBENV_ROOT NVM_DIR PNPM_HOME VOLTA_HOME ASDF_DIR ASDF_DATA_DIR MISE_DATA_DIR DOTNET_ROOT \
    DEVELOPER_DIR SDKROOT";

/// Variables by name.
pub type Variables = BTreeMap<String, OsString>;

/// This process's variables, and the places that they must not point into.
#[derive(Clone, Debug)]
pub struct Environment {
    variables: Variables,
    places: Vec<PathBuf>,
}

impl Environment {
    /// Takes this process's variables.
    pub fn capture(places: impl IntoIterator<Item = PathBuf>) -> Self {
        let variables = std::env::vars_os()
            .filter_map(|(name, value)| Some((name.into_string().ok()?, value)))
            .collect();
        // Under a repository of dotfiles everything would count as pointing into a place.
        let home =
            std::env::home_dir().and_then(|home| home.canonicalize().ok()).unwrap_or_default();
        Self {
            variables,
            places: places.into_iter().filter(|place| !home.starts_with(place)).collect(),
        }
    }

    /// What a check sees under a policy's `pass_env`.
    pub fn for_checks(&self, pass_env: &Patterns) -> Variables {
        let allowed = |name: &str| {
            ALLOWED.split(' ').any(|listed| listed == name)
                || name.starts_with("LC_")
                || name.to_lowercase().ends_with("_proxy")
                || passes(pass_env, name)
        };
        let kept = self.variables.iter().filter(|(name, _)| allowed(name));
        kept.filter_map(|(name, value)| Some((name.clone(), self.outside_places(value)?))).collect()
    }

    /// A hash of each variable that `pass_env` names, by which two processes can compare them.
    pub fn digests(&self, pass_env: &Patterns) -> BTreeSet<(String, String)> {
        let passed = self.variables.iter().filter(|(name, _)| passes(pass_env, name));
        passed
            .map(|(name, value)| (name.clone(), text::fingerprint([value.as_encoded_bytes()])))
            .collect()
    }

    /// A value without those of its `:`-separated parts that lie in a place; `None` if none is left.
    fn outside_places(&self, value: &OsStr) -> Option<OsString> {
        let inside = |path: &Path| self.places.iter().any(|place| path.starts_with(place));
        let outside = |part: &PathBuf| {
            !(part.has_root()
                && (inside(part) || part.canonicalize().is_ok_and(|real| inside(&real))))
        };
        let parts: Vec<_> = std::env::split_paths(value).filter(outside).collect();
        std::env::join_paths(&parts).ok().filter(|_| !parts.is_empty())
    }
}

/// Whether `pass_env` lets a variable through. Those that steer git, or the caller's shell, never pass.
fn passes(pass_env: &Patterns, name: &str) -> bool {
    pass_env.covers(name.as_ref(), false)
        && !crate::base::process::is_git_context(name)
        && !name.contains("_DIRECTIVE_")
}
