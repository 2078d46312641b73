//! Choosing an executor, its options, and its hosts.

use super::rig::{Engine, Rig};
use super::sshd::Sshd;
use crate::lab::{Lab, NOT_BROKEN};

under!([own, slurm]: time_in_a_queue_does_not_count);
under!([own]: a_pass_holds_for_its_executor_alone);
under!([ssh]: slots_spread_over_the_hosts, a_host_that_is_down_is_passed_over, nothing_prompts);
under!([ssh]: a_host_that_lacks_a_tool_blames_nobody);
under!([slurm]: the_job_gets_the_users_options, a_partition_that_is_missing_blames_nobody);

#[test]
fn a_mistake_is_refused_before_anything_is_queued() {
    let cases = [
        ("[queue]\nexecutor = 'slrum'", "", "there are: local, slurm, ssh"),
        ("", "weir.executor ../ssh", "git's setting weir.executor"),
        ("[executor.slrum]\ncpus = 2", "", "no executor profile is named `slrum`"),
        ("[executor.slurm]\ncpu = 2", "", "no option `cpu`; it has: partition, cpus"),
        ("[executor.slurm]\ncpus = true", "", "a whole number"),
        ("", "weir.local.hosts a", "weir.local.hosts: the local executor has no option"),
        ("[queue]\nexecutor = 'ssh'", "", "needs `hosts`"),
        ("[queue]\nexecutor = 'ssh'", "weir.ssh.hosts \\'a", "a quotation is left open"),
    ];
    for (policy, setting, words) in cases {
        let lab = Lab::without_policy();
        lab.check_with("true", policy);
        if !setting.is_empty() {
            lab.repo.sh(&format!("git config {setting}"));
        }
        lab.work("a", "fine").weir("submit").code(3).says(words);
        let status = lab.repo.weir("status --all --json").json();
        assert!(status["submissions"].as_array().is_none_or(Vec::is_empty), "{status}");
    }
}

#[test]
fn a_machine_may_override_an_executor_that_it_lacks() {
    let lab = Lab::without_policy();
    lab.check_with("true", "[queue]\nexecutor = 'farm'\n[executor.farm]\nsize = 2");
    lab.repo.git(&["config", "weir.executor", "local"]);
    lab.work("a", "fine").weir("submit").code(0);
}

#[test]
fn a_policy_that_names_an_unknown_executor_does_not_land() {
    let lab = Lab::new();
    let tree = lab.worktree("a");
    tree.commit(".config/weir.toml", &(tree.read(".config/weir.toml") + "[queue]\nexecutor = 'x'"));
    tree.weir("submit").code(4).says("no executor profile is named `x`");
}

#[test]
fn the_profile_in_the_docs_works_and_git_config_beats_the_policy() {
    let (_, example) =
        include_str!("../../../docs/executors.md").split_once("# nice.toml").unwrap();
    let lab = Lab::without_policy();
    lab.root.write(
        "home/.config/weir/profiles/executor/nice.toml",
        example.split("```").next().unwrap(),
    );
    lab.check_with("test $(nice) = 19", "[queue]\nexecutor = 'nice'\n[executor.nice]\nby = 1");
    lab.repo.git(&["config", "weir.nice.by", "40"]);
    lab.work("a", "fine").weir("submit").code(0);
}

#[test]
fn a_command_that_is_not_installed_blames_nobody() {
    let lab = Lab::without_policy();
    lab.root.write("home/.config/weir/profiles/executor/farm.toml", "command = ['no-such-engine']");
    lab.check_with("true", "[queue]\nexecutor = 'farm'");
    lab.work("a", "fine").weir("submit").code(1).says("cannot run no-such-engine");
}

