//! Builds and runs one git command, in a known environment.

use std::ffi::{OsStr, OsString};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use super::Oid;
use crate::base::lock::Lock;
use crate::base::{Error, Result, process, text};

/// Where git commands run: a folder, and whatever else pins down the repository.
#[derive(Clone, Debug, Default)]
pub struct Git {
    dir: PathBuf,
    git_dir: Option<PathBuf>,
    options: Vec<OsString>,
    index: Option<PathBuf>,
    lock: Option<Lock>,
}

impl Git {
    /// Runs git in a folder, from which it finds the repository as it would for a user.
    pub fn at(dir: impl Into<PathBuf>) -> Self {
        Self { dir: dir.into(), ..Self::default() }
    }

    /// Runs git on a repository and a work tree, with no search that could find another.
    pub fn explicit(git_dir: &Path, work_tree: &Path) -> Self {
        let options = vec!["--work-tree".into(), work_tree.into()];
        Self { git_dir: Some(git_dir.into()), options, ..Self::at(work_tree) }
    }

    /// Runs git on a repository's objects and refs alone.
    pub fn bare(git_dir: &Path) -> Self {
        // A relative remote URL or hooks folder is meant from the top of the main worktree.
        let dir = git_dir.parent().filter(|_| git_dir.ends_with(".git")).unwrap_or(git_dir);
        Self { git_dir: Some(git_dir.into()), ..Self::at(dir) }
    }

    /// Uses another index file than the checkout's own.
    pub fn with_index(mut self, index: impl Into<PathBuf>) -> Self {
        self.index = Some(index.into());
        self
    }

    /// Lets each call hold a lock too, so that whoever takes it next waits for a call that outlived weir.
    pub fn holding(mut self, lock: &Lock) -> Self {
        self.lock = Some(lock.clone());
        self
    }

    /// Overrides the user's configuration with `key=value` settings.
    pub fn with_config(mut self, settings: &[&str]) -> Self {
        self.options.extend(settings.iter().flat_map(|setting| ["-c".into(), setting.into()]));
        self
    }

    /// The folder that calls run in.
    pub(super) fn dir(&self) -> &Path {
        &self.dir
    }

    /// The index that calls use, if that is known without asking git.
    pub(super) fn index_file(&self) -> Option<PathBuf> {
        self.index.clone().or_else(|| Some(self.git_dir.as_ref()?.join("index")))
    }

    /// Begins a call from a subcommand and its fixed options, separated by spaces.
    pub(super) fn call(&self, words: &'static str) -> Call {
        let mut command = process::command("git");
        command.args(self.git_dir.iter().flat_map(|dir| ["--git-dir".as_ref(), dir.as_os_str()]));
        command.current_dir(&self.dir).args(&self.options).args(words.split(' '));
        // Messages are matched and shown in English; a look must never make an agent's commit fail on a lock.
        command.envs([("LC_ALL", "C"), ("GIT_OPTIONAL_LOCKS", "0"), ("GIT_TERMINAL_PROMPT", "0")]);
        command.env("GIT_NO_REPLACE_OBJECTS", "1");
        if let Some(index) = &self.index {
            command.env("GIT_INDEX_FILE", index);
        }
        Call { command, words, input: None, lock: self.lock.clone() }
    }
}

/// One git command, being put together.
#[derive(Debug)]
pub(super) struct Call {
    command: Command,
    words: &'static str,
    input: Option<Vec<u8>>,
    lock: Option<Lock>,
}

impl Call {
    pub fn arg(mut self, arg: impl AsRef<OsStr>) -> Self {
        self.command.arg(arg);
        self
    }

    pub fn args(mut self, args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        self.command.args(args);
        self
    }

    pub fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.command.env(name, value);
        self
    }

    pub fn input(mut self, bytes: impl Into<Vec<u8>>) -> Self {
        self.input = Some(bytes.into());
        self
    }

    /// Lets the call finish even if weir's whole process group is killed, so it leaves no stale lock.
    pub fn shielded(mut self) -> Self {
        self.command.process_group(0);
        self
    }

    /// The command itself, for calls that are talked to or have a time limit.
    pub fn into_command(self) -> Command {
        self.command
    }

    /// Runs it, whatever its exit code.
    pub fn output(&mut self) -> Result<Output> {
        if let Some(lock) = &self.lock {
            self.command.stdin(lock.share()?);
        }
        process::output(&mut self.command, self.input.as_deref())
    }

    /// Runs it and returns its standard output; any exit code but 0 is an error.
    pub fn run(mut self) -> Result<Vec<u8>> {
        let output = self.output()?;
        if output.status.success() { Ok(output.stdout) } else { Err(self.failure(&output)) }
    }

    /// Runs a command whose exit code 1 means "no" or "none".
    pub fn ask(mut self) -> Result<Option<Vec<u8>>> {
        let output = self.output()?;
        match output.status.code() {
            Some(0) => Ok(Some(output.stdout)),
            Some(1) => Ok(None),
            _ => Err(self.failure(&output)),
        }
    }

    /// Runs a command that prints one object id.
    pub fn oid(self) -> Result<Oid> {
        Oid::parse(&self.run()?)
    }

    /// The error for a failed run, in git's own words.
    pub fn failure(&self, output: &Output) -> Error {
        let subcommand = self.words.split(' ').next().unwrap_or_default();
        let said = text::plain(&output.stderr);
        let cause = if said.is_empty() { output.status.to_string() } else { said };
        Error::operational("git-failed", format!("git {subcommand} failed: {cause}"))
    }
}

/// The fields of output in which each ends with NUL.
pub(super) fn fields(output: &[u8]) -> impl Iterator<Item = &[u8]> {
    output
        .split_inclusive(|&byte| byte == 0)
        .map(|field| field.strip_suffix(b"\0").unwrap_or(field))
}

/// Input in which each field ends with NUL.
pub(super) fn nul_terminated(fields: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Vec<u8> {
    fields
        .into_iter()
        .flat_map(|field| [field.as_ref().as_encoded_bytes(), b"\0"].concat())
        .collect()
}
