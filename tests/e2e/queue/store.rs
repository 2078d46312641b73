//! Stored data: old formats open, strange ones are left alone, and nothing grows without bound.

use std::os::unix::fs::PermissionsExt;

use rusqlite::Connection;

use super::support::*;
use crate::lab::Lab;

fn open(lab: &Lab) -> Connection {
    let sql = Connection::open(lab.repo.path.join(".git/weir/queue.db")).unwrap();
    sql.busy_timeout(std::time::Duration::from_secs(60)).unwrap();
    sql
}

/// A lab with one landing behind it and no runner.
fn used_lab() -> Lab {
    let lab = Lab::new();
    let tree = lab.work("first", "good");
    tree.call("enqueue").run().code(0);
    tree.weir("wait").code(0);
    await_runner_exit(&lab);
    lab
}

#[test]
fn a_store_of_format_1_opens_whole() {
    let lab = Lab::new();
    lab.repo.write(".git/weir/logs/2.log", "from the sample\n");
    open(&lab).execute_batch(include_str!("../../samples/store-1.sql")).unwrap();
    let status = lab.repo.weir("status --all --json").code(0).json();
    let mut found: Vec<_> = status["submissions"]
        .as_array()
        .unwrap()
        .iter()
        .map(|it| format!("{} {} {}", it["id"], it["state"], it["reason"]["code"]))
        .collect();
    found.sort();
    // The sample's commits are not in this repository, so its landing counts as rewound.
    let expected = "1 landed rewound, 2 failed check-failed, 3 conflict conflict, 4 superseded superseded, 5 withdrawn withdrawn, 6 held needs-approval";
    assert_eq!(found.join(", ").replace('"', ""), expected);
    lab.repo.weir("log 2").code(0);
    lab.repo.weir("events").code(0).says("check-ended");
    lab.repo.weir("stats").code(0);
    lab.repo.weir("withdraw 6").code(0);
    assert_eq!(id(&submit(&lab.work("next", "good"), "", 0)), 7);
}

#[test]
fn a_newer_or_damaged_store_is_refused_and_left_as_it_is() {
    type Damage = fn(&mut Vec<u8>);
    let cases: [(Damage, i32, &str); 4] = [
        (|bytes| bytes[63] = 99, 3, "upgrade weir"),
        (|bytes| bytes.fill(b'x'), 1, "damaged"),
        (|bytes| bytes[4096..].fill(0xff), 1, "damaged"),
        (Vec::clear, 1, "damaged"),
    ];
    for (damage, code, words) in cases {
        let lab = used_lab();
        open(&lab).execute_batch("PRAGMA wal_checkpoint(TRUNCATE)").unwrap();
        let file = lab.repo.path.join(".git/weir/queue.db");
        let mut bytes = std::fs::read(&file).unwrap();
        damage(&mut bytes);
        std::fs::write(&file, &bytes).unwrap();
        let tree = lab.work("next", "good");
        for command in ["submit", "status", "step"] {
            tree.weir(command).code(code).says(words).says("queue.db");
        }
        assert!(std::fs::read(&file).unwrap() == bytes, "{words}");
        lab.repo.sh("mv .git/weir/queue.db ../aside");
        submit(&tree, "", 0);
    }
}

#[test]
fn the_store_logs_and_socket_are_open_to_their_owner_only() {
    let lab = Lab::new();
    lab.work("fix", "broken").sh("umask 0; weir submit || true");
    for name in ["", "queue.db", "queue.db-wal", "logs", "logs/1.log", "runner.log", "runner.sock"]
    {
        let mode =
            lab.repo.path.join(".git/weir").join(name).metadata().unwrap().permissions().mode();
        assert_eq!(mode & 0o077, 0, "{name} has mode {mode:o}");
    }
}

#[test]
fn a_full_queue_refuses_more() {
    let lab = used_lab();
    let fill = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 10000)
                INSERT INTO submissions (place, path, head, subject, target, terms, state, submitted_at)
                SELECT i, path, head, subject, target, terms, '\"queued\"', submitted_at FROM n, submissions";
    open(&lab).execute_batch(fill).unwrap();
    assert_eq!(submit(&lab.work("next", "good"), "", 3)["code"], "queue-full");
}

#[test]
fn old_logs_pins_and_slots_go() {
    let lab = used_lab();
    let other = lab.root.join("other");
    lab.root.sh("git clone -q repo other; cd other; git switch -qc topic");
    other.commit("topic.txt", "good");
    other.weir("submit").code(0);
    other.weir("step").code(0);
    submit(&lab.work("bad", "broken"), "", 4);
    await_runner_exit(&lab);
    let slots = || lab.root.sh("ls -d home/.cache/weir/repos/*/slots").lines().count();
    assert_eq!(slots(), 2);
    lab.root.sh("mv other gone");
    open(&lab).execute_batch("UPDATE submissions SET decided_at = 0; UPDATE runs SET log_bytes = 600000000 WHERE id = 1").unwrap();
    for command in ["step", "step"] {
        lab.repo.weir(command).code(0);
    }
    assert!(
        !lab.repo.join(".git/weir/logs/1.log").exists()
            && lab.repo.join(".git/weir/logs/2.log").exists()
    );
    assert_eq!((lab.repo.git(&["for-each-ref", "refs/weir"]), slots()), (String::new(), 1));
}
