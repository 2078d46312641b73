//! Many agents at once.

use super::support::*;
use crate::lab::{Lab, NOT_BROKEN};

#[test]
fn of_thirty_at_once_exactly_the_good_ones_land_and_are_removed() {
    let lab = Lab::without_policy();
    lab.check_with(
        &format!("{NOT_BROKEN} && {}", count_run(&lab, "$(git rev-parse HEAD^{tree})")),
        "[queue]\nslots = 2",
    );
    let is_good = |number: usize| number % 7 != 3;
    let trees: Vec<_> = (0..30)
        .map(|number| {
            lab.work(&format!("w{number}"), if is_good(number) { "good" } else { "broken" })
        })
        .collect();
    let agents: Vec<_> = trees.iter().map(|tree| tree.call("submit").spawn()).collect();
    for (number, agent) in agents.into_iter().enumerate() {
        agent.finish().code(if is_good(number) { 0 } else { 4 });
        assert_eq!(
            (lab.landed(&format!("w{number}.txt")), trees[number].exists()),
            (is_good(number), !is_good(number))
        );
    }
    assert_eq!(lab.repo.git(&["status", "--porcelain"]), "");
    assert_eq!(lab.repo.git(&["branch", "--list", "w*"]).lines().count(), 4);
    let passed = runs(&lab);
    assert!(
        landings(&lab)
            .iter()
            .all(|tip| passed.contains(&lab.repo.git(&["rev-parse", &format!("{tip}^{{tree}}")])))
    );
}
