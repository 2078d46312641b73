//! Commits: their parts, and how they are read and written.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;

use bstr::{BString, ByteSlice};

use super::names::unexpected;
use super::{Git, Oid};
use crate::base::Result;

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

impl Person {
    /// Git accepts a commit with a nameless author from others, but will not write one.
    fn name_to_write(&self) -> &[u8] {
        if self.name.is_empty() { &self.email } else { &self.name }
    }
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

    /// The object, as committed by someone `now`, which is in git's raw form.
    pub(super) fn encode(&self, committer: &[u8], now: &[u8]) -> Vec<u8> {
        let Self { tree, parents, author, encoding, message } = self;
        let date = author.date.as_ref().filter(|date| !date.is_empty()).map_or(now, |date| date);
        let parents: String = parents.iter().map(|parent| format!("parent {parent}\n")).collect();
        let encoding: String = encoding.iter().map(|name| format!("encoding {name}\n")).collect();
        bstr::concat([
            format!("tree {tree}\n{parents}").as_bytes(),
            &[b"author ", author.name_to_write(), b" <", &author.email, b"> ", date].concat(),
            &[b"\ncommitter ", committer, b" ", now].concat(),
            format!("\n{encoding}\n").as_bytes(),
            message,
        ])
    }

    /// The first line of the message.
    pub fn subject(&self) -> String {
        ByteSlice::lines(self.message.as_slice()).next().unwrap_or_default().to_str_lossy().into()
    }
}

impl Git {
    /// Writes a commit, signed with the user's key if `sign` is set.
    pub fn write_commit(&self, commit: &Commit, sign: bool) -> Result<Oid> {
        let (name, Person { email, date, .. }) = (commit.author.name_to_write(), &commit.author);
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
