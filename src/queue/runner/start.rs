//! The three ways to start a runner, and what it leaves in order when it ends.

use std::io::{BufRead, BufReader, Read};
use std::os::fd::AsFd;
use std::os::unix::net::UnixListener;

use super::serve::{Stop, Tenure, attend};
use super::tick;
use crate::base::{Error, Exit, IoContext, Result, process};
use crate::git::Repo;
use crate::queue::link::{self, Hello, Intent, SETTLED, Starting};
use crate::queue::store::{RunnerFacts, Store};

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
