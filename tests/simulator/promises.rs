//! Properties that hold for any workload; a failure prints its seed.

use std::time::Duration;

use fastrand::Rng;
use weir_queue::planner::Record;

use crate::sim::{Arrivals, Fate, Incident, Policy, RUN, Report, Spec, Workload, simulate};

/// Seeds for each property; `WEIR_SEEDS` asks for a longer search.
fn seeds() -> std::ops::Range<u64> {
    0..std::env::var("WEIR_SEEDS")
        .map_or(150, |count| count.parse().expect("WEIR_SEEDS is a number"))
}

fn pick<T: Copy>(rng: &mut Rng, choices: &[T]) -> T {
    choices[rng.usize(..choices.len())]
}

/// A small workload with a bit of everything but flakes and outages.
fn mixed(seed: u64) -> Workload {
    let rng = &mut Rng::with_seed(seed);
    let typical_run = pick(rng, &[None, Some(RUN), Some(RUN), Some(RUN / 20), Some(RUN * 20)]);
    let spec = Spec {
        count: rng.usize(1..20),
        arrivals: pick(
            rng,
            &[Arrivals::Within(Duration::ZERO), Arrivals::Within(RUN), Arrivals::Apart(RUN / 3)],
        ),
        broken: pick(rng, &[0.0, 0.1, 0.3, 1.0]),
        named: pick(rng, &[0.0, 0.5, 1.0]),
        clashing: pick(rng, &[0.0, 0.2]),
        conflicting: pick(rng, &[0.0, 0.2]),
        uneven: pick(rng, &[0.0, 0.1, 0.9]),
        early: pick(rng, &[0.0, 1.0]),
        checks: rng.u64(1..4),
        slots: pick(rng, &[1, 1, 2, 4, 16]),
        batch: pick(rng, &[1, 3, 64]),
        retries: rng.u32(0..3),
        record: Record {
            landed: pick(rng, &[0, 50]),
            failed: pick(rng, &[0, 5]),
            typical_run,
            ..Record::default()
        },
        ..Spec::default()
    };
    let mut workload = spec.draw(seed);
    for (id, submission) in workload.submissions.iter_mut().enumerate() {
        submission.priority = pick(rng, &[0, 0, 0, 0, 0, 0, 1, -1]);
        submission.alone = rng.f64() < 0.1;
        submission.named |= rng.f64() < 0.1;
        submission.after = (id > 0 && rng.f64() < 0.15).then(|| rng.usize(..id));
        let is_plain = submission.after.is_none() && submission.clashes_with.is_none();
        let unread = (0..spec.checks)
            .filter(|&check| is_plain && check > 0 && submission.breaks != Some(check));
        submission.unread_by = unread.filter(|_| rng.bool()).collect();
    }
    for _ in 0..rng.usize(..5) {
        let time = RUN.mul_f64(rng.f64() * 8.0);
        let incident = match rng.u8(..5) {
            0 => Incident::Withdraw(rng.usize(..spec.count)),
            1 => Incident::Push { breaks: false },
            2 => Incident::BlockedUntil(time + RUN * 2),
            3 => Incident::MachineFault,
            _ => Incident::Probe,
        };
        workload.incidents.push((time, incident));
    }
    workload
}

/// Runs the planner, and asserts that everything is decided in bounded time.
fn run(workload: &Workload) -> Report {
    let report = std::panic::catch_unwind(|| simulate(workload, Policy::Planner));
    let report = report.unwrap_or_else(|_| panic!("seed {} broke a promise", workload.seed));
    let undecided: Vec<_> = workload
        .submissions
        .iter()
        .enumerate()
        .filter(|(id, _)| report.decided[*id].is_none())
        .collect();
    let last_runs: Vec<_> = report.started.iter().rev().take(8).collect();
    assert!(
        undecided.is_empty(),
        "seed {} leaves {undecided:?} after {last_runs:?} in {:?}",
        workload.seed,
        workload.spec
    );
    report
}

