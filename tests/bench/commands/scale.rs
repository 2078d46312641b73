//! The two parts that are not about a repository's size: a long submission, and a long record.

use crate::cases::{Case, SUBMIT, case};
use crate::stage::{HEADER, Size, Stage, milliseconds};
use crate::support::{self, median};

/// Runs of each command on each store. They take turns, so that noise hits both alike.
const GROWTH_ROUNDS: usize = 31;

/// Times `submit` of many commits. The target has moved since they began, so none fast-forwards.
pub fn long_submission(commits: usize, runs: u16) {
    let before = format!(
        r#"spare; cd ../spare; branch=$(git symbolic-ref HEAD)
        {{ printf 'reset %s\nfrom %s^0\n' $branch $branch
           for n in $(seq {commits}); do
               printf 'commit %s\ncommitter Test <test@example.com> now\ndata <<.\nStep %s\n.\n' $branch $n
               printf 'M 644 inline long/%s\ndata <<.\n%s\n.\n' $n $N
           done
        }} | git fast-import --quiet --date-format=now
        git reset -q --hard; cd ../repo; work"#
    );
    let long = SUBMIT.given(before.leak());
    let row = |strategy: &str| {
        let mut row = Stage::new(Size::SMALL, strategy).row(&long, runs).unwrap();
        row[0] = format!("submit, by {strategy}");
        row
    };
    let rows = ["merge", "rebase", "squash"].map(row);
    support::print_table(&format!("A submission of {commits} commits"), HEADER, rows);
}

/// Compares a store that has many decided submissions with one that has a single one.
pub fn growth(decided: usize) {
    let stages = [(); 2].map(|()| Stage::new(Size::SMALL, "merge"));
    age(&stages[1], decided);
    let row = |case: Case| {
        let round = || stages.each_ref().map(|stage| stage.time(&case, &[]).unwrap());
        // The first runner to end applies the retention, as it would have all along.
        round();
        let rounds: Vec<_> = std::iter::repeat_with(round).take(GROWTH_ROUNDS).collect();
        let [young, old] = [0, 1].map(|side| median(rounds.iter().map(|round| round[side])));
        vec![
            case.args.into(),
            milliseconds(young),
            milliseconds(old),
            format!("{:.2}", old / young),
        ]
    };
    support::print_table(
        "Growth of the store; the goal is a ratio of at most 1.2",
        ["command", "1 decided, ms", &format!("{decided} decided, ms"), "ratio"],
        [SUBMIT, case("status")].map(row),
    );
}

/// Repeats the record of the first landing, with its run and its events, for other places and heads.
fn age(stage: &Stage, decided: usize) {
    let copies = format!(
        "WITH RECURSIVE copies (n) AS (SELECT 2 UNION ALL SELECT n + 1 FROM copies WHERE n < {decided})"
    );
    let fill = format!(
        "BEGIN;
         {copies} INSERT INTO submissions
             (id, place, path, branch, head, subject, target, terms, state, submitted_at, decided_at, outlived, pinned)
         SELECT n, hex(randomblob(8)), CAST(path || n AS BLOB), branch, lower(hex(randomblob(20))), subject, target,
                terms, state, submitted_at, decided_at, n, pinned
         FROM copies, submissions WHERE id = 1;
         {copies} INSERT INTO runs (target, slot, candidate, members, name, started_at, ended_at, result, log_bytes)
         SELECT target, slot, candidate, json_array(n), name, started_at, ended_at, result, log_bytes
         FROM copies, runs WHERE id = 1;
         {copies} INSERT INTO events (at, kind, submission, message)
         SELECT at, kind, n, message FROM copies, events ORDER BY n, seq;
         {copies} INSERT INTO passes SELECT hex(randomblob(32)), (SELECT max(at) FROM passes) FROM copies;
         COMMIT;"
    );
    stage.store().execute_batch(&fill).unwrap();
}
