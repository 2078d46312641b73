//! A repository of a given size, on which commands are timed.

use std::sync::atomic::{AtomicU32, Ordering};
use std::thread::{scope, sleep};
use std::time::Duration;

use rusqlite::Connection;

use crate::cases::{Case, PRELUDE};
use crate::support::{self, Dir, Gate, Import, Lab, Role, Run, WEIR, median, timed};

pub const HEADER: [&str; 6] =
    ["command", "text, ms", "JSON, ms", "git calls", "peak, MB", "runner's peak, MB"];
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
        let queued = r#""queued""#;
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
        gate.open();
        let (seconds, (runner, run)) =
            timed(|| self.runners_peak(|| self.tree.call("step").spawn().finish()));
        run.code(0);
        let landed = self.lab.repo.git(&["ls-tree", "main:queued"]).lines().count();
        assert_eq!(landed, self.lab.repo.git(&["rev-parse", "--branches=queued"]).lines().count());
        let row = [&format!("step, landing {landed}"), &milliseconds(seconds), "", "", "", &runner];
        Some(row.map(String::from).into())
    }

    /// A command's line of the table, or the run that failed.
    pub fn row(&self, case: &Case, runs: u16) -> Result<Vec<String>, Run> {
        let weights = self.stage(case, |args| self.weigh(args))?;
        let time = |format: &[&str]| {
            let times: Result<Vec<_>, _> = (0..runs).map(|_| self.time(case, format)).collect();
            times.map(|times| milliseconds(median(times)))
        };
        Ok([[case.args.into(), time(&[])?, time(&["--json"])?], weights].concat())
    }

    /// The seconds that one run takes.
    pub fn time(&self, case: &Case, format: &[&str]) -> Result<f64, Run> {
        self.stage(case, |args| timed(|| self.tree.cmd(WEIR).args(format).args(args).run()))
    }

    /// Runs weir for the last three cells of a row: git calls, peak memory, and the runner's.
    fn weigh(&self, args: Vec<&str>) -> ([String; 3], Run) {
        let root = &self.lab.root;
        let (trace, peak) = (root.join("trace"), root.join("peak"));
        root.git(&["config", "--global", "trace2.normalTarget", trace.str()]);
        root.write("trace", "");
        let call = self.tree.cmd("time").args(["-qf%M", "-o", peak.str(), WEIR]).args(args);
        let (runner, run) = self.runners_peak(|| call.run());
        let calls = root.read("trace").matches(" start ").count();
        root.git(&["config", "--global", "--unset", "trace2.normalTarget"]);
        let peak = root.read("peak").trim().parse::<f64>().unwrap() * 1024.0 / 1e6;
        ([calls.to_string(), format!("{peak:.1}"), runner], run)
    }

    /// Sets a case's scene around one run, which is given weir's arguments.
    fn stage<T>(&self, case: &Case, run: impl FnOnce(Vec<&str>) -> (T, Run)) -> Result<T, Run> {
        let number = self.runs.fetch_add(1, Ordering::Relaxed).to_string();
        let script = |lines: &str| self.tree.sh(&format!("N={number}{PRELUDE}{lines}"));
        let printed = script(case.before);
        let id = printed.lines().last().unwrap_or_default();
        self.come_to_rest();
        let (figures, run) =
            run(case.args.replace("$N", &number).replace("$ID", id).split(' ').collect());
        if run.code != 0 {
            return Err(run);
        }
        script(case.after);
        Ok(figures)
    }

    /// Waits until nothing runs or, while the gate holds a check, until nothing uses the processor.
    fn come_to_rest(&self) {
        if self.gate.is_none() {
            let left = support::settle(&self.lab, PATIENCE);
            assert!(left.is_empty(), "no rest: {left:#?}");
            return;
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
    fn runners_peak(&self, work: impl FnOnce() -> Run + Send) -> (String, Run) {
        scope(|scope| {
            let (work, mut peaks) = (scope.spawn(work), Vec::new());
            while !work.is_finished() {
                let all = support::processes(&self.lab);
                let runners = all.iter().filter(|one| one.role() == Role::Runner);
                peaks.extend(runners.filter_map(|runner| runner.megabytes("status", "VmHWM")));
                sleep(Duration::from_millis(10));
            }
            let peak = peaks.into_iter().reduce(f64::max).map(|peak| format!("{peak:.1}"));
            (peak.unwrap_or_default(), work.join().unwrap())
        })
    }
}

pub fn milliseconds(seconds: f64) -> String {
    format!("{:.1}", seconds * 1000.0)
}
