//! What the board shows, and which submission is selected.

use std::fs::File;
use std::path::{Path, PathBuf};

use crate::base::{Result, dirs, text};
use crate::queue::store::{CheckHistory, Run};
use crate::queue::{Overview, Queue, Submission, SubmissionId};

const VERDICTS: u32 = 200;
const RUNS_FOR_ESTIMATES: u32 = 100;
const LOG_BYTES: u64 = 64 << 10;

/// The queue at one moment, with the details of the selected submission.
pub struct Board {
    pub overview: Overview,
    pub history: Vec<CheckHistory>,
    /// The submission that the user chose. Until then the first is shown, whichever that is.
    pub chosen: Option<SubmissionId>,
    /// The run that says most about the selected submission.
    pub run: Option<Run>,
    /// The end of that run's log, as plain text.
    pub log: String,
}

impl Board {
    /// Reads the queue.
    pub fn read(queue: &Queue, chosen: Option<SubmissionId>) -> Result<Self> {
        let overview = queue.overview(VERDICTS)?;
        let mut board =
            Self { overview, history: Vec::new(), chosen, run: None, log: String::new() };
        let selected = board.selected().map(|submission| submission.id);
        (board.history, board.run) = queue.store().read(|records| {
            let run = selected.map(|id| records.last_run_of(id)).transpose()?.flatten();
            Ok((records.check_history(RUNS_FOR_ESTIMATES)?, run))
        })?;
        // A log that has not begun, or has expired, is shown as empty.
        board.log = board.log_file(queue).and_then(|file| end_of(&file).ok()).unwrap_or_default();
        Ok(board)
    }

    /// The file of the log that is shown.
    pub fn log_file(&self, queue: &Queue) -> Option<PathBuf> {
        self.run.as_ref().map(|run| run.id.log(queue.store().dir()))
    }

    /// The selected submission.
    pub fn selected(&self) -> Option<&Submission> {
        self.rows().nth(self.position())
    }

    /// The selected row, counting through the queue and on through the verdicts.
    pub fn position(&self) -> usize {
        self.rows().position(|submission| Some(submission.id) == self.chosen).unwrap_or(0)
    }

    /// Selects a row, or the last if there are fewer.
    pub fn choose(&mut self, position: usize) {
        self.chosen = self.rows().take(position.saturating_add(1)).last().map(|row| row.id);
    }

    /// Selects the first row of the other list.
    pub fn switch_list(&mut self) {
        let waiting = self.overview.undecided.len();
        self.choose(if self.position() < waiting { waiting } else { 0 });
    }

    fn rows(&self) -> impl Iterator<Item = &Submission> {
        self.overview.undecided.iter().chain(&self.overview.decided)
    }
}

fn end_of(log: &Path) -> std::io::Result<String> {
    let bytes = dirs::read_end(&File::open(log)?, LOG_BYTES)?;
    Ok(text::plain(&bytes).replace('\t', "    "))
}
