//! Puts a small `git` script first on another program's path, through which weir hears of its git calls.

use std::ffi::OsString;

use crate::base::{Error, IoContext, Result, dirs, process, text};

/// The caller's `PATH`, behind a script that runs `action` for the calls that match `pattern`.
///
/// The pattern is one of `case`, over the arguments between spaces. The action has `$weir` and the
/// real `$git`; unless it exits, the script then becomes that git.
pub fn search_path(pattern: &str, action: &str) -> Result<OsString> {
    let shims = dirs::cache()?.join("shims");
    let inherited = std::env::var_os("PATH").unwrap_or_default();
    let search = std::env::split_paths(&inherited).filter(|dir| !dir.starts_with(&shims));
    let search: Vec<_> = search.collect();
    let join = |dirs: &[_]| {
        std::env::join_paths(dirs)
            .map_err(|cause| Error::operational("io", format!("cannot extend PATH: {cause}")))
    };
    let git = which::which_in("git", Some(join(&search)?), ".")
        .map_err(|_| Error::refused("no-git", "there is no git on the path"))?;
    let git = text::quote(std::path::absolute(&git).on("resolve", &git)?);
    let weir = text::quote(process::own_executable()?);
    let script = format!(
        "#!/bin/sh\nweir={weir} git={git}\ncase \" $* \" in {pattern}) {action} ;; esac\nexec \"$git\" \"$@\"\n"
    );
    let dir = shims.join(text::fingerprint([&script]));
    if !dir.join("git").exists() {
        dirs::create_private(&dir)?;
        dirs::replace(&dir.join("git"), script.as_bytes(), 0o700)?;
    }
    join(&[vec![dir], search].concat())
}
