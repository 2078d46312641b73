//! A git process that stays, and answers one request after another.

use std::io::{BufRead, BufReader, Read, Write};
use std::process::{Child, ChildStdin, ChildStdout, Stdio};
use std::sync::{Mutex, PoisonError};
use std::time::Instant;

use super::Git;
use super::names::unexpected;
use crate::base::{IoContext, Result, process};

/// Answers in microseconds where a new process takes milliseconds. It starts with the first request.
#[derive(Debug)]
pub(super) struct Talk {
    git: Git,
    words: &'static str,
    session: Mutex<Option<Session>>,
}

/// The running process.
#[derive(Debug)]
pub(super) struct Session {
    child: Child,
    requests: ChildStdin,
    replies: BufReader<ChildStdout>,
}

impl Talk {
    pub fn new(git: Git, words: &'static str) -> Self {
        Self { git, words, session: Mutex::new(None) }
    }

    /// Has the process to itself for one exchange.
    pub fn exchange<T>(&self, exchange: impl FnOnce(&mut Session) -> Result<T>) -> Result<T> {
        let mut held = self.session.lock().unwrap_or_else(PoisonError::into_inner);
        let mut session = held.take().map_or_else(|| self.start(), Ok)?;
        // After a failure the stream may be out of step, so the session is not put back.
        let answer = exchange(&mut session)?;
        *held = Some(session);
        Ok(answer)
    }

    /// Ends the process.
    pub fn hang_up(&self) {
        self.session.lock().unwrap_or_else(PoisonError::into_inner).take();
    }

    fn start(&self) -> Result<Session> {
        let mut command = self.git.call(self.words).into_command();
        let began = Instant::now();
        let spawned =
            command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn();
        let mut child = spawned.trying_to("run git")?;
        process::trace(&command, began);
        let (requests, replies) =
            child.stdin.take().zip(child.stdout.take()).ok_or_else(|| unexpected("pipes", b""))?;
        Ok(Session { child, requests, replies: BufReader::new(replies) })
    }
}

impl Session {
    /// Sends a request, and returns the first line of the reply.
    pub fn ask(&mut self, request: &[u8]) -> Result<Vec<u8>> {
        let mut reply = Vec::new();
        let sent = self.requests.write_all(request);
        sent.and_then(|()| self.replies.read_until(b'\n', &mut reply)).trying_to("talk to git")?;
        Ok(reply)
    }

    /// Reads this many more bytes of the reply, and the line end that follows them.
    pub fn read_body(&mut self, length: usize) -> Result<Vec<u8>> {
        let mut bytes = vec![0; length + 1];
        self.replies.read_exact(&mut bytes).trying_to("read from git")?;
        bytes.pop();
        Ok(bytes)
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
