//! Remotes that refuse, go away or hang, and runners that die: each ends in exactly one landing.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;

use super::team::Team;
use crate::executors::sshd::Sshd;
use crate::lab::{Dir, Gate};

over_each_transport!(
    a_push_that_a_hook_refuses_is_tried_again,
    a_hook_that_refuses_one_submission_holds_only_that_one,
    a_remote_that_goes_away_and_returns,
    a_runner_that_dies_around_the_push,
    a_push_whose_answer_is_lost_has_landed,
    a_remote_that_hangs_stops_nothing_else,
);

#[track_caller]
fn assert_held(tree: &Dir, words: &str) {
    let mut agent = tree.call("submit").spawn();
    agent.until(words);
    let submission = &tree.weir("wait --timeout 0 --json").code(5).json()["submission"];
    assert_eq!(submission["state"], "held");
    assert!(submission["reason"]["code"].as_str().unwrap().starts_with("remote-"), "{submission}");
}

fn a_push_that_a_hook_refuses_is_tried_again(team: Team) {
    let (tree, start) = (team.work(&team.clone("clone"), "a", "fine"), team.tip());
    team.hook("pre-receive", "[ -e thawed ] || { echo 'frozen for the release'; exit 1; }");
    let mut agent = tree.call("submit").spawn();
    agent.until("frozen for the release");
    assert!(tree.exists() && team.tip() == start);
    team.origin.write("thawed", "");
    agent.finish().code(0);
    assert_eq!(team.landings_since(&start), 1);
    assert_eq!(team.lab.root.read("passed").lines().count(), 1);
}

fn a_hook_that_refuses_one_submission_holds_only_that_one(team: Team) {
    let clone = team.clone("clone");
    let [secret, plain] = ["secret", "plain"].map(|name| team.work(&clone, name, "fine"));
    let veto =
        "read old new ref; ! git cat-file -e $new:secret.txt || { echo 'no secrets'; exit 1; }";
    team.hook("pre-receive", veto);
    clone.weir("pause").code(0);
    [&secret, &plain].iter().for_each(|tree| drop(tree.weir("enqueue").code(0)));
    clone.weir("resume").code(0);
    plain.weir("submit").code(0);
    secret.call("submit").spawn().until("no secrets");
    assert!(team.has("plain.txt") && !team.has("secret.txt"));
}

fn a_remote_that_goes_away_and_returns(team: Team) {
    let gate = team.gated("");
    let (tree, start) = (team.work(&team.clone("clone"), "a", "fine"), team.tip());
    let mut agent = tree.call("submit").spawn();
    gate.reached();
    team.set_down(true);
    gate.open();
    agent.until("the remote origin: git fetch failed");
    assert!(tree.exists());
    team.set_down(false);
    agent.finish().code(0);
    assert_eq!(team.landings_since(&start), 1);
    assert_eq!(team.lab.root.read("passed").lines().count(), 1);
}

fn a_runner_that_dies_around_the_push(team: Team) {
    // A squash makes a new commit each time, so a second landing would show.
    team.policy_with("strategy = 'squash'", "true", "");
    for point in ["push-journaled", "push-done"] {
        let (clone, start) = (team.clone(&format!("clone-{point}")), team.tip());
        let (tree, mark) = (team.work(&clone, point, "fine"), clone.join(".git/crashed"));
        let submit = tree.call("submit --json").env("WEIR_CRASH_AT", point);
        let landed = submit.env("WEIR_CRASH_MARK", &mark.path).run().code(0).json();
        assert!(mark.exists() && !tree.exists());
        assert_eq!(landed["submission"]["landed_as"], team.tip());
        assert_eq!(landed["submission"]["reason"], serde_json::Value::Null);
        assert_eq!((team.landings_since(&start), clone.head()), (1, team.tip()));
    }
}

fn a_push_whose_answer_is_lost_has_landed(team: Team) {
    team.policy_with("strategy = 'squash'", "true", "");
    let (tree, start) = (team.work(&team.clone("clone"), "a", "fine"), team.tip());
    // The hook's parent is the remote's git, which has moved the branch and not yet said so.
    team.hook("reference-transaction", "[ $1 != committed ] || { touch cut; kill -KILL $PPID; }");
    let landed = tree.weir("submit --json").code(0).json();
    assert!(team.origin.join("cut").exists());
    assert_eq!(landed["submission"]["landed_as"], team.tip());
    assert_eq!(landed["submission"]["reason"], serde_json::Value::Null);
    assert_eq!(team.landings_since(&start), 1);
}

