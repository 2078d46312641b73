//! Presets: what a kind of project looks like, and the policy that suits it.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use bstr::ByteSlice;
use serde::Deserialize;

use crate::base::profiles::Profile;
use crate::base::{Result, text};

/// What decides how any project is checked elsewhere.
const CI_FILES: [&str; 2] = ["/.github/workflows/", "/.gitlab-ci.yml"];

/// Files at the top of a project, each with a text that it holds. A line break also matches the file's start.
type Sign = BTreeMap<String, String>;

/// A file under `profiles/preset/`.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Preset {
    /// The name of its check.
    pub check: String,
    /// The check's command.
    pub run: String,
    /// Of the presets with one `check` name, the lowest rank is taken.
    #[serde(default)]
    rank: u8,
    /// Whether it is taken only if no other is.
    #[serde(default)]
    last_resort: bool,
    /// It applies if any of these is seen.
    signs: Vec<Sign>,
    /// It does not apply if any of these is seen.
    #[serde(default)]
    unless: Vec<Sign>,
    #[serde(default)]
    cache: Vec<String>,
    #[serde(default)]
    guarded: Vec<String>,
    #[serde(default)]
    pass_env: Vec<String>,
}

impl Profile for Preset {
    const KIND: &'static str = "preset";
}

impl Preset {
    /// One preset for each kind of project that a folder holds.
    pub fn detect(top: &Path) -> Result<Vec<Self>> {
        let holds = |(file, words): (&String, &String)| {
            fs::read(top.join(file))
                .is_ok_and(|bytes| [b"\n", text::without_bom(&bytes)].concat().contains_str(words))
        };
        let any_seen = |signs: &[Sign]| signs.iter().any(|sign| sign.iter().all(holds));
        let mut found: Vec<_> =
            Self::names().iter().map(|name| Self::load(name)).collect::<Result<_>>()?;
        found.retain(|preset| any_seen(&preset.signs) && !any_seen(&preset.unless));
        if found.iter().any(|preset| !preset.last_resort) {
            found.retain(|preset| !preset.last_resort);
        }
        found.sort_by_key(|preset| (preset.check.clone(), preset.rank));
        found.dedup_by(|later, first| later.check == first.check);
        Ok(found)
    }
}

/// A commented policy with these checks, each a name and a command, and the presets' settings.
pub fn policy(presets: &[Preset], checks: &[(String, String)]) -> String {
    let list = |always: &[&str], of: fn(&Preset) -> &Vec<String>| {
        let mut all: Vec<&str> = presets.iter().flat_map(of).map(String::as_str).collect();
        all.extend(always);
        all.sort_unstable();
        all.dedup();
        toml::Value::from(all)
    };
    let (cache, guarded, pass_env) = (
        list(&[], |it| &it.cache),
        list(&CI_FILES, |it| &it.guarded),
        list(&[], |it| &it.pass_env),
    );
    let check = |(name, run): &(String, String)| {
        let (name, run) = (toml::Value::from(&**name), toml::Value::from(&**run));
        format!("[[check]]\nname = {name}\nrun = {run}\n")
    };
    let checks = checks.iter().map(check).collect::<Vec<_>>().join("\n");
    format!(
        r#"# weir's policy. It counts once it is committed to the branch that work lands on.
# Lists of paths use the syntax of .gitignore.

[queue]
# How work joins the branch: "merge", "rebase" or "squash".
strategy = "merge"
# Candidates checked at once. Raise it if one check leaves cores idle.
slots = 1
# Build output that stays between checks. All else that is untracked is deleted.
cache = {cache}
# A change to these, or to this file, is held until `weir approve`.
guarded = {guarded}
# Variables that checks see, besides PATH, HOME, the locale, proxies and toolchain homes.
pass_env = {pass_env}
# Land by pushing to a remote, not on the local branch.
# remote = "origin"

# Every check must pass. Each runs through `sh -c` in a clean checkout, so it has to
# install what it needs.
{checks}# timeout = "1h"
# inputs = ["/src/"]   # skip the check when none of these has changed

# [worktree]
# post-create = "cp .env.example .env"
# pre-remove = "docker compose down"
"#
    )
}
