//! Finds the paths that a failing check's output mentions. They choose what to try, and never decide.

use std::collections::HashMap;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use bstr::ByteSlice;

use crate::base::text;

/// Errors are summed up at the end, and a long run's start names files that are fine.
const SEARCHED_BYTES: usize = 256 << 10;

/// The words of an output that could be paths.
#[derive(Debug)]
pub struct Mentions<'a> {
    output: &'a [u8],
    by_file_name: HashMap<&'a [u8], Vec<&'a Path>>,
}

fn ends_a_word(byte: u8) -> bool {
    byte.is_ascii() && !byte.is_ascii_alphanumeric() && !b"/._-+@~".contains(&byte)
}

impl<'a> Mentions<'a> {
    /// Indexes an output from which terminal sequences have been stripped.
    pub fn of(output: &'a [u8]) -> Self {
        let output = &output[output.len().saturating_sub(SEARCHED_BYTES)..];
        let mut by_file_name: HashMap<_, Vec<_>> = HashMap::new();
        for word in output.split(|&byte| ends_a_word(byte)) {
            let word = word.strip_suffix(b".").unwrap_or(word);
            let path = text::path_of(word.rsplit_once_str("./").map_or(word, |(_, rest)| rest));
            if let Some(name) = path.file_name() {
                by_file_name.entry(name.as_bytes()).or_default().push(path);
            }
        }
        Self { output, by_file_name }
    }

    /// Whether the output names a path of the tree: in full, under the slot's folder, or from a subfolder.
    pub fn names(&self, path: &Path) -> bool {
        let name = path.file_name().unwrap_or_default().as_bytes();
        if name.ends_with(b".") || name.iter().copied().any(ends_a_word) {
            return self.output.contains_str(name);
        }
        let same_name = self.by_file_name.get(name).into_iter().flatten();
        same_name.into_iter().any(|word| word.ends_with(path) || path.ends_with(word))
            || path.as_os_str().as_bytes().iter().copied().any(ends_a_word)
                && self.output.contains_str(path.as_os_str().as_bytes())
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn paths_are_found_as_tools_print_them() {
        let named = |output: &str| Mentions::of(output.as_bytes()).names("pkg/src/a.rs".as_ref());
        assert!(named(" --> pkg/src/a.rs:3:5"));
        assert!(named("File \"/cache/slots/0/tree/pkg/src/a.rs\", line 3"));
        assert!(named("../src/a.rs(3,5): error"));
        assert!(named("failed in a.rs."));
        assert!(!named("other/a.rs:3 pkg/src/ba.rs pkg/src/a.rs.bak"));
    }

    proptest! {
        #![proptest_config(crate::base::config::seeded())]

        #[test]
        fn any_path_is_found_amid_any_bytes(
            parts in prop::collection::vec(prop::collection::vec(1..=255u8, 1..12), 1..4),
            before in any::<Vec<u8>>(),
            after in any::<Vec<u8>>(),
        ) {
            let parts: Vec<_> = parts.iter().map(|part| [b"x", &part.replace("/", "_")[..]].concat()).collect();
            let path = parts.join(&b'/');
            let output = [&before[..], b"\n", &path, b":12: error\n", &after].concat();
            prop_assert!(Mentions::of(&output).names(text::path_of(&path)));
        }
    }
}
