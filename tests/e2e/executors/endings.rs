//! However a run ends, nothing of it goes on running.

use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process};

use super::rig::{Engine, Rig};
use crate::lab::{Gate, PATIENCE};

under!([own, ssh, slurm]:
    a_withdrawal_ends_the_job,
    a_time_out_ends_the_job,
    the_runners_death_ends_the_job,
    a_job_that_is_killed_takes_its_children_along,
    a_pass_leaves_no_server_behind,
);
under!([ssh]: a_job_behind_a_silent_connection_ends_before_the_next_begins);
under!([slurm]: a_withdrawal_or_the_runners_death_takes_a_job_out_of_the_queue);

/// Commits a check that, with `a.txt`, starts two grandchildren that ignore SIGTERM, one of them in a
/// session of its own, and then waits. Returns the grandchildren's gate and the check's.
fn stubborn_check(rig: &Rig, rest: &str) -> (Gate, Gate) {
    let (children, own) = (rig.lab.gate("children"), rig.lab.gate("own"));
    let child = rig.lab.script("child", &format!("trap '' TERM HUP\n{}", children.script()));
    let script = format!(
        "[ -f a.txt ] || exit 0; ({0} &); (setsid {0} &); trap '' TERM; {1}",
        child.display(),
        own.script()
    );
    rig.lab.check_with(&script, rest);
    (children, own)
}

fn processes((children, own): &(Gate, Gate)) -> [i32; 3] {
    [own.reached(), children.reached(), children.reached()]
}

/// The ends of other processes' children, and of Slurm's jobs, are no events that a test can wait on.
#[track_caller]
fn eventually(what: &str, holds: impl Fn() -> bool) {
    let began = Instant::now();
    while !holds() {
        assert!(began.elapsed() < PATIENCE / 4, "never: {what}");
        std::thread::sleep(Duration::from_millis(20));
    }
}

#[track_caller]
fn assert_all_end(rig: &Rig, pids: [i32; 3]) {
    for (n, pid) in pids.into_iter().enumerate() {
        let has_ended = || std::fs::read_link(format!("/proc/{pid}/exe")).is_err();
        eventually(&format!("process {n} ends"), has_ended);
    }
    if rig.engine == Engine::Slurm {
        let folders = || rig.slurm("squeue --noheader --format=%Z");
        eventually("the job frees its node", || !folders().contains(rig.lab.root.str()));
    }
}

fn kill_runner(rig: &Rig) {
    let status = rig.call(&rig.lab.repo, "status --json").run().code(0).json();
    let runner = status["runner"]["pid"].as_i64().unwrap().try_into().unwrap();
    kill_process(Pid::from_raw(runner).unwrap(), Signal::KILL).unwrap();
}

fn a_withdrawal_ends_the_job(rig: Rig) {
    let gates = stubborn_check(&rig, "");
    let tree = rig.lab.work("a", "fine");
    rig.call(&tree, "enqueue").run().code(0);
    let pids = processes(&gates);
    rig.call(&tree, "withdraw").run().code(0);
    assert_all_end(&rig, pids);
}

fn a_time_out_ends_the_job(rig: Rig) {
    let gates = stubborn_check(&rig, "timeout = '3s'");
    let rehearsal = rig.call(&rig.lab.work("a", "fine"), "check").spawn();
    let pids = processes(&gates);
    rehearsal.finish().code(4).says("timed out after 3s");
    assert_all_end(&rig, pids);
}

fn the_runners_death_ends_the_job(rig: Rig) {
    let gates = stubborn_check(&rig, "");
    rig.call(&rig.lab.work("a", "fine"), "enqueue").run().code(0);
    let pids = processes(&gates);
    kill_runner(&rig);
    assert_all_end(&rig, pids);
}

fn a_job_that_is_killed_takes_its_children_along(rig: Rig) {
    // A kill can overtake the news of the start, and the check would then move to another host.
    rig.lab.repo.git(&["config", "weir.ssh.hosts", "first"]);
    let gates = stubborn_check(&rig, "");
    let rehearsal = rig.call(&rig.lab.work("a", "fine"), "check").spawn();
    let pids = processes(&gates);
    rig.kill_job(pids[0]);
    rehearsal.finish().code(1).says(": the job ");
    assert_all_end(&rig, pids);
}

fn a_pass_leaves_no_server_behind(rig: Rig) {
    let gates = stubborn_check(&rig, "");
    let agent = rig.call(&rig.lab.work("a", "fine"), "submit").spawn();
    let pids = processes(&gates);
    gates.1.open();
    agent.finish().code(0);
    assert_all_end(&rig, pids);
}

fn a_job_behind_a_silent_connection_ends_before_the_next_begins(rig: Rig) {
    let gates = stubborn_check(&rig, "[executor.ssh]\nargs = '-oServerAliveInterval=1'");
    rig.lab.repo.git(&["config", "weir.ssh.hosts", "first"]);
    let agent = rig.call(&rig.lab.work("a", "fine"), "submit").spawn();
    let stale = processes(&gates);
    rig.hosts[0].freeze_sessions();
    gates.1.reached();
    assert_all_end(&rig, stale);
    gates.1.open();
    assert!(!agent.finish().code(0).stderr.contains("failed"));
}

fn a_withdrawal_or_the_runners_death_takes_a_job_out_of_the_queue(rig: Rig) {
    let name = weir_queue::harness::unique_name();
    rig.lab.check_with(
        "true",
        &format!("[executor.slurm]\nargs = ['--begin=now+600', '--job-name={name}']"),
    );
    let tree = rig.lab.work("a", "fine");
    let state = || rig.slurm(&format!("squeue --noheader --name={name} --format=%T"));
    let withdraw = |rig: &Rig| drop(rig.call(&tree, "withdraw").run().code(0));
    for end in [&kill_runner as &dyn Fn(&Rig), &withdraw] {
        rig.call(&tree, "enqueue").run().code(0);
        eventually("the job is pending", || state() == "PENDING\n");
        end(&rig);
        eventually("the job is gone", || state().is_empty());
    }
}
