//! The `.git` that a check finds in its slot.
//!
//! It is a repository of its own that borrows the real one's objects, so git works there and nothing
//! done to it reaches the user's. It is written anew for every run, by hand: `git init` would take
//! longer than many a check.

use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use bstr::{ByteSlice, ByteVec};

use crate::base::{IoContext, Result, dirs};
use crate::git::{Config, Oid};

const SHA256: &str = "[core]\nrepositoryformatversion = 1\n[extensions]\nobjectformat = sha256\n";

/// What a slot's repository is made from.
pub struct Shadow<'a> {
    /// The git folder whose objects it borrows.
    pub source: &'a Path,
    /// The commit that is checked out, on a detached `HEAD`.
    pub commit: &'a Oid,
    /// weir's own index of the slot, of which it gets a copy.
    pub index: &'a Path,
    /// Its refs, by full name.
    pub refs: &'a [(String, Oid)],
    /// The real repository's configuration, from which it takes the filters.
    pub config: &'a Config,
}

impl Shadow<'_> {
    /// Writes the repository into a work tree that has none.
    pub fn write(&self, work_tree: &Path) -> Result<()> {
        let dir = work_tree.join(".git");
        dirs::create_private(&dir.join("objects/info"))?;
        dirs::create_private(&dir.join("refs"))?;
        let refs: String = self.refs.iter().map(|(name, id)| format!("{id} {name}\n")).collect();
        let objects =
            [quoted(self.source.join("objects").as_os_str().as_bytes()), b"\n".into()].concat();
        let files = [
            ("HEAD", format!("{}\n", self.commit).into_bytes()),
            ("config", self.settings()),
            ("packed-refs", refs.into_bytes()),
            ("objects/info/alternates", objects),
        ];
        files
            .iter()
            .try_for_each(|(name, bytes)| fs::write(dir.join(name), bytes))
            .on("write in", &dir)?;
        dirs::if_present(fs::copy(self.source.join("shallow"), dir.join("shallow")))
            .on("write in", &dir)?;
        // Git replaces an index and never edits one, so a link keeps ours safe.
        fs::hard_link(self.index, dir.join("index")).on("write in", &dir)
    }

    fn settings(&self) -> Vec<u8> {
        let format = if self.commit.format() == "sha1" { "" } else { SHA256 };
        let mut settings = format!(
            "{format}[core]\nfilemode = true\nautocrlf = false\nfsmonitor = false\n\
             hooksPath = .git/hooks\n[gc]\nauto = 0\n[maintenance]\nauto = false\n"
        )
        .into_bytes();
        for (key, value) in self.config.under("filter.") {
            if let Some((filter, key)) = key.rsplit_once('.') {
                settings.push_str(
                    [b"[filter ", &quoted(filter.as_bytes())[..], b"]\n", key.as_bytes(), b" = "]
                        .concat(),
                );
                settings.push_str([&quoted(value)[..], b"\n"].concat());
            }
        }
        settings
    }
}

/// In the double quotes that both git's configuration and its list of alternates take.
fn quoted(bytes: &[u8]) -> Vec<u8> {
    [b"\"", &bytes.replace("\\", "\\\\").replace("\"", "\\\"").replace("\n", "\\n")[..], b"\""]
        .concat()
}
