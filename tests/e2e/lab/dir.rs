//! A folder in which a test writes files and runs programs.

use std::ffi::{OsStr, OsString};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;

use super::{Cmd, Run, WEIR};

type Environment = Arc<Vec<(&'static str, OsString)>>;

/// A folder of the lab. Programs run in it see the lab's environment and nothing else.
#[derive(Clone)]
pub struct Dir {
    pub path: PathBuf,
    env: Environment,
}

impl Dir {
    pub(super) fn new(path: PathBuf, env: Environment) -> Self {
        Self { path, env }
    }

    pub fn join(&self, path: impl AsRef<Path>) -> Self {
        Self::new(self.path.join(path), self.env.clone())
    }

    /// The path as text, for scripts and arguments.
    pub fn str(&self) -> &str {
        self.path.to_str().unwrap()
    }

    pub fn exists(&self) -> bool {
        self.path.symlink_metadata().is_ok()
    }

    pub fn write(&self, file: impl AsRef<Path>, content: impl AsRef<[u8]>) {
        let path = self.path.join(file);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }

    #[track_caller]
    pub fn read(&self, file: impl AsRef<Path>) -> String {
        String::from_utf8_lossy(&fs::read(self.path.join(file)).unwrap()).into()
    }

    /// Writes a file and commits everything. Returns the commit.
    #[track_caller]
    pub fn commit(&self, file: &str, content: &str) -> String {
        self.write(file, content);
        self.git(&["add", "-A"]);
        self.git(&["commit", "-qm", &format!("Write {file}")]);
        self.head()
    }

    #[track_caller]
    pub fn head(&self) -> String {
        self.git(&["rev-parse", "HEAD"])
    }

    pub fn cmd(&self, program: impl AsRef<OsStr>) -> Cmd {
        let mut command = Command::new(program);
        command.current_dir(&self.path).env_clear().envs(self.env.iter().cloned());
        Cmd::new(command)
    }

    /// Runs git, which must succeed, and returns its output without the last newline.
    #[track_caller]
    pub fn git(&self, args: &[&str]) -> String {
        self.cmd("git").args(args).run().code(0).stdout.trim_end().into()
    }

    /// Runs a script, which must succeed, and returns its output without the last newline.
    #[track_caller]
    pub fn sh(&self, script: &str) -> String {
        self.cmd("sh").args(["-ec", script]).run().code(0).stdout.trim_end().into()
    }

    /// A call of weir, with arguments split as a shell would, to which more can be added.
    pub fn call(&self, args: &str) -> Cmd {
        self.cmd(WEIR).args(shlex::split(args).unwrap())
    }

    /// Runs weir to its end.
    #[track_caller]
    pub fn weir(&self, args: &str) -> Run {
        self.call(args).run()
    }
}
