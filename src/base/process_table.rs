//! Looks through the machine's processes.

use std::fs;
use std::path::{Path, PathBuf};

use bstr::ByteSlice;
use rustix::process::{Pid, Signal, kill_process};

use super::{Result, process, text};

/// The working folder of every process that this user may inspect, by process id.
pub fn working_folders() -> Result<Vec<(i32, PathBuf)>> {
    if cfg!(target_os = "linux") {
        return Ok(pids()
            .filter_map(|pid| Some((pid, fs::read_link(format!("/proc/{pid}/cwd")).ok()?)))
            .collect());
    }
    let listing =
        process::output(process::command("lsof").args(["-d", "cwd", "-Fpn"]), None)?.stdout;
    let mut pid = 0;
    let folders = listing.lines().filter_map(|line| match line.split_first()? {
        (b'p', digits) => {
            pid = digits.to_str().ok()?.parse().ok()?;
            None
        }
        (b'n', path) => Some((pid, text::path_of(path).to_owned())),
        _ => None,
    });
    Ok(folders.collect())
}

/// Kills every process that was started with `variable` set to `value`.
///
/// This reaches daemons that have left their process group. It needs `/proc`; elsewhere it finds none.
pub fn kill_marked(variable: &str, value: &str) {
    let mark = format!("{variable}={value}");
    let marked = |pid: &i32| {
        fs::read(format!("/proc/{pid}/environ"))
            .is_ok_and(|all| all.split_str("\0").any(|one| one == mark.as_bytes()))
    };
    // A marked process may fork while we look, so look again after any kill.
    for _ in 0..100 {
        let killed = pids()
            .filter(marked)
            .filter_map(Pid::from_raw)
            .filter(|&pid| kill_process(pid, Signal::KILL).is_ok());
        if killed.count() == 0 {
            break;
        }
    }
}

/// The command lines of this process's parent, of that one's parent, and so on.
pub fn ancestors() -> impl Iterator<Item = Vec<String>> {
    let first = parent_and_words(&std::os::unix::process::parent_id().to_string());
    std::iter::successors(first, |(parent, _)| parent_and_words(parent)).map(|(_, words)| words)
}

fn parent_and_words(pid: &str) -> Option<(String, Vec<String>)> {
    if cfg!(target_os = "linux") {
        let read =
            |file| Some(fs::read(format!("/proc/{pid}/{file}")).ok()?.to_str_lossy().into_owned());
        let parent =
            read("status")?.lines().find_map(|line| line.strip_prefix("PPid:"))?.trim().into();
        return Some((parent, read("cmdline")?.split_terminator('\0').map(Into::into).collect()));
    }
    let ask = ["-o", "ppid=", "-o", "args=", "-p", pid];
    let listing = process::output(process::command("ps").args(ask), None).ok()?.stdout;
    let mut words = listing.fields().map(|word| word.to_str_lossy().into_owned());
    Some((words.next().filter(|parent| parent != pid)?, words.collect()))
}

/// Whether a process works in `folder`, and has `word` on its command line.
pub fn runs_in(pid: i32, folder: &Path, word: &str) -> bool {
    fs::read_link(format!("/proc/{pid}/cwd")).is_ok_and(|own| own == folder)
        && fs::read(format!("/proc/{pid}/cmdline"))
            .is_ok_and(|all| all.split_str("\0").any(|one| one == word.as_bytes()))
}

/// The id of every process. It needs `/proc`; elsewhere it finds none.
pub fn pids() -> impl Iterator<Item = i32> {
    fs::read_dir("/proc")
        .into_iter()
        .flatten()
        .flatten()
        .filter_map(|entry| entry.file_name().to_str()?.parse().ok())
}
