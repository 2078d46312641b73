//! Mean waits in simulated time, on few seeds; `cargo bench --bench simulate` has the full tables.

use crate::sim::{Arrivals, GOALS, Policy, RATES, RUN, Spec, mean, steady};

#[test]
fn the_benchmark_workloads_reach_their_goals() {
    for goal in &GOALS {
        let wait = mean(&goal.spec(), Policy::Planner, 0..20).wait;
        assert!(wait <= goal.wait, "{}: {wait:.2} s", goal.name);
    }
}

#[test]
fn no_fixed_policy_is_a_tenth_ahead() {
    for broken in RATES {
        for (slots, arrivals) in [
            (1, Arrivals::Within(RUN / 4)),
            (4, Arrivals::Apart(RUN / 4)),
            (2, Arrivals::Apart(RUN * 2)),
        ] {
            let spec = Spec { slots, arrivals, ..steady(broken) };
            let planner = mean(&spec, Policy::Planner, 0..4);
            for policy in Policy::FIXED {
                let fixed = mean(&spec, policy, 0..4);
                assert!(
                    planner.wait <= 1.1 * fixed.wait,
                    "{planner:?} against {policy:?} with {fixed:?} on {spec:?}"
                );
            }
        }
    }
}
