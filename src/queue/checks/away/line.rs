//! The line to a far shell: commands go in, and reports come back amid the check's output.
//!
//! Only a report counts as an answer. The exit code of the executor's command never does, since it
//! cannot tell a check's 255 or 137 from a lost connection or a killed job.

use std::fs::File;
use std::io::{self, PipeWriter, Write};
use std::process::{Command, ExitStatus};
use std::sync::mpsc::{self, Receiver, Sender};
use std::thread::Scope;
use std::time::{Duration, Instant};

use bstr::ByteSlice;

use crate::base::group::{Ending, GRACE, Group, Interrupter};
use crate::base::{Error, IoContext, Result, dirs, parallel, process, text};
use crate::queue::checks::execute::Execution;
use crate::queue::checks::log::{self, Log};

/// The report after which output is the check's, and not a login's greeting.
pub const STARTED: &str = "started";
/// How long the far side has to end its job, which takes [`GRACE`] at most, and to say so.
const PARTING: Duration = GRACE.saturating_mul(3);

/// Why the awaited report did not come.
#[derive(Debug)]
pub enum Silence {
    /// The runner no longer wants the answer.
    Cancelled,
    /// Time ran out.
    TimedOut,
    /// The shell is gone, or cannot go on, for this reason.
    Lost(String),
}

impl From<Error> for Silence {
    fn from(error: Error) -> Self {
        Self::Lost(error.to_string())
    }
}

/// Hands reports to whoever waits on the line. An empty one is the end of the output.
#[derive(Clone)]
struct Inbox {
    sender: Sender<String>,
    waker: Interrupter,
}

impl Inbox {
    fn post(&self, report: String) {
        let _ = self.sender.send(report);
        self.waker.interrupt();
    }
}

/// An open line.
pub struct Line<'scope, 'env> {
    scope: &'scope Scope<'scope, 'env>,
    execution: &'env Execution<'env>,
    group: Group,
    input: PipeWriter,
    inbox: Inbox,
    reports: Receiver<String>,
    check_started: bool,
    exit: Option<ExitStatus>,
}

/// Starts a command, lets `talk` use the line to it, and ends both the far job and the command.
pub fn hold<'env, T>(
    execution: &'env Execution<'env>,
    mut command: Command,
    token: &str,
    log: &'env mut Log,
    talk: impl FnOnce(&mut Line<'_, 'env>) -> Result<T, Silence>,
) -> Result<Result<T, Silence>> {
    let pipe = || io::pipe().trying_to("make a pipe");
    let ((source, input), (output, sink), (stop, going_on)) = (pipe()?, pipe()?, pipe()?);
    let complaints = tempfile::tempfile().trying_to("create a temporary file")?;
    command.stdin(source).stdout(sink);
    command.stderr(complaints.try_clone().trying_to("share a temporary file")?);
    let began = Instant::now();
    let group = Group::spawn_with_grace(&mut command, Some(execution.slot.lock()), PARTING)?;
    process::trace(&command, began);
    drop(command);
    execution.canceller.reaches(group.interrupter());
    let (sender, reports) = mpsc::channel();
    let inbox = Inbox { sender, waker: group.interrupter() };
    let heard = inbox.clone();
    let mut sorter = Sorter::new(token, log, move |report| heard.post(report));
    let (outcome, exit) = std::thread::scope(|scope| {
        let ended = inbox.clone();
        let pump = scope.spawn(move || {
            let pumped = log::pump(output, &stop, &mut sorter).and_then(|()| sorter.flush());
            ended.post(String::new());
            pumped
        });
        let mut line = Line {
            scope,
            execution,
            group,
            input,
            inbox,
            reports,
            check_started: false,
            exit: None,
        };
        let outcome = talk(&mut line);
        let exit = line.hang_up();
        drop(going_on);
        let pumped = parallel::join(pump);
        pumped.trying_to("write the check's log").map(|()| (outcome, exit))
    })?;
    Ok(outcome.map_err(|silence| match silence {
        Silence::Lost(cause) => Silence::Lost(explain(cause, exit, &complaints)),
        silence => silence,
    }))
}

impl Line<'_, '_> {
    /// Has the shell run a script, which it reads whole before it begins.
    pub fn say(&mut self, script: &[u8]) -> Result<()> {
        let script = [b"{\n", script, b"\n}\n"].concat();
        self.feed(move |mut input| input.write_all(&script).trying_to("reach the shell"))
    }

    /// Writes to the shell's input from another thread, so that a far side that hangs can still be left.
    pub fn feed(
        &mut self,
        write: impl FnOnce(PipeWriter) -> Result<()> + Send + 'static,
    ) -> Result<()> {
        let input = self.input.try_clone().trying_to("share a pipe")?;
        let inbox = self.inbox.clone();
        self.scope
            .spawn(move || write(input).map_err(|cause| inbox.post(format!("fault {cause}"))));
        Ok(())
    }

