//! The queue as a whole, for those who only look: nothing here writes or starts a runner.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashSet};

use super::Queue;
use crate::base::Result;
use crate::queue::store::{Run, RunnerFacts};
use crate::queue::{Reason, State, Submission, SubmissionId};

/// The queue at one moment.
#[derive(Clone, Debug)]
pub struct Overview {
    /// Whether it is paused.
    pub paused: bool,
    /// The runner, if one is alive.
    pub runner: Option<RunnerFacts>,
    /// What awaits a verdict, in the order of the queue.
    pub undecided: Vec<Submission>,
    /// The latest verdicts, newest first.
    pub decided: Vec<Submission>,
    /// The checks that are running.
    pub running: Vec<Run>,
}

impl Overview {
    /// Whether work waits that a runner could bring forward, and there is none.
    pub fn is_stalled(&self) -> bool {
        self.runner.is_none() && !self.undecided.iter().all(|it| it.state.awaits_a_person())
    }
}

impl Queue {
    /// The queue, with at most this many verdicts.
    pub fn overview(&self, verdicts: u32) -> Result<Overview> {
        let mut overview = self.store.read(|records| {
            Ok(Overview {
                paused: records.is_paused()?,
                runner: None,
                undecided: records.undecided()?,
                decided: records.decided(verdicts)?,
                running: records.running()?,
            })
        })?;
        overview.undecided.sort_by_key(|it| Reverse(it.terms.priority));
        overview.runner = self.runner()?;
        if overview.runner.is_none() {
            // A runner that was killed could not close its records.
            overview.running.clear();
        }
        Ok(overview)
    }

    /// Those of some submissions that landed and that their target, as last fetched, no longer has.
    pub fn rewound_among<'a>(
        &self,
        submissions: impl IntoIterator<Item = &'a Submission>,
    ) -> Result<BTreeMap<SubmissionId, Reason>> {
        let mut newest_first: Vec<_> = submissions.into_iter().collect();
        newest_first.sort_by_key(|it| Reverse((it.decided_at, it.id)));
        // A target that has a landing has what it landed on, so an unbroken chain costs one question.
        let (mut present, mut rewound) = (HashSet::new(), BTreeMap::new());
        for submission in newest_first {
            let State::Landed(step) = &submission.state else { continue };
            let target = &submission.offer.target;
            if !present.contains(&(target, &step.commit))
                && let Some(reason) = self.rewound(submission, false)?
            {
                rewound.insert(submission.id, reason);
            } else {
                present.extend([(target, &step.commit), (target, &step.onto)]);
            }
        }
        Ok(rewound)
    }
}
