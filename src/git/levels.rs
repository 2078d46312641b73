//! Compares trees level by level, and so reads only the folders that differ.

use std::collections::BTreeMap;
use std::path::Path;

use bstr::ByteSlice;

use super::names::unexpected;
use super::{Change, Mode, Objects, Oid, Scribe};
use crate::base::{Result, text};

const FOLDER: u32 = 0o40000;

/// What one tree has under a name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Item<'a> {
    /// `None` for a folder.
    mode: Option<Mode>,
    id: &'a [u8],
}

impl Item<'_> {
    fn folder(self) -> Option<Oid> {
        self.mode.is_none().then(|| Oid::from_bytes(self.id))
    }

    fn file(self) -> Option<(Mode, Oid)> {
        self.mode.map(|mode| (mode, Oid::from_bytes(self.id)))
    }
}

/// The same folder in several trees, any of which may lack it.
struct Level<const N: usize>([(Vec<u8>, usize); N]);

impl<const N: usize> Level<N> {
    fn read(objects: &Objects, trees: [Option<&Oid>; N]) -> Result<Self> {
        let mut level = Self(std::array::from_fn(|_| Default::default()));
        for (side, tree) in level.0.iter_mut().zip(trees) {
            if let Some(tree) = tree {
                *side = (objects.read(tree)?, tree.byte_length());
            }
        }
        Ok(level)
    }

    /// Each name, with what each tree has under it.
    fn rows(&self) -> Result<BTreeMap<&[u8], [Option<Item<'_>>; N]>> {
        let mut rows = BTreeMap::new();
        for (side, (object, id_length)) in self.0.iter().enumerate() {
            let mut rest = &object[..];
            while !rest.is_empty() {
                let damaged = || unexpected("a tree with each name once", object);
                let (name, item) = take_item(&mut rest, *id_length).ok_or_else(damaged)?;
                if rows.entry(name).or_insert([None; N])[side].replace(item).is_some() {
                    return Err(damaged());
                }
            }
        }
        Ok(rows)
    }
}

fn take_item<'a>(rest: &mut &'a [u8], id_length: usize) -> Option<(&'a [u8], Item<'a>)> {
    let (head, after) = rest.split_at_checked(rest.find_byte(0)?)?;
    let (octal, name) = head.split_at(head.find_byte(b' ')?);
    let bits = u32::from_str_radix(octal.to_str().ok()?, 8).ok()?;
    let id;
    (id, *rest) = after[1..].split_at_checked(id_length)?;
    Some((&name[1..], Item { mode: Mode::from_bits(bits), id }))
}

impl Objects {
    /// The paths that differ between two commits; a rename is a deletion and an addition.
    pub fn diff(&self, old: &Oid, new: &Oid) -> Result<Vec<Change>> {
        let (old, new, mut changes) = (self.commit(old)?.tree, self.commit(new)?.tree, Vec::new());
        self.diff_level(Path::new(""), [Some(&old), Some(&new)], &mut changes)?;
        Ok(changes)
    }

    fn diff_level(
        &self,
        dir: &Path,
        trees: [Option<&Oid>; 2],
        all: &mut Vec<Change>,
    ) -> Result<()> {
        let level = Level::read(self, trees)?;
        for (name, sides) in level.rows()?.into_iter().filter(|(_, [old, new])| old != new) {
            let path = dir.join(text::path_of(name));
            let [old, new] = sides.map(|side| side?.file());
            if old.is_some() || new.is_some() {
                all.push(Change { path: path.clone(), old, new });
            }
            let [old, new] = sides.map(|side| side?.folder());
            self.diff_level(&path, [old.as_ref(), new.as_ref()], all)?;
        }
        Ok(())
    }

    /// Merges three trees of which no two changes meet; `None` if some do, and git has to merge them.
    ///
    /// Git's result is the same: it merges content, follows a rename or finds a conflict only where both
    /// sides have changed a path, or one has taken away a folder that the other has changed.
    pub fn splice(
        &self,
        scribe: &Scribe,
        base: &Oid,
        ours: &Oid,
        theirs: &Oid,
    ) -> Result<Option<Oid>> {
        self.splice_level(&|tree| scribe.tree(tree), Some(base), ours, theirs)
    }

    /// Whether [`Self::splice`] would merge three trees. Nothing is written.
    pub fn would_splice(&self, base: &Oid, ours: &Oid, theirs: &Oid) -> Result<bool> {
        Ok(self.splice_level(&|_| Ok(base.clone()), Some(base), ours, theirs)?.is_some())
    }

    fn splice_level(
        &self,
        write: &dyn Fn(&[u8]) -> Result<Oid>,
        base: Option<&Oid>,
        ours: &Oid,
        theirs: &Oid,
    ) -> Result<Option<Oid>> {
        if base == Some(ours) || base == Some(theirs) {
            return Ok(Some(if base == Some(ours) { theirs } else { ours }.clone()));
        }
        let level = Level::read(self, [base, Some(ours), Some(theirs)])?;
        let mut merged = Vec::new();
        for (name, [base, ours, theirs]) in level.rows()? {
            if base == ours || base == theirs {
                let changed = if base == ours { theirs } else { ours };
                merged.extend(changed.map(|item| encode(name, item)));
                continue;
            }
            let folders = [base, ours, theirs].map(|side| side.map(Item::folder));
            let [None | Some(Some(_)), Some(Some(ours)), Some(Some(theirs))] = &folders else {
                return Ok(None);
            };
            let base = folders[0].as_ref().and_then(Option::as_ref);
            let Some(folder) = self.splice_level(write, base, ours, theirs)? else {
                return Ok(None);
            };
            merged.push(encode(name, Item { mode: None, id: &folder.to_bytes() }));
        }
        // Between them, the two sides have taken this folder away.
        if merged.is_empty() {
            return Ok(None);
        }
        merged.sort();
        write(&bstr::concat(merged.into_iter().map(|(_, entry)| entry))).map(Some)
    }
}

/// An entry of a tree, behind the key that git sorts it by.
fn encode(name: &[u8], Item { mode, id }: Item) -> (Vec<u8>, Vec<u8>) {
    let key = [name, if mode.is_none() { b"/" } else { b"" }].concat();
    let octal = format!("{:o} ", mode.map_or(FOLDER, Mode::bits));
    (key, [octal.as_bytes(), name, b"\0", id].concat())
}
