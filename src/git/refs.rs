//! Reads and moves refs, and asks about history.

use std::collections::HashMap;
use std::ffi::{OsStr, OsString};
use std::io::{BufReader, Write};
use std::process::{Child, Stdio};
use std::time::Instant;

use bstr::ByteSlice;

use super::call::nul_terminated;
use super::names::unexpected;
use super::{Git, Oid};
use crate::base::{Error, IoContext, Result, process, text};

/// Many agents delete branches at once, and each deletion locks `packed-refs`; git's own patience is 1 s.
const PATIENT: [&str; 2] = ["core.packedRefsTimeout=20000", "core.filesRefLockTimeout=2000"];

/// One change to a ref.
#[derive(Clone, Debug)]
pub struct RefEdit {
    /// The full name.
    pub name: OsString,
    /// Its new value; `None` deletes it.
    pub new: Option<Oid>,
    /// The value that it must have now, if that matters.
    pub old: Option<Oid>,
}

impl RefEdit {
    fn encode(&self) -> Vec<u8> {
        let mut head = OsString::from(if self.new.is_some() { "update " } else { "delete " });
        head.push(&self.name);
        let old = self.old.as_ref().map_or(OsStr::new(""), Oid::as_ref);
        nul_terminated(
            [Some(head.as_os_str()), self.new.as_ref().map(Oid::as_ref), Some(old)]
                .into_iter()
                .flatten(),
        )
    }
}

impl Git {
    /// The commit that a revision names, if any.
    pub fn resolve(&self, revision: impl AsRef<OsStr>) -> Result<Option<Oid>> {
        let mut commit = revision.as_ref().to_owned();
        commit.push("^{commit}");
        self.call("rev-parse --quiet --verify --end-of-options")
            .arg(commit)
            .ask()?
            .map(|id| Oid::parse(&id))
            .transpose()
    }

    /// The ref to which a symbolic ref points, if it is one.
    pub fn symbolic_ref(&self, name: &str) -> Result<Option<Vec<u8>>> {
        Ok(self
            .call("symbolic-ref --quiet")
            .arg(name)
            .ask()?
            .map(|target| target.trim_ascii_end().to_vec()))
    }

    /// The refs under a prefix that ends with `/`, with their values.
    pub fn refs_under(&self, prefix: &str) -> Result<Vec<(String, Oid)>> {
        let listing =
            self.call("for-each-ref --format=%(objectname):%(refname)").arg(prefix).run()?;
        let parse = |line: &[u8]| {
            let (id, name) = line.split_once_str(":").ok_or_else(|| unexpected("a ref", line))?;
            Ok((name.to_str_lossy().into(), Oid::parse(id)?))
        };
        listing.lines().map(parse).collect()
    }

    /// Makes all the changes, or none.
    pub fn edit_refs(&self, edits: &[RefEdit], reason: &str) -> Result<()> {
        if edits.is_empty() {
            return Ok(());
        }
        let input: Vec<u8> = edits.iter().flat_map(RefEdit::encode).collect();
        self.update_ref(reason).input(input).run().map(drop)
    }

    /// Locks a ref at its old value and lets hooks veto the change, without yet making it.
    pub fn prepare_update(&self, edit: &RefEdit, reason: &str) -> Result<PreparedUpdate> {
        let durably = self.clone().with_config(&["core.fsync=reference"]);
        let mut command = durably.update_ref(reason).into_command();
        let began = Instant::now();
        let child =
            command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn();
        let mut update = PreparedUpdate(Some(child.trying_to("run git")?));
        update.send(&[b"start\0".as_slice(), &edit.encode(), b"prepare\0"].concat());
        let replies = update.0.as_mut().and_then(|child| child.stdout.as_mut()).map(BufReader::new);
        let prepared = replies
            .map(std::io::BufRead::lines)
            .is_some_and(|replies| replies.map_while(Result::ok).any(|line| line == "prepare: ok"));
        process::trace(&command, began);
        if prepared {
            Ok(update)
        } else {
            Err(update.finish().err().unwrap_or_else(|| unexpected("a reply", b"")))
        }
    }

    fn update_ref(&self, reason: &str) -> super::call::Call {
        // The hook of `weir protect` lets updates through that carry this mark.
        let call = self.clone().with_config(&PATIENT).call("update-ref --stdin -z -m");
        call.arg(reason).env("WEIR_LANDING", "1").shielded()
    }

    /// Whether `descendant` has `ancestor` in its history, or is it.
    pub fn contains(&self, descendant: &Oid, ancestor: &Oid) -> Result<bool> {
        Ok(descendant == ancestor
            || self.call("merge-base --is-ancestor").args([ancestor, descendant]).ask()?.is_some())
    }

    /// The commits that any of `heads` has and `base` lacks, each with its parents.
    pub fn history_beyond(&self, heads: &[&Oid], base: &Oid) -> Result<HashMap<Oid, Vec<Oid>>> {
        let input: String =
            heads.iter().map(|head| format!("{head}\n")).chain([format!("^{base}\n")]).collect();
        let listing = self.call("rev-list --parents --stdin --").input(input).run()?;
        let parse = |line: &[u8]| {
            let (commit, parents) = line.split_once_str(" ").unwrap_or((line, b""));
            Ok((Oid::parse(commit)?, parents.fields().map(Oid::parse).collect::<Result<_>>()?))
        };
        listing.lines().map(parse).collect()
    }

    /// The commits that `head` has and none of `others` has, parents first.
    pub fn commits_beyond<'a>(
        &self,
        head: &Oid,
        others: impl IntoIterator<Item = &'a Oid>,
    ) -> Result<Vec<Oid>> {
        let call = self
            .call("rev-list --topo-order --reverse")
            .arg(head)
            .arg("--not")
            .args(others)
            .arg("--");
        call.run()?.lines().map(Oid::parse).collect()
    }
}

/// A ref update that holds the ref's lock. It is called off when dropped, or when weir dies.
#[derive(Debug)]
pub struct PreparedUpdate(Option<Child>);

impl PreparedUpdate {
    /// Moves the ref.
    pub fn commit(mut self) -> Result<()> {
        self.send(b"commit\0");
        self.finish()
    }

    fn send(&mut self, commands: &[u8]) {
        if let Some(stdin) = self.0.as_mut().and_then(|child| child.stdin.as_mut()) {
            // If git has gone, its exit status tells why.
            let _ = stdin.write_all(commands);
        }
    }

    fn finish(&mut self) -> Result<()> {
        match self.0.take().map(Child::wait_with_output).transpose().trying_to("wait for git")? {
            Some(output) if !output.status.success() => Err(Error::operational(
                "git-failed",
                format!("git update-ref failed: {}", text::plain(&output.stderr)),
            )),
            _ => Ok(()),
        }
    }
}

impl Drop for PreparedUpdate {
    fn drop(&mut self) {
        let _ = self.finish();
    }
}
