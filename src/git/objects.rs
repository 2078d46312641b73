//! Reads objects and refs through one long-lived git process, and writes commits.

use std::ffi::OsStr;
use std::io::{BufRead, BufReader, Read, Write};
use std::os::unix::ffi::OsStrExt;
use std::process::{Child, ChildStdin, ChildStdout, Stdio};
use std::sync::{Mutex, PoisonError};
use std::time::Instant;

use bstr::{BString, ByteSlice};

use super::names::unexpected;
use super::{Git, Oid};
use crate::base::{IoContext, Result, process};

/// A `git cat-file` that answers in microseconds where a new process takes milliseconds.
#[derive(Debug)]
pub struct Objects {
    git: Git,
    session: Mutex<Option<Session>>,
}

#[derive(Debug)]
struct Session {
    child: Child,
    requests: ChildStdin,
    replies: BufReader<ChildStdout>,
}

impl Objects {
    /// A reader for the repository. Its process starts with the first question.
    pub fn new(git: Git) -> Self {
        Self { git, session: Mutex::new(None) }
    }

    /// The id and size of the object that a revision names now, if any.
    pub fn find(&self, revision: impl AsRef<OsStr>) -> Result<Option<(Oid, usize)>> {
        self.with_session(|session| session.ask("info", revision.as_ref()))
    }

    /// The id of the object that a revision names now, if any.
    pub fn resolve(&self, revision: impl AsRef<OsStr>) -> Result<Option<Oid>> {
        Ok(self.find(revision)?.map(|(id, _)| id))
    }

    /// An object's bytes.
    pub fn read(&self, id: &Oid) -> Result<Vec<u8>> {
        self.with_session(|session| {
            let missing = || unexpected(&format!("the object {id}"), b"missing");
            let (_, size) = session.ask("contents", id.as_ref())?.ok_or_else(missing)?;
            let mut bytes = vec![0; size + 1];
            session.replies.read_exact(&mut bytes).trying_to("read from git cat-file")?;
            bytes.pop();
            Ok(bytes)
        })
    }

    /// A commit's parts.
    pub fn commit(&self, id: &Oid) -> Result<Commit> {
        Commit::parse(&self.read(id)?)
    }

    /// Ends the process, so that the next question sees no pack that `git gc` has deleted.
    pub fn restart(&self) {
        self.session.lock().unwrap_or_else(PoisonError::into_inner).take();
    }

    fn with_session<T>(&self, question: impl FnOnce(&mut Session) -> Result<T>) -> Result<T> {
        let mut held = self.session.lock().unwrap_or_else(PoisonError::into_inner);
        let mut session = held.take().map_or_else(|| Session::start(&self.git), Ok)?;
        // After a failure the stream may be out of step, so the session is not put back.
        let answer = question(&mut session)?;
        *held = Some(session);
        Ok(answer)
    }
}

impl Session {
    fn start(git: &Git) -> Result<Self> {
        let mut command = git.call("cat-file --batch-command -z").into_command();
        let began = Instant::now();
        let spawned =
            command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn();
        let mut child = spawned.trying_to("run git")?;
        process::trace(&command, began);
        let (requests, replies) =
            child.stdin.take().zip(child.stdout.take()).ok_or_else(|| unexpected("pipes", b""))?;
        Ok(Self { child, requests, replies: BufReader::new(replies) })
    }

    fn ask(&mut self, verb: &str, revision: &OsStr) -> Result<Option<(Oid, usize)>> {
        // Git would echo a newline, and every later reply would be off by one.
        if revision.as_bytes().iter().any(u8::is_ascii_control) {
            return Ok(None);
        }
        let mut reply = Vec::new();
        self.requests
            .write_all(&[verb.as_bytes(), b" ", revision.as_bytes(), b"\0"].concat())
            .and_then(|()| self.replies.read_until(b'\n', &mut reply))
            .trying_to("talk to git cat-file")?;
        match reply.trim_ascii_end().split_str(" ").collect::<Vec<_>>()[..] {
            [.., b"missing" | b"ambiguous"] => Ok(None),
            [id, _, size] => {
                let size = size
                    .to_str_lossy()
                    .parse()
                    .map_err(|_| unexpected("an object's size", &reply))?;
                Ok(Some((Oid::parse(id)?, size)))
            }
            _ => Err(unexpected("an object", &reply)),
        }
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

/// The author of a commit.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Person {
    /// The name.
    pub name: BString,
    /// The address.
    pub email: BString,
    /// When they wrote it, in git's raw form; `None` for now.
    pub date: Option<BString>,
}

/// The parts of a commit that weir reads or writes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Commit {
    /// Its tree.
    pub tree: Oid,
    /// Its parents.
    pub parents: Vec<Oid>,
    /// Its author.
    pub author: Person,
    /// The message's encoding, if it is not UTF-8.
    pub encoding: Option<String>,
    /// Its message.
    pub message: BString,
}

impl Commit {
    pub(super) fn parse(object: &[u8]) -> Result<Self> {
        let (head, message) = object.split_once_str("\n\n").unwrap_or((object, b""));
        let headers = |name: &'static str| {
            head.split_str("\n").filter_map(move |line| line.strip_prefix(name.as_bytes()))
        };
        let author = headers("author ").next().and_then(|line| {
            let (name, rest) = line.split_once_str("<")?;
            let (email, date) = rest.rsplit_once_str(">")?;
            Some(Person {
                name: name.trim_ascii().into(),
                email: email.into(),
                date: Some(date.trim_ascii().into()),
            })
        });
        let (tree, author) =
            headers("tree ").next().zip(author).ok_or_else(|| unexpected("a commit", object))?;
        Ok(Self {
            tree: Oid::parse(tree)?,
            parents: headers("parent ").map(Oid::parse).collect::<Result<_>>()?,
            author,
            encoding: headers("encoding ").next().map(|name| name.to_str_lossy().into()),
            message: message.into(),
        })
    }

    /// The first line of the message.
    pub fn subject(&self) -> String {
        ByteSlice::lines(self.message.as_slice()).next().unwrap_or_default().to_str_lossy().into()
    }
}

impl Git {
    /// Writes a commit, signed with the user's key if `sign` is set.
    pub fn write_commit(&self, commit: &Commit, sign: bool) -> Result<Oid> {
        let Person { name, email, date } = &commit.author;
        // Git accepts a commit with a nameless author from others, but will not write one.
        let name = if name.is_empty() { email } else { name };
        let encoding =
            format!("i18n.commitEncoding={}", commit.encoding.as_deref().unwrap_or("UTF-8"));
        let call = self.clone().with_config(&[&encoding]).call("commit-tree");
        call.arg(if sign { "--gpg-sign" } else { "--no-gpg-sign" })
            .args(commit.parents.iter().flat_map(|parent| ["-p", parent.as_str()]))
            .arg(&commit.tree)
            .env("GIT_AUTHOR_NAME", OsStr::from_bytes(name))
            .env("GIT_AUTHOR_EMAIL", OsStr::from_bytes(email))
            .env(
                "GIT_AUTHOR_DATE",
                date.as_ref().map(|date| format!("@{date}")).unwrap_or_default(),
            )
            .input(commit.message.clone())
            .oid()
    }
}
