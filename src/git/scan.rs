//! Finds, in one pass on all cores, the only paths of a checkout about which git has to be asked.
//!
//! A scan judges nothing. It clears the files whose `stat` is exactly what the index has noted, and
//! leaves all else to git.

use std::collections::{HashMap, HashSet};
use std::fs;
use std::path::{Path, PathBuf};

use super::index_file::{Noted, PlainIndex};
use crate::base::{parallel, text};

/// Where a checkout may differ from its index.
#[derive(Debug, Default)]
pub(super) struct Scan {
    /// Tracked files and folders that may have changed or gone.
    pub touched: Vec<PathBuf>,
    /// What else lies in the tracked folders, each with whether it is a folder.
    pub strangers: Vec<(PathBuf, bool)>,
}

/// What the index has in one folder: each name, with `None` for a folder.
type Children<'a> = Vec<(&'a [u8], Option<&'a Noted>)>;

impl Scan {
    /// Looks at every tracked file and folder under `top`.
    pub fn of(index: &PlainIndex, top: &Path) -> Self {
        let found = parallel::map(&folders(index), |(folder, children)| {
            let folder = text::path_of(folder);
            let unreadable =
                || Self { touched: vec![Path::new(".").join(folder)], ..Self::default() };
            Self::of_folder(top, folder, children).unwrap_or_else(|_| unreadable())
        });
        let touched: Vec<_> = found.iter().flat_map(|one| one.touched.clone()).collect();
        // A link may stand in a folder's place, and what was seen through it is not the checkout's.
        let doubtful: HashSet<_> = touched.iter().map(PathBuf::as_path).collect();
        let is_inside = |path: &Path| !path.ancestors().any(|above| doubtful.contains(above));
        let strangers = found.into_iter().flat_map(|one| one.strangers);
        Self { strangers: strangers.filter(|(path, _)| is_inside(path)).collect(), touched }
    }

    /// The `.git` entries below the top, of which git says nothing.
    pub fn nested_git_entries(&self) -> impl Iterator<Item = &PathBuf> {
        self.strangers.iter().map(|(path, _)| path).filter(|path| path.ends_with(".git"))
    }

    fn of_folder(top: &Path, folder: &Path, children: &Children) -> std::io::Result<Self> {
        let (mut scan, mut cleared) = (Self::default(), vec![false; children.len()]);
        for found in fs::read_dir(top.join(folder))? {
            let found = found?;
            let (name, is_dir) = (found.file_name(), found.file_type()?.is_dir());
            match children.binary_search_by_key(&name.as_encoded_bytes(), |(name, _)| name) {
                Ok(at) => {
                    cleared[at] = match children[at].1 {
                        Some(noted) => noted.matches(&found.metadata()?),
                        None => is_dir,
                    }
                }
                Err(_) if name == ".git" && folder == "" => {}
                Err(_) => scan.strangers.push((folder.join(name), is_dir)),
            }
        }
        let touched = children.iter().zip(cleared).filter(|(_, is_cleared)| !is_cleared);
        scan.touched.extend(touched.map(|((name, _), _)| folder.join(text::path_of(name))));
        Ok(scan)
    }
}

/// Every tracked folder, with its children in order of their names.
fn folders(index: &PlainIndex) -> Vec<(&[u8], Children<'_>)> {
    let mut folders: HashMap<&[u8], Children> = HashMap::from([(&b""[..], Vec::new())]);
    let files: Vec<_> = index.entries().map(|(path, noted)| (split(path), noted)).collect();
    for run in files.chunk_by(|((one, _), _), ((other, _), _)| one == other) {
        let ((mut folder, _), _) = run[0];
        let mut children: Children = run.iter().map(|((_, name), it)| (*name, Some(*it))).collect();
        // A folder that is seen for the first time is a child of the one above.
        while !folders.contains_key(folder) {
            let (above, name) = split(folder);
            folders.insert(folder, std::mem::replace(&mut children, vec![(name, None)]));
            folder = above;
        }
        folders.entry(folder).or_default().append(&mut children);
    }
    folders.values_mut().for_each(|children| children.sort_by_key(|(name, _)| *name));
    folders.into_iter().collect()
}

/// A path's folder and name.
fn split(path: &[u8]) -> (&[u8], &[u8]) {
    let slash = path.iter().rposition(|&byte| byte == b'/');
    slash.map_or((b"", path), |at| (&path[..at], &path[at + 1..]))
}
