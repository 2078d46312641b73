//! Reads a benchmark's arguments, takes its times, and prints its results.

use std::time::Instant;

use clap::Parser;
use comfy_table::{Table, presets::ASCII_MARKDOWN};

/// The arguments, without the `--bench` that cargo adds.
pub fn arguments<P: Parser>() -> P {
    P::parse_from(std::env::args_os().filter(|word| word != "--bench"))
}

/// Prints a Markdown table under a title.
pub fn print_table(
    title: &str,
    header: impl IntoIterator<Item = impl ToString>,
    rows: impl IntoIterator<Item = Vec<String>>,
) {
    let mut table = Table::new();
    let header = header.into_iter().map(|name| name.to_string());
    table.load_style(ASCII_MARKDOWN).set_header(header).add_rows(rows);
    println!("{title}\n\n{table}\n");
}

/// The middle one of at least one value, or the mean of the middle two.
pub fn median(values: impl IntoIterator<Item = f64>) -> f64 {
    let mut values: Vec<_> = values.into_iter().collect();
    values.sort_by(f64::total_cmp);
    values[(values.len() - 1) / 2].midpoint(values[values.len() / 2])
}

/// The seconds that something takes, and its result.
pub fn timed<T>(work: impl FnOnce() -> T) -> (f64, T) {
    let began = Instant::now();
    let result = work();
    (began.elapsed().as_secs_f64(), result)
}
