//! What the planner does in situations that users meet.

use std::time::Duration;

use crate::sim::{
    Arrivals, Fate, Incident, Policy, RUN, Report, Spec, Workload, mean, simulate, steady,
};

/// Good submissions that are all there from the start, with runs of exactly [`RUN`].
fn queued(count: usize, slots: usize) -> Workload {
    Spec {
        count,
        slots,
        arrivals: Arrivals::Within(Duration::ZERO),
        uneven: 0.0,
        ..Spec::default()
    }
    .draw(0)
}

fn run(workload: &Workload) -> Report {
    simulate(workload, Policy::Planner)
}

fn candidates(report: &Report) -> Vec<&[usize]> {
    report.started.iter().map(|(_, members)| &members[..]).collect()
}

#[test]
fn a_lone_submission_starts_at_once_and_costs_one_run() {
    for broken in [0.0, 0.1, 0.5] {
        let mut workload = queued(1, 4);
        workload.spec.record = steady(broken).record;
        let report = run(&workload);
        assert_eq!((candidates(&report).len(), report.wait(0)), (1, RUN));
    }
}

#[test]
fn a_green_burst_costs_about_one_run() {
    let (new, trusted) = (Spec::default().record, steady(0.0).record);
    for (slots, record) in [(1, new), (2, new), (4, trusted)] {
        let spec = Spec { slots, record, ..Spec::default() };
        let mean = mean(&spec, Policy::Planner, 0..20);
        assert!(
            mean.runs < 1.4 && mean.wait < 1.25 * RUN.as_secs_f64(),
            "{mean:?} on {slots} slots"
        );
        assert!((0..20).all(|seed| run(&spec.draw(seed)).started.len() <= 5));
    }
}

#[test]
fn hedging_a_burst_in_a_new_repository_does_not_delay_it() {
    let report = run(&queued(24, 4));
    assert!(candidates(&report).len() > 1);
    assert!((0..24).all(|id| report.wait(id) == RUN));
}

#[test]
fn a_trickle_of_arrivals_cannot_restart_a_run_for_ever() {
    let report =
        run(&Spec { count: 300, arrivals: Arrivals::Apart(RUN / 30), ..Spec::default() }.draw(0));
    assert!((0..300).all(|id| report.wait(id) < RUN * 3));
}

#[test]
fn innocents_land_straight_after_a_failure_that_names_the_culprits() {
    let mut workload = queued(24, 1);
    for id in [3, 17] {
        (workload.submissions[id].breaks, workload.submissions[id].named) = (Some(0), true);
    }
    let report = run(&workload);
    assert!((0..24).filter(|id| ![3, 17].contains(id)).all(|id| report.wait(id) == RUN * 2));
}

#[test]
fn a_misleading_hint_decides_nothing() {
    let mut workload = queued(8, 1);
    workload.submissions[2].named = true;
    workload.submissions[5].breaks = Some(0);
    let report = run(&workload);
    assert!((0..8).all(|id| (*report.fate(id) == Fate::Landed) == (id != 5)));
}

#[test]
fn of_two_that_clash_the_earlier_lands_and_the_other_is_told() {
    for (slots, named) in [(2, false), (4, false), (1, true)] {
        let mut workload = queued(2, slots);
        workload.submissions[1].clashes_with = Some(0);
        workload.submissions.iter_mut().for_each(|submission| submission.named = named);
        let report = run(&workload);
        assert_eq!(
            [report.fate(0), report.fate(1)],
            [&Fate::Landed, &Fate::Blamed { clashed_with: vec![0] }]
        );
    }
}

#[test]
fn plainly_broken_work_is_told_of_no_clash() {
    let mut workload = queued(6, 2);
    workload.submissions[4].breaks = Some(0);
    assert_eq!(*run(&workload).fate(4), Fate::Blamed { clashed_with: Vec::new() });
}

#[test]
fn a_batch_of_one_speculates_on_prefixes() {
    let mut workload = queued(4, 4);
    workload.spec.batch = 1;
    let report = run(&workload);
    assert_eq!(candidates(&report), [&[0][..], &[0, 1], &[0, 1, 2], &[0, 1, 2, 3]]);
    assert_eq!(report.wait(3), RUN);
}

#[test]
fn higher_priority_goes_first_and_ties_keep_their_order() {
    let mut workload = queued(5, 1);
    workload.spec.batch = 2;
    workload.submissions[3].priority = 1;
    workload.submissions[0].priority = -1;
    assert_eq!(candidates(&run(&workload)), [&[3, 1][..], &[2, 4], &[0]]);
}

#[test]
fn a_held_landing_needs_no_second_run() {
    let mut workload = queued(3, 2);
    workload.incidents.push((Duration::ZERO, Incident::BlockedUntil(RUN * 5)));
    let report = run(&workload);
    assert_eq!((candidates(&report).len(), report.wait(0)), (1, RUN * 5));
}

#[test]
fn a_change_that_no_check_reads_leaves_a_run_valid() {
    let mut workload = queued(2, 1);
    (workload.submissions[1].arrives, workload.submissions[1].unread_by) = (RUN / 2, vec![0]);
    let report = run(&workload);
    assert_eq!((candidates(&report).len(), report.wait(0)), (1, RUN));
}

#[test]
fn a_withdrawal_frees_the_slot_at_once() {
    let mut workload = queued(3, 1);
    workload.incidents.push((RUN / 2, Incident::Withdraw(1)));
    assert_eq!(run(&workload).started, [(Duration::ZERO, vec![0, 1, 2]), (RUN / 2, vec![0, 2])]);
}

#[test]
fn a_red_target_tries_each_entry_once_and_is_probed_with_back_off() {
    let mut workload = queued(3, 1);
    workload.incidents.push((Duration::ZERO, Incident::OutageUntil(RUN * 1000)));
    workload.incidents.push((RUN * 1001, Incident::Probe));
    let report = run(&workload);
    let while_red =
        || report.started.iter().filter(|(time, _)| (RUN * 20..RUN * 1000).contains(time));
    assert!(report.was_red && while_red().all(|(_, members)| members.is_empty()));
    assert!((6..12).contains(&while_red().count()), "{:?}", report.started);
    assert!((0..3).all(|id| candidates(&report).contains(&&[id][..])));
    assert!((0..3).all(|id| *report.fate(id) == Fate::Landed && report.wait(id) <= RUN * 1005));
}

/// The wait of the first submission, which `mark` sets apart, while good ones keep every slot busy.
fn wait_in_endless_traffic(slots: usize, mark: impl Fn(&mut Workload)) -> Duration {
    let mut workload =
        Spec { count: 400, slots, arrivals: Arrivals::Apart(RUN / 4), ..Spec::default() }.draw(1);
    workload.submissions[..8].iter_mut().for_each(|submission| submission.arrives = Duration::ZERO);
    mark(&mut workload);
    run(&workload).wait(1)
}

#[test]
fn nobody_starves_in_endless_traffic() {
    let marks: [fn(&mut Workload); 4] = [
        |workload| workload.submissions[1].breaks = Some(0),
        |workload| workload.submissions[1].alone = true,
        |workload| (workload.submissions[1].priority, workload.submissions[1].alone) = (-1, true),
        |workload| {
            (workload.submissions[1].named, workload.submissions[2].breaks) = (true, Some(0))
        },
    ];
    for (index, mark) in marks.iter().enumerate() {
        for slots in [1, 3] {
            let wait = wait_in_endless_traffic(slots, mark);
            assert!(wait < RUN * 25, "mark {index} waits {wait:?} on {slots} slots");
        }
    }
}
