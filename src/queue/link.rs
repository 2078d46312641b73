//! The socket between commands and the runner, and the start of a runner on demand.
//!
//! A caller writes to the store first, then sends one line, [`Hello`]. The runner answers with one
//! line once it has acted on the store, and with one more whenever there is news for that caller.
//! The end of the stream means that the runner has gone.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, Write};
use std::os::fd::OwnedFd;
use std::os::unix::fs::{OpenOptionsExt, PermissionsExt};
use std::os::unix::net::{SocketAddr, UnixListener, UnixStream};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::SubmissionId;
use crate::base::lock::Lock;
use crate::base::{IoContext, Result, dirs, process};
use crate::git::Repo;

/// The background job that is the detached runner.
pub const RUNNER_JOB: &str = "runner";
/// The answer to [`Intent::Drain`].
pub const SETTLED: &str = "!settled";
const SOCKET: &str = "runner.sock";

/// What a caller wants of the runner.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Intent {
    /// Act on the store.
    #[default]
    Wake,
    /// Also try again, now, whatever is held.
    Probe,
    /// Also say when there is nothing more to do.
    Drain,
    /// Make way for the caller.
    Replace,
}

/// A caller's first line.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Hello {
    /// What it wants.
    pub intent: Intent,
    /// The submission that it wants news of; `None` for all news.
    pub about: Option<SubmissionId>,
    /// Whether it leaves as soon as it is answered.
    pub brief: bool,
    /// Its version of weir. An older runner hands over.
    pub version: String,
    /// The executable to hand over to.
    pub executable: OsString,
    /// The policy's `pass_env`.
    pub pass_env: Vec<String>,
    /// Hashes of its own values of those variables. The answer names those that differ from the runner's.
    pub digests: BTreeSet<(String, String)>,
}

impl Hello {
    /// A greeting from this executable.
    pub fn new(intent: Intent) -> Result<Self> {
        let (version, executable) =
            (env!("CARGO_PKG_VERSION").into(), process::own_executable()?.into());
        Ok(Self { intent, version, executable, ..Self::default() })
    }

    /// Sends the line. If the runner has just gone, the caller learns so when it reads.
    pub fn send(&self, mut stream: &UnixStream) {
        let _ = stream
            .write_all(format!("{}\n", serde_json::to_string(self).unwrap_or_default()).as_bytes());
    }
}

/// Connects to the repository's runner, if there is one.
pub fn connect(repo: &Repo) -> Option<UnixStream> {
    by_short_path(&repo.state_dir(), |path| UnixStream::connect(path)).ok()
}

/// Greets the repository's runner, starting one if there is none.
pub fn call(repo: &Repo, hello: &Hello) -> Result<UnixStream> {
    let stream = match connect(repo) {
        Some(stream) => stream,
        None => {
            let starting = Starting::begin(repo)?;
            connect(repo).map_or_else(|| starting.detach(hello.executable.as_ref()), Ok)?
        }
    };
    hello.send(&stream);
    Ok(stream)
}

/// The file to which detached runners write their errors and traces.
pub fn runner_log(repo: &Repo) -> PathBuf {
    repo.state_dir().join("runner.log")
}

/// The right to put a new socket in place.
pub struct Starting<'a> {
    repo: &'a Repo,
    _lock: Lock,
}

impl<'a> Starting<'a> {
    /// Waits until nobody else is starting a runner.
    pub fn begin(repo: &'a Repo) -> Result<Self> {
        Ok(Self { repo, _lock: Lock::acquire(&repo.state_dir().join("start.lock"))? })
    }

    /// Listens on the repository's socket.
    pub fn listen(&self) -> Result<UnixListener> {
        let socket = self.repo.state_dir().join(SOCKET);
        dirs::delete(&socket)?;
        let listener = by_short_path(&self.repo.state_dir(), |path| UnixListener::bind(path))
            .on("listen on", &socket)?;
        fs::set_permissions(&socket, fs::Permissions::from_mode(0o600)).on("protect", &socket)?;
        Ok(listener)
    }

    /// Starts a runner with the socket as its standard input, so that nobody need wait for it to listen.
    fn detach(&self, executable: &Path) -> Result<UnixStream> {
        const LOG_BYTES: u64 = 1 << 20;
        let listener = self.listen()?;
        let stream = by_short_path(&self.repo.state_dir(), |path| UnixStream::connect(path))
            .trying_to("reach the runner")?;
        let path = runner_log(self.repo);
        if path.metadata().is_ok_and(|log| log.len() > LOG_BYTES) {
            dirs::delete(&path)?;
        }
        let log =
            File::options().append(true).create(true).mode(0o600).open(&path).on("open", &path)?;
        let mut runner = process::background(executable, RUNNER_JOB);
        process::detach(
            runner.arg(self.repo.common_dir()).stdin(OwnedFd::from(listener)).stderr(log),
        )?;
        Ok(stream)
    }
}

/// A socket's path may have about 100 bytes, so a deeper one is reached through a link.
fn by_short_path<T>(dir: &Path, open: impl Fn(&Path) -> io::Result<T>) -> io::Result<T> {
    if SocketAddr::from_pathname(dir.join(SOCKET)).is_ok() {
        return open(&dir.join(SOCKET));
    }
    let shortcut = tempfile::tempdir_in("/tmp")?;
    std::os::unix::fs::symlink(dir, shortcut.path().join("weir"))?;
    open(&shortcut.path().join("weir").join(SOCKET))
}
