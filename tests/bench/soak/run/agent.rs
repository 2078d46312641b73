//! An agent: takes one change from a new worktree to its end, and holds weir to the right answers.

use std::thread::sleep;
use std::time::{Duration, Instant};

use serde_json::Value;

use super::plan::{Change, Course};
use super::scene::{CONTESTED, Soak};
use crate::support::{Dir, Run};

/// Only a submission that is stuck waits this long.
const STUCK: Duration = Duration::from_secs(900);
/// Exits 1 and 6 in a row that an agent takes for passing trouble.
const SETBACKS: u32 = 10;

/// How a step ended; the error is an answer that weir should not have given.
type Step<T = ()> = Result<T, String>;

/// Works on a change, and writes the outcome to the ledger.
pub fn work(soak: &Soak, change: &Change) {
    let tree = soak.lab.root.join("trees").join(&change.name);
    if let Err(answer) = (Agent { soak, change, tree, written: Vec::new() }).follow_course() {
        soak.ledger()
            .wrong_answers
            .push(format!("{} ({:?}): {answer}", change.name, change.course));
    }
}

struct Agent<'a> {
    soak: &'a Soak,
    change: &'a Change,
    tree: Dir,
    /// The files and lines that a landing puts on the target.
    written: Vec<(String, String)>,
}

impl Agent<'_> {
    fn follow_course(&mut self) -> Step {
        let Change { name, course, pause, .. } = self.change;
        let add = format!("git worktree add -q -B {name} {} main", self.tree.str());
        self.soak.insist(&self.soak.lab.repo, &add)?;
        let is_broken = matches!(course, Course::Broken | Course::Mended);
        self.commit(name, if is_broken { "broken" } else { "fine" })?;
        match course {
            Course::Plain => {}
            Course::WithNotes => {
                let notes = format!("the notes of {name}");
                self.tree.write("notes.env", &notes);
                self.soak.ledger().ignored.insert(notes);
            }
            Course::Contested => return self.contest(),
            Course::Broken => return self.expect("", "check-failed").and_then(|()| self.give_up()),
            Course::Mended => {
                self.expect("", "check-failed")?;
                self.written.clear();
                self.commit(name, "mended")?;
            }
            Course::Extended => {
                self.submit("--no-wait")?;
                sleep(*pause);
                self.commit(&format!("{name}-more"), "fine")?;
            }
            Course::Withdrawn | Course::Retried => {
                self.submit("--no-wait")?;
                sleep(*pause);
                if self.withdraw()? {
                    self.expect("", "withdrawn")?;
                    return if *course == Course::Retried {
                        self.land("--retry")
                    } else {
                        self.give_up()
                    };
                }
            }
        }
        self.land("")
    }

    /// Commits one line as a file. Each commit has a subject of its own.
    fn commit(&mut self, name: &str, line: &str) -> Step {
        let file = format!("changes/{name}");
        self.tree.write(&file, format!("{line}\n"));
        self.soak
            .insist(&self.tree, &format!("git add -A; git commit -qm 'Write {name}: {line}'"))?;
        self.written.push((file, line.into()));
        Ok(())
    }

    /// Adds a line to a shared file, on top of the newest target, until that lands.
    fn contest(&mut self) -> Step {
        let Change { name, pause, .. } = self.change;
        let list = CONTESTED[pause.as_millis() as usize % CONTESTED.len()];
        self.written.push((list.into(), name.clone()));
        loop {
            let add = format!("echo {name} >> {list}; git commit -qam 'Write {name}: listed'");
            self.soak.insist(&self.tree, &add)?;
            if self.submit("")?.0 != "conflict" {
                return self.land("");
            }
            if self.tree.cmd("git").args(["merge-tree", "main", "HEAD"]).run().code != 1 {
                return Err("it was rejected for a conflict, but merges".into());
            }
            self.tree.git(&["reset", "-q", "--hard", "HEAD~"]);
            self.soak.insist(&self.tree, "git merge -q --no-edit main")?;
        }
    }

    fn land(&self, flags: &str) -> Step {
        self.expect(flags, "landed")?;
        let mut ledger = self.soak.ledger();
        self.written.iter().for_each(|(file, line)| ledger.expect(file, line));
        Ok(())
    }

    fn expect(&self, flags: &str, expected: &str) -> Step {
        match self.submit(flags)? {
            (answer, _) if answer == expected => Ok(()),
            (_, run) => Err(format!("expected {expected}: {}", run.stdout)),
        }
    }

    /// Runs `submit` until it exits 0 or 4. Returns the state, or the reason for a rejection.
    fn submit(&self, flags: &str) -> Step<(String, Run)> {
        let run = self.weir(&format!("submit --timeout 60s {flags}"))?;
        let submission = &run.json()["submission"];
        let answer = match run.code {
            0 => &submission["state"],
            4 => &submission["reason"]["code"],
            _ => return Err(format!("{run:#?}")),
        };
        let (answer, mut ledger) = (answer.as_str().unwrap().to_owned(), self.soak.ledger());
        if flags == "--no-wait" {
            return Ok((answer, run));
        }
        if ledger.submissions.insert(submission["id"].as_u64().unwrap()) {
            ledger.count(format!("verdict: {answer}"));
        }
        Ok((answer, run))
    }

    /// Returns whether it was in time.
    fn withdraw(&self) -> Step<bool> {
        let run = self.weir("withdraw")?;
        match (run.code, run.json()["code"].as_str()) {
            (0, _) => Ok(true),
            (3, Some("landing" | "already-decided")) => Ok(false),
            _ => Err(format!("{run:#?}")),
        }
    }

    fn give_up(&self) -> Step {
        let released = self.weir("release")?;
        if released.code != 0 {
            return Err(format!("{released:#?}"));
        }
        let repo = &self.soak.lab.repo;
        self.soak.insist(repo, &format!("git worktree remove {}", self.tree.str()))?;
        self.soak.insist(repo, &format!("git branch -D {}", self.change.name)).map(drop)
    }

    /// Runs a command, and again whenever it was killed or its exit code says so.
    fn weir(&self, args: &str) -> Step<Run> {
        let (began, mut setbacks) = (Instant::now(), 0);
        loop {
            let call = self.soak.lab.repo.call(args).args(["--json", "-C", self.tree.str()]);
            let run = call.spawn().finish();
            match run.code {
                _ if began.elapsed() > STUCK => return Err(format!("stuck: {run:#?}")),
                -9 | 5 => {}
                code @ (1 | 6) if setbacks < SETBACKS => {
                    let document = run.json();
                    let causes = [
                        &document,
                        &document["worktree"]["reason"],
                        &document["submission"]["reason"],
                    ];
                    let cause = causes.into_iter().find(|cause| cause["code"].is_string());
                    let say = |field| {
                        cause.map(|cause| &cause[field]).and_then(Value::as_str).unwrap_or("?")
                    };
                    eprintln!("{}: exit {code}: {}", self.change.name, say("message"));
                    self.soak.ledger().count(format!("retried after exit {code}: {}", say("code")));
                    setbacks += 1;
                    sleep(Duration::from_millis(200) * setbacks);
                }
                0 | 3 | 4 => return Ok(run),
                _ => return Err(format!("{run:#?}")),
            }
        }
    }
}
