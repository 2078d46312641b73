//! The runner's event loop, and the three ways to start it.

use std::ffi::OsString;
use std::io::{BufRead, BufReader, Read};
use std::os::fd::AsFd;
use std::os::unix::fs::MetadataExt;
use std::os::unix::net::UnixListener;
use std::path::Path;
use std::time::Duration;

use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use tokio::sync::mpsc::{UnboundedReceiver, unbounded_channel};

use super::clients::{self, Client, Clients};
use super::shop::Shop;
use super::tick::{self, Runner};
use crate::base::{Error, Exit, IoContext, Result, process};
use crate::git::Repo;
use crate::queue::checks::Ending;
use crate::queue::link::{self, Hello, Intent, SETTLED, Starting};
use crate::queue::planner::TrialId;
use crate::queue::store::{RunnerFacts, Store};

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
enum Tenure {
    /// When nothing is undecided, or nobody waits and only a person can help.
    UntilIdle,
    /// When nothing runs and nothing is about to.
    UntilSettled,
    /// Never.
    Resident,
}

/// Why a runner ended.
enum Stop {
    /// Its work is done, as of this event.
    Done(i64),
    /// This newer executable takes over.
    HandOver(OsString),
    /// `weir run` takes over, or the repository has gone.
    Dismissed,
    Signal(u8),
}

/// The detached runner, whose standard input is the socket that its starter listens on.
pub fn run_detached(repo: &Repo) -> Result<Exit> {
    let stdin = std::io::stdin();
    let listener =
        UnixListener::from(stdin.as_fd().try_clone_to_owned().trying_to("take over the socket")?);
    // A second descriptor would keep the socket open after the runner has stopped listening.
    std::fs::File::open("/dev/null")
        .and_then(|null| Ok(rustix::stdio::dup2_stdin(null)?))
        .trying_to("close standard input")?;
    serve(repo, listener, Tenure::UntilIdle)
}

/// `weir run`: takes over from any detached runner, and stays until a signal.
pub fn run_resident(repo: &Repo) -> Result<Exit> {
    let starting = Starting::begin(repo)?;
    if let Some(mut stream) = link::connect(repo) {
        if let Some(RunnerFacts { pid, resident: true, .. }) =
            Store::new(repo.state_dir()).read(|records| records.last_runner())?
        {
            return Err(Error::refused(
                "runner-busy",
                format!("`weir run` is running already, as process {pid}"),
            )
            .next("weir status"));
        }
        Hello::new(Intent::Replace)?.send(&stream);
        // The end of the stream is the answer.
        let _ = stream.read_to_end(&mut Vec::new());
    }
    let listener = starting.listen()?;
    drop(starting);
    serve(repo, listener, Tenure::Resident)
}

/// `weir step`: returns once all that is queued is decided or held, whichever runner does the work.
pub fn run_until_settled(repo: &Repo) -> Result<Exit> {
    loop {
        let starting = Starting::begin(repo)?;
        let Some(stream) = link::connect(repo) else {
            let listener = starting.listen()?;
            drop(starting);
            return serve(repo, listener, Tenure::UntilSettled);
        };
        drop(starting);
        Hello::new(Intent::Drain)?.send(&stream);
        if BufReader::new(stream).lines().map_while(Result::ok).any(|line| line == SETTLED) {
            return Ok(Exit::Done);
        }
    }
}

fn serve(repo: &Repo, listener: UnixListener, tenure: Tenure) -> Result<Exit> {
    // Each waiter takes a descriptor, and the usual soft limit is 1,024.
    let files = rustix::process::getrlimit(rustix::process::Resource::Nofile);
    let raised = files.maximum.unwrap_or(u64::MAX).min(12_000).max(files.current.unwrap_or(0));
    let _ = rustix::process::setrlimit(
        rustix::process::Resource::Nofile,
        rustix::process::Rlimit { current: Some(raised), ..files },
    );

    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()
        .trying_to("start the runner")?;
    let stop = runtime.block_on(attend(repo, listener, tenure));
    // This closes the socket, and then waits for the checks to end.
    drop(runtime);
    let store = Store::new(repo.state_dir());
    let successor = match stop? {
        Stop::Signal(number) => return Ok(Exit::Signal(number)),
        Stop::Dismissed => return Ok(Exit::Done),
        Stop::HandOver(executable) => Some(executable),
        // Whoever wrote to the store since the last tick may have called just before the socket closed.
        Stop::Done(seen)
            if store.read(|records| {
                Ok(records.last_event()? > seen && records.queue_length()? > 0)
            })? =>
        {
            Some(process::own_executable()?.into())
        }
        Stop::Done(_) => None,
    };
    if let Some(executable) = successor {
        link::call(repo, &Hello { executable, ..Hello::new(Intent::Wake)? })?;
    }
    if store.exists() {
        tick::expire(&store)?;
    }
    Ok(Exit::Done)
}

async fn attend(repo: &Repo, listener: UnixListener, tenure: Tenure) -> Result<Stop> {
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
        let numbers = |version: &str| {
            version.split(['.', '-']).map_while(|part| part.parse::<u32>().ok()).collect::<Vec<_>>()
        };
        numbers(&hello.version) > numbers(env!("CARGO_PKG_VERSION"))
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
