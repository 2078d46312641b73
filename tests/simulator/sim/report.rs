//! What a simulation came to.

use std::time::Duration;

/// How a submission was decided.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Fate {
    Landed,
    Blamed {
        clashed_with: Vec<usize>,
    },
    /// Withdrawn, in conflict with landed work, or dependent on rejected work.
    Dropped,
}

/// The verdicts and the costs of one simulation.
#[derive(Clone, Debug, Default)]
pub struct Report {
    /// Each submission's fate and wait, or `None` if the time ran out first.
    pub decided: Vec<Option<(Fate, Duration)>>,
    /// When each trial began, and its members.
    pub started: Vec<(Duration, Vec<usize>)>,
    /// The time for which slots were in use, added up.
    pub busy: Duration,
    pub was_red: bool,
    /// The most trials that the evidence knew at the time of a verdict.
    pub most_known: usize,
    /// The real time that each planning step took.
    pub steps: Vec<Duration>,
}

impl Report {
    pub fn fate(&self, id: usize) -> &Fate {
        &self.verdict(id).0
    }

    pub fn wait(&self, id: usize) -> Duration {
        self.verdict(id).1
    }

    fn verdict(&self, id: usize) -> &(Fate, Duration) {
        self.decided[id].as_ref().unwrap_or_else(|| panic!("{id} was never decided"))
    }
}
