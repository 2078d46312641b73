//! Times `weir worktree add` and `remove` against git's own, and weighs their disk.
//!
//! Run `cargo bench --bench worktrees`. It exits with 1 if a goal is missed.
//!
//! The repository has 30,000 text files in 300 folders, packed. Their lengths are spread evenly on
//! a log scale from 256 bytes to 64 KiB, so half are under 4 KiB and the mean is 11.5 KiB.
//! git runs with its default settings.
//!
//! Each figure is the median of the rounds, in which the two tools take turns. A time runs from
//! the start of the command to its exit. Before each, weir's background jobs are awaited and the
//! disk is synced, so neither tool pays for the other; the time that those jobs take is shown too.
//!
//! - cold: no spare and no base.
//! - after the first: a spare is ready, and the target has moved by one commit since.
//! - ten at once: from cold, until the last of the ten has returned.
//! - disk: the growth of the volume's used space for ten worktrees, with weir's base and spare.
//!
//! | variable | meaning |
//! | --- | --- |
//! | `WEIR_BENCH_DIR` | where the times are taken; default: the temporary folder |
//! | `WEIR_TEST_REFLINK_DIR` | an otherwise idle reflink volume with 6 GiB free, for the disk figure |
//! | `WEIR_BENCH_FILES`, `WEIR_BENCH_ROUNDS` | default: 30000 and 3 |
//! | `WEIR_BENCH_LARGEST` | the length of the largest file; default: 65536 |

#![allow(clippy::unwrap_used)]

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitCode, Stdio};
use std::time::{Duration, Instant};

use bstr::ByteSlice;
use bytesize::ByteSize;
use weir_queue::harness;

const WEIR: &str = env!("CARGO_BIN_EXE_weir");
const TOOLS: [&str; 2] = ["git", WEIR];

