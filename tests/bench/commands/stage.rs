//! A repository of a given size, on which commands are timed.

use std::sync::atomic::{AtomicU32, Ordering};
use std::thread::{scope, sleep};
use std::time::Duration;

use rusqlite::Connection;
use weir_queue::queue::State;

use crate::cases::{Case, PRELUDE};
use crate::support::{self, Dir, Gate, Import, Lab, Role, Run, WEIR, median, timed};

pub const HEADER: [&str; 5] = ["command", "text, ms", "JSON, ms", "peak, MB", "runner's peak, MB"];
/// The time that background work gets to end, or the runner to come to rest.
const PATIENCE: Duration = Duration::from_secs(300);

/// How large a repository is.
#[derive(Clone, Copy)]
pub struct Size {
    pub files: usize,
    pub worktrees: usize,
    pub commits: usize,
    pub queued: usize,
}

impl Size {
    pub const SMALL: Self = Self { files: 100, worktrees: 5, commits: 10, queued: 0 };
}

impl std::fmt::Display for Size {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Self { files, worktrees, commits, queued } = self;
        write!(f, "{files} files, {worktrees} worktrees, {commits} commits, {queued} queued")
    }
}

/// A repository that has had one landing.
pub struct Stage {
    pub lab: Lab,
    /// The worktree in which commands run.
    tree: Dir,
    /// Holds up the check of whatever is queued.
    gate: Option<Gate>,
    runs: AtomicU32,
}

impl Stage {
    pub fn new(size: Size, strategy: &str) -> Self {
        let lab = support::repository(size.files, size.commits);
        let gate = (size.queued > 0).then(|| lab.gate("gate"));
        let check = gate.as_ref().map_or("true".into(), Gate::script);
        lab.check_with(&check, &format!("[queue]\nstrategy = '{strategy}'"));
        (2..size.worktrees).for_each(|number| drop(lab.worktree(&format!("other-{number}"))));
        let tree = lab.work("own", "first\n");
        gate.iter().for_each(|gate| gate.admit(1));
        tree.weir("submit --keep").code(0);
        let stage = Self { lab, tree, gate, runs: AtomicU32::new(0) };
        if size.queued > 0 {
            stage.queue(size.queued);
        }
        stage
    }

    /// The store, for what would take too long through commands.
    pub fn store(&self) -> Connection {
        support::settle(&self.lab, PATIENCE);
        Connection::open(self.lab.repo.path.join(".git/weir/queue.db")).unwrap()
    }

    /// Queues heads that add a file each, as if their worktrees had been deleted since.
    fn queue(&self, count: usize) {
        let mut import = Import::default();
        for number in 0..count {
            let name = format!("refs/heads/queued/{number}");
            import.begin(&name).commit(&name, [(format!("queued/{number}"), number.to_string())]);
        }
        import.finish(&self.lab);
        let heads = self.lab.repo.git(&["rev-parse", "--branches=queued"]);
        let queued = serde_json::to_string(&State::Queued).unwrap();
        let insert = "INSERT INTO submissions (place, path, head, subject, target, terms, state, submitted_at)
                      SELECT ?1, CAST(path || ?1 AS BLOB), ?1, subject, target, terms, ?2, submitted_at
                      FROM submissions WHERE id = 1";
        let mut store = self.store();
        let batch = store.transaction().unwrap();
        for head in heads.lines() {
            batch.execute(insert, (head, &queued)).unwrap();
        }
        batch.commit().unwrap();
        self.tree.weir("resume").code(0);
    }

    /// Lets what is queued land, and returns the row for that.
    pub fn drain(&self) -> Option<Vec<String>> {
        let gate = self.gate.as_ref()?;
        self.come_to_rest();
        let (seconds, runner) = timed(|| {
            gate.open();
            self.runners_peak(|| drop(self.tree.call("step").spawn().finish().code(0)))
        });
        let landed = self.lab.repo.git(&["ls-tree", "main:queued"]).lines().count();
        assert_eq!(landed, self.lab.repo.git(&["rev-parse", "--branches=queued"]).lines().count());
        Some(vec![
            format!("step, landing {landed}"),
            milliseconds(seconds),
            String::new(),
            String::new(),
            runner,
        ])
    }

    /// A command's line of the table, or the run that failed.
    pub fn row(&self, case: &Case, runs: u16) -> Result<Vec<String>, Run> {
        let report = self.lab.root.join("peak");
        let mut runner = String::new();
        self.stage(case, |args| {
            let call = self.tree.cmd("time").args(["-f%M", "-o", report.str(), WEIR]).args(args);
            let mut run = None;
            runner = self.runners_peak(|| run = Some(call.run()));
            run.unwrap()
        })?;
        let peak = self.lab.root.read("peak").trim().parse::<f64>().unwrap() * 1024.0 / 1e6;
        let time = |format: &[&str]| {
            let times: Result<Vec<_>, _> = (0..runs).map(|_| self.time(case, format)).collect();
            times.map(|times| milliseconds(median(times)))
        };
        Ok(vec![case.args.into(), time(&[])?, time(&["--json"])?, format!("{peak:.1}"), runner])
    }

    /// The seconds that one run takes.
    pub fn time(&self, case: &Case, format: &[&str]) -> Result<f64, Run> {
        let mut seconds = 0.0;
        self.stage(case, |args| {
            let run;
            (seconds, run) = timed(|| self.tree.cmd(WEIR).args(format).args(args).run());
            run
        })?;
        Ok(seconds)
    }

    /// Sets a case's scene around one run, which is given weir's arguments.
    fn stage(&self, case: &Case, run: impl FnOnce(Vec<&str>) -> Run) -> Result<(), Run> {
        let number = self.runs.fetch_add(1, Ordering::Relaxed).to_string();
        let script = |lines: &str| self.tree.sh(&format!("N={number}{PRELUDE}{lines}"));
        let printed = script(case.before);
        let id = printed.lines().last().unwrap_or_default();
        self.come_to_rest();
        let run = run(case.args.replace("$N", &number).replace("$ID", id).split(' ').collect());
        if run.code != 0 {
            return Err(run);
        }
        script(case.after);
        Ok(())
    }

    /// Waits until nothing runs, or until what has to stay uses no processor time.
    fn come_to_rest(&self) {
        if self.gate.is_none() {
            let left = support::settle(&self.lab, Duration::from_secs(1));
            if left.is_empty() {
                return;
            }
        }
        let used = || {
            support::processes(&self.lab)
                .iter()
                .map(|one| (one.pid, one.cpu_time()))
                .collect::<Vec<_>>()
        };
        let (mut before, step) = (used(), Duration::from_millis(100));
        for _ in 0..PATIENCE.as_millis() / step.as_millis() {
            sleep(step);
            if std::mem::replace(&mut before, used()) == before {
                return;
            }
        }
    }

    /// The most memory that a runner was seen to have had during some work; empty if there was none.
    fn runners_peak(&self, work: impl FnOnce() + Send) -> String {
        let lab = &self.lab;
        scope(|scope| {
            let (work, mut peaks) = (scope.spawn(work), Vec::new());
            while !work.is_finished() {
                let runners =
                    support::processes(lab).into_iter().filter(|one| one.role() == Role::Runner);
                peaks.extend(runners.filter_map(|runner| runner.megabytes("status", "VmHWM")));
                sleep(Duration::from_millis(10));
            }
            peaks.into_iter().reduce(f64::max).map(|peak| format!("{peak:.1}")).unwrap_or_default()
        })
    }
}

pub fn milliseconds(seconds: f64) -> String {
    format!("{:.1}", seconds * 1000.0)
}
