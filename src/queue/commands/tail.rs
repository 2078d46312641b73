//! Reads the events and the checks' logs as they grow.

use std::fs::File;
use std::io::Read;
use std::sync::mpsc::channel;

use super::Queue;
use crate::base::changes::Changes;
use crate::base::{Error, Exit, IoContext, Result, dirs};
use crate::queue::store::{Event, Run, RunId};
use crate::queue::{Submission, SubmissionId};

/// A piece of a submission's logs.
#[derive(Debug)]
pub enum LogPiece<'a> {
    /// What follows is of this run.
    Began(&'a Run),
    /// More of what the check printed.
    Output(&'a [u8]),
    /// The run is over.
    Ended(&'a Run),
}

impl Queue {
    /// Hands over the events after number `since`, and with `follow` each new one, while `take` wants more.
    pub fn events(
        &self,
        mut since: i64,
        follow: bool,
        take: &mut dyn FnMut(Event) -> bool,
    ) -> Result<()> {
        const PAGE: u32 = 1000;
        let last = self.store.read(|records| records.last_event())?;
        if since > last {
            let message = format!("there is no event {since}; the latest is number {last}");
            return Err(Error::usage("unknown-event", message).next("weir events"));
        }
        let mut changes = follow.then(Changes::new).transpose()?;
        loop {
            if let Some(changes) = &mut changes {
                changes.watch(&[self.store.pulse_file()])?;
            }
            let page = self.store.read(|records| records.events_after(since, PAGE))?;
            match (page.last(), &changes) {
                (Some(last), _) => since = last.seq,
                (None, Some(changes)) => changes.wait(None),
                (None, None) => return Ok(()),
            }
            if !page.into_iter().all(&mut *take) {
                return Ok(());
            }
        }
    }

    /// The run that says most about a submission, and what it has printed so far.
    pub fn log(&self, submission: &Submission) -> Result<(Run, Vec<u8>)> {
        let Some(run) = self.store.read(|records| records.last_run_of(submission.id))? else {
            return Err(no_log(submission));
        };
        let path = run.id.log(self.store.dir());
        let output = dirs::if_present(std::fs::read(&path)).on("read", &path)?;
        Ok((run, output.unwrap_or_default()))
    }

    /// Hands over the log of each run of a submission in turn, until its verdict or a signal.
    pub fn follow_logs(&self, id: SubmissionId, take: &mut dyn FnMut(LogPiece)) -> Result<Exit> {
        let mut changes = Changes::new()?;
        // An ordinary wait goes on beside us: it keeps a runner alive, and knows when to stop.
        let (queue, bell, (sender, waited)) = (Self::new(&self.repo), changes.bell(), channel());
        std::thread::spawn(move || {
            let _ = sender.send(queue.follow(id, None, &mut |_| ()));
            bell.ring();
        });
        let mut next =
            self.store.read(|records| records.last_run_of(id))?.map_or(0, |run| run.id.0);
        let (mut shown, mut file, mut ending) = (None, None, None);
        loop {
            ending = ending.or_else(|| waited.try_recv().ok());
            let log = shown.map(|run: RunId| run.log(self.store.dir()));
            changes.watch(&Vec::from_iter([self.store.pulse_file()].into_iter().chain(log)))?;
            let run = self.store.read(|records| {
                records.first_run_of([id, records.successor(id)?.id], RunId(next))
            })?;
            if let Some(run) = run {
                if shown.replace(run.id) != Some(run.id) {
                    take(LogPiece::Began(&run));
                    (next, file) = (run.id.0, None);
                    continue;
                }
                take(LogPiece::Output(&self.read_on(run.id, &mut file)?));
                if run.ended_at.is_some() {
                    take(LogPiece::Ended(&run));
                    next += 1;
                    continue;
                }
            }
            match ending {
                Some(followed) => return Ok(followed?.signal.map_or(Exit::Done, Exit::Signal)),
                None => changes.wait(None),
            }
        }
    }

    /// What has been added to a run's log, which is opened once it exists.
    fn read_on(&self, run: RunId, file: &mut Option<File>) -> Result<Vec<u8>> {
        let (path, mut more) = (run.log(self.store.dir()), Vec::new());
        if file.is_none() {
            *file = dirs::if_present(File::open(&path)).on("read", &path)?;
        }
        file.as_mut().map(|file| file.read_to_end(&mut more)).transpose().on("read", &path)?;
        Ok(more)
    }
}

fn no_log(submission: &Submission) -> Error {
    let (id, state) = (submission.id.0, submission.state.name());
    let (why, next) = match submission.state.is_undecided() {
        true => ("no check has begun on it yet", format!("weir log {id} --follow")),
        false => ("no check ran on it, or the log has expired", format!("weir wait {id}")),
    };
    Error::refused("no-log", format!("{submission} has no log ({state}): {why}")).next(next)
}
