//! Lets Claude Code make and remove its worktrees through the worktree tool.

use std::io::Read;
use std::path::{Component, Path, PathBuf};

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value, json};

use crate::base::{Error, Result, dirs, text};
use crate::driver::worktree_tool;
use crate::git::{Branch, Checkout, Repo};
use crate::queue::Queue;
use crate::worktree::{Force, OnBranch, Request, Site, Warmth};

/// The project's settings, from the top of the worktree.
pub const FILE: &str = ".claude/settings.json";
/// Claude Code asks before it enters a worktree anywhere else.
const WORKTREES: &str = ".claude/worktrees";
const HOOKS: [(&str, &str); 2] = [
    ("WorktreeCreate", "weir hook worktree-create"),
    ("WorktreeRemove", "weir hook worktree-remove"),
];

/// The settings with both hooks in them. All other settings stay, in their order.
pub fn with_hooks(old: &[u8]) -> Result<Vec<u8>> {
    let invalid = |cause: &dyn std::fmt::Display| {
        Error::refused("settings-invalid", format!("{FILE} was left as it is: {cause}"))
    };
    let before: Map<_, _> = match text::without_bom(old) {
        blank if blank.trim_ascii().is_empty() => Map::new(),
        bytes => serde_json::from_slice(bytes).map_err(|cause| invalid(&cause))?,
    };
    let mut settings = before.clone();
    let hooks = settings.entry("hooks").or_insert(json!({})).as_object_mut();
    let hooks = hooks.ok_or_else(|| invalid(&"`hooks` is not an object"))?;
    for (event, command) in HOOKS {
        let groups = hooks.entry(event).or_insert(json!([])).as_array_mut();
        let groups = groups.ok_or_else(|| invalid(&format!("`hooks.{event}` is not a list")))?;
        let present: Vec<_> =
            groups.iter().filter_map(|group| group["hooks"].as_array()).flatten().collect();
        if present.iter().any(|hook| hook["command"] == command) {
            continue;
        }
        if event == HOOKS[0].0 && !present.is_empty() {
            let message = format!(
                "{FILE} has a {event} hook already, and two would each make a worktree. Move its \
                 set-up to `post-create` in the policy, and delete it."
            );
            return Err(Error::refused("hook-exists", message));
        }
        groups.push(json!({"hooks": [{"type": "command", "command": command}]}));
    }
    Ok(if settings == before {
        old.into()
    } else {
        format!("{:#}\n", Value::from(settings)).into()
    })
}

/// Serves `WorktreeCreate`, and returns the worktree's path. A name that is in use gets its worktree again.
pub fn create_for_claude(input: impl Read, narrate: &dyn Fn(&str)) -> Result<PathBuf> {
    #[derive(Deserialize)]
    struct Input {
        name: String,
        cwd: PathBuf,
    }
    let Input { name, cwd } = read(input)?;
    let is_plain = |part| matches!(part, Component::Normal(_));
    let branch = Branch::new(format!("worktree-{name}"));
    if name.is_empty() || !Path::new(&name).components().all(is_plain) || !branch.is_well_formed() {
        return Err(Error::usage("bad-name", format!("{name:?} cannot name a worktree")));
    }
    let (repo, _) = Repo::discover(&cwd)?;
    let queue = Queue::new(&repo);
    let tool = worktree_tool(&queue, narrate)?;
    let folder = dirs::resolve(&tool.home().join(WORKTREES))?;
    let path = folder.join(&name);
    if Checkout::open(&path)?.is_some_and(|found| repo.linked().contains(&found)) {
        return Ok(path);
    }
    let ignore = folder.join(".gitignore");
    if !ignore.exists() {
        dirs::replace(&ignore, b"*\n", 0o666)?;
    }
    // A branch that an earlier worktree of this name has left holds work that has not landed.
    let (branch, base) = match repo.git().resolve(branch.to_ref())? {
        Some(_) => (OnBranch::Usual, Some(branch.as_ref().to_owned())),
        None => (OnBranch::New(branch), None),
    };
    let request = Request { from: cwd, site: Site::Path(path), branch, base, warmth: Warmth::Warm };
    Ok(tool.create(&request)?.path)
}

/// Serves `WorktreeRemove`, and returns the path. A worktree that has landed is often gone already.
pub fn remove_for_claude(input: impl Read, narrate: &dyn Fn(&str)) -> Result<PathBuf> {
    #[derive(Deserialize)]
    struct Input {
        worktree_path: PathBuf,
    }
    let path = dirs::resolve(&read::<Input>(input)?.worktree_path)?;
    if path.exists() {
        let queue = Queue::new(&Repo::discover(&path)?.0);
        worktree_tool(&queue, narrate)?.remove(&path, Force::No)?;
    }
    Ok(path)
}

/// Reads one object, and does not wait for the end of the input.
fn read<T: DeserializeOwned>(input: impl Read) -> Result<T> {
    T::deserialize(&mut serde_json::Deserializer::from_reader(input)).map_err(|cause| {
        Error::usage("bad-hook-input", format!("the hook's JSON on standard input: {cause}"))
    })
}
