//! `weir stats`.

use std::time::Duration;

use super::context::Context;
use super::status::age;
use super::style::table;
use crate::base::{Exit, Result, text};
use crate::queue::Stats;

/// Prints how the queue has fared lately.
pub fn run(context: &Context) -> Result<Exit> {
    let stats = context.queue()?.0.stats()?;
    Ok(context.answer(&stats, || describe(&stats)))
}

fn describe(stats: &Stats) -> String {
    let Some(since) = stats.since else { return "nothing has been decided yet".into() };
    let time = |seconds: f64| text::duration(Duration::from_secs_f64(seconds));
    let percent = |rate: f64| format!("{:.0}%", rate * 100.0);
    let verdicts =
        [("landed", &stats.landed), ("failed", &stats.failed), ("conflict", &stats.conflicted)];
    let waits = verdicts.map(|(verdict, waits)| {
        let [median, p90, max] = [waits.median_seconds, waits.p90_seconds, waits.max_seconds]
            .map(|seconds| seconds.map_or("-".into(), time));
        [verdict.into(), waits.count.to_string(), median, p90, max]
    });
    let checks = stats.checks.iter().map(|check| {
        let (failed, flaked) = (percent(check.failure_rate), percent(check.flake_rate));
        [check.name.clone(), check.runs.to_string(), failed, flaked, time(check.typical_seconds)]
    });
    let pace = stats.landed_per_busy_hour.unwrap_or_default();
    let saved = match stats.runs_saved {
        saved @ 0.. => format!("{saved} saved"),
        extra => format!("{} extra", -extra),
    };
    format!(
        "In the last {}:\n\n{}\n\n{}\n\nthroughput: {pace:.0} landings an hour while work waited\n\
         runs: {}, which is {saved} against checking one submission at a time",
        age(since),
        table(["VERDICT", "COUNT", "MEDIAN WAIT", "90%", "LONGEST"], waits),
        table(["CHECK", "RUNS", "FAILED", "FLAKED", "TAKES"], checks),
        stats.runs
    )
}
