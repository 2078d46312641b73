//! The one error type, which is also the receipt that `--json` prints for exits 1 to 3.

use std::fmt::Display;
use std::path::Path;

use schemars::JsonSchema;
use serde::Serialize;

use super::Exit;

/// A result whose failure can be shown as a receipt.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Whose move it is after a failure.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Category {
    /// The machine or another program failed (exit 1).
    Operational,
    /// The call is wrong (exit 2).
    Usage,
    /// weir declined, and nothing changed (exit 3).
    Policy,
}

/// What became of the half-done work.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Cleanup {
    /// Nothing had changed.
    NotNeeded,
    /// What had changed was undone.
    RolledBack,
    /// Some of the work may be done.
    Unknown,
}

/// What the caller has to do about a failure.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Recovery {
    /// Nothing is left to recover.
    NotRequired,
    /// Run the same command again.
    Retry,
    /// Run `nextCommand`.
    Required,
    /// Someone has to look.
    Inspect,
}

/// A failure, as programs read it.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Receipt {
    /// A stable name for the cause.
    pub code: &'static str,
    /// Whose move it is.
    pub category: Category,
    /// The cause, for people.
    pub message: String,
    /// The step at which the command stopped.
    pub phase: &'static str,
    /// What became of the half-done work.
    pub cleanup: Cleanup,
    /// What the caller has to do.
    pub recovery: Recovery,
    /// The command to run next, if one helps.
    #[serde(rename = "nextCommand")]
    pub next_command: Option<String>,
}

/// A failure with its cause, its exit code and what to run next.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{}", .0.message)]
pub struct Error(Box<Receipt>);

impl Error {
    fn new(category: Category, code: &'static str, message: impl Display) -> Self {
        let (phase, cleanup, recovery) = match category {
            Category::Operational => ("run", Cleanup::Unknown, Recovery::Retry),
            Category::Usage => ("arguments", Cleanup::NotNeeded, Recovery::NotRequired),
            Category::Policy => ("preflight", Cleanup::NotNeeded, Recovery::NotRequired),
        };
        let message = message.to_string();
        Self(Box::new(Receipt {
            code,
            category,
            message,
            phase,
            cleanup,
            recovery,
            next_command: None,
        }))
    }

    /// The machine or another program failed: exit 1.
    pub fn operational(code: &'static str, message: impl Display) -> Self {
        Self::new(Category::Operational, code, message)
    }

    /// The call is wrong: exit 2.
    pub fn usage(code: &'static str, message: impl Display) -> Self {
        Self::new(Category::Usage, code, message)
    }

    /// weir declines, and nothing has changed: exit 3.
    pub fn refused(code: &'static str, message: impl Display) -> Self {
        Self::new(Category::Policy, code, message)
    }

    /// Names the command to run next.
    pub fn next(mut self, command: impl Into<String>) -> Self {
        self.0.next_command = Some(command.into());
        self
    }

    /// Puts the message into a longer one.
    pub fn reworded(mut self, reword: impl FnOnce(&str) -> String) -> Self {
        self.0.message = reword(&self.0.message);
        self
    }

    /// Names the step at which the command stopped.
    pub fn phase(mut self, phase: &'static str) -> Self {
        self.0.phase = phase;
        self
    }

    /// Says what became of the half-done work.
    pub fn cleanup(mut self, cleanup: Cleanup) -> Self {
        self.0.cleanup = cleanup;
        self
    }

    /// Says what the caller has to do.
    pub fn recovery(mut self, recovery: Recovery) -> Self {
        self.0.recovery = recovery;
        self
    }

    /// The stable name of the cause.
    pub fn code(&self) -> &'static str {
        self.0.code
    }

    /// The failure as programs read it.
    pub fn receipt(&self) -> &Receipt {
        &self.0
    }

    /// The exit code that goes with the failure.
    pub fn exit(&self) -> Exit {
        match self.0.category {
            Category::Operational => Exit::Operational,
            Category::Usage => Exit::Usage,
            Category::Policy => Exit::Refused,
        }
    }
}

/// Adds what weir was doing to an error of the operating system.
pub trait IoContext<T> {
    /// Fails with "cannot `verb` `path`: cause".
    fn on(self, verb: &str, path: impl AsRef<Path>) -> Result<T>;

    /// Fails with "cannot `action`: cause".
    fn trying_to(self, action: &str) -> Result<T>;
}

impl<T, E: Into<std::io::Error>> IoContext<T> for Result<T, E> {
    fn on(self, verb: &str, path: impl AsRef<Path>) -> Result<T> {
        self.or_else(|cause| Err(cause).trying_to(&format!("{verb} {}", path.as_ref().display())))
    }

    fn trying_to(self, action: &str) -> Result<T> {
        self.map_err(|cause| Error::operational("io", format!("cannot {action}: {}", cause.into())))
    }
}
