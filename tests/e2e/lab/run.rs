//! Runs programs, and waits for what they print.

use std::ffi::OsStr;
use std::io::{BufRead, BufReader, Read};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::mpsc::{Receiver, RecvTimeoutError, Sender, channel};
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process_group};
use serde_json::Value;

/// Only a hang takes this long.
pub const PATIENCE: Duration = Duration::from_secs(120);

/// A command that is being put together.
pub struct Cmd {
    command: Command,
    input: Vec<u8>,
}

impl Cmd {
    pub(super) fn new(command: Command) -> Self {
        Self { command, input: Vec::new() }
    }

    pub fn arg(self, arg: impl AsRef<OsStr>) -> Self {
        self.args([arg])
    }

    pub fn args(mut self, args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        self.command.args(args);
        self
    }

    pub fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.command.env(name, value);
        self
    }

    pub fn stdin(mut self, input: impl Into<Vec<u8>>) -> Self {
        self.input = input.into();
        self
    }

    /// Runs it to its end.
    #[track_caller]
    pub fn run(self) -> Run {
        let label = format!(
            "{:?} {:?}",
            self.command.get_program(),
            self.command.get_args().collect::<Vec<_>>()
        );
        let output = assert_cmd::Command::from_std(self.command)
            .write_stdin(self.input)
            .timeout(PATIENCE)
            .output()
            .unwrap();
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        Run {
            label,
            code: code_of(output.status),
            stdout: text(&output.stdout),
            stderr: text(&output.stderr),
        }
    }

    /// Starts it, in a process group of its own.
    pub fn spawn(mut self) -> Running {
        let label = format!("{:?}", self.command.get_args().collect::<Vec<_>>());
        let command = self
            .command
            .process_group(0)
            .stdin(Stdio::null())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        let mut child = command.spawn().unwrap();
        let (sender, lines) = channel();
        forward(child.stdout.take().unwrap(), Stream::Out, sender.clone());
        forward(child.stderr.take().unwrap(), Stream::Err, sender);
        Running {
            child,
            lines,
            run: Run { label, code: 0, stdout: String::new(), stderr: String::new() },
        }
    }
}

fn code_of(status: ExitStatus) -> i32 {
    status.code().or(status.signal().map(|signal| -signal)).unwrap()
}

#[derive(Clone, Copy)]
enum Stream {
    Out,
    Err,
}

fn forward(pipe: impl Read + Send + 'static, stream: Stream, lines: Sender<(Stream, String)>) {
    std::thread::spawn(move || {
        for line in BufReader::new(pipe).split(b'\n').map_while(Result::ok) {
            let _ = lines.send((stream, format!("{}\n", String::from_utf8_lossy(&line))));
        }
    });
}

/// A program that has not been waited for.
pub struct Running {
    child: Child,
    lines: Receiver<(Stream, String)>,
    run: Run,
}

impl Running {
    /// Waits until it prints a line with these words, on either stream, and returns the line.
    #[track_caller]
    pub fn until(&mut self, words: &str) -> String {
        while let Some(line) = self.next_line() {
            if line.contains(words) {
                return line;
            }
        }
        panic!("it ended without saying {words:?}: {:#?}", self.run);
    }

    #[track_caller]
    fn next_line(&mut self) -> Option<String> {
        match self.lines.recv_timeout(PATIENCE) {
            Ok((stream, line)) => {
                *match stream {
                    Stream::Out => &mut self.run.stdout,
                    Stream::Err => &mut self.run.stderr,
                } += &line;
                Some(line)
            }
            Err(RecvTimeoutError::Disconnected) => None,
            Err(RecvTimeoutError::Timeout) => panic!("it hangs: {:#?}", self.run),
        }
    }

    /// Signals its whole process group.
    pub fn signal(&self, signal: Signal) {
        kill_process_group(Pid::from_child(&self.child), signal).unwrap();
    }

    /// Waits for its end.
    #[track_caller]
    pub fn finish(mut self) -> Run {
        while self.next_line().is_some() {}
        Run { code: code_of(self.child.wait().unwrap()), ..self.run }
    }
}

/// What a program did. A death by signal n has the code -n.
#[derive(Debug)]
pub struct Run {
    label: String,
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Run {
    #[track_caller]
    pub fn code(self, expected: i32) -> Self {
        assert_eq!(
            self.code, expected,
            "{}\n--- stdout\n{}--- stderr\n{}",
            self.label, self.stdout, self.stderr
        );
        self
    }

    /// Asserts that either stream has these words.
    #[track_caller]
    pub fn says(self, words: &str) -> Self {
        assert!(
            self.stdout.contains(words) || self.stderr.contains(words),
            "no {words:?} in {self:#?}"
        );
        self
    }

    /// Standard output, which must be exactly one document of schema 1.
    #[track_caller]
    pub fn json(&self) -> Value {
        let document: Value =
            serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error}: {self:#?}"));
        assert_eq!(document["schema"], 1, "{self:#?}");
        document
    }
}
