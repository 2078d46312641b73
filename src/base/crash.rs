//! Named crash points for tests. Release builds have none.

/// Kills this process if `WEIR_CRASH_AT` names the point.
///
/// With `WEIR_CRASH_MARK=FILE` it creates that file and crashes only if it was missing, so that the
/// processes that take over, which inherit both variables, get past the point.
#[cfg(debug_assertions)]
pub fn point(name: &str) {
    use rustix::process::{Signal, getpid, kill_process};

    if std::env::var_os("WEIR_CRASH_AT").is_some_and(|wanted| wanted == name)
        && std::env::var_os("WEIR_CRASH_MARK")
            .is_none_or(|mark| std::fs::File::create_new(mark).is_ok())
    {
        let _ = kill_process(getpid(), Signal::KILL);
    }
}

/// Does nothing in a release build.
#[cfg(not(debug_assertions))]
#[inline(always)]
pub fn point(_name: &str) {}