/// Asserts that only those are blamed who are broken, or who fail beside landed work.
fn assert_just(workload: &Workload, report: &Report) {
    let submissions = &workload.submissions;
    for (id, submission) in submissions.iter().enumerate() {
        if matches!(report.fate(id), Fate::Blamed { .. }) {
            let clashes = |other: usize| {
                submission.clashes_with == Some(other)
                    || submissions[other].clashes_with == Some(id)
            };
            let has_clashed = (0..submissions.len())
                .any(|other| clashes(other) && *report.fate(other) == Fate::Landed);
            assert!(
                submission.breaks.is_some() || has_clashed,
                "seed {} blames {id} wrongly",
                workload.seed
            );
        }
    }
}

#[test]
fn without_flakes_every_verdict_is_true() {
    for workload in seeds().map(mixed) {
        let report = run(&workload);
        assert_just(&workload, &report);
        assert!(!report.was_red, "seed {}", workload.seed);
    }
}

#[test]
fn with_flakes_everything_is_still_decided_on_evidence() {
    for mut workload in seeds().map(mixed) {
        workload.spec.flaky = 0.15;
        run(&workload);
    }
}

#[test]
fn an_outage_convicts_nobody() {
    for mut workload in seeds().map(mixed) {
        let rng = &mut Rng::with_seed(!workload.seed);
        let begins = RUN.mul_f64(rng.f64() * 4.0) * rng.u32(..2);
        workload.spec.retries = workload.spec.retries.max(1);
        workload
            .incidents
            .push((begins, Incident::OutageUntil(begins + RUN.mul_f64(rng.f64() * 12.0))));
        assert_just(&workload, &run(&workload));
    }
}

#[test]
fn a_broken_target_convicts_nobody_and_its_fix_lands() {
    for mut workload in seeds().map(mixed) {
        let arrives =
            workload.submissions.last().unwrap().arrives + RUN * (workload.seed % 12) as u32;
        workload.submissions.push(crate::sim::Submission {
            arrives,
            fixes: true,
            ..Default::default()
        });
        workload.incidents.retain(|(_, incident)| !matches!(incident, Incident::Push { .. }));
        workload.incidents.push((Duration::ZERO, Incident::Push { breaks: true }));
        let report = run(&workload);
        assert_just(&workload, &report);
        assert_eq!(
            *report.fate(workload.submissions.len() - 1),
            Fate::Landed,
            "seed {}",
            workload.seed
        );
    }
}

#[test]
fn the_fixed_policies_keep_the_same_promises() {
    for seed in seeds().take(30) {
        let (slots, retries) = (1 << (seed % 3), (seed % 2) as u32);
        let workload = Spec {
            broken: 0.2,
            clashing: 0.1,
            conflicting: 0.1,
            slots,
            retries,
            ..Spec::default()
        }
        .draw(seed);
        for policy in Policy::FIXED {
            assert_just(&workload, &simulate(&workload, policy));
        }
    }
}

#[test]
fn equal_situations_give_equal_plans() {
    for workload in seeds().take(10).map(mixed) {
        assert_eq!(run(&workload).started, run(&workload).started);
    }
}

#[test]
fn evidence_stays_small_in_a_long_run() {
    let arrivals = Arrivals::Apart(RUN / 2);
    let report =
        run(&Spec { count: 500, arrivals, broken: 0.1, flaky: 0.03, slots: 3, ..Spec::default() }
            .draw(0));
    assert!(report.started.len() > 400);
    assert!((1..40).contains(&report.most_known), "{} trials are known", report.most_known);
}

#[test]
fn a_thousand_at_once_are_decided_on_64_slots() {
    let workload = Spec {
        count: 1000,
        arrivals: Arrivals::Within(Duration::ZERO),
        broken: 0.01,
        slots: 64,
        uneven: 0.0,
        ..Spec::default()
    };
    let workload = workload.draw(0);
    let report = run(&workload);
    assert_just(&workload, &report);
    assert!((0..1000).all(|id| report.wait(id) <= RUN * 16));
}
