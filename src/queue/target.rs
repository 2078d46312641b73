//! A target branch as it stands now: where it lives, its tip and its policy.

use std::ffi::OsString;
use std::sync::Arc;

use super::policy::{Found, POLICY_PATH, Policy};
use crate::base::{Error, Result, text};
use crate::git::{Branch, Config, Objects, Oid, Repo};

/// Where a target lives.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Location {
    /// The branch.
    pub branch: Branch,
    /// The remote whose branch is the real one, if it is not the local branch.
    pub remote: Option<String>,
    /// Its tip; for a remote, as last fetched.
    pub tip: Oid,
}

/// A target that can take work: it has a policy with checks.
#[derive(Clone, Debug)]
pub struct Target {
    /// Where it lives.
    pub at: Location,
    /// The policy of its tip.
    pub policy: Arc<Policy>,
    /// The blob that the policy came from.
    pub policy_blob: Oid,
}

/// The ref that holds what was last fetched of a remote's branch.
pub fn tracking_ref(remote: &str, branch: &Branch) -> OsString {
    branch.under(&format!("refs/remotes/{remote}/"))
}

impl Location {
    /// Finds a branch. The local branch's policy says whether a remote's is the real one.
    pub fn find(objects: &Objects, branch: &Branch) -> Result<Self> {
        let unknown = || {
            Error::usage("unknown-branch", format!("there is no branch `{branch}`"))
                .next("git branch --list")
        };
        if !branch.is_well_formed() {
            return Err(unknown());
        }
        let remote_named_by = |tip: &Option<Oid>| -> Result<_> {
            Ok(match tip.as_ref().map(|tip| Policy::at(objects, tip)).transpose()? {
                Some(Found::Valid(policy, _)) => Some(policy.queue.remote),
                _ => None,
            })
        };
        let local = objects.resolve(branch.to_ref())?;
        let remote = match remote_named_by(&local)? {
            Some(remote) => remote,
            // A clone whose own branch is missing, or older than the policy.
            None => remote_named_by(&objects.resolve(tracking_ref("origin", branch))?)?.flatten(),
        };
        let fetched = remote
            .as_ref()
            .map(|remote| objects.resolve(tracking_ref(remote, branch)))
            .transpose()?;
        Ok(Self {
            branch: branch.clone(),
            remote,
            tip: fetched.flatten().or(local).ok_or_else(unknown)?,
        })
    }

    /// The branch that work goes to when none is named, if there is an obvious one.
    pub fn default_branch(
        repo: &Repo,
        objects: &Objects,
        config: &Config,
    ) -> Result<Option<Branch>> {
        if let Some(name) = config.get("weir.target") {
            return Ok(Some(Branch::new(text::path_of(name))));
        }
        if objects.resolve("refs/remotes/origin/HEAD")?.is_some()
            && let Some(full) = repo.git().symbolic_ref("refs/remotes/origin/HEAD")?
            && let Some(name) = full.strip_prefix(b"refs/remotes/origin/")
        {
            return Ok(Some(Branch::new(text::path_of(name))));
        }
        let existing = |name| {
            objects.resolve(Branch::new(name).to_ref()).map(|tip| tip.map(|_| Branch::new(name)))
        };
        Ok(existing("main")?.xor(existing("master")?))
    }

    /// The tip's policy, or `None` if it has no policy file. A broken one is an error.
    pub fn policy(&self, objects: &Objects) -> Result<Option<(Policy, Oid)>> {
        match Policy::at(objects, &self.tip)? {
            Found::Missing => Ok(None),
            Found::Valid(policy, blob) => Ok(Some((*policy, blob))),
            Found::Invalid(cause) => {
                Err(self.needs_repair("policy-invalid", &format!("is not valid: {cause}")))
            }
        }
    }

    fn needs_repair(&self, code: &'static str, fault: &str) -> Error {
        let message =
            format!("{POLICY_PATH} on {self} {fault}\nMend it, and commit it to {self} directly.");
        Error::refused(code, message)
            .next(format!("git commit -m 'Mend the weir policy' -- {POLICY_PATH}"))
    }
}

impl std::fmt::Display for Location {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match &self.remote {
            Some(remote) => write!(f, "{remote}/{}", self.branch),
            None => self.branch.fmt(f),
        }
    }
}

impl Target {
    /// Reads a target, or says what to do about its policy.
    pub fn read(objects: &Objects, at: Location) -> Result<Self> {
        match (at.policy(objects)?, &at.remote) {
            (Some((policy, _)), _) if policy.checks.is_empty() => {
                Err(at.needs_repair("no-checks", "has no [[check]]"))
            }
            (Some((policy, policy_blob)), _) => Ok(Self { at, policy: policy.into(), policy_blob }),
            (None, Some(remote)) => {
                let message =
                    format!("{at} has no {POLICY_PATH} yet; push the commit that adds it");
                Err(Error::refused("no-policy", message)
                    .next(format!("git push {remote} {}", text::quote(&at.branch))))
            }
            (None, None) => Err(Error::refused(
                "no-policy",
                format!(
"{at} has no {POLICY_PATH}, so nothing says what must pass\nWrite one, and commit it to {at} directly."),
            )
            .next("weir init")),
        }
    }
}
