//! What a wait says meanwhile: a live line on a terminal, and in a pipe one plain line for each change.

use std::cell::RefCell;
use std::io::IsTerminal;
use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};

use super::context::{Context, Format};
use super::verdict;
use crate::base::text;
use crate::queue::{Progress, Reason, State, SubmissionId};

/// Tells of a wait's progress on standard error.
pub struct Reporter<'a> {
    context: &'a Context,
    live: RefCell<Option<ProgressBar>>,
    told: RefCell<Told>,
}

#[derive(Default)]
struct Told {
    id: Option<SubmissionId>,
    standing: String,
    warning: Option<String>,
}

impl<'a> Reporter<'a> {
    /// A reporter that has said nothing yet.
    pub fn new(context: &'a Context) -> Self {
        Self { context, live: RefCell::default(), told: RefCell::default() }
    }

    /// Says a line that stays.
    pub fn say(&self, line: &str) {
        match self.live.borrow().as_ref() {
            Some(live) => live.suspend(|| self.context.narrate(line)),
            None => self.context.narrate(line),
        }
    }

    /// Passes on only what the final answer will not say.
    pub fn warn_only(&self, progress: Progress) {
        if let Progress::EnvironmentDiffers(names) = progress {
            let names = text::some_of(names);
            self.say(&format!("warning: checks get the runner's values, not yours, of {names}; a runner keeps the environment that started it"));
        }
    }

    /// Says what has changed.
    pub fn show(&self, progress: Progress) {
        let Progress::Stands(submission, outlook) = progress else {
            return self.warn_only(progress);
        };
        let mut told = self.told.borrow_mut();
        if let Some(earlier) =
            told.id.replace(submission.id).filter(|earlier| *earlier != submission.id)
        {
            self.say(&format!("{earlier} was superseded; following {}", submission.id));
        }
        let warning = submission.warning.as_ref().map(|warning| warning.message.clone());
        if std::mem::replace(&mut told.warning, warning.clone()) != warning
            && let Some(warning) = &submission.warning
        {
            // The output of a candidate with others in it may well be about them.
            let shown = if warning.with.is_empty() {
                warning
            } else {
                &Reason { failure: None, ..warning.clone() }
            };
            self.say(&format!("warning: {}", verdict::explain(shown)));
        }
        let standing = verdict::standing(submission, outlook);
        let is_terminal =
            self.context.format != Format::JsonErrors && std::io::stderr().is_terminal();
        if is_terminal {
            let estimate = verdict::estimate(outlook)
                .map(|estimate| format!(" ({estimate})"))
                .unwrap_or_default();
            let headline = standing.lines().next().unwrap_or_default();
            self.live
                .borrow_mut()
                .get_or_insert_with(spinner)
                .set_message(text::one_line(format!("{headline}{estimate}")));
        }
        if told.standing != standing && (!is_terminal || matches!(submission.state, State::Held(_)))
        {
            self.say(&standing);
        }
        told.standing = standing;
    }
}

impl Drop for Reporter<'_> {
    fn drop(&mut self) {
        self.live.take().iter().for_each(ProgressBar::finish_and_clear);
    }
}

fn spinner() -> ProgressBar {
    let style = ProgressStyle::with_template("{spinner} {elapsed:>3} {wide_msg}")
        .unwrap_or_else(|_| ProgressStyle::default_spinner());
    let spinner = ProgressBar::new_spinner().with_style(style);
    spinner.enable_steady_tick(Duration::from_millis(250));
    spinner
}
