//! `weir demo`: real submissions in a scratch repository, which is deleted afterwards.

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::{Command, Output};

use schemars::JsonSchema;
use serde::Serialize;

use crate::base::signals::Catching;
use crate::base::{Error, Exit, IoContext, Result, dirs, parallel, process, process_table, text};

/// A shop whose prices must be numbers, and five worktrees that each change one.
const SHOP: &str = r#"
git config --global user.name 'weir demo'
git config --global user.email demo@example.com
git init -q shop && cd shop && git checkout -q -b main
mkdir prices && echo 3 > prices/apples
weir init --check 'if grep -Hv "^[0-9][0-9]*$" prices/*; then echo "prices must be numbers"; exit 1; fi'
git add . && git commit -qm 'Open the shop'
work() {
    git worktree add -q "../$1"
    (cd "../$1" && echo "$3" > "prices/$2" && git add . && git commit -qm "Sell $2 at $3")
}
work pears pears 2
work figs figs four
work plums plums 5
work dear-apples apples 4
work cheap-apples apples 1
"#;

/// Commands that run at the same time: each one's folder, its script and the exit that it must have.
type Act = (&'static str, &'static [(&'static str, &'static str, Exit)]);

const PLAY: [Act; 4] = [
    (
        "Four agents submit at once. One of them has written a price as a word.",
        &[
            ("pears", "weir submit", Exit::Done),
            ("plums", "weir submit", Exit::Done),
            ("dear-apples", "weir submit", Exit::Done),
            ("figs", "weir submit", Exit::Rejected),
        ],
    ),
    (
        "A fifth has changed a line that has just changed on main.",
        &[("cheap-apples", "weir submit", Exit::Rejected)],
    ),
    (
        "The agent whose check failed mends its work.",
        &[(
            "figs",
            "echo 4 > prices/figs && git commit -qam 'Use a number' && weir submit",
            Exit::Done,
        )],
    ),
    (
        "What passed is on main, and its worktrees are gone.",
        &[("shop", "grep . prices/* && ls ..", Exit::Done)],
    ),
];
const ENDING: &str =
    "prices/apples:4\nprices/figs:4\nprices/pears:2\nprices/plums:5\ncheap-apples\nshop";

/// What the demo did.
#[derive(Debug, Default, Serialize, JsonSchema)]
pub struct Demo {
    /// Its scenes, in order.
    pub scenes: Vec<Scene>,
    /// The signal that ended it early.
    #[serde(skip)]
    pub signal: Option<u8>,
}

/// Commands that ran at the same time.
#[derive(Debug, Serialize, JsonSchema)]
pub struct Scene {
    /// What it shows.
    pub story: &'static str,
    /// The commands.
    pub calls: Vec<Call>,
}

/// One command of the demo.
#[derive(Debug, Serialize, JsonSchema)]
pub struct Call {
    /// The worktree in which it ran.
    pub worktree: &'static str,
    /// The command.
    pub command: &'static str,
    /// Its standard output.
    pub output: String,
    /// Its exit code.
    pub exit_code: u8,
}

/// Plays the demo, showing each scene as it ends. Any other outcome than the expected one is an error.
pub fn demo(show: &dyn Fn(&Scene)) -> Result<Demo> {
    let signals = Catching::begin()?;
    let (stage, mut demo) = (Stage::new()?, Demo::default());
    let mut play = || {
        stage.call(".", SHOP, Exit::Done)?;
        for act in PLAY.iter().take_while(|_| signals.caught().is_none()) {
            demo.scenes.extend([stage.play(act)?].into_iter().inspect(show));
        }
        match demo.scenes.iter().flat_map(|scene| &scene.calls).next_back() {
            Some(last) if last.output != ENDING => Err(surprise(&last.output)),
            _ => Ok(()),
        }
    };
    match (play(), signals.caught()) {
        (Err(error), None) => Err(error),
        (_, signal) => Ok(Demo { signal, ..demo }),
    }
}

/// A scratch folder with its own home. Dropping it ends all that runs there, and deletes it.
struct Stage {
    top: PathBuf,
    path: OsString,
}

impl Stage {
    fn new() -> Result<Self> {
        let scratch = tempfile::Builder::new().prefix("weir-").tempdir();
        let top = dirs::resolve(&scratch.trying_to("create a temporary folder")?.keep())?;
        let mut path = top.join(".home/bin").into_os_string();
        path.extend([":".into(), std::env::var_os("PATH").unwrap_or_default()]);
        let stage = Self { top, path };
        // This very executable plays `weir`, whatever its name and whatever is installed.
        let weir = stage.home().join("bin/weir");
        dirs::create_private(&stage.home().join("bin"))?;
        std::os::unix::fs::symlink(process::own_executable()?, &weir).on("create", &weir)?;
        Ok(stage)
    }

    fn home(&self) -> PathBuf {
        self.top.join(".home")
    }

    fn shell(&self, folder: &str, script: &str) -> Command {
        let mut command = process::shell(&format!("set -e; {script}"), &self.top.join(folder));
        command.env_clear().env("PATH", &self.path).env("GIT_CONFIG_NOSYSTEM", "1");
        command.env("HOME", self.home()).env("TMPDIR", self.home());
        command
    }

    fn play(&self, &(story, calls): &Act) -> Result<Scene> {
        let calls = std::thread::scope(|scope| {
            let start =
                |&(folder, script, exit)| scope.spawn(move || self.call(folder, script, exit));
            let running: Vec<_> = calls.iter().map(start).collect();
            running.into_iter().map(parallel::join).collect::<Result<_>>()
        })?;
        Ok(Scene { story, calls })
    }

    fn call(&self, worktree: &'static str, command: &'static str, expected: Exit) -> Result<Call> {
        let Output { status, stdout, stderr } =
            process::output(&mut self.shell(worktree, command), None)?;
        if status.code() != Some(expected.code().into()) {
            let said = text::plain(&[stdout, stderr].concat());
            return Err(surprise(&format!(
                "a command in `{worktree}` ended with {status}\n{said}"
            )));
        }
        // The scratch folder's name says nothing, and would double the length of each line.
        let output = text::plain(&stdout).replace(&format!("{}/", self.top.display()), "../");
        Ok(Call { worktree, command, output, exit_code: expected.code() })
    }
}

impl Drop for Stage {
    fn drop(&mut self) {
        // Returns once the runner is idle, so that it writes nothing more.
        let _ = process::output(&mut self.shell("shop", "weir step"), None);
        process_table::kill_marked("HOME", &self.home().to_string_lossy());
        let _ = dirs::delete(&self.top);
    }
}

fn surprise(what: &str) -> Error {
    Error::operational("demo-failed", format!("the demo did not go as it should: {what}"))
}
