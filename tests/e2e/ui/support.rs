//! Turns runs into transcripts that are the same on every machine.

use std::path::Path;

use regex::Regex;
use serde_json::Value;

use crate::lab::{Dir, Lab, Run};

/// Runs weir, and shows the call, its answer, its error if it failed, and its exit code.
#[track_caller]
pub fn transcript(lab: &Lab, dir: &Dir, args: &str) -> String {
    let run = dir.weir(args);
    let error = if (1..=3).contains(&run.code) { &*run.stderr } else { "" };
    steady(lab, &format!("$ weir {args}\n{}{error}[exit {}]\n", run.stdout, run.code))
}

/// Replaces the scratch folder, commit ids, times and log numbers, and evens out the gaps between columns.
pub fn steady(lab: &Lab, text: &str) -> String {
    let rules = [
        (r"\b[0-9a-f]{8}\b", "COMMIT"),
        (r"\b(\d+m )?\d+m?s\b", "9s"),
        (r"logs/\d+", "logs/N"),
        (r"9s {2,}", "9s   "),
        (r"AGE {2,}", "AGE  "),
    ];
    let text = text.replace(lab.root.str(), "~");
    let apply = |text: String, (pattern, with)| {
        Regex::new(pattern).unwrap().replace_all(&text, with).into()
    };
    rules.into_iter().fold(text, apply)
}

/// The path of a file under `docs/`.
pub fn docs(file: &str) -> std::path::PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("docs").join(file)
}

/// Asserts that a document fits the published schema, and has no field at its top that the schema lacks.
#[track_caller]
pub fn assert_fits(name: &str, document: &Value) {
    let file = std::fs::read(docs(&format!("schemas/{name}.json"))).unwrap();
    let mut schema: Value = serde_json::from_slice(&file).unwrap();
    schema["unevaluatedProperties"] = false.into();
    if let Err(error) = jsonschema::validate(&schema, document) {
        panic!("{name} at {}: {error}\n{document:#}", error.instance_path());
    }
}

/// Runs the command that a run names as the next.
#[track_caller]
pub fn do_next(dir: &Dir, run: &Run) {
    dir.sh(run.json()["nextCommand"].as_str().unwrap());
}
