//! How each tool is set up, and how an agent submits with it.

use clap::ValueEnum;
use serde_json::Value;

use crate::support::{Dir, Lab, Run};

/// A way to land work.
#[derive(Clone, Copy, PartialEq, Eq, Hash, ValueEnum)]
pub enum Tool {
    Weir,
    /// `wt merge`, which has no queue, under `flock`.
    Worktrunk,
    Mergetrain,
}

impl std::fmt::Display for Tool {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(self.to_possible_value().unwrap().get_name())
    }
}

impl Tool {
    /// Stops the benchmark unless the tool's programs are there.
    pub fn require(self) {
        let programs: &[&str] = match self {
            Self::Weir => &[],
            Self::Worktrunk => &["wt", "flock"],
            Self::Mergetrain => &["mergetrain"],
        };
        for program in programs {
            assert!(which::which(program).is_ok(), "{self} needs `{program}` on the path");
        }
    }

    /// Has the tool guard `main` with `check.sh`. Returns how many daemons stay until the lab ends.
    pub fn install(self, lab: &Lab, slots: usize) -> usize {
        match self {
            Self::Weir => lab.check_with("sh check.sh", &format!("[queue]\nslots = {slots}")),
            Self::Worktrunk => {
                drop(lab.repo.commit(".config/wt.toml", "pre-merge = 'sh check.sh'"))
            }
            Self::Mergetrain => {
                let config = "version: 2\nproject: {name: bench}\ngates: [{name: check, run: sh check.sh}]\n";
                lab.repo.sh("echo .mergetrain/ >> .gitignore");
                lab.repo.commit(".mergetrain.yaml", config);
                lab.repo.sh("git clone -q --bare . ../origin");
                lab.repo.git(&["remote", "add", "origin", lab.root.join("origin").str()]);
                lab.repo.git(&["fetch", "-q", "origin"]);
                lab.repo.cmd("mergetrain").args(["daemon", "--interval", "1"]).spawn();
                return 1;
            }
        }
        0
    }

    /// The repository whose `main` it lands on.
    pub fn destination(self, lab: &Lab) -> Dir {
        if self == Self::Mergetrain { lab.root.join("origin") } else { lab.repo.clone() }
    }

    /// Submits a worktree, which is named after its branch, and waits for the verdict.
    pub fn submit(self, lab: &Lab, name: &str, with_removal: bool) -> Run {
        let tree = lab.root.join(name);
        match self {
            Self::Weir => tree.call("submit").spawn().finish(),
            Self::Worktrunk => {
                let locked = tree.cmd("flock").arg("-o").arg(lab.root.join("merge.lock").path);
                locked.args(["wt", "merge", "--yes", "--no-commit"]).spawn().finish()
            }
            Self::Mergetrain => {
                let enqueue = ["enqueue", "--task", name, "--branch", name, "--auto", "--json"];
                let queued = tree.cmd("mergetrain").args(enqueue).run().code(0);
                let job =
                    serde_json::from_str::<Value>(&queued.stdout).unwrap()["job"]["id"].to_string();
                let follow =
                    ["events", "--job", &job, "--follow", "--jsonl", "--poll-interval", "0.5"];
                let followed = tree.cmd("mergetrain").args(follow).spawn().finish();
                if with_removal {
                    lab.repo.git(&["worktree", "remove", tree.str()]);
                }
                followed
            }
        }
    }
}
