//! Decides, for git's hooks, whether someone other than weir may move a protected branch.
//!
//! It prevents accidents, not attacks. Whenever it cannot tell, git goes ahead.

use std::path::Path;

use bstr::ByteSlice;

use super::protect::protected;
use crate::base::{Error, Result, process_table, text};
use crate::git::{Branch, Objects, Oid, Repo};
use crate::queue::Location;
use crate::queue::policy::{Found, POLICY_PATH, Policy};

/// Answers `reference-transaction` with a refusal, if any. Each line of `updates` is `OLD NEW REF`.
pub fn guard_transaction(dir: &Path, state: &str, updates: &[u8]) -> Result<Option<Error>> {
    let moves =
        updates.lines().filter(|_| state == "prepared").filter_map(|line| Move::of(line, 0));
    Guard::judge(dir, moves.collect(), Guard::update)
}

/// Answers `pre-push` with a refusal, if any. Each line of `updates` is `LOCAL_REF NEW REF OLD`.
pub fn guard_push(dir: &Path, url: &[u8], updates: &[u8]) -> Result<Option<Error>> {
    let moves = updates.lines().filter_map(|line| Move::of(line, 1));
    Guard::judge(dir, moves.collect(), |guard, wanted| guard.push(wanted, url))
}

struct Move {
    branch: Branch,
    new: Oid,
}

impl Move {
    /// Reads a line that has `NEW REF` before its last `trailing` fields.
    fn of(line: &[u8], trailing: usize) -> Option<Self> {
        let mut fields = line.rsplit_str(" ").skip(trailing);
        let (name, new) = fields.next().zip(fields.next())?;
        // A deletion is let through: `pack-refs` reports one for each ref that it has packed.
        let new = Oid::parse(new).ok().filter(|new| !new.is_null())?;
        Some(Self { branch: Branch::from_ref(name)?, new })
    }
}

struct Guard {
    repo: Repo,
    objects: Objects,
}

impl Guard {
    fn judge(
        dir: &Path,
        moves: Vec<Move>,
        judge: impl Fn(&Self, &Move) -> Result<Option<Error>>,
    ) -> Result<Option<Error>> {
        if moves.is_empty() || std::env::var_os("WEIR_LANDING").is_some() {
            return Ok(None);
        }
        let (repo, _) = Repo::discover(&dir.join(std::env::var_os("GIT_DIR").unwrap_or_default()))?;
        let protected = protected(&repo)?;
        let guard = Self { objects: Objects::new(repo.git()), repo };
        let mut guarded = moves.iter().filter(|it| protected.contains(&it.branch));
        guarded.find_map(|wanted| judge(&guard, wanted).transpose()).transpose()
    }

    fn update(&self, wanted: &Move) -> Result<Option<Error>> {
        let Move { branch, new } = wanted;
        let Some(old) = self.objects.resolve(branch.to_ref())?.filter(|old| old != new) else {
            return Ok(None);
        };
        let (caller, at) = (calling_command(), Location::find(&self.objects, branch)?);
        let is_allowed = match caller.first().map(String::as_str) {
            // It writes down the value that it read, which a landing may have overtaken since.
            Some("pack-refs") => true,
            // `git fetch . topic:main` is a direct update by another name.
            Some("fetch") if !caller.iter().any(|word| word == ".") => true,
            // A pull. Only the copy of a remote's branch may go back, since it holds no landing of its own.
            _ => {
                self.is_published(wanted)?
                    && (at.remote.is_some() || self.repo.git().contains(new, &old)?)
            }
        };
        let undo = match caller.first().map(String::as_str) {
            // A merge changes the files before it asks to move the branch.
            Some("merge") => format!(
                "\nTo take the merge's changes out of this checkout again: git read-tree -m -u {} HEAD && git merge --quit",
                new.short()
            ),
            _ => String::new(),
        };
        if is_allowed { Ok(None) } else { self.refusal(&at, new, &undo) }
    }

    fn push(&self, wanted: &Move, url: &[u8]) -> Result<Option<Error>> {
        let at = Location::find(&self.objects, &wanted.branch)?;
        // Where work lands on the local branch, a push only publishes it.
        let Some(remote) = &at.remote else { return Ok(None) };
        let is_that_remote = self.repo.git().push_urls(remote)?.lines().any(|it| it == url);
        if is_that_remote { self.refusal(&at, &wanted.new, "") } else { Ok(None) }
    }

    /// Whether some remote's branch of that name, as last fetched, has the commit.
    fn is_published(&self, Move { branch, new }: &Move) -> Result<bool> {
        let (git, config) = (self.repo.git(), self.repo.git().config()?);
        for remote in config.under("remote.").filter_map(|(key, _)| key.strip_suffix(".url")) {
            let fetched = self.objects.resolve(branch.under(&format!("refs/remotes/{remote}/")))?;
            if fetched.map(|tip| git.contains(&tip, new)).transpose()? == Some(true) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Refuses, unless the target cannot take work and the commit changes its policy.
    fn refusal(&self, at: &Location, new: &Oid, undo: &str) -> Result<Option<Error>> {
        let policy = |commit: &Oid| self.objects.resolve(format!("{commit}:{POLICY_PATH}"));
        let takes_work = matches!(
            Policy::at(&self.objects, &at.tip)?,
            Found::Valid(policy, _) if !policy.checks.is_empty()
        );
        let target = text::one_line(at);
        let refuse = |message: String| Error::refused("protected", message + undo);
        Ok(match takes_work {
            true => Some(
                refuse(format!(
                    "{target} takes work only through weir's queue.\nCommit the work on a branch of \
                     its own (git switch -c NAME), and submit that."
                ))
                .next("weir submit"),
            ),
            false if policy(new)? != policy(&at.tip)? => None,
            false => Some(
                refuse(format!("{target} takes no other work until its {POLICY_PATH} is mended."))
                    .next("weir doctor"),
            ),
        })
    }
}

/// The subcommand and arguments of the git that runs the hook. Git tells hooks in no other way.
fn calling_command() -> Vec<String> {
    const WITH_VALUE: [&str; 5] = ["-C", "-c", "--git-dir", "--work-tree", "--namespace"];
    let is_git =
        |words: &Vec<String>| words.first().is_some_and(|it| Path::new(it).ends_with("git"));
    let mut words = process_table::ancestors().find(is_git).unwrap_or_default().into_iter().skip(1);
    while let Some(word) = words.next() {
        if WITH_VALUE.contains(&word.as_str()) {
            words.next();
        } else if !word.starts_with('-') {
            return std::iter::once(word).chain(words).collect();
        }
    }
    Vec::new()
}