fn time_in_a_queue_does_not_count(rig: Rig) {
    let slow = rig.lab.script("slow", "sleep 3; exec \"$@\"");
    let options = match rig.engine {
        Engine::Slurm => "[executor.slurm]\nargs = '--begin=now+4'".into(),
        _ => format!("[executor.own]\nvia = '{}'", slow.display()),
    };
    rig.lab.check_with("true", &format!("timeout = '2s'\n{options}"));
    rig.call(&rig.lab.work("a", "fine"), "check").run().code(0);
}

fn a_pass_holds_for_its_executor_alone(rig: Rig) {
    rig.lab.check("pwd | grep /far/");
    let tree = rig.lab.work("a", "fine");
    tree.weir("check").code(0);
    rig.lab.repo.git(&["config", "weir.executor", "local"]);
    tree.weir("check").code(4);
}

fn slots_spread_over_the_hosts(rig: Rig) {
    let gate = rig.lab.gate("gate");
    let script = format!("echo $VIA $WEIR_SLOT > ~/ran; {}", gate.script());
    rig.lab.check_with(
        &script,
        "[queue]\nslots = 2\n[executor.ssh]\nargs = ['-o', 'SetEnv VIA=args']",
    );
    let agents = ["a", "b"].map(|name| rig.lab.work(name, "fine").call("check").spawn());
    gate.reached();
    gate.reached();
    gate.open();
    agents.into_iter().for_each(|agent| drop(agent.finish().code(0)));
    assert_eq!([0, 1].map(|n| rig.hosts[n].home.read("ran")), ["args 0\n", "args 1\n"]);
}

fn a_host_that_is_down_is_passed_over(rig: Rig) {
    rig.lab.check_with("touch ~/ran", "[[check]]\nname = 'more'\nrun = 'true'");
    rig.hosts[0].set_down(true);
    rig.lab.work("a", "fine").weir("submit").code(0);
    assert!(rig.hosts[1].home.join("ran").exists());
    assert_eq!(rig.hosts[0].connections(), 1, "the second check asked the dead host again");

    rig.hosts[1].set_down(true);
    let tree = rig.lab.work("b", "fine");
    tree.weir("submit").code(1).says("ssh first: the job did not start").says("ssh second: ");
    rig.hosts[0].set_down(false);
    tree.weir("submit").code(0);
}

fn a_host_that_lacks_a_tool_blames_nobody(rig: Rig) {
    // Only work that uses the tool shows the difference, so the target passes on both hosts.
    rig.lab.check(&format!("[ ! -e uses-tool.txt ] || [ -e ~/tool ] || exit 1; {NOT_BROKEN}"));
    rig.hosts[1].home.write("tool", "");
    rig.lab.work("uses-tool", "fine").weir("submit").code(0);
    rig.lab.work("bad", "broken").weir("submit").code(4).says("bad.txt");
}

fn nothing_prompts(rig: Rig) {
    let _hosts = [("locked", "User weir-test-stranger"), ("unknown", "HostKeyAlias other")]
        .map(|(name, client)| Sshd::start(&rig.lab, name, client));
    rig.lab.repo.git(&["config", "weir.ssh.hosts", "locked unknown"]);
    rig.lab.check("true");
    let held = rig.lab.work("a", "fine").weir("submit").code(1);
    held.says("Permission denied").says("Host key verification failed");
}

fn the_job_gets_the_users_options(rig: Rig) {
    let script = "squeue --noheader --jobs=$SLURM_JOB_ID --format='%P %C %m %l' | grep -x 'other 3 64M 5:00'";
    rig.lab.check_with(
        script,
        "[executor.slurm]\npartition = 'other'\ncpus = 2\nmemory = '64M'\ntime = 5",
    );
    rig.lab.repo.git(&["config", "weir.slurm.cpus", "3"]);
    rig.call(&rig.lab.work("a", "fine"), "check").run().code(0);
}

fn a_partition_that_is_missing_blames_nobody(rig: Rig) {
    rig.lab.check_with("true", "[executor.slurm]\npartition = 'missing'");
    rig.call(&rig.lab.work("a", "fine"), "submit").run().code(1).says("invalid partition");
}
