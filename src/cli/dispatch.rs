//! From the arguments to a command, and from its result to an exit code.

use std::ffi::OsString;
use std::process::ExitCode;

use clap::Parser;
use tracing::level_filters::LevelFilter;

use super::args::{Command, Global, Weir, WtSubmit};
use super::context::{self, Context, Format};
use super::{board, control, setup, stats, submit, tidy};
use crate::base::{Error, Exit, Result, process, text};
use crate::git::Repo;
use crate::{queue, worktree};

/// The `weir` executable.
pub fn weir() -> ExitCode {
    main(|weir: Weir| (weir.global, "weir", weir.command))
}

/// The `wt-submit` executable: `weir submit` under the `worktrunk` profile.
pub fn wt_submit() -> ExitCode {
    main(|WtSubmit { global, mut submit }| {
        submit.removal.profile.get_or_insert("worktrunk".into());
        (global, "wt", Command::Submit(submit))
    })
}

fn main<P: Parser>(unpack: impl FnOnce(P) -> (Global, &'static str, Command)) -> ExitCode {
    start_tracing();
    let args: Vec<OsString> = std::env::args_os().collect();
    let (format, result) = match &args[..] {
        [_, internal, job, rest @ ..] if internal == process::INTERNAL => {
            (Format::Text, run_job(&job.to_string_lossy(), rest))
        }
        _ => match P::try_parse_from(&args).map(unpack) {
            Ok((global, program, command)) => (
                global.format(),
                Context::new(&global, program).and_then(|context| run(&context, command)),
            ),
            Err(error) => misuse(&args, &error),
        },
    };
    result.unwrap_or_else(|error| context::fail(format, &error)).code().into()
}

fn run(context: &Context, command: Command) -> Result<Exit> {
    match command {
        Command::Submit(args) => args.run(context),
        Command::Tidy(args) => tidy::run(context, args),
        Command::Enqueue(args) => submit::enqueue(context, args),
        Command::Wait(args) => args.run(context),
        Command::Check(args) => args.run(context),
        Command::Withdraw(args) => control::withdraw(context, &args),
        Command::Approve(args) => control::approve(context, &args),
        Command::Release => control::release(context),
        Command::Pause => control::set_paused(context, true),
        Command::Resume => control::set_paused(context, false),
        Command::Run => control::serve(context, queue::run_resident),
        Command::Step => control::serve(context, queue::run_until_settled),
        Command::Status(args) => args.run(context),
        Command::Log(args) => args.run(context),
        Command::Events(args) => args.run(context),
        Command::Init(args) => args.run(context),
        Command::Watch => board::run(context),
        Command::Stats => stats::run(context),
        Command::Protect(args) => args.run(context),
        Command::Doctor(args) => args.run(context),
        Command::Demo => setup::demo(context),
        Command::Completions(args) => Ok(args.run(context)),
        Command::Man(args) => args.run(context),
        Command::Schema(args) => args.run(context),
        Command::Hook(hook) => hook.run(context),
        Command::Env => control::env(context),
        Command::Worktree(command) => super::worktree::run(context, command),
    }
}

fn run_job(job: &str, args: &[OsString]) -> Result<Exit> {
    match args {
        [common_dir] if job == queue::RUNNER_JOB => queue::run_detached(&Repo::at(common_dir)),
        _ => {
            let unknown =
                || Err(Error::usage("usage", format!("there is no background job `{job}`")));
            worktree::run_job(job, args).unwrap_or_else(unknown).map(|()| Exit::Done)
        }
    }
}

/// Arguments that do not parse still get the form of answer that they ask for.
fn misuse(args: &[OsString], error: &clap::Error) -> (Format, Result<Exit>) {
    let has = |flag: &str| args.iter().take_while(|arg| *arg != "--").any(|arg| arg == flag);
    let format =
        Global { dir: None, json: has("--json"), json_errors: has("--json-errors") }.format();
    if format == Format::Text || !error.use_stderr() {
        let _ = error.print();
        return (format, Ok(if error.use_stderr() { Exit::Usage } else { Exit::Done }));
    }
    let message = text::plain(error.to_string().as_bytes());
    let cause = message.trim_start_matches("error: ").split("\n\n").next().unwrap_or_default();
    (format, Err(Error::usage("usage", cause).next("weir --help")))
}

/// `WEIR_LOG` is a level, such as `warn`; any other word means `debug`, which has each git call and its time.
fn start_tracing() {
    if let Some(setting) = std::env::var("WEIR_LOG").ok().filter(|setting| !setting.is_empty()) {
        let level = setting.parse().ok().filter(|_| setting != "1").unwrap_or(LevelFilter::DEBUG);
        tracing_subscriber::fmt()
            .with_max_level(level)
            .with_target(false)
            .with_writer(std::io::stderr)
            .init();
    }
}
