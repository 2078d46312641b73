//! Sleeps until a file changes, without polling. The file need not exist yet.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::mpsc::{Receiver, SyncSender, sync_channel};
use std::time::Duration;

use notify::{ErrorKind, RecommendedWatcher, RecursiveMode, Watcher};

use super::{Error, Result};

/// Watches files. Call [`watch`](Self::watch), look at them, then [`wait`](Self::wait): no change is missed.
pub struct Changes {
    watcher: RecommendedWatcher,
    watched: BTreeSet<PathBuf>,
    bell: Bell,
    rings: Receiver<()>,
}

/// Ends a wait from another thread.
#[derive(Clone)]
pub struct Bell(SyncSender<()>);

impl Bell {
    /// Ends the wait that is under way, or else the next one.
    pub fn ring(&self) {
        // A full channel has a ring in it already.
        let _ = self.0.try_send(());
    }
}

impl Changes {
    /// Watches nothing yet.
    pub fn new() -> Result<Self> {
        let (sender, rings) = sync_channel(1);
        let (bell, own) = (Bell(sender.clone()), Bell(sender));
        let watcher = notify::recommended_watcher(move |event: notify::Result<notify::Event>| {
            // Our own reading must not wake us.
            if !event.is_ok_and(|event| event.kind.is_access()) {
                own.ring();
            }
        });
        Ok(Self { watcher: watcher.map_err(unwatchable)?, watched: BTreeSet::new(), bell, rings })
    }

    /// A bell for news of another kind.
    pub fn bell(&self) -> Bell {
        self.bell.clone()
    }

    /// Watches these files and no others. For one that is missing, watches the nearest folder above it.
    pub fn watch(&mut self, files: &[PathBuf]) -> Result<()> {
        let nearest = || -> BTreeSet<PathBuf> {
            let existing = files.iter().filter_map(|file| file.ancestors().find(|it| it.exists()));
            existing.map(Path::to_owned).collect()
        };
        let wanted = nearest();
        for stale in self.watched.difference(&wanted) {
            let _ = self.watcher.unwatch(stale);
        }
        // Asked for again each time, since a file that was replaced has lost its watch.
        for path in &wanted {
            match self.watcher.watch(path, RecursiveMode::NonRecursive) {
                Err(cause) if matches!(cause.kind, ErrorKind::PathNotFound) => self.bell.ring(),
                watched => watched.map_err(unwatchable)?,
            }
        }
        if nearest() != wanted {
            self.bell.ring();
        }
        self.watched = wanted;
        Ok(())
    }

    /// Sleeps until something may have changed, or for at most `limit`.
    pub fn wait(&self, limit: Option<Duration>) {
        let _ = self.rings.recv_timeout(limit.unwrap_or(Duration::MAX));
    }
}

fn unwatchable(cause: notify::Error) -> Error {
    Error::operational("watch-failed", format!("cannot watch files for changes: {cause}"))
}
