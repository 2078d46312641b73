//! What the tests of the core ask of a lab again and again.

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::process::{Pid, PidfdFlags, Signal, kill_process, pidfd_open};
use serde_json::Value;

use crate::lab::{Dir, Lab, NOT_BROKEN};

pub const STRATEGIES: [&str; 3] = ["merge", "rebase", "squash"];

/// Runs `submit --json` with more arguments, expects an exit code, and returns the document.
#[track_caller]
pub fn submit(tree: &Dir, args: &str, code: i32) -> Value {
    tree.weir(&format!("submit --json {args}")).code(code).json()
}

/// The id in a document.
pub fn id(document: &Value) -> i64 {
    document["submission"]["id"].as_i64().unwrap()
}

/// The code of the reason in a document.
pub fn reason(document: &Value) -> &str {
    document["submission"]["reason"]["code"].as_str().unwrap_or("none")
}

/// Queues the worktrees while the queue is paused, so that the runner meets them all at once.
#[track_caller]
pub fn queue_together(lab: &Lab, trees: &[&Dir]) {
    lab.repo.weir("pause").code(0);
    trees.iter().for_each(|tree| drop(submit(tree, "--no-wait", 0)));
    lab.repo.weir("resume").code(0);
}

/// A lab with the usual check, under a strategy.
pub fn lab_under(strategy: &str) -> Lab {
    let lab = Lab::without_policy();
    lab.check_with(NOT_BROKEN, &format!("[queue]\nstrategy = '{strategy}'"));
    lab
}

/// The shell command that adds a line to the lab's file `runs`.
pub fn count_run(lab: &Lab, line: &str) -> String {
    format!("echo {line} >> \"{}/runs\"", lab.root.str())
}

/// The lines of the lab's file `runs`.
pub fn runs(lab: &Lab) -> Vec<String> {
    std::fs::read_to_string(lab.root.path.join("runs"))
        .unwrap_or_default()
        .lines()
        .map(String::from)
        .collect()
}

/// Every position that `main` has had through weir, oldest first.
pub fn landings(lab: &Lab) -> Vec<String> {
    let log = lab.repo.git(&["log", "-g", "--format=%H %gs", "refs/heads/main"]);
    log.lines().rev().filter_map(|line| Some(line.split_once(" weir: land")?.0.into())).collect()
}

/// A process's parent. A check's is the runner.
pub fn parent_of(pid: i32) -> i32 {
    let status = std::fs::read_to_string(format!("/proc/{pid}/status")).unwrap();
    status.lines().find_map(|line| line.strip_prefix("PPid:")).unwrap().trim().parse().unwrap()
}

pub fn kill(pid: i32) {
    kill_process(Pid::from_raw(pid).unwrap(), Signal::KILL).unwrap();
}

/// Waits until a process has ended.
#[track_caller]
pub fn await_end(pid: i32) {
    if let Ok(process) = pidfd_open(Pid::from_raw(pid).unwrap(), PidfdFlags::empty()) {
        let patience = Timespec { tv_sec: 60, tv_nsec: 0 };
        assert_eq!(
            poll(&mut [PollFd::new(&process, PollFlags::IN)], Some(&patience)).unwrap(),
            1,
            "{pid} lives on"
        );
    }
}

/// Waits until no runner holds the repository.
pub fn await_runner_exit(lab: &Lab) {
    lab.repo.weir("step").code(0);
    std::fs::File::open(lab.repo.path.join(".git/weir/runner.lock")).unwrap().lock().unwrap();
}