fn main() -> ExitCode {
    let dir = std::env::var_os("WEIR_BENCH_DIR").map_or_else(std::env::temp_dir, PathBuf::from);
    let mut met = times(&Bench::new(&dir));
    match std::env::var_os("WEIR_TEST_REFLINK_DIR") {
        Some(volume) => met &= disk(&Bench::new(volume.as_ref())),
        None => println!("disk: not measured; set WEIR_TEST_REFLINK_DIR"),
    }
    if met { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

fn times(bench: &Bench) -> bool {
    // Each with the largest share of git's time that meets the goal.
    const GOALS: [(&str, f64); 4] =
        [("cold", 1.1), ("after the first", 1.0 / 3.0), ("remove", 0.2), ("ten at once", 1.1)];
    let mut samples: [[Vec<(Duration, Duration)>; 2]; 4] = Default::default();
    for _ in 0..setting("WEIR_BENCH_ROUNDS", 3) {
        for (side, tool) in TOOLS.into_iter().enumerate() {
            samples[0][side].push(bench.time(|| vec![bench.add(tool, 0)]));
            bench.advance();
            samples[1][side].push(bench.time(|| vec![bench.add(tool, 1)]));
            let remove = || vec![bench.start(tool, &["worktree", "remove", "../trees/1"])];
            samples[2][side].push(bench.time(remove));
            bench.reset();
            samples[3][side].push(bench.time(|| (0..10).map(|n| bench.add(tool, n)).collect()));
            bench.reset();
        }
    }
    let judged = GOALS.into_iter().zip(samples).map(|((name, goal), sides)| {
        let [(git, _), (weir, background)] = sides.map(|mut side| {
            side.sort();
            side[side.len() / 2]
        });
        let share = weir.as_secs_f64() / git.as_secs_f64();
        let weir = format!("{weir:.2?} (and {background:.1?} in the background)");
        verdict(name, &format!("{git:.2?}"), &weir, share, goal)
    });
    judged.filter(|met| !met).count() == 0
}

fn disk(bench: &Bench) -> bool {
    let [git, weir] = TOOLS.map(|tool| {
        let before = bench.used_bytes();
        for number in 0..10 {
            bench.time(|| vec![bench.add(tool, number)]);
        }
        let grown = bench.used_bytes() - before;
        bench.reset();
        grown
    });
    let shown = [git, weir].map(|bytes| ByteSize(bytes).to_string());
    verdict("disk for ten", &shown[0], &shown[1], weir as f64 / git as f64, 0.15)
}

fn verdict(name: &str, git: &str, weir: &str, share: f64, goal: f64) -> bool {
    let word = if share <= goal { "met" } else { "MISSED" };
    println!("{name}: git {git}, weir {weir}: {share:.3} of git's, goal {goal:.3} {word}");
    share <= goal
}

fn setting(variable: &str, default: usize) -> usize {
    std::env::var(variable).map_or(default, |value| value.parse().unwrap())
}

/// A scratch folder with `home`, `repo` and `trees`.
struct Bench(tempfile::TempDir);

impl Bench {
    fn new(parent: &Path) -> Self {
        let bench =
            Self(tempfile::Builder::new().prefix("weir-bench-").tempdir_in(parent).unwrap());
        let mut random = fastrand::Rng::with_seed(1);
        let span = setting("WEIR_BENCH_LARGEST", 64 << 10) as f64 / 256.0;
        let lines: Vec<String> = (0..4096)
            .map(|_| (0..31).map(|_| random.lowercase()).chain(['\n']).collect())
            .collect();
        for number in 0..setting("WEIR_BENCH_FILES", 30_000) {
            let file = bench.path(&format!("repo/src/{}/{number}.txt", number / 100));
            let count = (8.0 * span.powf(random.f64())) as usize;
            let text: String = (0..count).map(|_| lines[random.usize(..4096)].as_str()).collect();
            fs::create_dir_all(file.parent().unwrap()).unwrap();
            fs::write(file, text).unwrap();
        }
        fs::create_dir(bench.path("home")).unwrap();
        let config = "[user]\nname = Bench\nemail = bench@example.com\n[gc]\nauto = 0\n";
        fs::write(bench.path("home/.gitconfig"), config).unwrap();
        bench.git(&["init", "-qb", "main"]);
        // Above this threshold git writes straight to one pack.
        bench.git(&["-c", "core.bigFileThreshold=1", "add", "."]);
        bench.git(&["commit", "-qm", "Start"]);
        bench
    }

    fn path(&self, within: &str) -> PathBuf {
        self.0.path().join(within)
    }

    fn start(&self, program: &str, args: &[&str]) -> Child {
        let mut command = Command::new(program);
        command.env_clear().env("PATH", std::env::var_os("PATH").unwrap());
        command.env("HOME", self.path("home")).env("GIT_CONFIG_NOSYSTEM", "1");
        command.args(args).current_dir(self.path("repo"));
        command.stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap()
    }

    fn git(&self, args: &[&str]) {
        finish(self.start("git", args));
    }

    fn add(&self, tool: &str, number: usize) -> Child {
        let branch = format!("task-{}", weir_queue::harness::unique_name());
        self.start(tool, &["worktree", "add", &format!("../trees/{number}"), "-b", &branch, "main"])
    }

    /// Moves the target by one commit.
    fn advance(&self) {
        fs::write(self.path("repo/src/0/0.txt"), format!("{:?}", Instant::now())).unwrap();
        self.git(&["commit", "-qam", "Move on"]);
    }

    /// How long the commands take, and how long their background jobs go on after that.
    fn time(&self, start: impl FnOnce() -> Vec<Child>) -> (Duration, Duration) {
        self.sync();
        let began = Instant::now();
        start().into_iter().for_each(finish);
        let took = began.elapsed();
        while self.has_processes() {
            std::thread::sleep(Duration::from_millis(50));
        }
        (took, began.elapsed() - took)
    }

    fn has_processes(&self) -> bool {
        let mark = format!("HOME={}\0", self.path("home").display());
        let environments = fs::read_dir("/proc").unwrap().flatten();
        environments
            .flat_map(|it| fs::read(it.path().join("environ")))
            .any(|it| it.contains_str(&mark))
    }

    fn sync(&self) {
        finish(self.start("sync", &["--file-system", "."]));
    }

    fn used_bytes(&self) -> u64 {
        self.sync();
        // XFS frees the blocks of deleted files a moment later.
        std::thread::sleep(Duration::from_secs(5));
        self.sync();
        let volume = rustix::fs::statvfs(self.0.path()).unwrap();
        (volume.f_blocks - volume.f_bfree) * volume.f_frsize
    }

    /// Deletes every worktree, and all that weir has prepared.
    fn reset(&self) {
        for folder in ["trees", "repo/.git/worktrees", "repo/.git/weir"] {
            harness::delete(&self.path(folder)).unwrap();
        }
    }
}

fn finish(child: Child) {
    let output = child.wait_with_output().unwrap();
    assert!(output.status.success(), "{}", output.stderr.as_bstr());
}
