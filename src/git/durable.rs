//! Puts objects on the disk. By default git leaves loose ones to the kernel, and a power cut empties them.

use std::fs::File;
use std::io;

use bstr::ByteSlice;

use super::{Oid, Repo};
use crate::base::{IoContext, Result, dirs, parallel, text};

/// Beyond this many files, one sync of the whole file system is quicker.
#[cfg(target_os = "linux")]
const MOST_SYNCED_SINGLY: usize = 100;

impl Repo {
    /// Returns once all that `new` has and `old` lacks would survive a power cut.
    pub fn sync_objects(&self, new: &Oid, old: &Oid) -> Result<()> {
        let list = self.git().call("rev-list --objects --no-object-names --missing=allow-any");
        let listing = list.arg(new).arg("--not").arg(old).arg("--").run()?;
        let objects = self.common_dir().join("objects");
        // Git syncs its packs itself.
        let loose: Vec<_> = (listing.lines().filter_map(|id| id.split_at_checked(2)))
            .map(|(fan, rest)| objects.join(text::path_of(fan)).join(text::path_of(rest)))
            .filter(|file| file.exists())
            .collect();
        #[cfg(target_os = "linux")]
        if loose.len() > MOST_SYNCED_SINGLY {
            let folder = File::open(&objects).on("open", &objects)?;
            return rustix::fs::syncfs(folder).on("sync", &objects);
        }
        let sync = |file| File::open(file)?.sync_all();
        // One that has gone was packed meanwhile.
        let synced = parallel::map(&loose, |file| dirs::if_present(sync(file)).map(drop));
        synced.into_iter().collect::<io::Result<()>>().on("sync", &objects)
    }
}
