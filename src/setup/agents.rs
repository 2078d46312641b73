//! The section of `AGENTS.md` that teaches an agent to land its work.

use bstr::ByteSlice;

use crate::base::{Error, Result};

/// The file, from the top of the worktree.
pub const FILE: &str = "AGENTS.md";
const BEGIN: &str = "<!-- weir:begin -->";
const END: &str = "<!-- weir:end -->";
const SECTION: &str = "
## Landing your work

Work lands through weir, a merge queue. Do not merge into the target branch or push to it.

Commit everything, then run `weir submit --timeout 9m` in your worktree and act on its exit code:

| exit | meaning | what to do |
| --- | --- | --- |
| 0 | landed | you are done; if the worktree was removed, change to the folder that weir names |
| 4 | a check failed, or the work conflicts | read the output, fix the cause, commit, run it again |
| 5 | no verdict yet | run the same command again; your place in the queue is kept |
| 6 | landed, but the worktree is still there | do what the message says, run it again |
| 2, 3 | refused | fix the cause that the message names; a plain retry fails the same way |
| 1 | weir or the machine failed | run it again; if that fails too, tell the user |

`weir log` has the failing check's whole output. If the work waits for approval, tell the user.
";

/// The file with the section added, or brought up to date. All else stays byte for byte.
pub fn with_section(old: &[u8]) -> Result<Vec<u8>> {
    let newline = if old.contains_str("\r\n") { "\r\n" } else { "\n" };
    let section = format!("{BEGIN}{SECTION}{END}").replace('\n', newline);
    let (section, newline) = (section.as_bytes(), newline.as_bytes());
    let marks = |mark| old.find_iter(mark).collect::<Vec<_>>();
    match (&marks(BEGIN)[..], &marks(END)[..]) {
        ([], []) if old.is_empty() => Ok([section, newline].concat()),
        ([], []) => {
            let gap = newline.repeat(if old.ends_with(b"\n") { 1 } else { 2 });
            Ok([old, &gap, section, newline].concat())
        }
        (&[begin], &[end]) if begin < end => {
            Ok([&old[..begin], section, &old[end + END.len()..]].concat())
        }
        _ => Err(Error::refused(
            "section-damaged",
            format!("{FILE} must have one `{BEGIN}` followed by one `{END}`, or neither"),
        )),
    }
}
