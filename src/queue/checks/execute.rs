//! Runs one check in a slot that is ready, and leaves nothing of it running.

use std::process::ExitStatus;
use std::time::Instant;

use super::log::{self, Log};
use super::slot::{Contents, RUN_MARK};
use super::{Canceller, Executor, Slot, Variables, away};
use crate::base::group::{Ending, GRACE, Group};
use crate::base::{Error, IoContext, Result, crash, dirs, parallel, ports, process};
use crate::queue::policy::Check;

/// How a check's command ended. A fault of the machine is an error instead.
#[derive(Clone, Copy, Debug)]
pub enum Executed {
    /// It ended by itself.
    Exited(ExitStatus),
    /// It outlasted its time limit.
    TimedOut,
    /// The runner no longer wanted the answer.
    Cancelled,
}

impl Executed {
    pub fn has_passed(self) -> bool {
        matches!(self, Self::Exited(status) if status.success())
    }
}

/// One run of a check.
pub struct Execution<'a> {
    /// The check.
    pub check: &'a Check,
    /// The slot, which holds the candidate.
    pub slot: &'a Slot,
    /// What the slot was filled with.
    pub contents: &'a Contents<'a>,
    /// The slot's number.
    pub number: u16,
    /// The allow-listed environment.
    pub variables: &'a Variables,
    /// Where the check runs.
    pub executor: &'a Executor,
    /// Ends the run early.
    pub canceller: &'a Canceller,
}

impl Execution<'_> {
    /// Runs the check, with both its output streams going to the log.
    pub fn run(&self, log: &mut Log) -> Result<Executed> {
        if self.executor.is_away() { away::run(self, log) } else { self.run_here(log) }
    }

    /// The variables that tell a check which run it is, wherever it runs.
    pub(super) fn bearings(&self) -> Result<[(&'static str, String); 3]> {
        Ok([
            ("WEIR_SLOT", self.number.to_string()),
            ("WEIR_CHECK", self.check.name.clone()),
            (ports::VARIABLE, ports::assign(self.slot.dir())?.to_string()),
        ])
    }

    fn run_here(&self, log: &mut Log) -> Result<Executed> {
        let pipe = || std::io::pipe().trying_to("make a pipe");
        let ((output, sink), (stop, going_on)) = (pipe()?, pipe()?);
        let mut command = process::shell(&self.check.run, &self.slot.tree());
        command
            .env_clear()
            .envs(self.variables)
            .env("TMPDIR", self.slot.tmp())
            .env(RUN_MARK, self.slot.mark())
            .envs(self.bearings()?);
        command.stdout(sink.try_clone().trying_to("share a pipe")?).stderr(sink);
        let mut group = Group::spawn(&mut command, Some(self.slot.lock()))?;
        drop(command);
        crash::point("check-started");
        self.canceller.reaches(group.interrupter());
        let deadline = Instant::now().checked_add(self.check.timeout);
        let (pumped, ending) = parallel::both(
            || log::pump(output, &stop, log),
            || {
                let ending = group.wait(deadline);
                group.terminate(GRACE);
                self.slot.kill_strays();
                drop(going_on);
                ending
            },
        );
        pumped.trying_to("write the check's log")?;
        Ok(match ending? {
            Ending::Exited(status) if !status.success() && dirs::is_disk_full(self.slot.dir()) => {
                return Err(Error::operational(
                    "disk-full",
                    format!("the disk of {} is full", self.slot.dir().display()),
                ));
            }
            Ending::Exited(status) => Executed::Exited(status),
            Ending::TimedOut => Executed::TimedOut,
            Ending::Interrupted => Executed::Cancelled,
        })
    }
}
