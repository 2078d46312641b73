//! Finds a lab's processes in Linux's `/proc`, by the lab's own `HOME` in their environment.

use std::fs;
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, getpgid, kill_process, kill_process_group};
use weir_queue::harness::INTERNAL;
use weir_queue::harness::RUNNER_JOB;

use super::Lab;

/// What a process is there for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// `weir submit`.
    Waiter,
    /// The detached runner.
    Runner,
    /// Anything else.
    Other,
}

/// A process of a lab.
#[derive(Clone, Debug)]
pub struct Process {
    pub pid: Pid,
    pub args: Vec<String>,
}

/// The processes that have the lab's home folder.
pub fn processes(lab: &Lab) -> Vec<Process> {
    let entries = fs::read_dir("/proc").unwrap().flatten();
    let pids = entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok());
    pids.filter_map(|pid| Process::in_lab(lab, pid)).collect()
}

/// Waits until the lab has no process, and returns those that outlast the wait.
pub fn settle(lab: &Lab, patience: Duration) -> Vec<Process> {
    let began = Instant::now();
    loop {
        let left = processes(lab);
        if left.is_empty() || began.elapsed() >= patience {
            return left;
        }
        std::thread::sleep(Duration::from_millis(20));
    }
}

impl Process {
    /// The process of that id, if it belongs to the lab.
    pub fn in_lab(lab: &Lab, pid: i32) -> Option<Self> {
        let words = |file: &str| {
            let text = fs::read_to_string(format!("/proc/{pid}/{file}")).ok()?;
            Some(text.split_terminator('\0').map(String::from).collect::<Vec<_>>())
        };
        let home = format!("HOME={}", lab.root.join("home").str());
        words("environ").filter(|variables| variables.contains(&home))?;
        Some(Self { pid: Pid::from_raw(pid)?, args: words("cmdline")? })
    }

    pub fn role(&self) -> Role {
        match &self.args[..] {
            [_, internal, job, ..] if internal == INTERNAL && job == RUNNER_JOB => Role::Runner,
            [_, command, ..] if command == "submit" => Role::Waiter,
            _ => Role::Other,
        }
    }

    /// Its parent; `None` once it has gone.
    pub fn parent(&self) -> Option<Pid> {
        Pid::from_raw(self.number("status", "PPid")?)
    }

    /// Signals it. Returns whether it was still there.
    pub fn signal(&self, signal: Signal) -> bool {
        kill_process(self.pid, signal).is_ok()
    }

    /// Kills the process group that it leads, as a harness does. Returns whether there was one.
    pub fn kill_own_group(&self) -> bool {
        getpgid(Some(self.pid)) == Ok(self.pid)
            && kill_process_group(self.pid, Signal::KILL).is_ok()
    }

    /// The processor time of its living threads.
    pub fn cpu_time(&self) -> Duration {
        let threads = fs::read_dir(format!("/proc/{}/task", self.pid)).into_iter().flatten();
        let nanoseconds = threads.flatten().filter_map(|thread| {
            let line = fs::read_to_string(thread.path().join("schedstat")).ok()?;
            line.split(' ').next()?.parse::<u64>().ok()
        });
        Duration::from_nanos(nanoseconds.sum())
    }

    /// A size in one of its files, such as `VmRSS` in `status`, in MB. `None` once it has gone.
    pub fn megabytes(&self, file: &str, field: &str) -> Option<f64> {
        self.number(file, field).map(|kibibytes| f64::from(kibibytes) * 1024.0 / 1e6)
    }

    fn number(&self, file: &str, field: &str) -> Option<i32> {
        let text = fs::read_to_string(format!("/proc/{}/{file}", self.pid)).ok()?;
        let value = text.lines().find_map(|line| line.strip_prefix(field)?.strip_prefix(':'))?;
        value.split_whitespace().next()?.parse().ok()
    }
}