fn stop_fetches_at(gate: &Gate, team: &Team, clone: &Dir) {
    let hanging =
        team.lab.script("upload", &format!("{}\nexec git upload-pack \"$@\"", gate.script()));
    clone.git(&["config", "remote.origin.uploadpack", hanging.to_str().unwrap()]);
}

#[test]
#[ignore = "needs half a minute"]
fn a_fetch_that_never_ends_is_given_up() {
    let team = Team::on_file_system();
    let (clone, gate) = (team.clone("clone"), team.lab.gate("upload"));
    stop_fetches_at(&gate, &team, &clone);
    let mut agent = team.work(&clone, "a", "fine").call("submit").spawn();
    agent.until("no answer in 30s");
    gate.open();
    agent.finish().code(0);
}

fn a_remote_that_hangs_stops_nothing_else(team: Team) {
    let (clone, gate) = (team.clone("clone"), team.lab.gate("upload"));
    let [waiting, leaving] = ["a", "b"].map(|name| team.work(&clone, name, "fine"));
    clone.git(&["switch", "-qc", "side"]);
    clone.commit(".config/weir.toml", "[[check]]\nname = 'test'\nrun = 'true'\n");
    stop_fetches_at(&gate, &team, &clone);

    let mut agent = waiting.call("submit").spawn();
    let fetch = gate.reached();
    agent.until("slow to answer");
    leaving.weir("submit --timeout 1s").code(5);
    leaving.weir("withdraw").code(0);
    team.work(&clone, "c", "fine").weir("submit side").code(0);
    assert!(std::fs::exists(format!("/proc/{fetch}/cwd")).unwrap(), "they waited for the fetch");

    gate.open();
    agent.finish().code(0);
    assert!(team.has("a.txt") && !team.has("b.txt"));
}

#[test]
fn a_remote_that_is_always_slow_still_gets_its_landing_from_step() {
    let team = Team::on_file_system();
    let (clone, start) = (team.clone("clone"), team.tip());
    let tree = team.work(&clone, "a", "fine");
    for verb in ["upload", "receive"] {
        clone.git(&[
            "config",
            &format!("remote.origin.{verb}pack"),
            &format!("sleep 3.2; git {verb}-pack"),
        ]);
    }
    tree.weir("enqueue").code(0);
    clone.weir("step").code(0);
    assert_eq!((team.landings_since(&start), clone.head()), (1, team.tip()));
}

#[test]
fn a_web_remote_that_wants_a_password_holds_the_queue() {
    let team = Team::on_file_system();
    let clone = team.clone("clone");
    let server = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}/origin.git", server.local_addr().unwrap());
    std::thread::spawn(move || {
        for mut stream in server.incoming().flatten() {
            BufReader::new(&stream).lines().map_while(Result::ok).find(String::is_empty);
            let _ = stream.write_all(
                b"HTTP/1.1 401 Unauthorized\r\nWWW-Authenticate: Basic\r\nConnection: close\r\n\r\n",
            );
        }
    });
    let asked = team.lab.root.join("asked");
    let dialog = team.lab.script("dialog", &format!("touch {}", asked.str()));
    clone.git(&["config", "core.askPass", dialog.to_str().unwrap()]);
    clone.git(&["remote", "set-url", "origin", &url]);
    assert_held(&team.work(&clone, "a", "fine"), "could not read Username");
    assert!(!asked.exists());
}

#[test]
#[ignore = "needs sshd"]
fn an_ssh_remote_that_wants_a_password_holds_the_queue() {
    let team = Team::on_file_system();
    let (clone, host) =
        (team.clone("clone"), Sshd::start(&team.lab, "locked", "User weir-test-stranger"));
    clone.git(&["remote", "set-url", "origin", "locked:origin.git"]);
    assert_held(&team.work(&clone, "a", "fine"), "Permission denied (publickey,password");
    assert!(!host.home.read("../log").contains("Failed password"));
}
