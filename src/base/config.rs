//! Reads the TOML files that users write, and says where a mistake is.

use serde::de::DeserializeOwned;

/// The largest policy or profile that weir reads.
const MAX_BYTES: usize = 1 << 20;

/// Refuses a file that is too large, before it is read.
pub fn within_limit(bytes: usize) -> Result<(), String> {
    if bytes > MAX_BYTES {
        Err(format!("it has {bytes} bytes, and the limit is {MAX_BYTES}"))
    } else {
        Ok(())
    }
}

/// Parses a file's bytes; the error names the line and, for a misspelt word, the nearest valid one.
pub fn parse<T: DeserializeOwned>(bytes: &[u8]) -> Result<T, String> {
    within_limit(bytes.len())?;
    let text =
        str::from_utf8(bytes).map_err(|cause| format!("it must be saved as UTF-8 ({cause})"))?;
    // Inside a multi-line string a carriage return would reach the shell.
    let text = text.replace("\r\n", "\n");
    toml::from_str(&text).map_err(|error| {
        let line = error
            .span()
            .map(|span| text.bytes().take(span.start).filter(|&byte| byte == b'\n').count() + 1);
        let place = line.map(|line| format!("line {line}: ")).unwrap_or_default();
        format!("{place}{}", with_suggestion(error.message()))
    })
}

/// Turns serde's "unknown field `a`, expected one of `b`, `c`" into a question about the nearest.
fn with_suggestion(message: &str) -> String {
    let mut quoted = message.split('`').skip(1).step_by(2);
    let kind = if message.starts_with("unknown field") { "key" } else { "value" };
    let found = quoted.next().filter(|_| message.starts_with("unknown "));
    let nearest = found
        .and_then(|found| quoted.min_by_key(|valid| strsim::damerau_levenshtein(found, valid)));
    match found.zip(nearest) {
        Some((found, nearest)) => format!("unknown {kind} `{found}`; did you mean `{nearest}`?"),
        None => message.trim_end().to_owned(),
    }
}

/// Settings that make a property test quick and the same on every run.
#[cfg(test)]
pub fn seeded() -> proptest::test_runner::Config {
    use proptest::test_runner::{Config, RngSeed};
    Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}
