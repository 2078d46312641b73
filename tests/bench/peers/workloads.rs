//! The workloads, and the seeded work that each stands for.

use std::time::Duration;

use fastrand::Rng;

const AGENTS: usize = 24;
const MEAN_GAP: Duration = Duration::from_millis(500);
const CHECK: Duration = Duration::from_secs(2);
const SMALL: usize = 100;
/// How often a lone submission is repeated.
const ROUNDS: usize = 5;

/// A row of the table.
pub struct Workload {
    pub name: &'static str,
    pub description: &'static str,
    shape: Shape,
    pub setup: Setup,
    /// The best peer's wait divided by weir's that is aimed at.
    pub goal: u32,
}

#[derive(Clone, Copy)]
enum Shape {
    AtOnce {
        broken: usize,
    },
    /// With gaps drawn from an exponential distribution.
    Arriving {
        broken: usize,
    },
    Alone {
        files: usize,
    },
}

/// What makes a difference to weir only.
#[derive(Clone, Copy)]
pub struct Setup {
    pub slots: usize,
    /// Whether a failing check's output names the broken files.
    pub names_files: bool,
}

impl Setup {
    pub const NAMED: Self = Self { slots: 1, names_files: true };

    const fn unnamed(slots: usize) -> Self {
        Self { slots, names_files: false }
    }
}

pub const WORKLOADS: [Workload; 8] = [
    Workload {
        name: "good",
        description: "24 at once, all good, 1 slot",
        shape: Shape::AtOnce { broken: 0 },
        setup: Setup::NAMED,
        goal: 3,
    },
    Workload {
        name: "named",
        description: "24 at once, 2 broken, file named, 1 slot",
        shape: Shape::AtOnce { broken: 2 },
        setup: Setup::NAMED,
        goal: 4,
    },
    Workload {
        name: "unnamed",
        description: "24 at once, 2 broken, nothing named, 1 slot",
        shape: Shape::AtOnce { broken: 2 },
        setup: Setup::unnamed(1),
        goal: 2,
    },
    Workload {
        name: "unnamed-4",
        description: "24 at once, 2 broken, nothing named, 4 slots",
        shape: Shape::AtOnce { broken: 2 },
        setup: Setup::unnamed(4),
        goal: 4,
    },
    Workload {
        name: "arriving",
        description: "24, 0.5 s apart, 2 broken, file named, 1 slot",
        shape: Shape::Arriving { broken: 2 },
        setup: Setup::NAMED,
        goal: 3,
    },
    Workload {
        name: "arriving-4",
        description: "24, 0.5 s apart, 2 broken, nothing named, 4 slots",
        shape: Shape::Arriving { broken: 2 },
        setup: Setup::unnamed(4),
        goal: 5,
    },
    Workload {
        name: "single",
        description: "one, instant check, 100 files, removal included",
        shape: Shape::Alone { files: SMALL },
        setup: Setup::NAMED,
        goal: 2,
    },
    Workload {
        name: "large",
        description: "one, instant check, 30,000 files, removal included",
        shape: Shape::Alone { files: 30_000 },
        setup: Setup::NAMED,
        goal: 2,
    },
];

/// One agent's submission.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Arrival {
    /// The time from the start of the round.
    pub after: Duration,
    pub is_broken: bool,
}

/// What every tool is given.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Work {
    pub files: usize,
    /// How long the check sleeps.
    pub check: Duration,
    /// Each round begins when the one before is over.
    pub rounds: Vec<Vec<Arrival>>,
    /// Whether an agent removes its worktree itself, if its tool does not.
    pub with_removal: bool,
}

impl Workload {
    pub fn work(&self, seed: u64) -> Work {
        let crowd = |broken, gap| Work {
            files: SMALL,
            check: CHECK,
            rounds: vec![arrivals(AGENTS, broken, gap, seed)],
            with_removal: false,
        };
        match self.shape {
            Shape::AtOnce { broken } => crowd(broken, Duration::ZERO),
            Shape::Arriving { broken } => crowd(broken, MEAN_GAP),
            Shape::Alone { files } => Work {
                files,
                check: Duration::ZERO,
                rounds: vec![vec![Arrival::default()]; ROUNDS],
                with_removal: true,
            },
        }
    }
}

/// Seeded arrivals, of which `broken` are broken.
pub fn arrivals(count: usize, broken: usize, mean_gap: Duration, seed: u64) -> Vec<Arrival> {
    let mut rng = Rng::with_seed(seed);
    let broken = rng.choose_multiple(0..count, broken);
    let mut clock = Duration::ZERO;
    let arrival = |number| {
        let after = clock;
        clock += mean_gap.mul_f64((1.0 - rng.f64()).recip().ln());
        Arrival { after, is_broken: broken.contains(&number) }
    };
    (0..count).map(arrival).collect()
}
