//! The runner's event loop.

use std::ffi::OsString;
use std::os::unix::fs::MetadataExt;
use std::os::unix::net::UnixListener;
use std::path::Path;
use std::time::Duration;

use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use tokio::sync::mpsc::{UnboundedReceiver, unbounded_channel};

use super::clients::{self, Client, Clients};
use super::shop::Shop;
use super::tick::{self, Runner};
use crate::base::{IoContext, Result, process};
use crate::git::Repo;
use crate::queue::checks::Ending;
use crate::queue::link::{Hello, Intent};
use crate::queue::planner::TrialId;
use crate::queue::store::RunnerFacts;

/// Trials between two rounds of deleting what has expired, in a runner that never gets idle.
const TRIALS_BETWEEN_EXPIRIES: u64 = 50;

/// Pins are gathered for this long, so a burst takes few git calls and a quick check needs none.
const PIN_EVERY: Duration = Duration::from_millis(200);

/// Something that the runner must act on.
pub enum Message {
    Arrived(u64, Client),
    Left(u64),
    /// A check has started.
    Progress,
    Ended(TrialId, Result<Ending>),
    Signal(u8),
}

/// When a runner ends by itself.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Tenure {
    /// When nothing is undecided, or nobody waits and only a person can help.
    UntilIdle,
    /// When nothing runs and nothing is about to.
    UntilSettled,
    /// Never.
    Resident,
}

/// Why a runner ended.
pub enum Stop {
    /// Its work is done, as of this event.
    Done(i64),
    /// This newer executable takes over.
    HandOver(OsString),
    /// `weir run` takes over, or the repository has gone.
    Dismissed,
    Signal(u8),
}

/// Serves the callers of a socket until there is a reason to stop.
pub async fn attend(repo: &Repo, listener: UnixListener, tenure: Tenure) -> Result<Stop> {
    let (sender, messages) = unbounded_channel();
    let mut signals = signal_hook::iterator::Signals::new([SIGINT, SIGTERM, SIGHUP])
        .trying_to("handle signals")?;
    let to_runner = sender.clone();
    std::thread::spawn(move || {
        signals.forever().try_for_each(|number| to_runner.send(Message::Signal(number as u8)).ok())
    });
    let listener =
        listener.set_nonblocking(true).and_then(|()| tokio::net::UnixListener::from_std(listener));
    tokio::spawn(clients::accept(listener.trying_to("listen")?, sender.clone()));

    let runner = Runner::new(Shop::open(repo, sender)?)?;
    let facts = RunnerFacts {
        pid: std::process::id(),
        version: env!("CARGO_PKG_VERSION").into(),
        resident: tenure == Tenure::Resident,
    };
    runner.shop.store.note(|records| records.set_runner(&facts))?;
    let executable = process::own_executable()?;
    Server {
        runner,
        messages,
        clients: Clients::default(),
        tenure,
        build: build_of(&executable),
        probe: tenure != Tenure::UntilIdle,
    }
    .run()
    .await
}

struct Server {
    runner: Runner,
    messages: UnboundedReceiver<Message>,
    clients: Clients,
    tenure: Tenure,
    /// Tells whether an upgrade has replaced the executable.
    build: Option<(u64, i64, i64)>,
    probe: bool,
}

impl Server {
    async fn run(mut self) -> Result<Stop> {
        let mut pin_at = PIN_EVERY;
        loop {
            let store = self.runner.shop.store.clone();
            if !store.exists() {
                return Ok(Stop::Dismissed);
            }
            let (seen, began) =
                (store.read(|records| records.last_event())?, self.runner.shop.now());
            self.runner.tick(std::mem::take(&mut self.probe))?;
            // Whoever is told that a head is queued, and then leaves, may delete its branch.
            if self.clients.any_about_to_leave() {
                self.runner.pin()?;
            }
            self.clients.publish(&self.runner.shop, self.runner.is_settled())?;
            let is_done = match self.tenure {
                Tenure::UntilIdle => {
                    self.runner.is_empty()
                        || self.clients.connected.is_empty() && self.runner.awaits_a_person()
                }
                Tenure::UntilSettled => self.runner.is_settled(),
                Tenure::Resident => false,
            };
            // Events of the tick's own making call for one more, which is quiet.
            let is_quiet = store.read(|records| records.last_event())? == seen;
            let mut pause =
                if is_done { Some(Duration::ZERO) } else { self.runner.next_tick(began) };
            let now = self.runner.shop.now();
            if is_done || now >= pin_at {
                self.runner.pin()?;
                pin_at = now + PIN_EVERY;
            } else {
                pause = pause.into_iter().chain([pin_at - now]).min();
            }
            match self.receive(pause).await? {
                Received::Stop(stop) => return Ok(stop),
                Received::Nothing if is_done && is_quiet => return Ok(Stop::Done(seen)),
                _ => {}
            }
        }
    }

    /// Waits for a message, and takes in all that have come.
    async fn receive(&mut self, pause: Option<Duration>) -> Result<Received> {
        // A tick blocks the thread. A connection needs one turn to be accepted and one to be read.
        for _ in 0..3 {
            tokio::task::yield_now().await;
        }
        let mut next = match pause {
            Some(Duration::ZERO) => self.messages.try_recv().ok(),
            Some(pause) => tokio::time::timeout(pause, self.messages.recv()).await.ok().flatten(),
            None => self.messages.recv().await,
        };
        let received = if next.is_some() { Received::Messages } else { Received::Nothing };
        while let Some(message) = next {
            match message {
                Message::Signal(number) => return Ok(Received::Stop(Stop::Signal(number))),
                Message::Arrived(_, client) if client.hello.intent == Intent::Replace => {
                    return Ok(Received::Stop(Stop::Dismissed));
                }
                Message::Arrived(_, client) if self.is_outdated(&client.hello) => {
                    return Ok(Received::Stop(Stop::HandOver(client.hello.executable)));
                }
                Message::Arrived(number, client) => {
                    self.probe |= client.hello.intent != Intent::Wake;
                    self.clients.connected.insert(number, client);
                }
                Message::Left(number) => drop(self.clients.connected.remove(&number)),
                Message::Progress => {}
                Message::Ended(trial, ending) => {
                    self.runner.finish(trial, ending)?;
                    if trial.0 % TRIALS_BETWEEN_EXPIRIES == 0 {
                        tick::expire(&self.runner.shop.store)
                            .unwrap_or_else(|error| tracing::warn!("{error}"));
                    }
                }
            }
            next = self.messages.try_recv().ok();
        }
        Ok(received)
    }

    fn is_outdated(&self, hello: &Hello) -> bool {
        let version = |text| semver::Version::parse(text).ok();
        version(&hello.version) > version(env!("CARGO_PKG_VERSION"))
            || process::own_executable().is_ok_and(|executable| build_of(&executable) != self.build)
    }
}

enum Received {
    Nothing,
    Messages,
    Stop(Stop),
}

fn build_of(executable: &Path) -> Option<(u64, i64, i64)> {
    executable.metadata().ok().map(|file| (file.ino(), file.mtime(), file.mtime_nsec()))
}
