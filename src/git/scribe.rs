//! Writes trees and commits without a new process for each.

use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use bstr::ByteSlice;

use super::names::unexpected;
use super::talk::Talk;
use super::{Commit, Config, Git, Oid, Repo};
use crate::base::{IoContext, Result, dirs};

/// The file through which git is handed each object.
const DRAFT: &str = "object";

/// Writes objects into a repository.
#[derive(Debug)]
pub struct Scribe {
    git: Git,
    dir: PathBuf,
    trees: Talk,
    commits: Talk,
    /// Who commits under this configuration.
    committer: Option<(Config, Committer)>,
}

#[derive(Clone, Debug)]
struct Committer {
    name_and_email: Vec<u8>,
    zone: Vec<u8>,
}

impl Scribe {
    /// A scribe that keeps one file in `dir`.
    pub fn new(repo: &Repo, dir: &Path) -> Self {
        // The parts come from objects that git has accepted, however odd they are.
        let talk = |words| Talk::new(Git::explicit(repo.common_dir(), dir), words);
        Self {
            git: repo.git(),
            dir: dir.to_owned(),
            trees: talk("hash-object -w --stdin-paths --no-filters --literally -t tree"),
            commits: talk("hash-object -w --stdin-paths --no-filters --literally -t commit"),
            committer: None,
        }
    }

    /// Writes a commit without a signature, committed by the user and now.
    pub fn commit(&mut self, commit: &Commit, config: &Config) -> Result<Oid> {
        let Committer { name_and_email, zone } = self.committer(config)?;
        let now = [format!("{} ", jiff::Timestamp::now().as_second()).as_bytes(), &zone].concat();
        let object = commit.encode(&name_and_email, &now);
        self.write(&self.commits, "commit", &object)
    }

    pub(super) fn tree(&self, object: &[u8]) -> Result<Oid> {
        self.write(&self.trees, "tree", object)
    }

    fn write(&self, talk: &Talk, kind: &str, object: &[u8]) -> Result<Oid> {
        let path = self.dir.join(DRAFT);
        dirs::create_private(&self.dir)?;
        let draft = dirs::open_private(&path).on("open", &path)?;
        // Never emptied, since ext4 writes a file out at once if it is emptied and filled again.
        let written = draft.write_all_at(object, 0);
        written.and_then(|()| draft.set_len(object.len() as u64)).on("write", &path)?;
        let request = format!("{DRAFT}\n");
        talk.exchange(|session| Oid::parse(&session.ask(request.as_bytes())?)).or_else(|_| {
            // A process of its own says what is wrong.
            self.git.call("hash-object -w --stdin --literally -t").arg(kind).input(object).oid()
        })
    }

    fn committer(&mut self, config: &Config) -> Result<Committer> {
        if let Some((_, known)) = self.committer.as_ref().filter(|(under, _)| under == config) {
            return Ok(known.clone());
        }
        let printed = self.git.call("var GIT_COMMITTER_IDENT").run()?;
        let mut fields = printed.trim_ascii_end().rsplitn_str(3, " ");
        let (zone, name_and_email) =
            fields.next().zip(fields.nth(1)).ok_or_else(|| unexpected("an identity", &printed))?;
        let committer = Committer { name_and_email: name_and_email.into(), zone: zone.into() };
        Ok(self.committer.insert((config.clone(), committer)).1.clone())
    }
}
