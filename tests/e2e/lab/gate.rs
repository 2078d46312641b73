//! Stops a check or a hook at a known point, so that tests need no sleeps.

use std::fs::File;
use std::io::{Read, Write};
use std::path::{Path, PathBuf};

use rustix::event::{PollFd, PollFlags, Timespec, poll};

use super::run::PATIENCE;

/// Two FIFOs: scripts announce themselves on one, and wait for a line on the other.
pub struct Gate {
    path: PathBuf,
    arrivals: File,
    tickets: File,
}

impl Gate {
    pub(super) fn new(path: &Path) -> Self {
        let fifo = |extension: &str| {
            let path = path.with_extension(extension);
            assert!(std::process::Command::new("mkfifo").arg(&path).status().unwrap().success());
            File::options().read(true).write(true).open(path).unwrap()
        };
        Self { path: path.to_owned(), arrivals: fifo("arrivals"), tickets: fifo("tickets") }
    }

    /// The shell commands that announce their process id and wait at the gate.
    pub fn script(&self) -> String {
        format!("echo $$ > \"{0}.arrivals\"; read _ < \"{0}.tickets\"", self.path.display())
    }

    /// Waits until one more script has reached the gate, and returns its process id.
    #[track_caller]
    pub fn reached(&self) -> i32 {
        let patience = Timespec::try_from(PATIENCE).unwrap();
        let ready = rustix::io::retry_on_intr(|| {
            poll(&mut [PollFd::new(&self.arrivals, PollFlags::IN)], Some(&patience))
        })
        .unwrap();
        assert_eq!(ready, 1, "nothing reached the gate");
        let bytes = std::iter::repeat_with(|| {
            let mut byte = [0];
            (&self.arrivals).read_exact(&mut byte).unwrap();
            char::from(byte[0])
        });
        bytes.take_while(|&digit| digit != '\n').collect::<String>().parse().unwrap()
    }

    /// Lets this many scripts through.
    pub fn admit(&self, scripts: usize) {
        (&self.tickets).write_all(&vec![b'\n'; scripts]).unwrap();
    }

    /// Lets every script through from now on.
    pub fn open(&self) {
        self.admit(4000);
    }
}
