//! `weir log` and `weir events`.

use std::io::{IsTerminal, Write};

use bstr::ByteSlice;
use clap::Args;
use rustix::event::{PollFd, PollFlags, poll};
use schemars::JsonSchema;
use serde::Serialize;

use super::context::{self, Context, Format};
use super::control::Which;
use crate::base::{Exit, Result, text};
use crate::queue::store::{Event, Run};
use crate::queue::{LogPiece, SubmissionView};

/// `weir log`.
#[derive(Debug, Args)]
pub struct Log {
    #[command(flatten)]
    which: Which,
    /// Go on printing, run after run, until the verdict
    #[arg(long, short)]
    follow: bool,
}

/// The answer of `log`.
#[derive(Serialize, JsonSchema)]
pub struct LogReport {
    /// The submission.
    submission: SubmissionView,
    /// The run that is under way, or the one behind the verdict.
    run: Run,
    /// The path of its log.
    log: String,
    /// What it printed, without terminal sequences.
    output: String,
}

impl Log {
    /// Prints the log; what it is of goes to standard error.
    pub fn run(self, context: &Context) -> Result<Exit> {
        let (queue, mut submission) = self.which.find(context)?;
        let mut printer = Printer { context, unfinished_line: Vec::new() };
        if self.follow && submission.state.is_undecided() {
            exit_with_reader();
            context::leave_folder();
            let exit = queue.follow_logs(submission.id, &mut |piece| printer.show(piece))?;
            if context.format != Format::Json {
                return Ok(exit);
            }
            submission = queue.store().read(|records| records.successor(submission.id))?;
        }
        let (run, output) = queue.log(&submission)?;
        if context.format == Format::Json {
            let log = run.id.log(queue.store().dir()).display().to_string();
            let output = text::plain(&output);
            let report = LogReport { submission: submission.view(), run, log, output };
            return Ok(context.answer(&report, String::new));
        }
        for piece in [LogPiece::Began(&run), LogPiece::Output(&output), LogPiece::Ended(&run)] {
            printer.show(piece);
        }
        Ok(Exit::Done)
    }
}

/// Passes a log on: as it is into a pipe, and escaped to a terminal.
struct Printer<'a> {
    context: &'a Context,
    /// Held back on a terminal, since a character or a sequence may be cut in two.
    unfinished_line: Vec<u8>,
}

impl Printer<'_> {
    fn show(&mut self, piece: LogPiece) {
        let mut stdout = std::io::stdout();
        match piece {
            LogPiece::Began(run) => self.context.narrate(&format!("== {}", run.of)),
            LogPiece::Output(_) if self.context.format == Format::Json => {}
            LogPiece::Output(bytes) if stdout.is_terminal() => {
                self.unfinished_line.extend(bytes);
                self.print_up_to(self.unfinished_line.rfind_byte(b'\n').map_or(0, |end| end + 1));
            }
            LogPiece::Output(bytes) => drop(stdout.write_all(bytes).and_then(|()| stdout.flush())),
            LogPiece::Ended(run) => {
                self.print_up_to(self.unfinished_line.len());
                let result = run.result.map_or("still running".into(), |result| result.to_string());
                self.context
                    .narrate(&format!("== {result} after {}", text::duration(run.length())));
            }
        }
    }

    fn print_up_to(&mut self, end: usize) {
        for line in self.unfinished_line.drain(..end).as_slice().lines() {
            context::print(&text::plain(line));
        }
    }
}

/// `weir events`.
#[derive(Debug, Args)]
pub struct Events {
    /// Go on printing each new event
    #[arg(long, short)]
    follow: bool,
    /// Begin after the event whose `seq` is N
    #[arg(long, value_name = "N", default_value_t = 0, value_parser = clap::value_parser!(i64).range(0..))]
    since: i64,
}

/// The answer of `events --json`.
#[derive(Serialize, JsonSchema)]
pub struct EventList {
    /// The events, oldest first.
    events: Vec<Event>,
}

impl Events {
    /// Prints one line for each event; under `--json`, unless the stream has no end, one document.
    pub fn run(self, context: &Context) -> Result<Exit> {
        let (queue, _) = context.queue()?;
        if context.format == Format::Json && !self.follow {
            let mut events = Vec::new();
            queue.events(self.since, false, &mut |event| {
                events.push(event);
                true
            })?;
            return Ok(context.answer(&EventList { events }, String::new));
        }
        exit_with_reader();
        context::leave_folder();
        queue
            .events(self.since, self.follow, &mut |event| context::print(&context::json(&event)))?;
        Ok(Exit::Done)
    }
}

/// Ends this process as soon as nobody reads its output, though there may be nothing to write for hours.
fn exit_with_reader() {
    std::thread::spawn(|| {
        let stdout = std::io::stdout();
        let mut watched = [PollFd::new(&stdout, PollFlags::empty())];
        let polled = rustix::io::retry_on_intr(|| poll(&mut watched, None));
        if polled.is_ok() && watched[0].revents().intersects(PollFlags::ERR | PollFlags::HUP) {
            std::process::exit(Exit::Done.code().into());
        }
    });
}
