//! A run's log: streamed to disk, bounded, and with both its start and its end.

use std::collections::VecDeque;
use std::fs::File;
use std::io::{self, PipeReader, Read, Write};
use std::path::Path;

use rustix::event::{PollFd, PollFlags, poll};

use crate::base::{IoContext, Result, dirs};

const HEAD_BYTES: usize = 4 << 20;
const TAIL_BYTES: usize = 1 << 20;

/// Writes the start of an output as it comes, and holds back the latest of the rest.
#[derive(Debug)]
pub struct Log {
    file: File,
    seen: usize,
    tail: VecDeque<u8>,
}

impl Log {
    /// Begins a log.
    pub fn create(path: &Path) -> Result<Self> {
        dirs::create_private(path.parent().unwrap_or(path))?;
        let file = dirs::open_private(path)
            .and_then(|file| file.set_len(0).map(|()| file))
            .on("create", path)?;
        Ok(Self { file, seen: 0, tail: VecDeque::new() })
    }

    /// Writes what was held back, and returns the log's size.
    pub fn finish(mut self) -> io::Result<u32> {
        let left_out = self.seen.saturating_sub(HEAD_BYTES + self.tail.len());
        if left_out > 0 {
            write!(self.file, "\n[weir: {left_out} bytes left out]\n")?;
        }
        self.file.write_all(self.tail.make_contiguous())?;
        Ok(self.file.metadata()?.len().try_into().unwrap_or(u32::MAX))
    }
}

impl Write for Log {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let (head, rest) = bytes.split_at(HEAD_BYTES.saturating_sub(self.seen).min(bytes.len()));
        self.file.write_all(head)?;
        self.tail.extend(rest);
        self.tail.drain(..self.tail.len().saturating_sub(TAIL_BYTES));
        self.seen += bytes.len();
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Copies a pipe until it ends, or until `stop` does: a stray process may hold the pipe open for ever.
pub fn pump(mut pipe: PipeReader, stop: &PipeReader, log: &mut impl Write) -> io::Result<()> {
    let mut buffer = vec![0; 64 << 10];
    loop {
        let mut both = [PollFd::new(&pipe, PollFlags::IN), PollFd::new(stop, PollFlags::IN)];
        rustix::io::retry_on_intr(|| poll(&mut both, None))?;
        if !both[1].revents().is_empty() {
            let waiting = rustix::io::ioctl_fionread(&pipe)?;
            return io::copy(&mut pipe.take(waiting), log).map(drop);
        }
        match pipe.read(&mut buffer)? {
            0 => return Ok(()),
            read => log.write_all(&buffer[..read])?,
        }
    }
}
