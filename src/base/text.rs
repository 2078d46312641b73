//! Keeps users' text as text: on the terminal, in JSON and in commands that weir suggests.

use std::ffi::OsStr;
use std::fmt::Display;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::time::Duration;

use serde::Serializer;
use sha2::{Digest, Sha256};

/// Escapes the characters that could steer a terminal; line ends and tabs stay.
pub fn printable(text: &str) -> String {
    escape(text, |c| c != '\n' && c != '\t')
}

/// Escapes every character that could steer a terminal or break a line.
pub fn one_line(text: impl Display) -> String {
    escape(&text.to_string(), |_| true)
}

fn escape(text: &str, applies: impl Fn(char) -> bool) -> String {
    let reorders = |c| matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    let mut escaped = String::with_capacity(text.len());
    for c in text.chars() {
        if (c.is_control() || reorders(c)) && applies(c) {
            escaped.extend(c.escape_default());
        } else {
            escaped.push(c);
        }
    }
    escaped
}

/// A program's output without its colours and other terminal sequences.
pub fn plain(output: &[u8]) -> String {
    let text = String::from_utf8_lossy(output).replace("\r\n", "\n").replace('\r', "\n");
    printable(anstream::adapter::strip_str(&text).to_string().trim_end())
}

/// A file's bytes without the byte order mark that some editors write.
pub fn without_bom(bytes: &[u8]) -> &[u8] {
    bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes)
}

/// Quotes one word for `sh`.
pub fn quote(word: impl AsRef<OsStr>) -> String {
    let word = word.as_ref().to_string_lossy();
    shlex::Quoter::new().allow_nul(true).quote(&word).map(String::from).unwrap_or_default()
}

/// Lists the first few items and counts the rest.
pub fn some_of(items: impl IntoIterator<Item = impl Display>) -> String {
    const SHOWN: usize = 10;
    let mut items = items.into_iter();
    let shown = items.by_ref().take(SHOWN).map(one_line).collect::<Vec<_>>().join(", ");
    match items.count() {
        0 => shown,
        more => format!("{shown} and {more} more"),
    }
}

/// "1 commit", "2 commits".
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// A duration at the precision that people care about: `340ms`, `12s`, `3m 5s`.
pub fn duration(length: Duration) -> String {
    let rounded = match length.as_secs() {
        0 => Duration::from_millis(length.subsec_millis().into()),
        seconds @ ..3600 => Duration::from_secs(seconds),
        seconds => Duration::from_secs(seconds / 60 * 60),
    };
    humantime::format_duration(rounded).to_string()
}

/// Bytes, as git prints them, as a path.
pub fn path_of(bytes: &[u8]) -> &Path {
    Path::new(OsStr::from_bytes(bytes))
}

/// Serializes a path as a string, with U+FFFD for bytes that JSON cannot hold.
pub fn lossy_path<S: Serializer>(path: &Path, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_str(&path.display())
}

/// A 128-bit hash of a sequence of byte strings, in hex.
pub fn fingerprint(parts: impl IntoIterator<Item = impl AsRef<[u8]>>) -> String {
    let mut hasher = Sha256::new();
    for part in parts {
        hasher.update((part.as_ref().len() as u64).to_le_bytes());
        hasher.update(part);
    }
    hex::encode(&hasher.finalize()[..16])
}

/// A name that no other call, in any process, returns.
pub fn unique_name() -> String {
    format!(
        "{:032x}",
        fastrand::u128(..)
            ^ jiff::Timestamp::now().as_nanosecond().unsigned_abs()
            ^ u128::from(std::process::id()) << 96
    )
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::base::config::seeded())]

        #[test]
        fn no_output_can_steer_the_terminal(bytes in any::<Vec<u8>>()) {
            prop_assert!(plain(&bytes).chars().all(|c| !c.is_control() || c == '\n' || c == '\t'));
            prop_assert!(!one_line(String::from_utf8_lossy(&bytes)).contains(char::is_control));
        }
    }

    #[test]
    fn colours_are_dropped_from_output() {
        assert_eq!(plain(b"\x1b[31merror\x1b[0m: x\r\n"), "error: x");
    }
}
