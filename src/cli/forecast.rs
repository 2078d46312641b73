//! What `weir submit --dry-run` says.

use schemars::JsonSchema;
use serde::Serialize;

use super::context::Context;
use super::style::{BAD, GOOD, WARN};
use super::verdict::{explain, rebase};
use crate::base::{Exit, text};
use crate::queue::Forecast;

/// The answer of `submit --dry-run`.
#[derive(Serialize, JsonSchema)]
pub struct ForecastReport {
    /// What a submission would meet.
    forecast: Forecast,
    /// The command to run next.
    #[serde(rename = "nextCommand")]
    next_command: String,
}

/// Prints a forecast. A head that would be rejected at once gets exit 4.
pub fn give(context: &Context, forecast: &Forecast) -> Exit {
    let next_command = if forecast.conflict.is_some() {
        rebase(context, &forecast.onto)
    } else {
        context.command("submit")
    };
    context.answer(
        &ForecastReport { forecast: forecast.clone(), next_command: next_command.clone() },
        || {
            let commits = text::count(forecast.commits, "commit");
            let mut lines = vec![match &forecast.conflict {
                Some(conflict) => format!("{BAD}would be rejected{BAD:#}: {}", explain(conflict)),
                None => format!(
                    "{GOOD}would queue{GOOD:#} {commits} for {}, without conflict there",
                    text::one_line(&forecast.onto)
                ),
            }];
            lines.extend(
                forecast
                    .queued_conflicts
                    .iter()
                    .map(|conflict| format!("{WARN}warning:{WARN:#} {}", explain(conflict))),
            );
            if !forecast.depends_on.is_empty() {
                lines.push(format!(
                    "it contains {}, which must land first",
                    text::some_of(&forecast.depends_on)
                ));
            }
            if !forecast.guarded.is_empty() {
                lines.push(format!(
                    "it would wait for approval of {}",
                    text::some_of(&forecast.guarded)
                ));
            }
            format!("{}\nnext: {}", lines.join("\n"), text::one_line(&next_command))
        },
    );
    if forecast.conflict.is_some() { Exit::Rejected } else { Exit::Done }
}
