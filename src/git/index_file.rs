//! Git's index file, as `gitformat-index` documents it.

use std::fs::{File, Metadata};
use std::io::Read;
use std::ops::Range;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use bstr::ByteSlice;

use super::{Mode, Oid, TreeEntry};

const SIGNATURE: &[u8] = b"DIRC";
/// The bits of an entry's flags that hold the length of its path. The others mark it as special.
const LENGTH_BITS: usize = 0xfff;

/// What the index notes of a file: two times, device, inode, mode, owner, group and length.
type Stat = [u32; 10];

fn stat_of(file: &Metadata, mode: u32) -> Stat {
    let times = [file.ctime(), file.ctime_nsec(), file.mtime(), file.mtime_nsec()];
    // Git keeps the low 32 bits of each.
    let [changed, changed_nanos, written, written_nanos] = times.map(|time| time as u32);
    let [device, inode, length] = [file.dev(), file.ino(), file.len()].map(|fact| fact as u32);
    let (owner, group) = (file.uid(), file.gid());
    [changed, changed_nanos, written, written_nanos, device, inode, mode, owner, group, length]
}

/// An index that has only ordinary entries: no conflict, no submodule, nothing that hides an edit.
pub struct PlainIndex {
    /// The entries' paths, one after the other.
    paths: Vec<u8>,
    entries: Vec<(Range<usize>, Noted)>,
}

/// What a file was like when it matched its blob; `None` if that cannot be relied on.
#[derive(Clone, Copy)]
pub(super) struct Noted(Option<Stat>);

impl Noted {
    /// Whether the file has certainly not changed.
    pub fn matches(&self, file: &Metadata) -> bool {
        const DEVICE: usize = 4;
        let mut now = stat_of(file, Mode::from_bits(file.mode()).map_or(0, Mode::bits));
        self.0.is_some_and(|then| {
            // A device's number can change with each mount, so git ignores it too.
            now[DEVICE] = then[DEVICE];
            now == then
        })
    }
}

impl PlainIndex {
    /// Reads the index of a repository that has ids like `sample`; `None` unless it is plain.
    pub(super) fn read(path: &Path, sample: &Oid) -> Option<Self> {
        let (mut file, mut bytes) = (File::open(path).ok()?, Vec::new());
        let own = file.metadata().ok()?;
        file.read_to_end(&mut bytes).ok()?;
        Self::parse(&bytes, sample, [own.mtime() as u32, own.mtime_nsec() as u32])
    }

    fn parse(bytes: &[u8], sample: &Oid, written: [u32; 2]) -> Option<Self> {
        let (empty_blob, id_length) = (sample.empty_blob().to_bytes(), sample.byte_length());
        let mut rest = bytes.get(..bytes.len().checked_sub(id_length)?)?.strip_prefix(SIGNATURE)?;
        let version = number(&mut rest, 4).filter(|version| (2..=4).contains(version))?;
        let (mut index, mut last) = (Self { paths: Vec::new(), entries: Vec::new() }, 0..0);
        for _ in 0..number(&mut rest, 4)? {
            let (before, (words, _)) = (rest.len(), rest.split_off(..40)?.as_chunks());
            let stat: Stat = std::array::from_fn(|at| u32::from_be_bytes(words[at]));
            let [_, _, seconds, nanos, _, _, mode, _, _, length] = stat;
            let id = rest.split_off(..id_length)?;
            if number(&mut rest, 2)? > LENGTH_BITS || Mode::from_bits(mode)? == Mode::Submodule {
                return None;
            }
            let start = index.paths.len();
            if version == 4 {
                let shared = last.len().checked_sub(varint(&mut rest)?)?;
                index.paths.extend_from_within(last.start..last.start + shared);
            }
            index.paths.extend(rest.split_off(..rest.find_byte(0)?)?);
            rest.split_off(..if version == 4 { 1 } else { 8 - (before - rest.len()) % 8 })?;
            // A file as new as the index may have changed since within one tick of the clock. Where git
            // has found that so, it has zeroed the length.
            let is_reliable = [seconds, nanos] < written && (length > 0 || id == empty_blob);
            last = start..index.paths.len();
            index.entries.push((last.clone(), Noted(is_reliable.then_some(stat))));
        }
        // An extension whose name is not in capitals changes what the entries mean.
        while !rest.is_empty() {
            rest.split_off(..4).filter(|name| name[0].is_ascii_uppercase())?;
            let length = number(&mut rest, 4)?;
            rest.split_off(..length)?;
        }
        Some(index)
    }

    /// The entries, in order of their paths.
    pub(super) fn entries(&self) -> impl Iterator<Item = (&[u8], &Noted)> {
        self.entries.iter().map(|(path, noted)| (&self.paths[path.clone()], noted))
    }
}

fn number(rest: &mut &[u8], bytes: usize) -> Option<usize> {
    Some(rest.split_off(..bytes)?.iter().fold(0, |number, &byte| number << 8 | usize::from(byte)))
}

fn varint(rest: &mut &[u8]) -> Option<usize> {
    let mut value = 0usize;
    loop {
        let byte = *rest.split_off_first()?;
        value |= usize::from(byte & 0x7f);
        if byte < 0x80 {
            return Some(value);
        }
        value = value.checked_add(1)?.checked_mul(0x80)?;
    }
}

/// An index, in format 2, that says of each file that it is as its `stat` shows.
///
/// It spares git from reading every file of a cloned tree. The checksum is left zero, as under
/// `index.skipHash`; git writes a real one when it next writes the index.
pub fn encode_index<'a>(
    files: impl ExactSizeIterator<Item = (&'a TreeEntry, Metadata)>,
) -> Vec<u8> {
    let mut index = [SIGNATURE, &2u32.to_be_bytes(), &(files.len() as u32).to_be_bytes()].concat();
    let mut id_length = 20;
    for (entry, file) in files {
        let (path, start) = (entry.path.as_os_str().as_encoded_bytes(), index.len());
        index.extend(stat_of(&file, entry.mode.bits()).into_iter().flat_map(u32::to_be_bytes));
        index.extend(entry.id.to_bytes());
        index.extend((path.len().min(LENGTH_BITS) as u16).to_be_bytes());
        index.extend(path);
        index.resize(start + (index.len() - start + 1).next_multiple_of(8), 0);
        id_length = entry.id.byte_length();
    }
    index.resize(index.len() + id_length, 0);
    index
}
