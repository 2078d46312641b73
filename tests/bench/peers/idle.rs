//! What 200 agents cost while they wait for a check that does not end.
//!
//! Once the runner has come to rest, the processor time of all their processes and the runner's is
//! taken over ten seconds. A waiter's memory includes the git processes that it keeps. Resident
//! memory counts shared pages in full; the proportional figure divides them among their users.

use std::thread::sleep;
use std::time::Duration;

use crate::support::{self, Lab, Process, Role, timed};

const WAITERS: usize = 200;
const WINDOW: Duration = Duration::from_secs(10);

pub fn measure() {
    let lab = Lab::without_policy();
    let gate = lab.gated("");
    let trees: Vec<_> = (0..WAITERS).map(|n| lab.work(&format!("work-{n}"), "fine\n")).collect();
    let mut waiters: Vec<_> = trees.iter().map(|tree| tree.call("submit").spawn()).collect();
    waiters.iter_mut().for_each(|waiter| drop(waiter.until("")));
    gate.reached();
    // Waiters that never come to rest are measured as they are.
    (0..30).find(|_| share_of_a_core(&lab, Duration::from_secs(1)) < 0.01);

    let share = share_of_a_core(&lab, WINDOW);
    let all = support::processes(&lab);
    let largest = |role: Role, field: &str| {
        let with_children = |parent: &Process| {
            let family = all.iter().filter(|one| {
                let is_helper = one.args.first().is_some_and(|program| program.ends_with("git"));
                one.pid == parent.pid || is_helper && one.parent() == Some(parent.pid)
            });
            family.filter_map(|one| one.megabytes("smaps_rollup", field)).sum::<f64>()
        };
        let sizes = all.iter().filter(|one| one.role() == role).map(with_children);
        format!("{:.1} MB", sizes.reduce(f64::max).unwrap())
    };
    let mut rows = vec![
        ["processor, all together", &format!("{:.2}% of a core", share * 100.0), "under 1%"]
            .map(String::from),
        ["largest waiter, resident", &largest(Role::Waiter, "Rss"), "under 10 MB"]
            .map(String::from),
        ["largest waiter, proportional", &largest(Role::Waiter, "Pss"), ""].map(String::from),
        ["runner, resident", &largest(Role::Runner, "Rss"), ""].map(String::from),
        ["processes", &all.len().to_string(), ""].map(String::from),
    ];
    gate.open();
    let (seconds, ()) = timed(|| waiters.into_iter().for_each(|one| drop(one.finish().code(0))));
    rows.push(
        ["all landed and removed, once checks pass", &format!("{seconds:.1} s"), ""]
            .map(String::from),
    );
    support::print_table(
        &format!("{WAITERS} idle waiters"),
        ["", "measured", "goal"],
        rows.into_iter().map(Vec::from),
    );
}

fn share_of_a_core(lab: &Lab, window: Duration) -> f64 {
    let all = support::processes(lab);
    let before: Vec<_> = all.iter().map(Process::cpu_time).collect();
    sleep(window);
    let used = all.iter().zip(before).map(|(one, before)| one.cpu_time().saturating_sub(before));
    used.sum::<Duration>().div_duration_f64(window)
}
