//! The commands that offer a head or wait on one: `submit`, `enqueue`, `wait` and `check`.

use std::ffi::OsString;
use std::time::{Duration, Instant};

use clap::Args;

use super::context::Context;
use super::control::Which;
use super::progress::Reporter;
use super::verdict::Report;
use super::{forecast, rehearsal};
use crate::base::{Error, Exit, Result};
use crate::driver::{Driver, RemovalOptions};
use crate::git::Branch;
use crate::queue::{Request, SubmissionId};

/// What to queue, and on what terms.
#[derive(Debug, Args)]
pub struct Offering {
    /// The branch to land on [default: the standing submission's, `git config weir.target`, origin/HEAD, main or master]
    target: Option<OsString>,
    /// Queue a rejected head again
    #[arg(long)]
    retry: bool,
    /// Land only after this submission has; can be repeated
    #[arg(long, value_name = "ID")]
    after: Vec<SubmissionId>,
    /// Go ahead of submissions with a lower number [default: 0]
    #[arg(long, value_name = "N", allow_negative_numbers = true)]
    priority: Option<i32>,
    /// The message of the merge or squash commit
    #[arg(long, short, value_name = "TEXT", allow_hyphen_values = true, value_parser = message)]
    message: Option<String>,
}

fn message(text: &str) -> Result<String, &'static str> {
    if text.trim().is_empty() { Err("a message cannot be empty") } else { Ok(text.into()) }
}

impl Offering {
    fn request(self, keep: Option<bool>) -> Request {
        let Self { target, retry, after, priority, message } = self;
        let agent = std::env::var_os("WEIR_AGENT")
            .filter(|name| !name.is_empty())
            .map(|name| name.to_string_lossy().into());
        Request { target: target.map(Branch::new), retry, keep, priority, after, message, agent }
    }
}

/// How long to wait.
#[derive(Debug, Args)]
pub struct Patience {
    /// Exit 5 if still undecided after this long, such as 90s or 9m; 0 looks once [default: none]
    #[arg(long, value_name = "DURATION", env = "WEIR_TIMEOUT", hide_env_values = true, value_parser = timeout)]
    timeout: Option<Timeout>,
}

/// A time limit, or none for an empty variable.
#[derive(Clone, Copy, Debug)]
struct Timeout(Option<Duration>);

fn timeout(text: &str) -> Result<Timeout, String> {
    let length = (!text.is_empty()).then(|| humantime::parse_duration(text)).transpose();
    length
        .map(Timeout)
        .map_err(|cause| format!("{cause}; write a duration such as 0, 90s, 9m or 1h30m"))
}

impl Patience {
    fn deadline(&self) -> Option<Instant> {
        Instant::now().checked_add(self.timeout?.0?)
    }
}

/// How to remove a worktree.
#[derive(Debug, Args)]
pub struct Removal {
    /// Remove through this worktree profile: git, worktrunk, riftri, or your own [default: the policy's, else detected]
    #[arg(long, value_name = "NAME")]
    pub profile: Option<String>,
    /// Let the profile's tool run hooks that you have not approved
    #[arg(long, short)]
    yes: bool,
}

impl From<Removal> for RemovalOptions {
    fn from(Removal { profile, yes }: Removal) -> Self {
        Self { profile, yes }
    }
}

/// `weir submit`.
#[derive(Debug, Args)]
pub struct Submit {
    /// Return once the head is queued; run `submit` again to wait and to remove
    #[arg(long)]
    no_wait: bool,
    #[command(flatten)]
    patience: Patience,
    /// Keep the worktree after the landing; remembered until --remove
    #[arg(long, visible_alias = "no-remove", overrides_with = "remove")]
    keep: bool,
    /// Undo an earlier --keep
    #[arg(long)]
    remove: bool,
    /// Forecast conflicts with the target and with queued work, and change nothing
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    offering: Offering,
    #[command(flatten)]
    pub removal: Removal,
}

impl Submit {
    /// Runs the driver.
    pub fn run(self, context: &Context) -> Result<Exit> {
        let deadline = self.patience.deadline();
        let request = self.offering.request((self.keep || self.remove).then_some(self.keep));
        if self.dry_run {
            let (queue, checkout) = context.worktree()?;
            return Ok(forecast::give(context, &queue.forecast(&checkout, &request)?));
        }
        let (queue, place) = context.place()?;
        let reporter = Reporter::new(context);
        let driver = Driver {
            queue: &queue,
            options: self.removal.into(),
            narrate: &|line| reporter.say(line),
        };
        let outcome =
            match self.no_wait {
                true => driver
                    .submit_only(&place, &request, &mut |progress| reporter.warn_only(progress)),
                false => driver
                    .submit(&place, &request, deadline, &mut |progress| reporter.show(progress)),
            };
        drop(reporter);
        let outcome = outcome?;
        Report::new(context, &outcome.followed, Some(outcome.worktree), "submit").give(context);
        Ok(outcome.exit)
    }
}

/// `weir enqueue`.
pub fn enqueue(context: &Context, offering: Offering) -> Result<Exit> {
    let (queue, checkout) = context.worktree()?;
    let id = queue.offer(&checkout, &offering.request(None), &|_| Ok(()))?.id;
    let followed = queue.glance(id, &mut |progress| Reporter::new(context).warn_only(progress))?;
    Report::new(context, &followed, None, &format!("wait {}", id.0)).give(context);
    Ok(followed.exit_without_wait())
}

/// `weir wait`.
#[derive(Debug, Args)]
pub struct Wait {
    /// A submission, or the target of this worktree's [default: this worktree's latest]
    #[arg(value_name = "ID|TARGET")]
    which: Option<OsString>,
    #[command(flatten)]
    patience: Patience,
}

impl Wait {
    /// Waits, and leaves the worktree alone.
    pub fn run(self, context: &Context) -> Result<Exit> {
        let deadline = self.patience.deadline();
        let id = self.which.as_ref().and_then(|word| word.to_str()?.parse().ok());
        let (queue, mut submission) = Which { id }.find(context)?;
        if let Some(target) = self.which.filter(|_| id.is_none()).map(Branch::new) {
            let none = || {
                Error::refused(
                    "no-submission",
                    format!("this worktree has submitted nothing to `{target}`"),
                )
                .next("weir status")
            };
            submission = queue
                .store()
                .read(|records| records.latest_to(&submission.offer.place, &target))?
                .ok_or_else(none)?;
        }
        let reporter = Reporter::new(context);
        let followed =
            queue.follow(submission.id, deadline, &mut |progress| reporter.show(progress));
        drop(reporter);
        let followed = followed?;
        Report::new(context, &followed, None, &format!("wait {}", followed.submission.id.0))
            .give(context);
        Ok(followed.exit())
    }
}

/// `weir check`.
#[derive(Debug, Args)]
pub struct Check {
    /// The branch to check on [default: as for submit]
    target: Option<OsString>,
    #[command(flatten)]
    patience: Patience,
}

impl Check {
    /// Has the head checked.
    pub fn run(self, context: &Context) -> Result<Exit> {
        let deadline = self.patience.deadline();
        let (queue, checkout) = context.worktree()?;
        Ok(rehearsal::give(
            context,
            &queue.rehearse(&checkout, self.target.map(Branch::new), deadline)?,
        ))
    }
}
