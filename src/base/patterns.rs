//! Lists of path patterns, in the syntax of `.gitignore`.

use std::path::Path;

use ignore::gitignore::{Gitignore, GitignoreBuilder};
use serde::Deserialize;

/// Patterns over paths relative to the top of a checkout. A folder's pattern covers all within it.
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "Vec<String>")]
pub struct Patterns {
    lines: Vec<String>,
    matcher: Gitignore,
}

impl Patterns {
    /// Whether a pattern covers the path, or a folder above it.
    pub fn covers(&self, path: &Path, is_dir: bool) -> bool {
        !path.has_root() && self.matcher.matched_path_or_any_parents(path, is_dir).is_ignore()
    }

    /// The patterns as git takes them.
    pub fn lines(&self) -> &[String] {
        &self.lines
    }
}

impl Default for Patterns {
    fn default() -> Self {
        Self { lines: Vec::new(), matcher: Gitignore::empty() }
    }
}

impl TryFrom<Vec<String>> for Patterns {
    type Error = ignore::Error;

    fn try_from(lines: Vec<String>) -> Result<Self, Self::Error> {
        // To git `./ci` matches nothing, which would silently switch a guard off.
        let anchor =
            |line: String| line.strip_prefix("./").map(|rest| format!("/{rest}")).unwrap_or(line);
        let lines: Vec<String> = lines.into_iter().map(anchor).collect();
        let mut builder = GitignoreBuilder::new(".");
        builder.allow_unclosed_class(false);
        for line in &lines {
            builder.add_line(None, line)?;
        }
        Ok(Self { matcher: builder.build()?, lines })
    }
}
