//! `weir schema`: JSON Schemas, generated from the types that are printed and parsed.

use clap::Args;
use schemars::generate::SchemaSettings;
use schemars::{JsonSchema, Schema};
use serde::Serialize;

use super::context::{Context, Document};
use super::{control, forecast, manual, rehearsal, status, tail, tidy, verdict, worktree};
use crate::base::{Error, Exit, Receipt, Result};
use crate::queue::policy::Policy;
use crate::queue::store::Event;
use crate::{queue, setup, worktree as tool};

/// A name, the commands that print it, and its schema.
type Entry = (&'static str, &'static str, fn() -> Schema);

const SCHEMAS: &[Entry] = &[
    ("policy", ".config/weir.toml", || schemars::schema_for!(Policy)),
    ("receipt", "any command that exits with 1, 2 or 3", answer::<Receipt>),
    ("submit", "submit, enqueue, wait", answer::<verdict::Report>),
    ("forecast", "submit --dry-run", answer::<forecast::ForecastReport>),
    ("tidy", "tidy", answer::<tidy::Tidied>),
    ("check", "check", answer::<rehearsal::CheckReport>),
    ("changed", "withdraw, approve", answer::<control::Changed>),
    ("release", "release", answer::<control::Released>),
    ("queue", "pause, resume, run, step", answer::<control::QueueState>),
    ("env", "env", answer::<control::Variables>),
    ("status", "status, watch", answer::<status::StatusReport>),
    ("log", "log", answer::<tail::LogReport>),
    ("event", "each line of events, and of events --follow", answer::<Event>),
    ("events", "events", answer::<tail::EventList>),
    ("stats", "stats", answer::<queue::Stats>),
    ("worktree-create", "worktree create", answer::<tool::Created>),
    ("worktree-list", "worktree list", answer::<worktree::Worktrees>),
    ("worktree-mark", "worktree mark", answer::<worktree::Marked>),
    ("worktree-remove", "worktree remove", answer::<tool::Removed>),
    ("worktree-restore", "worktree restore NAME", answer::<tool::Restored>),
    ("worktree-kept", "worktree restore", answer::<worktree::Restorables>),
    ("worktree-cleanup", "worktree cleanup", answer::<tool::Sweep>),
    ("worktree-gc", "worktree gc", answer::<tool::Collection>),
    ("worktree-repair", "worktree repair", answer::<tool::Repair>),
    ("worktree-compact", "worktree compact", answer::<tool::Compaction>),
    ("init", "init", answer::<setup::Initialized>),
    ("protect", "protect", answer::<setup::Protection>),
    ("doctor", "doctor", answer::<setup::Diagnosis>),
    ("demo", "demo", answer::<setup::Demo>),
    ("completions", "completions", answer::<manual::Script>),
    ("man", "man", answer::<manual::Pages>),
    ("schema", "schema", answer::<Catalogue>),
];

fn answer<T: JsonSchema>() -> Schema {
    let generator = SchemaSettings::default().for_serialize().into_generator();
    let mut schema = generator.into_root_schema_for::<Document<T>>();
    let own = schemars::schema_for!(T);
    for key in ["title", "description"] {
        schema.insert(key.into(), own.get(key).cloned().unwrap_or("".into()));
    }
    schema
}

/// `weir schema`.
#[derive(Debug, Args)]
pub struct Schemas {
    /// The schema to print [default: list them]
    name: Option<String>,
}

/// The answer of `schema`.
#[derive(Serialize, JsonSchema)]
pub struct Catalogue {
    /// The schema that was named, or all.
    schemas: Vec<Described>,
}

/// One JSON Schema.
#[derive(Serialize, JsonSchema)]
struct Described {
    /// Its name.
    name: &'static str,
    /// What it describes.
    describes: &'static str,
    /// The schema itself.
    definition: serde_json::Value,
}

impl Schemas {
    /// Prints one schema, or the list.
    pub fn run(self, context: &Context) -> Result<Exit> {
        let wanted =
            SCHEMAS.iter().filter(|(name, ..)| self.name.as_ref().is_none_or(|it| it == name));
        let describe = |&(name, describes, make): &Entry| Described {
            name,
            describes,
            definition: make().into(),
        };
        let answer = Catalogue { schemas: wanted.map(describe).collect() };
        let text = match &answer.schemas[..] {
            [] => {
                let message = format!("no schema is named `{}`", self.name.unwrap_or_default());
                return Err(Error::usage("unknown-schema", message).next("weir schema"));
            }
            [one] => format!("{:#}", one.definition),
            all => super::style::table(
                ["NAME", "DESCRIBES"],
                all.iter().map(|it| [it.name.into(), it.describes.into()]),
            ),
        };
        Ok(context.answer(&answer, || text))
    }
}
