//! `weir log` and `weir events`.

use rustix::process::Signal;
use serde_json::Value;

use super::support::assert_fits;
use crate::lab::Lab;

#[test]
fn a_log_goes_into_a_pipe_as_it_is() {
    let lab = Lab::without_policy();
    lab.check(r"printf '\033[31mred\033[0m\r\nend'; ! test -e fix.txt");
    let fix = lab.work("fix", "good");
    fix.weir("submit").code(4);
    assert_eq!(fix.weir("log").code(0).says("== failed after").stdout, "\x1b[31mred\x1b[0m\r\nend");
    assert_eq!(lab.repo.weir("log 1 --follow --json").json()["output"], "red\nend");
}

#[test]
fn a_followed_log_streams_every_check_up_to_the_verdict() {
    let lab = Lab::without_policy();
    let gate = lab.gate("gate");
    let second = "[[check]]\nname = 'lint'\nrun = 'echo three'";
    lab.check_with(&format!("echo one; {0}; echo two; {0}", gate.script()), second);
    lab.repo.weir("pause").code(0);
    let fix = lab.work("fix", "good");
    fix.weir("enqueue").code(0);
    fix.weir("log").code(3).says("weir log 1 --follow");
    let (mut log, mut ended) = (fix.call("log --follow").spawn(), fix.call("log -f").spawn());
    lab.repo.weir("resume").code(0);
    ended.until("one");
    ended.signal(Signal::INT);
    ended.finish().code(130);
    for line in ["one", "two"] {
        log.until(line);
        gate.admit(1);
    }
    assert_eq!(log.finish().code(0).stdout, "one\ntwo\nthree\n");
}

#[test]
fn events_are_followed_from_before_the_store_exists_and_can_be_resumed() {
    let lab = Lab::new();
    let mut follower = lab.repo.call("events --follow").spawn();
    lab.work("fix", "good").weir("submit").code(0);
    follower.until(r#""kind":"released""#);
    follower.signal(Signal::TERM);
    let (followed, all) = (follower.finish().stdout, lab.repo.weir("events").stdout);
    assert_eq!(followed, all);
    for (seq, line) in (1..).zip(all.lines()) {
        let event: Value = serde_json::from_str(line).unwrap();
        assert_fits("event", &event);
        assert_eq!(event["seq"], seq);
    }
    assert!(lab.repo.weir("events --since 2").stdout.lines().eq(all.lines().skip(2)));
    lab.repo.weir("events --since 999").code(2).says("there is no event 999");
}

#[test]
fn followers_end_with_their_reader_though_nothing_happens() {
    let lab = Lab::without_policy();
    let gate = lab.gate("gate");
    lab.check(&format!("echo begun; {}", gate.script()));
    lab.work("fix", "good").weir("enqueue").code(0);
    assert_eq!(lab.repo.sh("weir log 1 --follow | head -n 1"), "begun");
    assert!(lab.repo.sh("weir events --follow | head -n 1").contains("queued"));
}

#[test]
fn a_closed_pipe_is_no_crash() {
    let lab = Lab::new();
    lab.work("fix", "good").weir("submit").code(0);
    for args in
        ["status", "events", "log 1", "stats", "doctor", "completions zsh", "schema", "--help"]
    {
        // The reader closes the pipe, and only then lets weir begin.
        let script = format!(
            "rm -f ../go; mkfifo ../go; {{ read _ < ../go; weir {args} || echo failed > ../failed; }} | {{ exec <&-; echo > ../go; }}"
        );
        lab.repo.sh(&script);
        assert!(!lab.root.join("failed").exists(), "{args}");
    }
}
