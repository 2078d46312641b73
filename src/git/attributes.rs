//! Asks which files git converts on their way in or out of a checkout.

use std::path::{Path, PathBuf};

use bstr::ByteSlice;

use super::call::{fields, nul_terminated};
use super::{Git, Mode, Oid, TreeEntry};
use crate::base::{Result, text};

impl Git {
    /// Those of the paths that pass through a filter which may drop some of their content.
    pub fn filtered_among(&self, paths: &[&Path]) -> Result<Vec<PathBuf>> {
        let filtered = self.filters_of(paths)?.into_iter();
        let lossy = filtered.filter(|(_, driver)| !matches!(driver.as_str(), "lfs" | "git-crypt"));
        Ok(lossy.map(|(path, _)| path).collect())
    }

    /// Those of the paths that have a filter, each with the filter's name.
    pub fn filters_of(&self, paths: &[&Path]) -> Result<Vec<(PathBuf, String)>> {
        let call = self.call("check-attr -z --stdin filter").input(nul_terminated(paths));
        let listing = call.run()?;
        let answers: Vec<_> = fields(&listing).collect();
        Ok(answers
            .chunks_exact(3)
            .filter(|answer| !matches!(answer[2], b"unspecified" | b"unset"))
            .map(|answer| (text::path_of(answer[0]).to_owned(), text::plain(answer[2])))
            .collect())
    }

    /// For each of a commit's files, its length if it is a plain file that no attribute converts.
    pub fn verbatim_lengths(&self, commit: &Oid, files: &[TreeEntry]) -> Result<Vec<Option<u64>>> {
        let (_scratch, git) = self.with_scratch_index()?;
        git.call("read-tree").arg(commit).run()?;
        let call =
            git.call("check-attr -z --stdin --cached eol ident filter working-tree-encoding");
        let attributes = call.input(nul_terminated(files.iter().map(|file| &file.path))).run()?;
        let values: Vec<_> = fields(&attributes).skip(2).step_by(3).collect();
        let ids: String = files.iter().flat_map(|file| [file.id.as_str(), "\n"]).collect();
        let lengths = git.call("cat-file --buffer --batch-check=%(objectsize)").input(ids).run()?;
        let judge = |((file, values), length): ((&TreeEntry, &[&[u8]]), &[u8])| {
            let plain = matches!(file.mode, Mode::File | Mode::Executable);
            let verbatim = match values {
                [b"unspecified" | b"lf", others @ ..] => {
                    others.iter().all(|it| matches!(*it, b"unspecified" | b"unset"))
                }
                _ => false,
            };
            length.to_str().ok()?.parse().ok().filter(|_| plain && verbatim)
        };
        Ok(files.iter().zip(values.chunks(4)).zip(lengths.lines()).map(judge).collect())
    }
}
