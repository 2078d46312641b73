//! Keeps files aside when another tool deletes the folder.
//!
//! Such a tool may run hooks of its own first, and so there may be more to keep by the time that it deletes.
//! It asks git whether the worktree is clean, or has git remove it. At either call weir looks again.

use std::ffi::OsString;

use super::journal::{self, Intent};
use super::kept::Kept;
use super::safety::Contents;
use super::tool::is_present;
use super::{files, jobs, shim};
use crate::base::patterns::Patterns;
use crate::base::{Result, dirs, process};
use crate::git::Repo;

/// The variables that another tool's command must be given.
pub type Variables = [(&'static str, OsString); 3];

/// Keeps aside what the tool would destroy now, and returns the variables that see to the rest.
pub fn prepare(repo: &Repo, kept: &Kept, contents: &Contents) -> Result<Variables> {
    link_aside(kept, contents)?;
    let (internal, job) = (process::INTERNAL, jobs::KEEP_AGAIN);
    // Emptying the variable keeps the job's own git calls from coming back here.
    let action = format!(
        r#"[ -z "$WEIR_REMOVAL" ] ||
        WEIR_REMOVAL= "$weir" {internal} {job} "$WEIR_REMOVAL_IN" "$WEIR_REMOVAL" </dev/null >&2 || exit"#
    );
    Ok([
        ("PATH", shim::search_path("*' status '* | *' worktree remove '*", &action)?),
        ("WEIR_REMOVAL", (&kept.name).into()),
        ("WEIR_REMOVAL_IN", repo.common_dir().into()),
    ])
}

/// The job that looks again. It takes the removal's name, and does nothing once that is over.
pub fn keep_again(repo: &Repo, args: &[OsString]) -> Result<()> {
    let [name] = args else { return Ok(()) };
    let kept = Kept::open(repo, &name.to_string_lossy())?.map(Kept::lock).transpose()?;
    let Some((mut kept, _lock)) = kept.flatten() else { return Ok(()) };
    let place = kept.place();
    let intent = journal::intent_at(repo, &place.path)?;
    if !matches!(intent, Some(Intent::Remove { kept }) if *name == *kept) || !is_present(&place) {
        return Ok(());
    }
    let cache = Patterns::try_from(kept.record.cache.clone()).unwrap_or_default();
    let contents = Contents::of(&place, &cache)?;
    link_aside(&kept, &contents)?;
    let moved = place.head()?.map(|it| it.0).filter(|it| Some(it) != kept.record.head.as_ref());
    kept.pin(moved.as_slice())?;
    kept.record.notable |= moved.is_some() || contents.unsaved().count() > 0;
    kept.save()
}

fn link_aside(kept: &Kept, contents: &Contents) -> Result<()> {
    let place = kept.place();
    files::mirror(&place.git_dir, &kept.admin(), &files::link_or_copy)?;
    dirs::delete(&kept.admin().join("index"))?;
    for path in contents.unsaved().chain(&contents.submodules) {
        // A link may have taken a folder's place, or the other way round. Nothing goes through one.
        let above: Vec<_> = path.ancestors().skip(1).collect();
        if !above.iter().all(|folder| files::is_folder(&place.path.join(folder))) {
            continue;
        }
        let mirrored = above.iter().rev().map(|folder| kept.files().join(folder));
        mirrored.filter(|it| !files::is_folder(it)).try_for_each(|it| dirs::delete(&it))?;
        let copy = kept.files().join(path);
        files::create_parents(&copy)?;
        files::mirror(&place.path.join(path), &copy, &files::link_or_copy)?;
    }
    Ok(())
}
