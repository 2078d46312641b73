//! `weir watch`, and other texts as a real terminal shows them.

use std::time::{Duration, Instant};

use crate::lab::{Dir, Lab};

/// A tmux server of the test's own, with one shell in it.
struct Terminal(Dir);

impl Terminal {
    fn open(lab: &Lab, script: &str) -> Self {
        let terminal = Self(lab.repo.clone());
        let script = format!("{script}; echo \"ended with $?\"; cat");
        terminal.tmux(&["new-session", "-d", "-x", "80", "-y", "24", &script]);
        terminal
    }

    #[track_caller]
    fn tmux(&self, args: &[&str]) -> String {
        let call = self.0.cmd("tmux").args(["-u", "-f", "/dev/null", "-S", "../tmux.sock"]);
        call.args(args).env("SHELL", "/bin/sh").run().code(0).stdout
    }

    fn press(&self, key: &str) {
        self.tmux(&["send-keys", key]);
    }

    fn resize(&self, columns: &str, rows: &str) {
        self.tmux(&["resize-window", "-x", columns, "-y", rows]);
    }

    /// Looks until the screen shows all of these; tmux has no event for a change of its content.
    #[track_caller]
    fn until(&self, texts: &[&str]) -> String {
        let deadline = Instant::now() + Duration::from_secs(60);
        loop {
            let screen = self.tmux(&["capture-pane", "-p"]);
            if texts.iter().all(|text| screen.contains(text)) {
                println!("{screen}");
                return screen;
            }
            assert!(Instant::now() < deadline, "no {texts:?} in:\n{screen}");
        }
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        self.0.cmd("tmux").args(["-S", "../tmux.sock", "kill-server"]).run();
    }
}

#[test]
#[ignore = "needs tmux"]
fn the_board_follows_a_submission_to_its_verdict() {
    let lab = Lab::without_policy();
    let gate = lab.gate("gate");
    lab.check(&format!("echo compiling; {}; ! grep -H broken *.txt", gate.script()));
    let terminal = Terminal::open(&lab, "weir watch");
    terminal.until(&["Nothing has been submitted"]);
    assert!(!lab.repo.join(".git/weir").exists());
    lab.work("fix", "broken").weir("enqueue").code(0);
    terminal.until(&["1 checking", "slot 0", "`test` on main + #1", ">#1", "compiling"]);
    gate.open();
    terminal.until(&["Queue (0)", "failed", "fix.txt:broken"]);
    assert!(terminal.tmux(&["capture-pane", "-pe"]).contains("\x1b[38;5;1m"));
    terminal.press("q");
    assert!(!terminal.until(&["ended with 0"]).contains("Verdicts"));

    drop(terminal);
    let plain = Terminal::open(&lab, "NO_COLOR=1 weir watch");
    plain.until(&["fix.txt:broken"]);
    assert!(!plain.tmux(&["capture-pane", "-pe"]).contains("38;5"));
    plain.press("C-c");
    plain.until(&["ended with 0"]);
}

#[test]
#[ignore = "needs tmux"]
fn two_hundred_entries_through_resizes() {
    let lab = Lab::new();
    lab.work("early", "good").weir("submit").code(0);
    lab.repo.weir("pause").code(0);
    // A resident runner takes each entry in once; one on demand would begin anew for each.
    let _runner = lab.repo.call("run").spawn();
    for number in 2..=201 {
        lab.work(&format!("task-{number}"), "good").weir("enqueue").code(0);
    }
    let terminal = Terminal::open(&lab, "weir watch");
    terminal.until(&["200 held", "paused", "Queue (1 of 200)", ">#2 ", "landed", "q quit"]);
    terminal.press("NPage");
    terminal.until(&["Queue (11 of 200)", ">#12 ", "#12 (task-12)"]);
    terminal.press("Tab");
    terminal.until(&[">#1 ", "passed: `test` on main + #1"]);
    terminal.press("Up");
    terminal.until(&["Queue (200 of 200)", ">#201"]);
    terminal.resize("200", "50");
    let wide = terminal.until(&[">#201", "task-165", "q quit"]);
    assert!(
        wide.lines().any(|line| line.contains("Queue (200") && line.contains("#201 (task-201)"))
    );
    terminal.resize("5", "2");
    terminal.press("Home");
    terminal.resize("80", "24");
    terminal.until(&["Queue (1 of 200)", ">#2 ", "landed", "q quit"]);
    lab.repo.weir("resume").code(0);
    terminal.until(&["Queue (0)", " 0 held"]);
}

#[test]
#[ignore = "needs tmux"]
fn a_log_cannot_steer_the_terminal() {
    let lab = Lab::without_policy();
    lab.check(r"printf 'first\n\033]2;seized\007\033[2J\033[Hcaf\303\251 \342\200\256last'");
    lab.work("fix", "good").weir("submit").code(0);
    let terminal = Terminal::open(&lab, "weir log 1; read _; weir watch");
    terminal.until(&["first\ncafé \\u{202e}last\n== passed"]);
    terminal.press("Enter");
    terminal.until(&["Verdicts", "first\ncafé \\u{202e}last"]);
    assert!(!terminal.tmux(&["display-message", "-p", "#{pane_title}"]).contains("seized"));
}
