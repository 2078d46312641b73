//! `weir demo`.

use rustix::process::Signal;

use super::support::assert_fits;
use crate::lab::{Cmd, Lab, WEIR};

/// The demo of a copy of weir under another name, with no home folder, in hostile settings.
fn demo(lab: &Lab) -> Cmd {
    lab.root.cmd("sh").args(["-c", "mkdir tmp; cp \"$0\" installed", WEIR]).run().code(0);
    let at = |path| lab.root.path.join(path);
    let call = lab.root.cmd(at("installed")).arg("demo").env("TMPDIR", at("tmp"));
    let call = call.env("HOME", at("tmp/home")).env("XDG_CACHE_HOME", at("tmp/cache"));
    call.env("GIT_DIR", at("repo/.git")).env("WEIR_TIMEOUT", "0")
}

#[track_caller]
fn assert_nothing_is_left(lab: &Lab) {
    assert_eq!(lab.root.sh("ls -A tmp"), "");
    let processes = std::fs::read_dir("/proc").into_iter().flatten().flatten();
    let mut programs = processes.filter_map(|process| process.path().join("exe").read_link().ok());
    assert_eq!(programs.find(|program| program.starts_with(&lab.root.path)), None);
}

#[test]
fn it_lands_fails_and_conflicts_and_leaves_nothing() {
    let lab = Lab::without_policy();
    let run = demo(&lab).arg("--json").run().code(0);
    assert_fits("demo", &run.json());
    run.says("landed #").says("prices/figs:four").says("conflicts with main in prices/apples");
    assert_nothing_is_left(&lab);
}

#[test]
fn a_wrong_outcome_fails_it() {
    let lab = Lab::without_policy();
    // With this `grep` the check finds no fault, so the broken work lands.
    lab.script("bin/grep", "exit 1");
    demo(&lab).run().code(1).says("the demo did not go as it should");
    assert_nothing_is_left(&lab);
}

#[test]
fn an_interrupt_leaves_nothing() {
    let lab = Lab::without_policy();
    let gate = lab.gate("gate");
    lab.script("bin/grep", &gate.script());
    let running = demo(&lab).spawn();
    gate.reached();
    running.signal(Signal::INT);
    gate.open();
    running.finish().code(130);
    assert_nothing_is_left(&lab);
}
