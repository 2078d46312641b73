//! Process groups that cannot outlive weir.
//!
//! The group's leader is a guard: a shell that waits on a pipe from this process and ends the group
//! when the pipe closes. So `kill -9` of weir leaves no orphan, and since the guard is our unreaped
//! child, the group's id cannot have passed to a stranger when we signal it.

use std::os::unix::process::CommandExt;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::mpsc::{self, Receiver, Sender};
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process_group};

use super::lock::Lock;
use super::{IoContext, Result, process};

/// How long a program has between SIGTERM and SIGKILL.
pub const GRACE: Duration = Duration::from_secs(2);

/// The same after weir's death, when the next runner is waiting.
const ORPHAN_GRACE: Duration = Duration::from_millis(200);

const GUARD: &str = "trap '' TERM INT HUP; read -r _; kill -TERM 0; sleep $1; kill -KILL 0";

/// Why a wait for a group's program ended.
#[derive(Clone, Copy, Debug)]
pub enum Ending {
    /// The program exited.
    Exited(ExitStatus),
    /// The deadline passed; the program still runs.
    TimedOut,
    /// An [`Interrupter`] ended the wait; the program still runs.
    Interrupted,
}

/// Ends another thread's wait for a group.
#[derive(Clone, Debug)]
pub struct Interrupter(Sender<std::io::Result<Ending>>);

impl Interrupter {
    /// Makes the current or next wait return [`Ending::Interrupted`].
    pub fn interrupt(&self) {
        let _ = self.0.send(Ok(Ending::Interrupted));
    }
}

/// A running program and all that it starts. Dropping the value kills them.
#[derive(Debug)]
pub struct Group {
    guard: Child,
    endings: Receiver<std::io::Result<Ending>>,
    interrupter: Interrupter,
    exited: bool,
    disowned: bool,
}

impl Group {
    /// Starts the program. `lock` stays held until the group is dead, even if weir dies first.
    pub fn spawn(command: &mut Command, lock: Option<&Lock>) -> Result<Self> {
        Self::spawn_with_grace(command, lock, ORPHAN_GRACE)
    }

    /// The same, for a program that needs `grace` to undo its work elsewhere if weir dies.
    pub fn spawn_with_grace(
        command: &mut Command,
        lock: Option<&Lock>,
        grace: Duration,
    ) -> Result<Self> {
        let held = lock.map(Lock::share).transpose()?.map_or_else(Stdio::null, Stdio::from);
        let mut guard = process::shell(GUARD, "/".as_ref());
        guard.args(["sh", &grace.as_secs_f32().to_string()]);
        let guard =
            guard.process_group(0).stdin(Stdio::piped()).stdout(held).stderr(Stdio::null()).spawn();
        let (sender, endings) = mpsc::channel();
        let interrupter = Interrupter(sender.clone());
        let group = Self {
            guard: guard.trying_to("run sh")?,
            endings,
            interrupter,
            exited: false,
            disowned: false,
        };
        let mut child = command
            .process_group(group.id().as_raw_pid())
            .spawn()
            .on("run", command.get_program())?;
        std::thread::spawn(move || sender.send(child.wait().map(Ending::Exited)));
        Ok(group)
    }

    fn id(&self) -> Pid {
        Pid::from_child(&self.guard)
    }

    /// A handle with which another thread can end a wait.
    pub fn interrupter(&self) -> Interrupter {
        self.interrupter.clone()
    }

    /// Waits for the program itself, not for what it started.
    pub fn wait(&mut self, deadline: Option<Instant>) -> Result<Ending> {
        let left = deadline
            .map_or(Duration::MAX, |deadline| deadline.saturating_duration_since(Instant::now()));
        let ending = self
            .endings
            .recv_timeout(left)
            .unwrap_or(Ok(Ending::TimedOut))
            .trying_to("wait for a program")?;
        self.exited |= matches!(ending, Ending::Exited(_));
        Ok(ending)
    }

    /// Sends SIGTERM, and SIGKILL once the program has exited or `grace` has passed.
    pub fn terminate(mut self, grace: Duration) {
        let _ = kill_process_group(self.id(), Signal::TERM);
        let deadline = Instant::now() + grace;
        while !self.exited && matches!(self.wait(Some(deadline)), Ok(Ending::Interrupted)) {}
    }

    /// Lets whatever the program left running live on.
    pub fn disown(mut self) {
        self.disowned = true;
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        if !self.disowned {
            let _ = kill_process_group(self.id(), Signal::KILL);
        }
        let _ = self.guard.kill();
        // Not `wait` alone: it closes the pipe first, which tells a live guard to end the group.
        let _pipe = self.guard.stdin.take();
        let _ = self.guard.wait();
    }
}
