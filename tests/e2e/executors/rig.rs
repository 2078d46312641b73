//! A lab whose checks run under one of the executors.

use std::fs;

use rustix::process::{Pid, Signal, getpgid, kill_process_group};

use super::sshd::Sshd;
use crate::lab::{Cmd, Dir, Lab};

/// An executor to test.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Engine {
    Local,
    /// A user's own profile: a shell on this machine with another home folder, to which files are sent.
    Own,
    /// Two hosts.
    Ssh,
    /// The cluster of `.ci/services`.
    Slurm,
}

/// A lab, with its engine chosen in git's configuration.
pub struct Rig {
    pub engine: Engine,
    pub hosts: Vec<Sshd>,
    pub lab: Lab,
}

impl Rig {
    /// A rig whose repository has no policy yet.
    pub fn new(engine: Engine) -> Self {
        let lab = Lab::without_policy();
        let set = |key, value: &str| drop(lab.repo.git(&["config", key, value]));
        let mut hosts = Vec::new();
        match engine {
            Engine::Local => {}
            Engine::Own => {
                lab.root.write(
                    "home/.config/weir/profiles/executor/own.toml",
                    "command = ['env', '-i', 'HOME={home}', 'PATH=/usr/bin:/bin', '{via}', 'sh']\n\
                     options = ['home', 'via']\n",
                );
                set("weir.executor", "own");
                set("weir.own.home", lab.root.join("far").str());
            }
            Engine::Ssh => {
                hosts.extend(["first", "second"].map(|name| Sshd::start(&lab, name, "")));
                set("weir.executor", "ssh");
                set("weir.ssh.hosts", "first second");
            }
            Engine::Slurm => set("weir.executor", "slurm"),
        }
        Self { engine, hosts, lab }
    }

    /// A call of weir that can reach the engine.
    pub fn call(&self, dir: &Dir, args: &str) -> Cmd {
        self.with_cluster(dir.call(args))
    }

    /// Runs one of Slurm's commands, and returns its output.
    pub fn slurm(&self, script: &str) -> String {
        self.with_cluster(self.lab.root.cmd("sh")).args(["-c", script]).run().code(0).stdout
    }

    fn with_cluster(&self, command: Cmd) -> Cmd {
        if self.engine != Engine::Slurm {
            return command;
        }
        let conf =
            std::env::var_os("SLURM_CONF").expect("run `.ci/services start`, and set SLURM_CONF");
        command.env("SLURM_CONF", conf)
    }

    /// Kills, from outside and in the engine's own way, the job of the check that has this process id.
    pub fn kill_job(&self, check: i32) {
        let group_of = |pid| getpgid(Pid::from_raw(pid)).unwrap();
        let field = |file, separator, name| {
            let text = fs::read_to_string(format!("/proc/{check}/{file}")).unwrap();
            let value = text.split(separator).find_map(|field| field.strip_prefix(name));
            value.unwrap().trim().parse::<i32>().unwrap()
        };
        match self.engine {
            Engine::Local => kill_process_group(group_of(check), Signal::KILL).unwrap(),
            Engine::Own => {
                kill_process_group(group_of(field("status", '\n', "PPid:")), Signal::KILL).unwrap()
            }
            Engine::Ssh => self.hosts.iter().for_each(Sshd::kill_sessions),
            Engine::Slurm => {
                self.slurm(&format!("scancel {}", field("environ", '\0', "SLURM_JOB_ID=")));
            }
        }
    }
}
