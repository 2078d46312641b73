//! Starts other programs: traced calls, users' hooks and detached copies of weir.

use std::ffi::OsStr;
use std::io::Write;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, ExitStatus, Output, Stdio};
use std::time::{Duration, Instant};

use super::group::{Ending, Group};
use super::{Error, IoContext, Result, dirs, text};

/// The first argument with which either executable runs a background job instead of a command.
pub const INTERNAL: &str = "--internal";

/// What git sets for its hooks. Any of it would send a git call to the wrong repository or index.
const GIT_CONTEXT: [&str; 18] = [
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_ATTR_SOURCE",
    "GIT_COMMON_DIR",
    "GIT_CONFIG",
    "GIT_CONFIG_PARAMETERS",
    "GIT_DIR",
    "GIT_GLOB_PATHSPECS",
    "GIT_GRAFT_FILE",
    "GIT_ICASE_PATHSPECS",
    "GIT_IMPLICIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_LITERAL_PATHSPECS",
    "GIT_NAMESPACE",
    "GIT_NOGLOB_PATHSPECS",
    "GIT_OBJECT_DIRECTORY",
    "GIT_PREFIX",
    "GIT_QUARANTINE_PATH",
    "GIT_WORK_TREE",
];

/// Whether a variable ties git to one repository.
pub fn is_git_context(variable: &str) -> bool {
    GIT_CONTEXT.contains(&variable)
}

/// A command that is not tied to the repository of whoever called weir, and reads no input.
pub fn command(program: impl AsRef<OsStr>) -> Command {
    let mut command = Command::new(program);
    for variable in GIT_CONTEXT.into_iter().filter(|variable| std::env::var_os(variable).is_some())
    {
        command.env_remove(variable);
    }
    command.stdin(Stdio::null());
    command
}

/// A user's command line, to be run by `sh` in a folder. Data reaches it through variables only.
pub fn shell(script: &str, dir: &Path) -> Command {
    let mut command = command("sh");
    command.args(["-c", "--", script]).current_dir(dir);
    command
}

/// Runs a program to its end, feeding it `input`, and collects what it prints.
pub fn output(command: &mut Command, input: Option<&[u8]>) -> Result<Output> {
    let began = Instant::now();
    if input.is_some() {
        command.stdin(Stdio::piped());
    }
    let spawned = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn();
    let mut child = spawned.on("run", command.get_program())?;
    let output = std::thread::scope(|scope| {
        if let Some((mut stdin, input)) = child.stdin.take().zip(input) {
            // A program that stops reading says why through its exit code.
            scope.spawn(move || stdin.write_all(input));
        }
        child.wait_with_output()
    });
    trace(command, began);
    output.on("wait for", command.get_program())
}

/// Logs a finished call with its duration, under `WEIR_LOG`.
pub fn trace(command: &Command, began: Instant) {
    tracing::debug!(
        "{:>6.1} ms  {}",
        began.elapsed().as_secs_f64() * 1e3,
        std::iter::once(command.get_program())
            .chain(command.get_args())
            .map(text::quote)
            .collect::<Vec<_>>()
            .join(" ")
    );
}

/// How a program with a time limit ended, and the end of what it printed.
#[derive(Debug)]
pub struct Limited {
    /// Its exit status; `None` if it ran out of time.
    pub status: Option<ExitStatus>,
    /// The last of both its output streams, as plain text.
    pub output: String,
}

/// Runs a program in a process group of its own, which is ended if it outlasts `limit` or weir.
///
/// What a program that ends in time leaves running, such as a server, is left alone.
pub fn run_limited(command: &mut Command, limit: Duration) -> Result<Limited> {
    const KEPT_BYTES: u64 = 16 << 10;
    let began = Instant::now();
    // A file, unlike a pipe, cannot be held open against us by something left running.
    let printed = tempfile::tempfile().trying_to("create a temporary file")?;
    let sink = || printed.try_clone().trying_to("share a temporary file");
    let mut group = Group::spawn(command.stdout(sink()?).stderr(sink()?), None)?;
    let status = match group.wait(Instant::now().checked_add(limit))? {
        Ending::Exited(status) => {
            group.disown();
            Some(status)
        }
        Ending::TimedOut | Ending::Interrupted => {
            group.terminate(super::group::GRACE);
            None
        }
    };
    trace(command, began);
    let bytes = dirs::read_end(&printed, KEPT_BYTES).trying_to("read a program's output")?;
    Ok(Limited { status, output: text::plain(&bytes) })
}

/// Runs a hook or an outside tool under a time limit, and returns what it printed.
///
/// Its failure is the error `hook-failed` or `hook-timeout`, with the output; its exit code goes no further.
pub fn run_hook(name: &str, command: &mut Command, limit: Duration) -> Result<String> {
    let Limited { status, output } = run_limited(command, limit)?;
    let (code, ending) = match status {
        Some(status) if status.success() => return Ok(output),
        Some(status) => ("hook-failed", format!("failed ({status})")),
        None => ("hook-timeout", format!("was stopped after {}", text::duration(limit))),
    };
    Err(Error::operational(code, format!("{name} {ending}\n{output}").trim_end()))
}

/// Gives a command a session of its own: no terminal, and out of reach of signals to our group.
pub fn in_new_session(command: &mut Command) -> &mut Command {
    // SAFETY: both calls are async-signal-safe, and neither allocates.
    unsafe {
        command.pre_exec(|| {
            // A caller that captures our output waits for as long as anyone holds its pipe.
            close_fds::set_fds_cloexec(3, &[]);
            Ok(rustix::process::setsid().map(drop)?)
        })
    }
}

/// A background job of weir's own executable, which outlives this process and holds nothing of it.
pub fn background(executable: &Path, job: &str) -> Command {
    let mut command = command(executable);
    command.args([INTERNAL, job]).current_dir("/").stdout(Stdio::null()).stderr(Stdio::null());
    in_new_session(&mut command);
    command
}

/// Starts a command without waiting for it.
pub fn detach(command: &mut Command) -> Result<()> {
    let mut child = command.spawn().on("start", command.get_program())?;
    // Reaped in case this process is the one that lives longer.
    std::thread::Builder::new()
        .stack_size(64 << 10)
        .spawn(move || child.wait())
        .map(drop)
        .trying_to("start a thread")
}

/// The path of the running executable, also after an upgrade has replaced the file.
pub fn own_executable() -> Result<std::path::PathBuf> {
    use std::os::unix::ffi::OsStrExt;
    let path = std::env::current_exe().trying_to("find weir's own executable")?;
    let bytes = path.as_os_str().as_bytes();
    Ok(text::path_of(bytes.strip_suffix(b" (deleted)").unwrap_or(bytes)).to_owned())
}
