//! What every command is given: the folder it was called for, and how to answer.

use std::io::Write;
use std::path::{Path, PathBuf};

use schemars::JsonSchema;
use serde::Serialize;

use super::style::{BAD, DIM};
use crate::base::{Error, Exit, Result, process, text};
use crate::git::{self, Checkout, Repo};

/// The form in which a command answers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    /// Text for people.
    Text,
    /// Text, but a failure is a JSON receipt on standard error.
    JsonErrors,
    /// Exactly one JSON document on standard output.
    Json,
}

/// A JSON document: the version of the format, then the answer's own fields.
#[derive(Serialize, JsonSchema)]
pub struct Document<T> {
    /// The version of weir's JSON.
    schema: u32,
    #[serde(flatten)]
    body: T,
}

/// One line of JSON that holds `body`, which must be a struct or a map.
pub fn json(body: &impl Serialize) -> String {
    // Only a map with keys that are not strings could fail, and no answer has one.
    serde_json::to_string(&Document { schema: 1, body }).unwrap_or_default()
}

/// The call, apart from the command's own arguments.
#[derive(Debug)]
pub struct Context {
    /// `-C`'s folder, or else the caller's: absolute, but it may not exist.
    pub dir: PathBuf,
    /// Whether the folder was named with `-C`.
    pub dir_named: bool,
    /// How to answer.
    pub format: Format,
}

impl Context {
    /// Finds the repository, and the worktree if the folder lies in one.
    pub fn discover(&self) -> Result<(Repo, Option<Checkout>)> {
        let (version, found) = process::both(git::check_version, || Repo::discover(&self.dir));
        version.and(found)
    }

    /// A path that the user gave, which is relative to the folder of the call.
    pub fn path(&self, given: &Path) -> Result<PathBuf> {
        crate::base::dirs::resolve(&self.dir.join(given))
    }

    /// Gives the answer, as JSON or as the text that `text` makes. Users' words in that text must be escaped.
    pub fn answer(&self, body: &impl Serialize, text: impl FnOnce() -> String) -> Exit {
        let answer = if self.format == Format::Json { json(body) } else { text() };
        if !answer.is_empty() {
            print(answer.trim_end());
        }
        Exit::Done
    }

    /// Tells of progress, or passes on a hook's output, on standard error.
    pub fn narrate(&self, line: &str) {
        // Under `--json-errors` standard error belongs to the receipt.
        if self.format != Format::JsonErrors && !line.is_empty() {
            let _ = writeln!(anstream::stderr(), "{DIM}{}{DIM:#}", text::printable(line));
        }
    }
}

/// Writes a line to standard output. Returns false if nobody reads it any more.
pub fn print(line: &str) -> bool {
    writeln!(anstream::stdout(), "{line}").is_ok()
}

/// Reports a failure and returns its exit code.
pub fn fail(format: Format, error: &Error) -> Exit {
    let receipt = error.receipt();
    match format {
        Format::Json => drop(print(&json(receipt))),
        Format::JsonErrors => drop(writeln!(std::io::stderr(), "{}", json(receipt))),
        Format::Text => {
            let next = receipt.next_command.iter().map(|command| format!("\nnext: {command}"));
            let message =
                text::printable(&next.fold(receipt.message.clone(), |text, next| text + &next));
            let _ = writeln!(anstream::stderr(), "{BAD}error:{BAD:#} {message}");
        }
    }
    error.exit()
}
