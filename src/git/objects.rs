//! Reads objects and refs through one long-lived git process.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;

use bstr::ByteSlice;

use super::names::unexpected;
use super::talk::{Session, Talk};
use super::{Commit, Git, Oid};
use crate::base::Result;

/// A reader of a repository's objects.
#[derive(Debug)]
pub struct Objects(Talk);

impl Objects {
    /// A reader for the repository. Its process starts with the first question.
    pub fn new(git: Git) -> Self {
        Self(Talk::new(git, "cat-file --batch-command -z"))
    }

    /// The id and size of the object that a revision names now, if any.
    pub fn find(&self, revision: impl AsRef<OsStr>) -> Result<Option<(Oid, usize)>> {
        self.0.exchange(|session| look_up(session, "info", revision.as_ref()))
    }

    /// The id of the object that a revision names now, if any.
    pub fn resolve(&self, revision: impl AsRef<OsStr>) -> Result<Option<Oid>> {
        Ok(self.find(revision)?.map(|(id, _)| id))
    }

    /// An object's bytes.
    pub fn read(&self, id: &Oid) -> Result<Vec<u8>> {
        self.0.exchange(|session| {
            let missing = || unexpected(&format!("the object {id}"), b"missing");
            let (_, size) = look_up(session, "contents", id.as_ref())?.ok_or_else(missing)?;
            session.read_body(size)
        })
    }

    /// A commit's parts.
    pub fn commit(&self, id: &Oid) -> Result<Commit> {
        Commit::parse(&self.read(id)?)
    }

    /// The commits from just above `base` up to `head`, if they form one line of at most `most`.
    pub fn line_above(&self, base: &Oid, head: &Oid, most: usize) -> Option<Vec<(Oid, Commit)>> {
        let (mut line, mut id) = (Vec::new(), head.clone());
        while id != *base {
            let commit = self.commit(&id).ok().filter(|_| line.len() < most)?;
            let [parent] = &commit.parents[..] else { return None };
            line.push((std::mem::replace(&mut id, parent.clone()), commit));
        }
        line.reverse();
        Some(line)
    }

    /// Ends the process, so that the next question sees no pack that `git gc` has deleted.
    pub fn restart(&self) {
        self.0.hang_up();
    }
}

fn look_up(session: &mut Session, verb: &str, revision: &OsStr) -> Result<Option<(Oid, usize)>> {
    // Git would echo a newline, and every later reply would be off by one.
    if revision.as_bytes().iter().any(u8::is_ascii_control) {
        return Ok(None);
    }
    let reply = session.ask(&[verb.as_bytes(), b" ", revision.as_bytes(), b"\0"].concat())?;
    match reply.trim_ascii_end().split_str(" ").collect::<Vec<_>>()[..] {
        [.., b"missing" | b"ambiguous"] => Ok(None),
        [id, _, size] => {
            let size = size.to_str_lossy().parse();
            Ok(Some((Oid::parse(id)?, size.map_err(|_| unexpected("an object's size", &reply))?)))
        }
        _ => Err(unexpected("an object", &reply)),
    }
}
