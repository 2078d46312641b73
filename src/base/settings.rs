//! The policy's `[worktree]` table, which the core parses and the worktree tool acts on.

use std::time::Duration;

use schemars::JsonSchema;
use serde::Deserialize;

/// How worktrees are made and removed.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct WorktreeSettings {
    /// The profile that removes a landed worktree. Default: detected.
    pub profile: Option<String>,
    /// Runs in a new worktree, through `sh -c`.
    pub post_create: Option<String>,
    /// Runs in a worktree before it is removed; a failure keeps the worktree.
    pub pre_remove: Option<String>,
    /// Runs after a worktree was removed.
    pub post_remove: Option<String>,
    /// The time limit of each hook, and of the `release` command.
    #[serde(with = "humantime_serde")]
    #[schemars(with = "String")]
    pub hook_timeout: Duration,
    /// Whether new worktrees share disk blocks.
    pub cow: Cow,
}

impl Default for WorktreeSettings {
    fn default() -> Self {
        Self {
            profile: None,
            post_create: None,
            pre_remove: None,
            post_remove: None,
            hook_timeout: Duration::from_secs(5 * 60),
            cow: Cow::Auto,
        }
    }
}

/// When to make copy-on-write worktrees.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Cow {
    /// Where the file system has reflinks.
    Auto,
    /// Always; refuse elsewhere.
    Require,
    /// Never.
    Never,
}
