//! What `weir check` says.

use schemars::JsonSchema;
use serde::Serialize;

use super::context::Context;
use super::style::{BAD, GOOD, WARN};
use super::verdict::{explain, rebase};
use crate::base::{Exit, text};
use crate::git::{Branch, Oid};
use crate::queue::store::Verdict;
use crate::queue::{Code, Reason, Rehearsed};

/// The answer of `check`.
#[derive(Serialize, JsonSchema)]
pub struct CheckReport {
    /// `passed`, `failed`, `conflict`, or `checking` if the wait ended first.
    state: &'static str,
    /// The branch that it was checked on.
    target: Branch,
    /// The commit.
    head: Oid,
    /// Why it did not pass.
    reason: Option<Reason>,
    /// The command to run next.
    #[serde(rename = "nextCommand")]
    next_command: String,
}

/// Prints what came of `weir check`.
pub fn give(context: &Context, Rehearsed { offer, onto, verdict, exit }: &Rehearsed) -> Exit {
    let (state, style, reason, next_command) = match verdict {
        Some(Verdict::Passed) => ("passed", GOOD, None, context.command("submit")),
        Some(Verdict::Failed(reason)) if reason.code == Code::Conflict => {
            ("conflict", BAD, Some(reason), rebase(context, onto))
        }
        Some(Verdict::Failed(reason)) => ("failed", BAD, Some(reason), context.command("check")),
        None => ("checking", WARN, None, context.command("check")),
    };
    let report = CheckReport {
        state,
        target: offer.target.clone(),
        head: offer.head.clone(),
        reason: reason.map(|reason| *reason.clone()),
        next_command,
    };
    context.answer(&report, || {
        let why = report
            .reason
            .as_ref()
            .map(|reason| format!(": {}", explain(reason)))
            .unwrap_or_default();
        format!(
            "{style}{state}{style:#} {} on {}{why}\nnext: {}",
            offer.head.short(),
            text::one_line(onto),
            text::one_line(&report.next_command)
        )
    });
    *exit
}
