//! `weir status` and `weir stats`.

use insta::assert_snapshot;
use rustix::process::{Pid, Signal, kill_process};
use serde_json::json;

use super::support::{do_next, transcript};
use crate::lab::Lab;

#[test]
fn looking_creates_nothing() {
    let lab = Lab::without_policy();
    let said = ["status", "stats", "events", "log", "log 9", "watch"];
    assert_snapshot!(said.map(|args| transcript(&lab, &lab.repo, args)).concat(), @r"
    $ weir status
    not ready: main has no .config/weir.toml, so nothing says what must pass
    Write one, and commit it to main directly.
    next: weir init
    [exit 0]
    $ weir stats
    nothing has been decided yet
    [exit 0]
    $ weir events
    [exit 0]
    $ weir log
    error: this worktree has submitted nothing
    next: weir submit
    [exit 3]
    $ weir log 9
    error: there is no submission #9
    next: weir status --all
    [exit 2]
    $ weir watch
    error: the board needs a terminal; `weir events --follow` suits a pipe
    next: weir status
    [exit 2]
    ");
    assert!(!lab.repo.join(".git/weir").exists());
}

#[test]
fn a_busy_queue_at_a_glance() {
    let lab = Lab::without_policy();
    let gate = lab.gated("[queue]\nbatch = 1\nguarded = ['ci.txt']");
    gate.admit(1);
    let done = lab.work("done", "good");
    done.weir("enqueue").code(0);
    done.weir("wait").code(0);
    gate.reached();
    lab.work("first", "good").call("enqueue").env("WEIR_AGENT", "ada").run().code(0);
    gate.reached();
    lab.work("ci", "good").weir("enqueue").code(0);
    let last = lab.work("last", "good");
    last.weir("enqueue").code(0);
    assert_snapshot!(transcript(&lab, &last, "status"), @r"
    $ weir status
    main: 3 waiting, 1 of 1 slot busy
    slot 0: `test` on main + #2, for 9s
    here: queued #4 (last)

    ID  STATE     AGE  WORK          SUBJECT
    #2  checking  9s   first by ada  Write first.txt
    #3  held      9s   ci            Write ci.txt
    #4  queued    9s   last          Write last.txt
    #1  landed    9s   done          Write done.txt

    held #3: it changes guarded paths (ci.txt), so it waits for a maintainer's approval
    landed, and not yet removed: ~/done
    next: weir tidy
    [exit 0]
    ");
    let count = |args| last.weir(args).json()["submissions"].as_array().unwrap().len();
    assert_eq!((count("status --json"), count("status --all --json")), (3, 4));
}

#[test]
fn work_without_a_runner_is_pointed_out_and_left_alone() {
    let lab = Lab::without_policy();
    let gate = lab.gated("");
    lab.work("fix", "good").weir("enqueue").code(0);
    gate.reached();
    let pid = lab.repo.weir("status --json").json()["runner"]["pid"].as_i64().unwrap();
    kill_process(Pid::from_raw(pid.try_into().unwrap()).unwrap(), Signal::KILL).unwrap();
    let looks = std::iter::repeat_with(|| lab.repo.weir("status --json"));
    let stalled = looks.take(1000).find(|look| look.json()["stalled"] == true).unwrap();
    assert_snapshot!(transcript(&lab, &lab.repo, "status"), @r"
    $ weir status
    main: 1 waiting, 0 of 1 slot busy

    ID  STATE     AGE  WORK  SUBJECT
    #1  checking  9s   fix   Write fix.txt

    stalled: work waits, and no runner is alive
    next: weir step
    [exit 0]
    ");
    gate.open();
    do_next(&lab.repo, &stalled);
    assert!(lab.landed("fix.txt"));
}

#[test]
fn a_pause_is_shown_and_is_no_stall() {
    let lab = Lab::new();
    lab.repo.weir("pause").code(0);
    let fix = lab.work("fix", "good");
    fix.weir("enqueue").code(0);
    assert_snapshot!(transcript(&lab, &fix, "status"), @r"
    $ weir status
    main: 1 waiting, 0 of 1 slot busy
    here: held #1 (fix): the queue is paused

    ID  STATE  AGE  WORK  SUBJECT
    #1  held   9s   fix   Write fix.txt

    paused: nothing starts or lands until `weir resume`
    [exit 0]
    ");
}

#[test]
fn a_rewind_is_seen_also_behind_a_later_landing() {
    let lab = Lab::new();
    lab.work("stays", "good").weir("submit").code(0);
    lab.work("lost", "good").weir("submit").code(0);
    lab.repo.git(&["reset", "-q", "--hard", "HEAD~"]);
    lab.work("later", "good").weir("submit").code(0);
    assert_snapshot!(transcript(&lab, &lab.repo, "status -C ../lost"), @r"
    $ weir status -C ../lost
    main: 0 waiting, 0 of 1 slot busy
    here: rewound #2 (lost): it landed as COMMIT, but main was rewound and no longer has it

    ID  STATE    AGE  WORK   SUBJECT
    #3  landed   9s   later  Write later.txt
    #2  rewound  9s   lost   Write lost.txt
    #1  landed   9s   stays  Write stays.txt

    rewound #2: landed, but no longer on the target
    [exit 0]
    ");
    assert_eq!(lab.repo.weir("status --json").json()["rewound"], json!([2]));
}

#[test]
fn subjects_and_names_cannot_steer_the_terminal() {
    let lab = Lab::new();
    let fix = lab.work("fix", "good");
    fix.git(&["commit", "-q", "--amend", "-m", "\x1b]0;title\x07"]);
    fix.call("submit --keep").env("WEIR_AGENT", "a\x1b[2Jb").run().code(0);
    let shown = fix.call("status").env("CLICOLOR_FORCE", "1").run().says(r"a\u{1b}[2Jb").stdout;
    assert!(!shown.contains("\x1b]") && !shown.contains("\x1b[2J"), "{shown:?}");
}

#[test]
fn stats_count_the_runs_that_a_batch_saved() {
    let lab = Lab::new();
    lab.repo.weir("pause").code(0);
    for name in ["a", "b", "c", "d"] {
        lab.work(name, "good").weir("enqueue").code(0);
    }
    lab.repo.weir("resume").code(0);
    lab.repo.weir("step").code(0);
    let stats = lab.repo.weir("stats --json").json();
    assert_eq!([&stats["landed"]["count"], &stats["runs"], &stats["runs_saved"]], [4, 1, 3]);
    let waits = ["median_seconds", "max_seconds"].map(|it| stats["landed"][it].as_f64().unwrap());
    assert!(0.0 < waits[0] && waits[0] < waits[1], "{stats}");
    // All four were decided together, so the queue was busy for as long as the first one waited.
    let busy = 4.0 * 3600.0 / stats["landed_per_busy_hour"].as_f64().unwrap();
    assert!((waits[1] - 0.001..waits[0] + waits[1]).contains(&busy), "{stats}");
    lab.repo.weir("stats").says("runs: 1, which is 3 saved");
}

#[test]
fn stats_count_a_flake() {
    let lab = Lab::without_policy();
    lab.check(&format!("! mkdir {}/failed-once", lab.root.str()));
    lab.work("fix", "good").weir("submit").code(0);
    let check = &lab.repo.weir("stats --json").json()["checks"][0];
    let share = 1.0 / check["runs"].as_f64().unwrap();
    assert_eq!([&check["failure_rate"], &check["flake_rate"]], [share, share]);
}
