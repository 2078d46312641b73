//! One run of a check on a far shell: find a route that works, bring the candidate, run, and report.

use std::fs;
use std::io::Write;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::ExitStatusExt;
use std::process::{Command, ExitStatus};
use std::time::Duration;

use super::hosts;
use super::line::{self, Line, STARTED, Silence};
use super::parcel::Parcel;
use crate::base::{Error, IoContext, Result, crash, dirs, process, text};
use crate::queue::checks::check_id;
use crate::queue::checks::execute::{Executed, Execution};
use crate::queue::checks::executor::{Files, Route};
use crate::queue::checks::log::Log;

const FAR_SIDE: &str = include_str!("far.sh");
/// How long a shell that has answered once may take over a step that moves no data.
const STEP_LIMIT: Option<Duration> = Some(Duration::from_secs(5 * 60));

/// Runs a check on the first route on which it starts, and on a second if a failure there is doubtful.
pub fn run(execution: &Execution, log: &mut Log) -> Result<Executed> {
    let Execution { executor, number, slot, contents, .. } = execution;
    let parcels = match executor.files() {
        Files::Sent => Parcel::list(execution)?,
        Files::Shared => Vec::new(),
    };
    let (check, routes) = (check_id(execution.check), || hosts::in_order(executor.routes(*number)));
    let weigh = |route: &Route, executed| match executed {
        Executed::Cancelled => Vec::new(),
        _ if executed.has_passed() => {
            hosts::note_pass(route, check);
            Vec::new()
        }
        _ => hosts::note_failure(route, check, routes()),
    };
    let (first, executed) = first_to_start(execution, routes(), &parcels, log)??;
    let others = weigh(&first, executed);
    if others.is_empty() {
        return Ok(executed);
    }
    let note =
        format!("\n[weir: that was on {}; another host gives a second opinion]\n", first.label);
    log.write_all(note.as_bytes()).trying_to("write the check's log")?;
    if executor.files() == Files::Shared {
        slot.fill(contents)?;
    }
    let Ok((second, again)) = first_to_start(execution, others, &parcels, log)? else {
        return Ok(executed);
    };
    weigh(&second, again);
    if again.has_passed() {
        hosts::shun(&first);
    }
    Ok(again)
}

/// The inner error says that it started nowhere. To lose it after its start is a fault of the machine.
fn first_to_start(
    execution: &Execution,
    routes: Vec<Route>,
    parcels: &[Parcel],
    log: &mut Log,
) -> Result<Result<(Route, Executed)>> {
    let failure = |causes: &[String]| Error::operational("executor-failed", causes.join("\n"));
    let mut causes = Vec::new();
    for route in routes {
        let (visit, mut started) = (Visit { execution, token: text::unique_name() }, false);
        let outcome = line::hold(execution, visit.command(&route), &visit.token, log, |line| {
            visit.start(line, parcels)?;
            started = true;
            visit.finish(line)
        })?;
        let cause = match outcome {
            Ok(executed) => return Ok(Ok((route, executed))),
            Err(Silence::Cancelled) => return Ok(Ok((route, Executed::Cancelled))),
            Err(Silence::TimedOut) => "it did not answer in time".into(),
            Err(Silence::Lost(cause)) => cause,
        };
        causes.push(format!("{}: {cause}", route.label));
        hosts::shun(&route);
        if started {
            return Err(failure(&causes));
        }
    }
    Ok(Err(failure(&causes)))
}

struct Visit<'a> {
    execution: &'a Execution<'a>,
    /// Tells this run's reports from anything that a check may print.
    token: String,
}

impl Visit<'_> {
    fn command(&self, route: &Route) -> Command {
        let mut words = route.words.iter();
        let mut command = process::command(words.next().map_or("", String::as_str));
        command.args(words).current_dir(self.execution.slot.dir());
        command.env_clear().envs(self.execution.executor.own_variables());
        command
    }

    fn start(&self, line: &mut Line, parcels: &[Parcel]) -> Result<(), Silence> {
        let Execution { check, slot, executor, .. } = self.execution;
        let open = match executor.files() {
            Files::Sent => b"weir_open_own".into(),
            Files::Shared => {
                fs::write(slot.dir().join("run"), &self.token).on("write in", slot.dir())?;
                [b"weir_open_shared ".into(), quoted(slot.dir().as_os_str().as_bytes())].concat()
            }
        };
        let names = [assign("weir_token", &self.token), assign("weir_slot", self.slot_name()?)];
        line.say(&[&names.concat(), FAR_SIDE.as_bytes(), b"weir_say here"].concat())?;
        line.hear("here", executor.start_timeout())?;
        line.say(&[&open[..], b"; weir_say open"].concat())?;
        line.hear("open", STEP_LIMIT)?;
        parcels.iter().try_for_each(|parcel| parcel.deliver(line, self.execution))?;
        line.say(&[b"weir_run".into(), quoted(&check.run), quoted(self.exports()?)].join(&b' '))?;
        line.hear(STARTED, STEP_LIMIT).map(drop)
    }

    /// The check's time limit begins only here.
    fn finish(&self, line: &mut Line) -> Result<Executed, Silence> {
        crash::point("check-started");
        let code = match line.hear("exited", Some(self.execution.check.timeout)) {
            Err(Silence::TimedOut) => return Ok(Executed::TimedOut),
            heard => heard?,
        };
        let code: u8 = code.parse().map_err(|_| Silence::Lost("its report is garbled".into()))?;
        Ok(Executed::Exited(ExitStatus::from_raw(i32::from(code) << 8)))
    }

    /// Sets the check's variables with a built-in of the shell, so no process has them as arguments.
    fn exports(&self) -> Result<Vec<u8>> {
        let Execution { variables, executor, .. } = self.execution;
        let is_name = |name: &str| {
            !name.starts_with(|c: char| c.is_ascii_digit())
                && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
        };
        let passed = variables.iter().filter(|(name, _)| executor.sends(name) && is_name(name));
        let passed = passed.map(|(name, value)| assign(name, value.as_bytes()));
        let bearings = self.execution.bearings()?.map(|(name, value)| assign(name, value));
        // Through `command`, a name that this shell keeps for itself is skipped and not fatal.
        Ok(passed
            .chain(bearings)
            .flat_map(|line| [b"command export ", &line[..]].concat())
            .collect())
    }

    /// Names the slot on a host. It is random, since other machines may have slots at the same paths.
    fn slot_name(&self) -> Result<String> {
        let file = self.execution.slot.dir().with_extension("name");
        match dirs::if_present(fs::read(&file)).on("read", &file)? {
            Some(name) if !name.is_empty() => Ok(text::fingerprint([name])),
            _ => {
                let name = text::unique_name();
                fs::write(&file, &name).on("write", &file).map(|()| text::fingerprint([name]))
            }
        }
    }
}

/// A line that sets a shell variable.
pub fn assign(name: &str, value: impl AsRef<[u8]>) -> Vec<u8> {
    [name.as_bytes(), b"=", &quoted(value), b"\n"].concat()
}

/// Any bytes as one word of a script.
pub fn quoted(word: impl AsRef<[u8]>) -> Vec<u8> {
    shlex::bytes::Quoter::new().allow_nul(true).quote(word.as_ref()).unwrap_or_default().into()
}
