//! Sleeps until the runner has news, and starts another runner when one dies.

use std::io::Read;
use std::os::unix::net::UnixStream;
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, Timespec, poll};

use super::link::{self, Hello, Intent};
use crate::base::signals::Catching;
use crate::base::{Error, IoContext, Recovery, Result, text};
use crate::git::Repo;

/// Even the shortest wait gives the runner this long for its first look, which may bring a verdict.
const FIRST_LOOK: Duration = Duration::from_secs(2);
/// Runners that may die in a row, without a word, before the waiter gives up.
const SILENT_DEATHS: u32 = 5;

/// Why a waiter woke.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Woken {
    /// The store may have changed.
    News,
    /// The runner's values of these `pass_env` variables are not this process's.
    EnvironmentDiffers(Vec<String>),
    /// The deadline passed.
    TimedOut,
    /// This signal came.
    Signal(u8),
}

/// A line to the runner.
pub struct Waiter<'a> {
    repo: &'a Repo,
    hello: Hello,
    began: Instant,
    signals: Catching,
    stream: Option<UnixStream>,
    /// What has come of the runner's first line; `None` once all of it has.
    answer: Option<Vec<u8>>,
    silent_deaths: u32,
}

impl<'a> Waiter<'a> {
    /// A waiter that calls the runner when it first has to wait.
    pub fn new(repo: &'a Repo, hello: Hello) -> Result<Self> {
        let (began, signals) = (Instant::now(), Catching::begin()?);
        Ok(Self {
            repo,
            hello,
            began,
            signals,
            stream: None,
            answer: Some(Vec::new()),
            silent_deaths: 0,
        })
    }

    /// Whether a runner has acted on the store since the wait began. Until then a hold may be stale.
    pub fn is_current(&self) -> bool {
        self.answer.is_none()
    }

    /// Asks for news of another submission from now on.
    pub fn turn_to(&mut self, id: super::SubmissionId) {
        if self.hello.about.replace(id) != Some(id) {
            self.stream = None;
        }
    }

    /// Sleeps until something happens.
    pub fn sleep(&mut self, deadline: Option<Instant>) -> Result<Woken> {
        self.hello.brief = deadline.is_some_and(|at| at < self.began + FIRST_LOOK);
        let deadline =
            deadline.map(|at| if self.is_current() { at } else { at.max(self.began + FIRST_LOOK) });
        let mut stream = match self.stream.take() {
            Some(stream) => stream,
            None => link::call(self.repo, &self.hello)?,
        };
        let left = deadline.map(|at| at.saturating_duration_since(Instant::now()));
        let timeout = left.and_then(|left| Timespec::try_from(left).ok());
        let mut sources =
            [PollFd::new(&stream, PollFlags::IN), PollFd::new(&self.signals, PollFlags::IN)];
        let ready = rustix::io::retry_on_intr(|| poll(&mut sources, timeout.as_ref()))
            .trying_to("wait for the runner")?;
        if let Some(signal) = self.signals.caught() {
            return Ok(Woken::Signal(signal));
        }
        if ready == 0 || left == Some(Duration::ZERO) {
            self.stream = Some(stream);
            return Ok(Woken::TimedOut);
        }
        let mut received = [0; 4096];
        match stream.read(&mut received) {
            Ok(length @ 1..) => {
                (self.stream, self.silent_deaths, self.hello.intent) =
                    (Some(stream), 0, Intent::Wake);
                Ok(self.hear(&received[..length]))
            }
            _ if self.silent_deaths < SILENT_DEATHS => {
                self.silent_deaths += 1;
                Ok(Woken::News)
            }
            _ => Err(self.runner_failed()),
        }
    }

    fn hear(&mut self, received: &[u8]) -> Woken {
        self.answer.iter_mut().for_each(|answer| answer.extend(received));
        let whole = self.answer.take_if(|answer| answer.contains(&b'\n')).unwrap_or_default();
        let names: Vec<_> =
            String::from_utf8_lossy(&whole).split_whitespace().map(String::from).collect();
        if names.is_empty() { Woken::News } else { Woken::EnvironmentDiffers(names) }
    }

    fn runner_failed(&self) -> Error {
        let path = link::runner_log(self.repo);
        let log = text::plain(&std::fs::read(&path).unwrap_or_default());
        let last = log.rsplit_once("error: ").map_or("it left no message", |(_, cause)| cause);
        let message = format!(
            "the runner keeps dying: {last}\nThe submission stands. The runner's log: {}",
            path.display()
        );
        Error::operational("runner-failed", message)
            .phase("wait")
            .recovery(Recovery::Inspect)
            .next("weir doctor")
    }
}
