//! `weir hook`: what git's and Claude Code's hooks call.

use std::ffi::OsString;
use std::io::{Read, stdin};

use clap::Subcommand;
use serde_json::json;

use super::context::Context;
use crate::base::{Error, Exit, IoContext, Result};
use crate::setup;

/// The hook that is calling.
#[derive(Debug, Subcommand)]
pub enum Hook {
    /// Git is about to move refs
    ReferenceTransaction { state: String },
    /// Git is about to push
    PrePush { remote: OsString, url: OsString },
    /// Claude Code wants a worktree
    WorktreeCreate,
    /// Claude Code is done with a worktree
    WorktreeRemove,
}

impl Hook {
    /// Serves the hook, whose input is on standard input.
    pub fn run(self, context: &Context) -> Result<Exit> {
        let narrate = |line: &str| context.narrate(line);
        match self {
            Self::ReferenceTransaction { state } => {
                guard(context, |updates| setup::guard_transaction(&context.dir, &state, updates))
            }
            Self::PrePush { remote: _, url } => guard(context, |updates| {
                setup::guard_push(&context.dir, url.as_encoded_bytes(), updates)
            }),
            Self::WorktreeCreate => {
                let path = setup::create_for_claude(stdin(), &narrate)?.display().to_string();
                Ok(context.answer(&json!({"path": path}), || path.clone()))
            }
            Self::WorktreeRemove => {
                let path = setup::remove_for_claude(stdin(), &narrate)?.display().to_string();
                Ok(context.answer(&json!({"path": path}), String::new))
            }
        }
    }
}

/// Only a refusal stops git. A failure of weir's own must not lock the repository up.
fn guard(context: &Context, judge: impl Fn(&[u8]) -> Result<Option<Error>>) -> Result<Exit> {
    let mut updates = Vec::new();
    stdin().read_to_end(&mut updates).trying_to("read standard input")?;
    match judge(&updates) {
        Ok(Some(refusal)) => return Err(refusal),
        Ok(None) => {}
        Err(error) => context.narrate(&format!("warning: weir could not judge this: {error}")),
    }
    Ok(context.answer(&json!({}), String::new))
}
