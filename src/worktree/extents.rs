//! Asks the kernel which blocks a file shares, and has it share more. Linux only.

/// Where a file's data lies.
#[derive(Clone, Copy, Debug, Default)]
pub struct Layout {
    /// The bytes that another file has too.
    pub shared_bytes: u64,
    /// The address of its first block, if that is shared.
    pub shared_start: Option<u64>,
}

#[cfg(target_os = "linux")]
pub use linux::{layout, share};

/// Knows of no sharing.
#[cfg(not(target_os = "linux"))]
pub fn layout(_file: &std::fs::File) -> std::io::Result<Layout> {
    Ok(Layout::default())
}

/// Fails: only Linux can share the blocks of a file that is in use.
#[cfg(not(target_os = "linux"))]
pub fn share(_source: &std::fs::File, _copy: &std::fs::File) -> std::io::Result<bool> {
    Err(std::io::ErrorKind::Unsupported.into())
}

#[cfg(target_os = "linux")]
mod linux {
    use std::fs::File;
    use std::io;
    use std::os::fd::AsRawFd;

    use rustix::ioctl::{Direction, Opcode, Updater, ioctl, opcode};

    use super::Layout;

    // Each number holds the size of its request's fixed part.
    const FIEMAP: Opcode = opcode::from_components(Direction::ReadWrite, b'f', 11, 32);
    const DEDUPE: Opcode = opcode::from_components(Direction::ReadWrite, 0x94, 54, 24);
    const LAST: u32 = 0x1;
    const SHARED: u32 = 0x2000;

    /// `struct fiemap`, with room for some extents.
    #[repr(C)]
    #[derive(Default)]
    struct Map {
        start: u64,
        length: u64,
        flags: u32,
        mapped: u32,
        room: u32,
        reserved: u32,
        extents: [Extent; 16],
    }

    /// `struct fiemap_extent`.
    #[repr(C)]
    #[derive(Default)]
    struct Extent {
        logical: u64,
        physical: u64,
        length: u64,
        reserved: [u64; 2],
        flags: u32,
        padding: [u32; 3],
    }

    /// `struct file_dedupe_range`, with one destination.
    #[repr(C)]
    #[derive(Default)]
    struct Dedupe {
        source_offset: u64,
        length: u64,
        destinations: u16,
        reserved: [u16; 3],
        destination: i64,
        destination_offset: u64,
        shared: u64,
        status: i32,
        padding: u32,
    }

    /// Reads where a file's data lies.
    pub fn layout(file: &File) -> io::Result<Layout> {
        let (mut layout, mut start) = (Layout::default(), 0);
        loop {
            let mut map = Map { start, length: u64::MAX - start, room: 16, ..Map::default() };
            // SAFETY: `Map` has the kernel's layout, and holds as many extents as `room` says.
            unsafe { ioctl(file, Updater::<FIEMAP, _>::new(&mut map)) }?;
            let extents = || map.extents.iter().take(map.mapped as usize);
            for extent in extents().filter(|extent| extent.flags & SHARED != 0) {
                layout.shared_bytes += extent.length;
                layout.shared_start = layout.shared_start.or(Some(extent.physical));
            }
            match extents().next_back() {
                Some(last) if last.flags & LAST == 0 => start = last.logical + last.length,
                _ => return Ok(layout),
            }
        }
    }

    /// Makes `copy` use the blocks of `source` if their bytes are equal, and says whether they were.
    ///
    /// The kernel compares under a lock, so a write at the same time is never lost.
    pub fn share(source: &File, copy: &File) -> io::Result<bool> {
        let (length, mut done) = (source.metadata()?.len(), 0);
        while done < length {
            let mut request = Dedupe {
                source_offset: done,
                length: (length - done).min(16 << 20),
                destinations: 1,
                destination: copy.as_raw_fd().into(),
                destination_offset: done,
                ..Dedupe::default()
            };
            // SAFETY: `Dedupe` has the kernel's layout, and holds the one destination that it names.
            unsafe { ioctl(source, Updater::<DEDUPE, _>::new(&mut request)) }?;
            match request.status {
                ..0 => return Err(io::Error::from_raw_os_error(-request.status)),
                0 if request.shared > 0 => done += request.shared,
                _ => return Ok(false),
            }
        }
        Ok(true)
    }
}