    /// Waits for the report that begins with `word`, and returns the rest of it.
    pub fn hear(&mut self, word: &str, limit: Option<Duration>) -> Result<String, Silence> {
        let deadline = limit.and_then(|limit| Instant::now().checked_add(limit));
        let report = loop {
            if self.execution.canceller.is_cancelled() {
                return Err(Silence::Cancelled);
            }
            if self.exit.is_some() {
                // Its last words may still be in the pipe.
                break self.reports.recv_timeout(GRACE).unwrap_or_default();
            }
            if let Ok(report) = self.reports.try_recv() {
                break report;
            }
            match self.group.wait(deadline)? {
                Ending::Exited(status) => self.exit = Some(status),
                Ending::TimedOut => return Err(Silence::TimedOut),
                Ending::Interrupted => {}
            }
        };
        match report.split_once(' ').unwrap_or((&report, "")) {
            (first, rest) if first == word => {
                self.check_started |= word == STARTED;
                Ok(rest.into())
            }
            ("fault", cause) => Err(Silence::Lost(cause.into())),
            _ => Err(Silence::Lost(
                if self.check_started { "the job was lost" } else { "the job did not start" }
                    .into(),
            )),
        }
    }

    /// Closes the shell's input, which ends a check, and returns how the command ended if it did so by itself.
    fn hang_up(self) -> Option<ExitStatus> {
        let Self { mut group, input, check_started, mut exit, .. } = self;
        drop(input);
        let deadline = Instant::now() + if check_started { PARTING } else { Duration::ZERO };
        while exit.is_none() {
            match group.wait(Some(deadline)) {
                Ok(Ending::Exited(status)) => exit = Some(status),
                Ok(Ending::Interrupted) => {}
                Ok(Ending::TimedOut) | Err(_) => break,
            }
        }
        group.terminate(GRACE);
        exit
    }
}

/// Adds the command's ending and the last of its complaints to a cause.
fn explain(cause: String, exit: Option<ExitStatus>, complaints: &File) -> String {
    const LINES: usize = 10;
    let said = text::plain(&dirs::read_end(complaints, 16 << 10).unwrap_or_default());
    let lines: Vec<_> = said.lines().collect();
    let ending = exit.filter(|status| !status.success()).map(|status| format!(" ({status})"));
    let last = lines[lines.len().saturating_sub(LINES)..].join("\n");
    format!("{cause}{}\n{last}", ending.unwrap_or_default()).trim_end().into()
}

/// Takes the reports out of the shell's output, and passes the check's part of the rest on at once.
struct Sorter<W, F> {
    mark: Vec<u8>,
    log: W,
    report: F,
    /// A report that has not ended, or what may be the start of one.
    held: Vec<u8>,
    started: bool,
}

impl<W: Write, F: FnMut(String)> Sorter<W, F> {
    fn new(token: &str, log: W, report: F) -> Self {
        Self { mark: format!("\x1e{token} ").into(), log, report, held: Vec::new(), started: false }
    }

    fn pass_on(&mut self, length: usize) -> io::Result<()> {
        let output = self.held.drain(..length);
        if self.started { self.log.write_all(output.as_slice()) } else { Ok(()) }
    }
}

impl<W: Write, F: FnMut(String)> Write for Sorter<W, F> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.held.extend(bytes);
        while let Some(at) = self.held.find(&self.mark) {
            self.pass_on(at)?;
            let Some(end) = self.held.find_byte(b'\n') else { return Ok(bytes.len()) };
            let report = text::plain(&self.held[self.mark.len()..end]);
            self.held.drain(..=end);
            self.started |= report == STARTED;
            (self.report)(report);
        }
        let last = self.held.rfind_byte(self.mark[0]);
        let undecided = last.filter(|&at| self.mark.starts_with(&self.held[at..]));
        self.pass_on(undecided.unwrap_or(self.held.len())).map(|()| bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.pass_on(self.held.len())
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::base::config::seeded())]

        #[test]
        fn output_and_reports_come_apart_however_they_are_cut(
            output in "[\x1eto \na]{0,40}",
            cut in 1..20usize,
        ) {
            let stream = format!("greeting\x1etoken started\n{output}\x1etoken exited 3\n{output}");
            let (mut log, mut reports) = (Vec::new(), Vec::new());
            let mut sorter = Sorter::new("token", &mut log, |report| reports.push(report));
            stream.as_bytes().chunks(cut).try_for_each(|piece| sorter.write_all(piece))?;
            sorter.flush()?;
            prop_assert_eq!(log, output.repeat(2).into_bytes());
            prop_assert_eq!(reports, ["started", "exited 3"]);
        }
    }
}
