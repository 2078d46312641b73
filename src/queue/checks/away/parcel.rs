//! Sends what a slot holds to a shell that cannot see it: one parcel for each repository in it.

use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use bstr::ByteSlice;

use super::line::{Line, Silence};
use super::visit::{assign, quoted};
use crate::base::{Error, IoContext, Result, dirs, text};
use crate::git::{Git, Mode, Objects, Oid};
use crate::queue::checks::execute::Execution;

/// A first transfer may be a whole history; a far side that hangs must still be left.
const LIMIT: Option<Duration> = Some(Duration::from_secs(30 * 60));

/// The slot's own repository, or a submodule's, as `Shadow` has written it.
pub struct Parcel {
    /// From the top of the checkout.
    path: PathBuf,
    git: Git,
    commit: Oid,
    refs: Vec<u8>,
    shallow: Vec<u8>,
}

impl Parcel {
    /// The parcels of a filled slot, each before those within it.
    pub fn list(execution: &Execution) -> Result<Vec<Self>> {
        let (mut parcels, mut due) = (Vec::new(), vec![PathBuf::new()]);
        while let Some(path) = due.pop() {
            let tree = execution.slot.tree().join(&path);
            let parcel = Self::read(&tree, path)?;
            parcel.refuse_filters(execution)?;
            if tree.join(".gitmodules").is_file() {
                let entries = parcel.git.list_tree(&parcel.commit)?.into_iter();
                let filled = entries.filter(|entry| {
                    entry.mode == Mode::Submodule && tree.join(&entry.path).join(".git").is_dir()
                });
                due.extend(filled.map(|entry| parcel.path.join(entry.path)));
            }
            parcels.push(parcel);
        }
        Ok(parcels)
    }

    fn read(tree: &Path, path: PathBuf) -> Result<Self> {
        let dir = tree.join(".git");
        let file = |name| {
            dirs::if_present(fs::read(dir.join(name)))
                .map(Option::unwrap_or_default)
                .on("read", &dir)
        };
        Ok(Self {
            path,
            git: Git::explicit(&dir, tree),
            commit: Oid::parse(&file("HEAD")?)?,
            refs: file("packed-refs")?,
            shallow: file("shallow")?,
        })
    }

    /// The far side has none of this machine's filters, so it would check other files than these.
    fn refuse_filters(&self, execution: &Execution) -> Result<()> {
        let drivers: Vec<_> = (execution.contents.config.under("filter."))
            .filter_map(|(key, _)| key.strip_suffix(".smudge").or(key.strip_suffix(".process")))
            .collect();
        if drivers.is_empty() {
            return Ok(());
        }
        let files = self.git.list_tree(&self.commit)?;
        let paths: Vec<_> = files.iter().map(|file| file.path.as_path()).collect();
        let mut filtered = self.git.filters_of(&paths)?;
        filtered.retain(|(_, driver)| drivers.contains(&driver.as_str()));
        let Some((_, driver)) = filtered.first() else { return Ok(()) };
        let message = format!(
            "the {} executor cannot send files that git's `{driver}` filter writes ({}); use one that shares this machine's files",
            execution.executor.name(),
            text::some_of(
                filtered.iter().map(|(path, _)| self.path.join(path).display().to_string())
            ),
        );
        Err(Error::operational("executor-unfit", message))
    }

    /// Sends the objects that the far side lacks, and has it check them out.
    pub fn deliver(&self, line: &mut Line, execution: &Execution) -> Result<(), Silence> {
        let path = self.path.as_os_str().as_bytes();
        let mut script = [
            assign("weir_path", path),
            assign("weir_part", text::fingerprint([path])),
            assign("weir_format", self.commit.format()),
            assign("weir_head", format!("{}\n", self.commit)),
            assign("weir_refs", &self.refs),
            assign("weir_shallow", &self.shallow),
            b"weir_receive; weir_check_out".into(),
        ]
        .concat();
        for pattern in execution.contents.cache.lines() {
            script.push(b' ');
            script.extend(quoted(format!("--exclude={pattern}")));
        }
        line.say(&script)?;

        let objects = Objects::new(self.git.clone());
        let mut had = Vec::new();
        for id in line.hear("has", LIMIT)?.split_whitespace() {
            // An old candidate may be gone from here.
            had.extend(objects.resolve(Oid::parse(id.as_bytes())?)?);
        }
        let tips = self.refs.lines().filter_map(|entry| entry.fields().next()).map(Oid::parse);
        let wanted = tips.chain([Ok(self.commit.clone())]).collect::<Result<Vec<_>>>()?;
        let git = self.git.clone();
        line.feed(move |input| git.write_pack(&wanted, &had, input))?;
        line.hear("laid", LIMIT).map(drop)
    }
}
