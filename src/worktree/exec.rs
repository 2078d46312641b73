//! Runs a program whose own `git worktree add` calls get this tool's worktrees.
//!
//! A shim hands weir any call that may be a `worktree add`. Git itself still reads the
//! call's options and puts the worktree on record; weir only supplies the files and the set-up.

use std::cell::Cell;
use std::ffi::{OsStr, OsString};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus};

use super::build::{Creation, Warmth};
use super::journal::Claim;
use super::{Tool, shim};
use crate::base::{Error, Result, dirs, text};
use crate::git::ForeignCall;

/// The options of `git worktree add` that leave the checkout to be what it usually is.
const PLAIN_OPTIONS: [&str; 11] = [
    "-d",
    "--detach",
    "-f",
    "--force",
    "-q",
    "--quiet",
    "--track",
    "--no-track",
    "--guess-remote",
    "--no-guess-remote",
    "--checkout",
];

/// Becomes `program`, run in `dir`. It returns only if that cannot be done.
pub fn exec(dir: &Path, program: &OsStr, args: &[OsString]) -> Result<std::convert::Infallible> {
    let action = r#"exec "$weir" worktree intercept "$git" -- "$@""#;
    let path = shim::search_path("*' worktree add '*", action)?;
    let cause = Command::new(program).args(args).current_dir(dir).env("PATH", path).exec();
    Err(Error::usage("cannot-run", format!("cannot run {}: {cause}", text::quote(program))))
}

/// A program's `git worktree add` that weir can serve.
#[derive(Debug, PartialEq, Eq)]
pub struct Interception {
    /// The folder that git would run in, from the caller's.
    pub dir: PathBuf,
    /// The worktree, from that folder.
    path: PathBuf,
    /// Where the options of `add` begin.
    options: usize,
}

impl Interception {
    /// Reads a call of git; `None` if it is anything but a plain `worktree add`.
    pub fn of(args: &[OsString]) -> Option<Self> {
        let (mut dir, mut rest) = (PathBuf::new(), args);
        while let [option, folder, tail @ ..] = rest
            && option == "-C"
        {
            dir.push(folder);
            rest = tail;
        }
        let [command, subcommand, rest @ ..] = rest else { return None };
        if command != "worktree" || subcommand != "add" {
            return None;
        }
        let (mut words, mut operands) = (rest.iter(), Vec::new());
        while let Some(word) = words.next() {
            match word.as_encoded_bytes() {
                b"--" => operands.extend(words.by_ref()),
                b"-b" | b"-B" => drop(words.next()?),
                [b'-', b'b' | b'B', ..] => {}
                [b'-', _, ..] => drop(PLAIN_OPTIONS.iter().find(|option| word == **option)?),
                _ => operands.push(word),
            }
        }
        Some(Self { dir, path: operands.first()?.into(), options: args.len() - rest.len() })
    }
}

impl Tool<'_> {
    /// Serves a program's `git worktree add`, called in `from`. Returns git's status if git refused.
    pub fn intercept(
        &self,
        from: &Path,
        call: ForeignCall<'_>,
        wanted: &Interception,
    ) -> Result<Option<ExitStatus>> {
        let path = dirs::resolve(&from.join(&wanted.dir).join(&wanted.path))?;
        self.require_cow_if_due(&path)?;
        let claim = Claim::wait(&self.repo, &path)?;
        self.settle(&claim)?;
        let refusal = Cell::new(None);
        let built = self.build(&claim, &Creation::new(None, None), Warmth::Warm, |how| {
            refusal.set(Some(call.add_worktree(wanted.options, how)?).filter(|it| !it.success()));
            refusal.get().map_or(Ok(()), |_| Err(Error::operational("git-failed", "git refused")))
        });
        refusal.get().map_or_else(|| built.map(|_| None), |status| Ok(Some(status)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(call: &str) -> Option<Interception> {
        Interception::of(&call.split(' ').map(OsString::from).collect::<Vec<_>>())
    }

    #[test]
    fn the_path_is_found_among_the_options() {
        let expected = Interception { dir: "a/b".into(), path: "-x".into(), options: 6 };
        assert_eq!(read("-C a -C b worktree add -q -b name -- -x main"), Some(expected));
        assert_eq!(read("worktree add tree -bname").unwrap().path, Path::new("tree"));
    }

    #[test]
    fn a_call_that_asks_for_something_else_is_left_to_git() {
        for call in [
            "commit -m worktree add x",
            "worktree add --no-checkout x",
            "worktree add --orphan x",
            "worktree add --lock x",
            "-c core.autocrlf=true worktree add x",
            "worktree add -b",
        ] {
            assert_eq!(read(call), None, "{call}");
        }
    }
}
