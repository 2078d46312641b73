//! Executors: where checks run.
//!
//! The whole seam is one command, from a profile, that leads to a shell somewhere else. All that
//! follows is said to that shell, in `away`, and is the same for every engine.

use std::collections::BTreeMap;
use std::time::Duration;

use serde::Deserialize;

use super::{Environment, Variables};
use crate::base::patterns::Patterns;
use crate::base::profiles::Profile;
use crate::base::{Error, Result, text};
use crate::git::Config;
use crate::queue::policy::{ExecutorOption, POLICY_PATH, Policy};

/// A file under `profiles/executor/`.
#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
struct ExecutorProfile {
    /// Starts `sh`, joined to this command's standard input and output. Without one, checks run here.
    command: Vec<String>,
    /// What users may set. A word with `{NAME}` is there once for each value, so not at all without one.
    options: Vec<String>,
    /// The option whose values the slots are spread over; a run gets one of them.
    spread: Option<String>,
    files: Files,
    /// Variables that the command needs, besides those that checks see.
    env: Patterns,
    /// How long the shell may take to answer. Default: for ever, as in a scheduler's queue.
    #[serde(with = "humantime_serde")]
    start_timeout: Option<Duration>,
}

impl Profile for ExecutorProfile {
    const KIND: &'static str = "executor";
}

/// How the candidate reaches the shell.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Files {
    /// As git objects, into a checkout of its own.
    #[default]
    Sent,
    /// It sees the slot, at the same path.
    Shared,
}

type Options = BTreeMap<String, Vec<String>>;

/// A profile, with the options that hold on this machine.
#[derive(Debug)]
pub struct Executor {
    name: String,
    profile: ExecutorProfile,
    options: Options,
    pass_env: Patterns,
    own_variables: Variables,
}

/// One way to reach a shell.
#[derive(Debug)]
pub struct Route {
    /// Names it in messages.
    pub label: String,
    /// The program and its arguments.
    pub words: Vec<String>,
}

impl Executor {
    /// The executor that a policy gets on this machine. An unknown one, or an unknown option, is refused.
    pub fn choose(policy: &Policy, config: &Config) -> Result<Self> {
        let (name, source) = match config.text("weir.executor") {
            Some(name) => (name, "git's setting weir.executor"),
            None => (policy.queue.executor.clone(), POLICY_PATH),
        };
        let profile = load(&name, source)?;
        // The policy's own executor need not exist on a machine that uses another.
        for (other, set) in &policy.executors {
            if *other == name || *other != policy.queue.executor {
                let known = load(other, POLICY_PATH)?;
                set.keys().try_for_each(|option| known.accept(other, option, POLICY_PATH))?;
            }
        }
        let from_policy = policy.executors.get(&name).into_iter().flatten();
        let mut options: Options =
            from_policy.map(|(option, value)| (option.clone(), value.words())).collect();
        let section = format!("weir.{name}.");
        for (option, value) in config.under(&section) {
            let source = format!("git's setting {section}{option}");
            profile.accept(&name, option, &source)?;
            let words = str::from_utf8(value).ok().and_then(shlex::split);
            let words = words.ok_or_else(|| invalid(&source, "a quotation is left open"))?;
            options.insert(option.into(), words);
        }
        if let Some(spread) = &profile.spread
            && options.get(spread).is_none_or(Vec::is_empty)
        {
            let fault = format!(
                "the {name} executor needs `{spread}`; set it under [executor.{name}], or with `git config {section}{spread}`"
            );
            return Err(invalid(source, &fault));
        }
        let pass_env = policy.queue.pass_env.clone();
        Ok(Self { name, profile, options, pass_env, own_variables: Variables::new() })
    }

    /// Takes the variables that the profile's command needs.
    pub fn within(mut self, environment: &Environment) -> Self {
        if self.is_away() {
            self.own_variables = environment.for_checks(&self.profile.env);
        }
        self
    }

    /// The profile's name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// All about it that a check's answer may depend on.
    pub fn identity(&self) -> String {
        format!("{} {:?} {:?}", self.name, self.profile.command, self.options)
    }

    /// Whether checks run through a command, and not as children of the runner.
    pub fn is_away(&self) -> bool {
        !self.profile.command.is_empty()
    }

    pub(super) fn files(&self) -> Files {
        self.profile.files
    }

    pub(super) fn start_timeout(&self) -> Option<Duration> {
        self.profile.start_timeout
    }

    /// The environment of the profile's command.
    pub(super) fn own_variables(&self) -> &Variables {
        &self.own_variables
    }

    /// Whether a check's variable goes with it. Those that describe the account stay the far side's own.
    pub(super) fn sends(&self, variable: &str) -> bool {
        const OF_THE_ACCOUNT: [&str; 6] = ["PATH", "HOME", "USER", "LOGNAME", "SHELL", "PWD"];
        self.pass_env.covers(variable.as_ref(), false) && !OF_THE_ACCOUNT.contains(&variable)
    }

    /// The routes that a slot may take, its own first.
    pub(super) fn routes(&self, slot: u16) -> Vec<Route> {
        let spread = self.profile.spread.as_ref().and_then(|name| self.options.get_key_value(name));
        let Some((option, values)) = spread else {
            return vec![self.route(self.name.clone(), &self.options)];
        };
        let route = |value: &String| {
            let mut options = self.options.clone();
            options.insert(option.clone(), vec![value.clone()]);
            self.route(format!("{} {}", self.name, text::one_line(value)), &options)
        };
        values.iter().cycle().skip(slot.into()).take(values.len()).map(route).collect()
    }

    fn route(&self, label: String, options: &Options) -> Route {
        let fill = |word: &String| {
            let blank = |option: &String| format!("{{{option}}}");
            match self.profile.options.iter().find(|option| word.contains(&blank(option))) {
                Some(option) => {
                    let values = options.get(option).into_iter().flatten();
                    values.map(|value| word.replace(&blank(option), value)).collect()
                }
                None => vec![word.clone()],
            }
        };
        Route { label, words: self.profile.command.iter().flat_map(fill).collect() }
    }
}

impl ExecutorProfile {
    fn accept(&self, name: &str, option: &str, source: &str) -> Result<()> {
        if self.options.iter().any(|known| known == option) {
            return Ok(());
        }
        let known =
            if self.options.is_empty() { "none".into() } else { text::some_of(&self.options) };
        let option = text::one_line(option);
        Err(invalid(
            source,
            &format!("the {name} executor has no option `{option}`; it has: {known}"),
        ))
    }
}

impl ExecutorOption {
    fn words(&self) -> Vec<String> {
        match self {
            Self::Number(number) => vec![number.to_string()],
            Self::Text(word) => vec![word.clone()],
            Self::List(words) => words.clone(),
        }
    }
}

fn load(name: &str, source: &str) -> Result<ExecutorProfile> {
    ExecutorProfile::load(name).map_err(|cause| invalid(source, &cause.to_string()))
}

fn invalid(source: &str, fault: &str) -> Error {
    Error::refused("executor-invalid", format!("{source}: {fault}"))
}
