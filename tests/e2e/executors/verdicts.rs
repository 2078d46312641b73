//! What is a verdict, what is a fault of the machine, and what a check sees.

use super::rig::{Engine, Rig};
use crate::lab::NOT_BROKEN;

under!([local, own, ssh, slurm]:
    a_fleet_lands_its_good_work_though_a_job_is_killed,
    exits_255_and_137_are_verdicts,
    a_check_may_signal_its_own_group,
    passed_variables_arrive_as_text_and_on_no_command_line,
    output_is_in_the_log_while_the_check_runs,
);
under!([own, ssh, slurm]: a_job_that_is_killed_each_time_blames_nobody);
under!([own, ssh]: a_host_keeps_its_own_path_and_home);

fn a_fleet_lands_its_good_work_though_a_job_is_killed(rig: Rig) {
    let (lab, gate) = (&rig.lab, rig.lab.gate("gate"));
    let passed = lab.root.join("passed");
    let note = format!("git rev-parse HEAD^{{tree}} >> {}", passed.str());
    let script = format!("{}; {NOT_BROKEN} && {note}", gate.script());
    lab.check_with(&script, "[queue]\nslots = 2");
    let start = lab.repo.head();
    let is_broken = |n| n % 5 == 2;
    let trees: Vec<_> = (0..10)
        .map(|n| lab.work(&format!("w{n}"), if is_broken(n) { "broken" } else { "fine" }))
        .collect();
    // All are queued before the first check, so that no arrival cancels the job that is to be killed.
    rig.call(&lab.repo, "pause").run().code(0);
    let mut agents: Vec<_> = trees.iter().map(|tree| rig.call(tree, "submit").spawn()).collect();
    agents.iter_mut().for_each(|agent| drop(agent.until("paused")));
    rig.call(&lab.repo, "resume").run().code(0);
    rig.kill_job(gate.reached());
    gate.open();
    for (n, agent) in agents.into_iter().enumerate() {
        agent.finish().code(if is_broken(n) { 4 } else { 0 });
        assert_eq!(lab.landed(&format!("w{n}.txt")), !is_broken(n));
        assert_eq!(trees[n].exists(), is_broken(n));
    }
    let positions = lab.repo.git(&["log", "--walk-reflogs", "--format=%H %T", "main"]);
    for position in positions.lines().take_while(|line| !line.starts_with(&start)) {
        assert!(lab.root.read("passed").contains(position.split_once(' ').unwrap().1));
    }
}

fn exits_255_and_137_are_verdicts(rig: Rig) {
    rig.lab.check("[ -f code ] || exit 0; printf out; printf ' err' >&2; exit $(cat code)");
    for code in [255, 137] {
        let tree = rig.lab.worktree(&format!("w{code}"));
        tree.commit("code", &code.to_string());
        let answer = rig.call(&tree, "submit --json").run().code(4).json();
        let reason = &answer["submission"]["reason"];
        assert_eq!((&reason["exit_code"], &reason["output"]), (&code.into(), &"out err".into()));
    }
}

fn a_check_may_signal_its_own_group(rig: Rig) {
    rig.lab.check("trap '' TERM; kill 0; ! read -r line");
    rig.call(&rig.lab.work("a", "fine"), "submit").run().code(0);
}

fn passed_variables_arrive_as_text_and_on_no_command_line(rig: Rig) {
    let (lab, root) = (&rig.lab, rig.lab.root.str());
    let value = format!(
        "s3cret-{} '$(touch {root}/ran)' \"`x`\" \\\né\n",
        weir_queue::harness::unique_name()
    );
    let script = format!(
        "printf %s \"$APP_KEY\" > {root}/value; env > {root}/env; \
         cat /proc/[0-9]*/cmdline > {root}/commands; test -d \"$TMPDIR\""
    );
    lab.check_with(&script, "[queue]\npass_env = ['APP_*']");
    let submit = rig.call(&lab.work("a", "fine"), "submit");
    submit.env("APP_KEY", &value).env("OTHER_KEY", "unlisted").run().code(0);
    assert_eq!(lab.root.read("value"), value);
    assert!(!lab.root.join("ran").exists());
    assert!(!lab.root.read("commands").contains(&value[..39]));
    let env = lab.root.read("env");
    assert!(!env.contains("unlisted"));
    for line in ["WEIR_SLOT=0\n", "WEIR_CHECK=test\n", "WEIR_PORT_BASE="] {
        assert!(env.contains(line), "{env}");
    }
}

fn output_is_in_the_log_while_the_check_runs(rig: Rig) {
    let gate = rig.lab.gate("gate");
    rig.lab.check(&format!("echo early; {}", gate.script()));
    let tree = rig.lab.work("a", "fine");
    let agent = rig.call(&tree, "submit").spawn();
    gate.reached();
    let mut log = rig.call(&tree, "log --follow").spawn();
    log.until("early");
    gate.open();
    agent.finish().code(0);
    log.finish();
}

fn a_job_that_is_killed_each_time_blames_nobody(rig: Rig) {
    // A kill can overtake the news of the start, and the check would then move to another host.
    rig.lab.repo.git(&["config", "weir.ssh.hosts", "first"]);
    let gate = rig.lab.gated("[queue]\nretries = 0");
    let tree = rig.lab.work("a", "fine");
    let agent = rig.call(&tree, "submit --json").spawn();
    (0..3).for_each(|_| rig.kill_job(gate.reached()));
    let held = agent.finish().code(1).says(": the job ");
    assert_eq!(held.json()["code"], "machine-fault");
    gate.open();
    rig.call(&tree, "submit").run().code(0);
}

fn a_host_keeps_its_own_path_and_home(rig: Rig) {
    let root = rig.lab.root.str();
    rig.lab.check_with(&format!("echo \"$HOME $PATH\" > {root}/seen"), "[queue]\npass_env = ['*']");
    rig.call(&rig.lab.work("a", "fine"), "submit").run().code(0);
    let home = rig.hosts.first().map_or(rig.lab.root.join("far"), |host| host.home.clone());
    let seen = rig.lab.root.read("seen");
    let (seen_home, path) = seen.split_once(' ').unwrap();
    assert_eq!(seen_home, home.str());
    assert!(!path.contains(root), "{path}");
}
