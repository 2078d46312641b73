//! Prints the planner's simulated waits beside those of three fixed policies, and the cost of a step.

#[expect(dead_code, unused_imports, reason = "incidents and fates are for the simulator's tests")]
#[path = "../simulator/sim/mod.rs"]
mod sim;

use comfy_table::{Table, presets::ASCII_MARKDOWN};
use sim::{Arrivals, GOALS, Policy, RATES, RUN, Spec, mean, simulate, steady};

const GOAL_SEEDS: u64 = 500;
const SEEDS: u64 = 40;

const SHAPES: [(&str, usize, Arrivals); 3] = [
    ("32 at once", 32, Arrivals::Within(RUN.checked_div(4).unwrap())),
    ("48, 4 a run", 48, Arrivals::Apart(RUN.checked_div(4).unwrap())),
    ("32, 1 in 2 runs", 32, Arrivals::Apart(RUN.saturating_mul(2))),
];

fn main() {
    goals();
    for retries in [1, 0] {
        rates(retries);
    }
    variants();
    large();
}

fn print(
    title: &str,
    header: impl IntoIterator<Item = String>,
    rows: impl IntoIterator<Item = Vec<String>>,
) {
    let mut table = Table::new();
    table.load_style(ASCII_MARKDOWN).set_header(header).add_rows(rows);
    println!("{title}\n\n{table}\n");
}

fn words<const N: usize>(words: [&str; N]) -> [String; N] {
    words.map(String::from)
}

fn percent(share: f64) -> String {
    format!("{:.0}%", share * 100.0)
}

fn best_fixed_wait(spec: &Spec, seeds: u64) -> f64 {
    Policy::FIXED
        .map(|policy| mean(spec, policy, 0..seeds).wait)
        .into_iter()
        .fold(f64::INFINITY, f64::min)
}

fn ratio(spec: &Spec) -> f64 {
    mean(spec, Policy::Planner, 0..SEEDS).wait / best_fixed_wait(spec, SEEDS)
}

fn goals() {
    let rows = GOALS.iter().map(|goal| {
        let means = [Policy::Planner]
            .into_iter()
            .chain(Policy::FIXED)
            .map(|p| mean(&goal.spec(), p, 0..GOAL_SEEDS));
        let cells = means.map(|mean| format!("{:.1} ({:.1})", mean.wait, mean.runs));
        [goal.name.to_owned(), goal.wait.to_string()].into_iter().chain(cells).collect()
    });
    let header =
        words(["24 submissions", "goal", "planner", "one at a time", "prefixes", "bisect"]);
    print("Mean wait in seconds (slot time in runs)", header, rows);
}

fn rates(retries: u32) {
    let rows = SHAPES.into_iter().flat_map(|(name, count, arrivals)| {
        [1, 2, 4, 16, 64].map(|slots| {
            let cells = RATES.map(|rate| {
                format!("{:.2}", ratio(&Spec { count, arrivals, slots, retries, ..steady(rate) }))
            });
            [name.to_owned(), slots.to_string()].into_iter().chain(cells).collect()
        })
    });
    let title = format!(
        "The planner's wait over the best fixed policy's, by share broken, with retries = {retries}"
    );
    print(&title, words(["arrivals", "slots"]).into_iter().chain(RATES.map(percent)), rows);
}

fn variants() {
    type Change = fn(&mut Spec);
    let variants: [(&str, Change); 8] = [
        ("80% of culprits named", |spec| spec.named = 0.8),
        ("5% of runs flake", |spec| spec.flaky = 0.05),
        ("5% clash with another", |spec| spec.clashing = 0.05),
        ("5% conflict with another", |spec| spec.conflicting = 0.05),
        ("run lengths vary by 50%", |spec| spec.uneven = 0.5),
        ("failures end early", |spec| spec.early = 1.0),
        ("a record of one landing", |spec| spec.record = Spec::default().record),
        ("batch = 1", |spec| spec.batch = 1),
    ];
    let rows = variants.map(|(name, change)| {
        let mut ratios = Vec::new();
        for (shape, count, arrivals) in SHAPES {
            for (slots, rate) in
                [1, 4, 64].into_iter().flat_map(|slots| [0.0, 0.1, 0.5].map(|rate| (slots, rate)))
            {
                let mut spec = Spec { count, arrivals, slots, ..steady(rate) };
                change(&mut spec);
                ratios.push((
                    ratio(&spec),
                    format!("{shape}; slots = {slots}; {} broken", percent(rate)),
                ));
            }
        }
        let mean = ratios.iter().map(|(ratio, _)| ratio).sum::<f64>() / ratios.len() as f64;
        let (worst, place) =
            ratios.into_iter().max_by(|a, b| a.0.total_cmp(&b.0)).unwrap_or_default();
        vec![name.to_owned(), format!("{mean:.2}"), format!("{worst:.2}"), place]
    });
    print(
        "The same ratio with one thing changed",
        words(["change", "mean", "worst", "worst at"]),
        rows,
    );
}

fn large() {
    let cases =
        [1, 64].into_iter().flat_map(|slots| [0.0, 0.02, 0.1, 0.5].map(|rate| (slots, rate)));
    let rows = cases.map(|(slots, rate)| {
        let spec = Spec { count: 1000, slots, ..steady(rate) };
        // Runs of one seed take the same steps, so the least of three timings leaves out other load.
        let timings = [(); 3].map(|()| simulate(&spec.draw(0), Policy::Planner).steps);
        let steps =
            (0..timings[0].len()).filter_map(|step| timings.iter().map(|steps| steps[step]).min());
        vec![
            slots.to_string(),
            percent(rate),
            format!("{:.1}", mean(&spec, Policy::Planner, 0..1).wait),
            format!("{:.1}", best_fixed_wait(&spec, 1)),
            format!("{:.1?}", steps.max().unwrap_or_default()),
        ]
    });
    print(
        "1,000 at once: mean wait in seconds",
        words(["slots", "broken", "planner", "best fixed", "slowest step"]),
        rows,
    );
}
