//! `weir protect`: installs the git hooks that stop direct updates of a target.
//!
//! The hooks only pass the question on to `weir hook`, which `guard` answers from the repository's
//! list of protected branches. So a hooks folder that several repositories share affects no other.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use bstr::ByteSlice;
use schemars::JsonSchema;
use serde::Serialize;

use crate::base::lock::Lock;
use crate::base::{Error, Exit, IoContext, Result, dirs, process, text};
use crate::git::{Branch, Repo};
use crate::queue::Queue;

const HOOKS: [&str; 2] = ["reference-transaction", "pre-push"];
const MARK: &str = "# Written by weir.";
/// The extension under which a hook that was there goes on working.
const EARLIER: &str = "before-weir";

/// What is protected now.
#[derive(Debug, Serialize, JsonSchema)]
pub struct Protection {
    /// The branches that only weir may move.
    pub protected: Vec<Branch>,
    /// The folder of git's hooks.
    #[serde(serialize_with = "text::lossy_path")]
    pub hooks: PathBuf,
}

/// Where git looks for hooks.
enum Hooks {
    /// In the repository's own folder.
    Own(PathBuf),
    /// In a folder that other repositories may use too.
    Shared(PathBuf),
    /// Among each worktree's files, which are not weir's to edit.
    PerWorktree(PathBuf),
}

impl Hooks {
    fn of(queue: &Queue) -> Result<Self> {
        let repo = queue.repo();
        let Some(named) = queue.config()?.get("core.hookspath") else {
            return Self::at(repo, &repo.common_dir().join("hooks"));
        };
        let home = std::env::home_dir().unwrap_or_default();
        match text::path_of(named) {
            named if named.is_absolute() => Self::at(repo, named),
            named => match named.strip_prefix("~") {
                Ok(rest) => Self::at(repo, &home.join(rest)),
                Err(_) => {
                    let main = repo.worktrees()?.into_iter().next().unwrap_or_default();
                    Ok(Self::PerWorktree(main.path.join(named)))
                }
            },
        }
    }

    fn at(repo: &Repo, folder: &Path) -> Result<Self> {
        let folder = dirs::resolve(folder)?;
        let is_own = folder.starts_with(dirs::resolve(repo.common_dir())?);
        Ok(if is_own { Self::Own(folder) } else { Self::Shared(folder) })
    }

    fn folder(&self) -> &Path {
        let (Self::Own(folder) | Self::Shared(folder) | Self::PerWorktree(folder)) = self;
        folder
    }

    /// Whether git would ask weir. Some hook managers run scripts that lie one folder up.
    fn ask_weir(&self) -> bool {
        let asks = |folder: &Path, name: &str| {
            let hook = folder.join(name);
            fs::read(hook).is_ok_and(|script| script.contains_str(format!(" hook {name}")))
        };
        let (folder, above) = (self.folder(), self.folder().join(".."));
        HOOKS.iter().all(|name| {
            let runs = rustix::fs::access(folder.join(name), rustix::fs::Access::EXEC_OK).is_ok();
            runs && (asks(folder, name) || asks(&above, name))
        })
    }
}

/// Protects a target, by default the usual one. It can be repeated.
pub fn protect(queue: &Queue, named: Option<&Branch>) -> Result<Protection> {
    let (target, hooks) = (queue.target(named)?.at.branch, Hooks::of(queue)?);
    if matches!(hooks, Hooks::PerWorktree(_)) && !hooks.ask_weir() {
        return Err(by_hand(hooks.folder()));
    }
    let _lock = lock(queue.repo())?;
    if let Hooks::Own(folder) | Hooks::Shared(folder) = &hooks {
        HOOKS.iter().try_for_each(|name| require_room(&folder.join(name)))?;
        HOOKS.iter().try_for_each(|name| install(folder, name))?;
    }
    let mut protected = protected(queue.repo())?;
    if !protected.contains(&target) {
        protected.push(target);
    }
    let lines = bstr::join("\n", protected.iter().map(Branch::as_bytes));
    dirs::replace(&list_file(queue.repo()), &lines, 0o666)?;
    Ok(Protection { protected, hooks: hooks.folder().into() })
}

