//! What every command is given: the folder it was called for, and how to answer.

use std::io::Write;
use std::path::{Path, PathBuf};

use schemars::JsonSchema;
use serde::Serialize;

use super::args::Global;
use super::style::{BAD, DIM};
use crate::base::{Error, Exit, Result, dirs, parallel, text};
use crate::driver::Place;
use crate::git::{self, Checkout, Repo};
use crate::queue::Queue;
use crate::worktree::is_removed_folder;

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
    #[schemars(extend("const" = 1))]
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
    /// The program that the user typed: `weir`, or `wt`.
    program: &'static str,
}

impl Context {
    /// Takes in the global options.
    pub fn new(global: &Global, program: &'static str) -> Result<Self> {
        let dir = match &global.dir {
            Some(dir) if dir.is_absolute() => dirs::resolve(dir)?,
            given => {
                dirs::resolve(&working_folder()?.join(given.as_deref().unwrap_or(".".as_ref())))?
            }
        };
        Ok(Self { dir, dir_named: global.dir.is_some(), format: global.format(), program })
    }

    /// The repository's queue, and the worktree if the folder lies in one.
    pub fn queue(&self) -> Result<(Queue, Option<Checkout>)> {
        let (version, found) = parallel::both(git::check_version, || Repo::discover(&self.dir));
        version.and(found).map(|(repo, checkout)| (Queue::new(&repo), checkout))
    }

    /// The queue, and the worktree that the folder lies in or, if it has been removed, lay in.
    pub fn place(&self) -> Result<(Queue, Place)> {
        let is_there = self.dir.is_dir();
        let near = [
            working_folder().ok(),
            self.dir.ancestors().find(|dir| dir.is_dir()).map(Path::to_owned),
        ];
        let mut failure = match self.queue() {
            Ok((queue, around)) => {
                return Place::find(&queue, &self.dir, around).map(|place| (queue, place));
            }
            Err(error) => error,
        };
        for (repo, _) in
            near.iter().flatten().filter(|_| !is_there).filter_map(|dir| Repo::discover(dir).ok())
        {
            let queue = Queue::new(&repo);
            match Place::find(&queue, &self.dir, None) {
                Ok(place) => return Ok((queue, place)),
                Err(error) => failure = error,
            }
        }
        Err(failure)
    }

    /// The queue, and the worktree that the folder lies in.
    pub fn worktree(&self) -> Result<(Queue, Checkout)> {
        match self.place()? {
            (queue, Place::Present(checkout)) => Ok((queue, checkout)),
            (_, Place::Gone(last)) => Err(folder_gone(&last.offer.path.display().to_string())),
        }
    }

    /// A weir command that acts on the same worktree as this call.
    pub fn command(&self, words: &str) -> String {
        let program = if words.starts_with("submit") { self.program } else { "weir" };
        let dir =
            if self.dir_named { format!(" -C {}", text::quote(&self.dir)) } else { String::new() };
        format!("{program} {words}{dir}")
    }

    /// A path that the user gave, which is relative to the folder of the call.
    pub fn path(&self, given: &Path) -> Result<PathBuf> {
        dirs::resolve(&self.dir.join(given))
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

fn working_folder() -> Result<PathBuf> {
    let remembered = || std::env::var("PWD").unwrap_or("the current folder".into());
    std::env::current_dir()
        .ok()
        .filter(|dir| !is_removed_folder(dir))
        .ok_or_else(|| folder_gone(&remembered()))
}

fn folder_gone(folder: &str) -> Error {
    let message = format!(
        "{folder} is gone. If it was a worktree, it may have landed and been removed.\nChange to the repository's \
         folder; from there `weir -C {} submit` repeats the verdict.",
        text::quote(folder)
    );
    Error::refused("folder-gone", message)
}

/// Steps out of the caller's folder, which may be a worktree that lands and is removed meanwhile.
pub fn leave_folder() {
    let _ = std::env::set_current_dir("/");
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
