//! Runs a program whose own `git worktree add` calls get this tool's worktrees.
//!
//! A small `git` script comes first on the program's path. It hands any call that may be a
//! `worktree add` to weir, and becomes the real git for all others. Git itself still reads the
//! call's options and puts the worktree on record; weir only supplies the files and the set-up.

use std::cell::Cell;
use std::ffi::{OsStr, OsString};
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus};

use super::build::{Creation, Warmth};
use super::journal::Claim;
use super::{Tool, files};
use crate::base::lock::Lock;
use crate::base::{Error, IoContext, Result, dirs, process, text};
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
    let shims = dirs::cache()?.join("shims");
    let search: Vec<_> = std::env::split_paths(&std::env::var_os("PATH").unwrap_or_default())
        .filter(|dir| !dir.starts_with(&shims))
        .collect();
    let runs = |file: &PathBuf| {
        file.is_file() && rustix::fs::access(file, rustix::fs::Access::EXEC_OK).is_ok()
    };
    let git = search.iter().map(|dir| dir.join("git")).find(runs);
    let git = git.ok_or_else(|| Error::refused("no-git", "there is no git on the path"))?;
    let shim = write_shim(&shims, &std::path::absolute(&git).on("resolve", &git)?)?;
    let path = std::env::join_paths([shim].into_iter().chain(search))
        .map_err(|cause| Error::operational("io", format!("cannot extend PATH: {cause}")))?;
    let cause = Command::new(program).args(args).current_dir(dir).env("PATH", path).exec();
    Err(Error::usage("cannot-run", format!("cannot run {}: {cause}", text::quote(program))))
}

/// Writes the `git` script if it is not there, and returns its folder.
fn write_shim(shims: &Path, git: &Path) -> Result<PathBuf> {
    let (weir, git) = (text::quote(process::own_executable()?), text::quote(git));
    let script = format!(
        "#!/bin/sh\n\
         case \" $* \" in *' worktree add '*) exec {weir} worktree intercept {git} -- \"$@\" ;; esac\n\
         exec {git} \"$@\"\n"
    );
    let dir = shims.join(text::fingerprint([&script]));
    let _lock = Lock::acquire(&dir.join("lock"))?;
    if !dir.join("git").exists() {
        let executable = |file: &fs::File| file.set_permissions(fs::Permissions::from_mode(0o700));
        files::replace(&dir.join("git"), script.as_bytes(), executable)?;
    }
    Ok(dir)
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