/// Ends all protection, and puts back the hooks that were there. Shared hooks stay, and do nothing here.
pub fn unprotect(queue: &Queue) -> Result<Protection> {
    let (_lock, hooks) = (lock(queue.repo())?, Hooks::of(queue)?);
    dirs::delete(&list_file(queue.repo()))?;
    if let Hooks::Own(folder) = &hooks {
        for hook in HOOKS.map(|name| folder.join(name)).iter().filter(|hook| is_ours(hook)) {
            let earlier = hook.with_extension(EARLIER);
            if dirs::if_present(fs::rename(&earlier, hook)).on("restore", hook)?.is_none() {
                dirs::delete(hook)?;
            }
        }
    }
    Ok(Protection { protected: Vec::new(), hooks: hooks.folder().into() })
}

/// The branches that are protected.
pub fn protected(repo: &Repo) -> Result<Vec<Branch>> {
    let file = list_file(repo);
    let list = dirs::if_present(fs::read(&file)).on("read", &file)?.unwrap_or_default();
    Ok(list.lines().map(|name| Branch::new(text::path_of(name))).collect())
}

/// Whether the hooks are in place; another tool may have replaced them.
pub fn is_in_force(queue: &Queue) -> Result<bool> {
    Ok(Hooks::of(queue)?.ask_weir())
}

fn list_file(repo: &Repo) -> PathBuf {
    repo.state_dir().join("protected")
}

fn lock(repo: &Repo) -> Result<Lock> {
    Lock::acquire(&list_file(repo).with_extension("lock"))
}

fn is_ours(hook: &Path) -> bool {
    fs::read(hook).is_ok_and(|script| script.lines().nth(1) == Some(MARK.as_bytes()))
}

fn is_anothers(hook: &Path) -> bool {
    hook.symlink_metadata().is_ok() && !is_ours(hook)
}

fn require_room(hook: &Path) -> Result<()> {
    let earlier = hook.with_extension(EARLIER);
    if is_anothers(hook) && earlier.symlink_metadata().is_ok() {
        let (hook, earlier) = (hook.display(), earlier.display());
        let message =
            format!("{hook} is not weir's, and {earlier} is taken; join the two into one");
        return Err(Error::refused("hook-exists", message));
    }
    Ok(())
}

fn install(folder: &Path, name: &str) -> Result<()> {
    let hook = folder.join(name);
    if is_anothers(&hook) {
        fs::rename(&hook, hook.with_extension(EARLIER)).on("move", &hook)?;
    }
    dirs::replace(&hook, script(name, &process::own_executable()?).as_bytes(), 0o777)?;
    // An earlier copy may have lost its permission to run.
    fs::set_permissions(&hook, fs::Permissions::from_mode(0o755)).on("make executable", &hook)
}

/// A hook that starts weir only if a branch is about to move, and heeds nothing but a refusal.
fn script(name: &str, weir: &Path) -> String {
    let (weir, refused) = (text::quote(weir), Exit::Refused.code());
    let state = if name == HOOKS[0] { "prepared" } else { "*" };
    format!(
        r#"#!/bin/sh
{MARK}
updates=$(cat; echo .)
updates=${{updates%.}}
case "$1:$updates" in
{state}:*" refs/heads/"*)
    weir={weir}
    if [ -x "$weir" ] || weir=$(command -v weir); then
        printf %s "$updates" | "$weir" hook {name} -- "$@"
        [ $? -ne {refused} ] || exit 1
    fi
esac
[ -x "$0.{EARLIER}" ] || exit 0
printf %s "$updates" | "$0.{EARLIER}" "$@"
"#
    )
}

fn by_hand(folder: &Path) -> Error {
    let refused = Exit::Refused.code();
    let line =
        |name| format!("\n  {name}: weir hook {name} -- \"$@\" || [ $? -ne {refused} ] || exit 1");
    let message = format!(
        "core.hooksPath is relative, so the hooks are files of each worktree ({}), which weir does \
         not edit.\nBegin these two executable hooks with these lines, and commit them:{}",
        folder.display(),
        HOOKS.map(line).concat()
    );
    Error::refused("hooks-in-worktree", message).next("weir protect")
}
