//! Worktree profiles: how to detect a worktree tool, whether it removes on landing, and how it removes.

use std::ffi::OsString;
use std::path::Path;
use std::process::Command;
use std::time::Duration;

use serde::Deserialize;
use serde_json::Value;

use crate::base::profiles::Profile;
use crate::base::{Error, Result, process, text};
use crate::worktree::Variables;

/// The profile for when no other tool is detected.
const OWN_TOOL: &str = "git";

/// A file under `profiles/worktree/`.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct WorktreeProfile {
    /// The command that removes `{worktree}`. Without one, weir does it.
    remove: Vec<String>,
    /// Added to it under `--yes`.
    yes: Vec<String>,
    /// What to suggest when it fails.
    advice: Vec<Advice>,
    /// Signs that the tool manages a worktree. Any one is enough, if the tool is installed.
    detect: Signs,
    /// Where the tool's own setting for removal on landing is. Default: it removes.
    removes_on_landing: Option<Question>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct Advice {
    /// Words in the tool's output.
    when: String,
    /// The command to run next.
    next: String,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Signs {
    /// Files of the worktree.
    files: Vec<String>,
    /// Variables of the caller.
    variables: Vec<String>,
    /// A question whose answer is neither null nor false.
    answer: Option<Question>,
}

/// A value that the tool knows.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct Question {
    /// A variable that overrides the answer.
    variable: Option<String>,
    /// A command that prints JSON.
    ask: Vec<String>,
    /// JSON pointers, of which the first that leads to a value counts. `{POINTER}` within one is looked up first.
    fields: Vec<String>,
}

impl Profile for WorktreeProfile {
    const KIND: &'static str = "worktree";
}

impl WorktreeProfile {
    /// The named profile, or else the first whose tool manages the worktree, with its name.
    pub fn choose(named: Option<&str>, worktree: &Path) -> Result<(String, Self)> {
        if let Some(name) = named {
            return Ok((name.into(), Self::load(name)?));
        }
        for name in Self::names() {
            let profile = Self::load(&name)?;
            if profile.is_installed() && profile.detect.are_seen(worktree) {
                return Ok((name, profile));
            }
        }
        Self::choose(Some(OWN_TOOL), worktree)
    }

    /// Whether another tool does the removing.
    pub fn is_outside(&self) -> bool {
        !self.remove.is_empty()
    }

    /// Whether the program that removes is there.
    pub fn is_installed(&self) -> bool {
        self.remove.first().is_none_or(|program| which::which(program).is_ok())
    }

    /// Whether the user wants a landed worktree removed.
    pub fn removes_on_landing(&self, worktree: &Path) -> Result<bool> {
        match self
            .removes_on_landing
            .as_ref()
            .map(|setting| setting.answer(worktree))
            .transpose()?
        {
            None | Some(Value::Null) => Ok(true),
            Some(Value::Bool(removes)) => Ok(removes),
            Some(other) => Err(Error::operational(
                "setting-unreadable",
                format!("expected true or false, and got {other}"),
            )),
        }
    }

    /// Has the tool remove the worktree, and returns what it printed.
    pub fn remove(
        &self,
        worktree: &Path,
        from: &Path,
        yes: bool,
        variables: Variables,
        limit: Duration,
    ) -> Result<String> {
        let mut command = command(&self.remove, worktree)?;
        command.envs(variables);
        command.args(self.yes.iter().filter(|_| yes)).current_dir(from);
        process::run_hook(&format!("`{}`", text::quote(command.get_program())), &mut command, limit)
            .map_err(|error| {
                match self.advice.iter().find(|advice| error.to_string().contains(&advice.when)) {
                    Some(advice) => error.next(&advice.next),
                    None => error,
                }
            })
    }
}

impl Signs {
    fn are_seen(&self, worktree: &Path) -> bool {
        let is_yes = |question: &Question| {
            !matches!(question.answer(worktree), Ok(Value::Null | Value::Bool(false)) | Err(_))
        };
        self.files.iter().any(|file| worktree.join(file).exists())
            || self.variables.iter().any(|name| std::env::var_os(name).is_some())
            || self.answer.as_ref().is_some_and(is_yes)
    }
}

impl Question {
    fn answer(&self, worktree: &Path) -> Result<Value> {
        if let Some(value) = self.variable.as_ref().and_then(std::env::var_os) {
            let value = value.to_string_lossy().to_lowercase();
            return Ok(serde_json::from_str(&value).unwrap_or(Value::String(value)));
        }
        let output = process::output(&mut command(&self.ask, worktree)?, None)?;
        let unreadable = || {
            Error::operational(
                "setting-unreadable",
                format!("`{}` gave no answer: {}", self.ask[0], text::plain(&output.stderr)),
            )
        };
        let document = serde_json::from_slice(&output.stdout)
            .ok()
            .filter(|_| output.status.success())
            .ok_or_else(unreadable)?;
        Ok(self
            .fields
            .iter()
            .find_map(|pointer| look_up(&document, pointer))
            .cloned()
            .unwrap_or_default())
    }
}

fn look_up<'a>(document: &'a Value, pointer: &str) -> Option<&'a Value> {
    let Some((before, (inner, after))) =
        pointer.split_once('{').and_then(|(before, rest)| Some((before, rest.split_once('}')?)))
    else {
        return document.pointer(pointer).filter(|value| !value.is_null());
    };
    let key = document.pointer(inner)?.as_str()?;
    look_up(document.pointer(before.trim_end_matches('/'))?.get(key)?, after)
}

/// A command from a list of arguments. No shell sees the path, so it stays one word.
fn command(words: &[String], worktree: &Path) -> Result<Command> {
    let fill = |word: &String| {
        let parts: Vec<OsString> = word.split("{worktree}").map(Into::into).collect();
        parts.join(worktree.as_os_str())
    };
    let (program, arguments) = words
        .split_first()
        .ok_or_else(|| Error::refused("profile-invalid", "a profile has an empty command"))?;
    let mut command = process::command(fill(program));
    command.args(arguments.iter().map(fill));
    Ok(command)
}

#[cfg(test)]
mod tests {
    use std::os::unix::ffi::OsStrExt;

    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::base::config::seeded())]

        #[test]
        fn any_path_stays_one_argument(path in prop::collection::vec(1u8.., 1..60)) {
            let command = command(&["tool".into(), "--at={worktree}".into()], text::path_of(&path)).unwrap();
            let arguments: Vec<_> = command.get_args().map(OsStrExt::as_bytes).collect();
            prop_assert_eq!(arguments, [[b"--at=", &path[..]].concat()]);
        }

        #[test]
        fn any_key_can_be_looked_up_through_another_field(key in any::<String>()) {
            let document = serde_json::json!({"name": key, "by": {key.clone(): {"on": false}}});
            prop_assert_eq!(look_up(&document, "/by/{/name}/on"), Some(&Value::Bool(false)));
        }

        #[test]
        fn a_damaged_profile_is_an_error_with_a_cause(bytes in any::<Vec<u8>>()) {
            let file = [b"remove = [\"x\"]\n", &bytes[..], b"\n="].concat();
            prop_assert!(crate::base::config::parse::<WorktreeProfile>(&file).is_err_and(|cause| !cause.is_empty()));
        }
    }
}
