//! Several clones, and people, push to one remote.

use super::team::Team;
use crate::lab::Dir;

over_each_transport!(
    three_clones_with_ten_agents_each,
    the_loser_of_a_race_reuses_its_passes,
    a_push_that_is_overtaken_on_the_way_is_built_again,
    a_slow_clone_gets_a_turn,
    the_claim_of_a_dead_clone_runs_out,
);

const TURN: &str = "refs/weir/turn/main";

fn claims(team: &Team) -> String {
    team.origin.git(&["for-each-ref", TURN])
}

fn three_clones_with_ten_agents_each(team: Team) {
    let (start, mut work) = (team.tip(), Vec::new());
    for c in 0..3 {
        let clone = team.clone(&format!("clone{c}"));
        work.extend((0..10).map(|n| {
            let (name, is_good) = (format!("w{c}-{n}"), n != c * 4);
            (team.work(&clone, &name, if is_good { "fine" } else { "broken" }), name, is_good)
        }));
    }
    let agents: Vec<_> = work.iter().map(|(tree, ..)| tree.call("submit").spawn()).collect();
    for (agent, (_, _, is_good)) in agents.into_iter().zip(&work) {
        agent.finish().code(if *is_good { 0 } else { 4 });
    }
    for (tree, name, is_good) in &work {
        assert_eq!(
            (team.has(&format!("{name}.txt")), tree.exists()),
            (*is_good, !is_good),
            "{name}"
        );
    }
    assert!(team.landings_since(&start) >= 3);
}

fn the_loser_of_a_race_reuses_its_passes(team: Team) {
    let all = team.lab.root.join("all");
    let gate = team.gated(&format!(
        "inputs = ['*.txt']\n[[check]]\nname = 'all'\nrun = 'echo >> {}'",
        all.str()
    ));
    let agent = team.work(&team.clone("clone"), "a", "fine").call("submit").spawn();
    gate.reached();
    team.push_by_hand("notes.md");
    gate.open();
    agent.finish().code(0);
    assert!(team.has("a.txt") && team.has("notes.md"));
    assert_eq!(["passed", "all"].map(|runs| team.lab.root.read(runs).lines().count()), [1, 2]);
}

fn a_push_that_is_overtaken_on_the_way_is_built_again(team: Team) {
    let (clone, gate) = (team.clone("clone"), team.lab.gate("push"));
    team.lab.script(clone.path.join(".git/hooks/pre-push"), &gate.script());
    let agent = team.work(&clone, "a", "fine").call("submit").spawn();
    gate.reached();
    let winner = team.push_by_hand("other.txt");
    gate.open();
    agent.finish().code(0);
    assert!(team.has("a.txt") && team.has("other.txt"));
    assert_eq!(team.landings_since(&winner), 1);
}

fn a_slow_clone_gets_a_turn(team: Team) {
    let gate = team.lab.gate("gate");
    team.policy(&format!("if [ -f slow.txt ]; then {}; fi", gate.script()), "");
    let (slow, fast, start) = (team.clone("slow-clone"), team.clone("fast-clone"), team.tip());
    let slow_agent = team.work(&slow, "slow", "fine").call("submit").spawn();
    for round in 0..2 {
        gate.reached();
        team.work(&fast, &format!("fast{round}"), "fine").weir("submit").code(0);
        gate.admit(1);
    }
    gate.reached();
    let mut fast_agent = team.work(&fast, "last", "fine").call("submit").spawn();
    fast_agent.until("another clone has the next turn");
    gate.open();
    slow_agent.finish().code(0);
    fast_agent.finish().code(0);
    assert_eq!((team.landings_since(&start), claims(&team)), (4, String::new()));
}

/// After a check of over 30 seconds the runner fetches before it plans, and never gets to a push.
#[test]
#[ignore = "needs a minute"]
fn a_race_that_is_lost_during_a_long_check_counts() {
    let (team, long) = (Team::on_file_system(), "sleep 31");
    let gate = team.lab.gate("gate");
    team.policy(&format!("{}; {long}", gate.script()), "");
    team.work(&team.clone("clone"), "a", "fine").weir("enqueue").code(0);
    for round in 0..2 {
        gate.reached();
        team.push_by_hand(&format!("other{round}.txt"));
        gate.admit(1);
    }
    gate.reached();
    assert_ne!(claims(&team), "");
}

fn the_claim_of_a_dead_clone_runs_out(team: Team) {
    let claim = |repo: &Dir| repo.git(&["commit-tree", "-m", "Wait 1 seconds", "main^{tree}"]);
    team.origin.git(&["update-ref", TURN, &claim(&team.origin)]);
    let tree = team.work(&team.clone("clone"), "a", "fine");
    tree.weir("submit").code(0).says("another clone has the next turn");
    assert_eq!(claims(&team), "");
}
