//! The remote's branch is the target, and the local one only follows it.

use super::team::Team;

over_each_transport!(
    landed_means_that_the_remote_has_it,
    the_fetched_tip_supplies_the_policy,
    local_commits_are_neither_lost_nor_pushed,
    an_edit_in_the_checkout_stops_only_the_local_branch,
    a_remote_that_is_rewound_in_mid_check_stays_rewound,
    a_landing_that_was_rewound_keeps_its_worktree,
);

fn landed_means_that_the_remote_has_it(team: Team) {
    let (clone, gate, start) = (team.clone("clone"), team.lab.gate("hook"), team.tip());
    team.hook("pre-receive", &gate.script());
    let tree = team.work(&clone, "a", "fine");
    let agent = tree.call("submit --json").spawn();
    gate.reached();
    tree.weir("wait --timeout 0").code(5);
    tree.weir("withdraw").code(3).says("is landing");
    assert!(tree.exists() && clone.head() == start);
    gate.open();
    assert_eq!(agent.finish().code(0).json()["submission"]["landed_as"], team.tip());
    assert_eq!(team.landings_since(&start), 1);
    assert!(!tree.exists());
    assert_eq!((clone.head(), clone.read("a.txt")), (team.tip(), "fine".into()));
    assert_eq!(clone.git(&["status", "--porcelain"]), "");
}

fn the_fetched_tip_supplies_the_policy(team: Team) {
    let tree = team.work(&team.clone("clone"), "a", "fine");
    team.policy("if [ -f a.txt ]; then echo stricter; exit 1; fi", "");
    tree.weir("submit").code(4).says("stricter");
    assert!(!team.has("a.txt"));
}

fn local_commits_are_neither_lost_nor_pushed(team: Team) {
    let clone = team.clone("clone");
    let private = clone.commit("private.txt", "not yet");
    team.work(&clone, "a", "fine").weir("submit").code(0);

    clone.git(&["worktree", "add", "-q", "../b", "main", "-b", "b"]);
    let on_top = team.lab.root.join("b");
    on_top.commit("b.txt", "fine");
    let rejected = on_top.weir("submit --json").code(4).json();
    assert_eq!(rejected["submission"]["reason"]["code"], "local-commits");

    assert!(team.has("a.txt") && !team.has("b.txt"));
    team.origin.cmd("git").args(["cat-file", "-e", &private]).run().code(1);
    assert_eq!(clone.head(), private);
}

fn an_edit_in_the_checkout_stops_only_the_local_branch(team: Team) {
    let (clone, start) = (team.clone("clone"), team.tip());
    clone.write("base.txt", "mine");
    team.work(&clone, "base", "theirs").weir("submit").code(0);
    assert_eq!((clone.head(), clone.read("base.txt")), (start, "mine".into()));
    clone.git(&["checkout", "base.txt"]);
    team.work(&clone, "b", "fine").weir("submit").code(0);
    assert_eq!((clone.head(), clone.read("base.txt")), (team.tip(), "theirs".into()));
}

fn a_remote_that_is_rewound_in_mid_check_stays_rewound(team: Team) {
    let gate = team.gated("");
    let (clone, start) = (team.clone("clone"), team.tip());
    let tree = team.work(&clone, "a", "fine");
    team.push_by_hand("mistake.txt");
    let agent = tree.call("submit").spawn();
    gate.reached();
    team.origin.git(&["update-ref", "refs/heads/main", &start]);
    gate.open();
    agent.finish().code(0);
    assert!(team.has("a.txt") && !team.has("mistake.txt"));
    assert_eq!(team.landings_since(&start), 1);
}

fn a_landing_that_was_rewound_keeps_its_worktree(team: Team) {
    let (clone, start) = (team.clone("clone"), team.tip());
    let tree = team.work(&clone, "a", "fine");
    tree.weir("submit --keep").code(0);
    team.origin.git(&["update-ref", "refs/heads/main", &start]);
    tree.weir("submit --remove").code(4).says("rewound");
    assert!(tree.exists());
    tree.weir("submit --retry --remove").code(0);
    assert!(team.has("a.txt") && !tree.exists());
}
