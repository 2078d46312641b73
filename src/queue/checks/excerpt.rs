//! Picks what to show of a failed run's output.

use crate::base::text;

/// The part of a failed run's output that matters: its end, after the first error if that came earlier.
pub fn excerpt(output: &str) -> String {
    const END: usize = 25;
    const AFTER_ERROR: usize = 10;
    const WIDTH: usize = 400;
    const SIGNS: [&str; 7] =
        ["error:", "error[", "Error:", "ERROR", "FAIL", "panicked at", "Traceback"];
    let lines: Vec<_> = output.lines().collect();
    let (earlier, end) = lines.split_at(lines.len().saturating_sub(END));
    let error = earlier
        .iter()
        .position(|line| SIGNS.iter().any(|sign| line.contains(sign)))
        .map(|at| &earlier[at..]);
    let error = error.unwrap_or_default();
    let gap = (error.len() > AFTER_ERROR).then_some(&"[…]");
    let clip = |line: &&str| match line.char_indices().nth(WIDTH) {
        Some((cut, _)) => format!(
            "{} […] {}",
            &line[..cut],
            &line[line.ceil_char_boundary((line.len() - WIDTH / 4).max(cut))..]
        ),
        None => (*line).to_owned(),
    };
    text::printable(
        &error
            .iter()
            .take(AFTER_ERROR)
            .chain(gap)
            .chain(end)
            .map(clip)
            .collect::<Vec<_>>()
            .join("\n"),
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_early_error_is_shown_with_the_end() {
        let filler = |word: &str| format!("{word}\n").repeat(50);
        let shown = excerpt(&format!("{}error: here\n{}last", filler("before"), filler("after")));
        assert_eq!(
            shown,
            format!("error: here\n{}[…]\n{}last", "after\n".repeat(9), "after\n".repeat(24))
        );
    }
}
