//! The commands that are timed, each with the shell lines that set the scene for it.
//!
//! All run in a linked worktree that has had a landing. Left out are the commands that run until
//! they are interrupted, and `demo`, which brings its own repository.

/// The shell functions that the cases use. `$N` is a number that no other run has.
pub const PRELUDE: &str = r#"
commit() { echo "$N" > "$1"; git add "$1"; git commit -qm "Write $1"; }
work() { commit "work-$N.txt"; }
spare() { test -d ../spare || git worktree add -q -b "spare-$N" ../spare main; }
attempt() { test -d ../attempt || weir worktree create ../attempt -b "attempt-$N" --run-id a --pattern p; }
discard() { test ! -d "$1" || weir worktree remove "$1"; }
"#;

/// A command and its scene.
#[derive(Clone, Copy)]
pub struct Case {
    /// weir's arguments, with `$N`, and `$ID` for the last line that `before` printed.
    pub args: &'static str,
    pub before: &'static str,
    pub after: &'static str,
    /// Whether it returns only once the queue has moved.
    pub needs_a_verdict: bool,
}

/// A command that needs no scene.
pub const fn case(args: &'static str) -> Case {
    Case { args, before: "", after: "", needs_a_verdict: false }
}

impl Case {
    pub const fn given(self, before: &'static str) -> Self {
        Self { before, ..self }
    }

    const fn then(self, after: &'static str) -> Self {
        Self { after, ..self }
    }

    const fn decided(self) -> Self {
        Self { needs_a_verdict: true, ..self }
    }
}

/// A whole `submit`, from a new head to the removed worktree.
pub const SUBMIT: Case = case("submit -C ../spare").given("spare; cd ../spare; work").decided();

/// A change to the policy, which is held for approval. It prints the submission's id.
const GUARDED: &str = r##"echo "# $N" >> .config/weir.toml; git commit -qam Guarded
    weir enqueue --json | sed -n 's/.*"id": *\([0-9]*\).*/\1/p'"##;

pub const CASES: &[Case] = &[
    case("status"),
    case("status --all"),
    case("log"),
    case("events"),
    case("stats"),
    case("doctor"),
    case("env"),
    case("wait"),
    case("tidy"),
    case("completions bash"),
    case("release"),
    case("pause").then("weir resume"),
    case("resume").given("weir pause"),
    case("step").decided(),
    case("submit --dry-run").given("work"),
    case("check").given("work").decided(),
    case("enqueue").given("work"),
    case("submit --no-wait").given("work"),
    case("submit --keep").given("work").decided(),
    SUBMIT,
    case("withdraw").given(GUARDED).then("git reset -q --hard HEAD~"),
    case("approve $ID").given(GUARDED).then("weir wait").decided(),
    case("worktree list"),
    case("worktree gc"),
    case("worktree repair"),
    case("worktree create ../made -b made-$N").given("discard ../made"),
    case("worktree remove ../spare").given("spare"),
    case("worktree restore ../spare").given("spare; discard ../spare"),
    case("worktree mark --run-id a --status stale").given("attempt"),
    case("worktree cleanup --status stale")
        .given("attempt; weir worktree mark --run-id a --status stale"),
    case("worktree exec true"),
    case("worktree restore"),
    case("protect").then("weir protect --remove"),
    case("init --agents").then("git clean -qfd"),
    case("schema"),
    case("man ../man"),
];
