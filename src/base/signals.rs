//! Lets a wait end in good order on SIGINT or SIGTERM.

use std::io::PipeReader;
use std::os::fd::{AsFd, BorrowedFd};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};

use signal_hook::consts::{SIGINT, SIGTERM};

use super::{IoContext, Result};

struct Handlers {
    /// While set, a signal ends the process as if it had no handler.
    fatal: Arc<AtomicBool>,
    caught: Arc<AtomicUsize>,
    pipe: PipeReader,
}

static HANDLERS: OnceLock<Handlers> = OnceLock::new();

/// While this lives, the signals are caught instead of ending the process.
pub struct Catching(&'static Handlers);

impl Catching {
    /// Begins to catch the signals.
    pub fn begin() -> Result<Self> {
        let handlers = match HANDLERS.get() {
            Some(handlers) => handlers,
            None => {
                let handlers = install().trying_to("handle signals")?;
                HANDLERS.get_or_init(|| handlers)
            }
        };
        handlers.fatal.store(false, Ordering::SeqCst);
        Ok(Self(handlers))
    }

    /// The number of the signal that was caught, if one was.
    pub fn caught(&self) -> Option<u8> {
        u8::try_from(self.0.caught.load(Ordering::SeqCst)).ok().filter(|&number| number != 0)
    }
}

/// Becomes readable once a signal was caught.
impl AsFd for Catching {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.pipe.as_fd()
    }
}

impl Drop for Catching {
    fn drop(&mut self) {
        self.0.fatal.store(true, Ordering::SeqCst);
    }
}

fn install() -> std::io::Result<Handlers> {
    let (pipe, writer) = std::io::pipe()?;
    let handlers = Handlers { fatal: Arc::default(), caught: Arc::default(), pipe };
    for signal in [SIGINT, SIGTERM] {
        signal_hook::flag::register_conditional_default(signal, handlers.fatal.clone())?;
        signal_hook::flag::register_usize(
            signal,
            handlers.caught.clone(),
            signal.unsigned_abs() as usize,
        )?;
        signal_hook::low_level::pipe::register(signal, writer.try_clone()?)?;
    }
    Ok(handlers)
}
