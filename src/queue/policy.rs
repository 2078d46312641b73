//! The policy: `.config/weir.toml`, always read from a commit and never from a checkout.

use std::collections::{BTreeMap, HashSet};
use std::num::NonZeroUsize;
use std::path::Path;
use std::time::Duration;

use schemars::JsonSchema;
use serde::Deserialize;

use crate::base::patterns::Patterns;
use crate::base::settings::WorktreeSettings;
use crate::base::{Error, Result, config};
use crate::git::{Config, Objects, Oid};

/// Where the policy lives in the target's tree.
pub const POLICY_PATH: &str = ".config/weir.toml";
/// The most slots that a policy or a machine may ask for.
const MAX_SLOTS: usize = 256;
const MAX_CHECKS: usize = 256;
const MAX_RETRIES: u32 = 10;

/// What must pass before work lands on a branch, and how it lands.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Policy {
    /// How candidates are built, checked and landed.
    pub queue: QueueSettings,
    /// The checks, all of which must pass.
    #[serde(rename = "check")]
    pub checks: Vec<Check>,
    /// How worktrees are made and removed.
    pub worktree: WorktreeSettings,
    /// The options of each executor; `git config weir.EXECUTOR.OPTION` overrides one for one machine.
    #[serde(rename = "executor")]
    pub executors: BTreeMap<String, BTreeMap<String, ExecutorOption>>,
}

/// The value of an option that an executor's profile offers.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(
    untagged,
    expecting = "an executor's option must be a string, a whole number or a list of strings"
)]
pub enum ExecutorOption {
    /// One argument, in digits.
    Number(u64),
    /// One argument.
    Text(String),
    /// Any number of arguments.
    List(Vec<String>),
}

/// The policy's `[queue]` table.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct QueueSettings {
    /// How a submission's commits join the target.
    pub strategy: Strategy,
    /// Candidates checked at once; `git config weir.slots` overrides it for one machine.
    pub slots: NonZeroUsize,
    /// The most submissions that one passing candidate may land; 1 checks every step of history.
    pub batch: NonZeroUsize,
    /// Second opinions before a failure is blamed on a submission.
    pub retries: u32,
    /// Ignored paths that stay in a slot between candidates; all else is cleaned.
    #[schemars(with = "Vec<String>")]
    pub cache: Patterns,
    /// A change to these paths, or to the policy, is held until `weir approve`.
    #[schemars(with = "Vec<String>")]
    pub guarded: Patterns,
    /// Variables that checks see besides the built-in list; `*` matches any characters.
    #[schemars(with = "Vec<String>")]
    pub pass_env: Patterns,
    /// Runs in a worktree when it is released, through `sh -c`.
    pub release: Option<String>,
    /// Land by pushing to this remote. Default: the local branch.
    pub remote: Option<String>,
    /// The executor profile that runs the checks; `git config weir.executor` overrides it for one machine.
    pub executor: String,
}

impl Default for QueueSettings {
    fn default() -> Self {
        Self {
            strategy: Strategy::Merge,
            // Most builds and test runners take every core, so a second slot only slows the first.
            slots: NonZeroUsize::MIN,
            batch: const { NonZeroUsize::new(64).unwrap() },
            retries: 1,
            cache: Patterns::default(),
            guarded: Patterns::default(),
            pass_env: Patterns::default(),
            release: None,
            remote: None,
            executor: "local".into(),
        }
    }
}

/// How a submission's commits join the target.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Strategy {
    /// Fast-forward if possible, else one merge commit.
    Merge,
    /// Each commit is replayed on the target.
    Rebase,
    /// One commit for each submission.
    Squash,
}

/// One `[[check]]`.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Check {
    /// Its name in verdicts and logs.
    pub name: String,
    /// The command, run through `sh -c` at the top of a slot.
    pub run: String,
    /// The paths that it reads. Default: the whole tree.
    #[serde(default)]
    #[schemars(with = "Option<Vec<String>>")]
    pub inputs: Option<Patterns>,
    /// A run that takes longer has failed. Default: 1h.
    #[serde(default = "an_hour", with = "humantime_serde")]
    #[schemars(with = "String")]
    pub timeout: Duration,
}

fn an_hour() -> Duration {
    Duration::from_secs(3600)
}

/// What a commit holds at [`POLICY_PATH`].
#[derive(Clone, Debug)]
pub enum Found {
    /// No file.
    Missing,
    /// A file that is no policy, for this reason.
    Invalid(String),
    /// A policy, which may have no check, and the blob that it came from.
    Valid(Box<Policy>, Oid),
}

impl Policy {
    /// Parses a policy file; the error names the line or the key at fault.
    pub fn parse(bytes: &[u8]) -> Result<Self, String> {
        let policy: Self = config::parse(bytes)?;
        policy.fault().map_or(Ok(policy), Err)
    }

    /// Reads the policy of a commit.
    pub fn at(objects: &Objects, commit: &Oid) -> Result<Found> {
        let Some((blob, size)) = objects.find(format!("{commit}:{POLICY_PATH}"))? else {
            return Ok(Found::Missing);
        };
        if let Err(cause) = config::within_limit(size) {
            return Ok(Found::Invalid(cause));
        }
        Ok(Self::parse(&objects.read(&blob)?)
            .map_or_else(Found::Invalid, |policy| Found::Valid(policy.into(), blob)))
    }

    /// The number of slots on this machine.
    pub fn slots(&self, config: &Config) -> Result<usize> {
        let Some(setting) = config.text("weir.slots") else { return Ok(self.queue.slots.get()) };
        setting.parse().ok().filter(|slots| (1..=MAX_SLOTS).contains(slots)).ok_or_else(|| {
            let message = format!(
                "git's setting weir.slots is {setting:?}; it must be a number from 1 to {MAX_SLOTS}"
            );
            Error::refused("config-invalid", message).next("git config --unset weir.slots")
        })
    }

    /// Whether a change to this path needs approval.
    pub fn guards(&self, path: &Path) -> bool {
        path == Path::new(POLICY_PATH) || self.queue.guarded.covers(path, false)
    }

    fn fault(&self) -> Option<String> {
        let QueueSettings { slots, retries, remote, .. } = &self.queue;
        let is_name = |name: &str| {
            name.starts_with(char::is_alphanumeric)
                && name.chars().all(|c| c.is_alphanumeric() || "-_./".contains(c))
        };
        if slots.get() > MAX_SLOTS {
            return Some(format!("`slots` is {slots}, and the limit is {MAX_SLOTS}"));
        }
        if *retries > MAX_RETRIES {
            return Some(format!("`retries` is {retries}, and the limit is {MAX_RETRIES}"));
        }
        if self.checks.len() > MAX_CHECKS {
            return Some(format!(
                "it has {} checks, and the limit is {MAX_CHECKS}",
                self.checks.len()
            ));
        }
        if let Some(remote) = remote.as_ref().filter(|remote| !is_name(remote)) {
            return Some(format!(
                "`remote` must be the name of a git remote, such as \"origin\", not {remote:?}"
            ));
        }
        let mut names = HashSet::new();
        self.checks.iter().find_map(|Check { name, run, timeout, .. }| {
            let fault = match () {
                () if name.trim().is_empty() => "has an empty `name`",
                () if !names.insert(name) => "is there twice; each check needs its own `name`",
                () if run.trim().is_empty() => "has an empty `run`",
                () if run.contains('\0') => "has a NUL character in `run`",
                () if timeout.is_zero() => "has a `timeout` of 0, which no run could meet",
                () => return None,
            };
            Some(format!("the check {name:?} {fault}"))
        })
    }
}
