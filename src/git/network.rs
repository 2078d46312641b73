//! Talks to remotes, without ever prompting or hanging.

use std::ffi::{OsStr, OsString};
use std::io::{PipeWriter, Seek, Write};
use std::path::Path;
use std::time::Duration;

use super::call::Call;
use super::{Git, Oid};
use crate::base::{Error, IoContext, Result, process, text};

const FETCH: &str = "fetch --quiet --no-tags --prune --no-prune-tags --no-write-fetch-head --no-recurse-submodules \
                     --no-auto-maintenance --";

impl Git {
    /// A first fetch or a push of large files can be slow; a dead connection must still end.
    pub const LONGEST_TRANSFER: Duration = Duration::from_secs(10 * 60);
    /// The code of the error of a call that ran out of time.
    pub const NO_ANSWER: &str = "remote-silent";

    /// The addresses to which a remote's pushes go, one on each line.
    pub fn push_urls(&self, remote: &str) -> Result<Vec<u8>> {
        self.call("remote get-url --push --all --").arg(remote).run()
    }

    /// Fetches refspecs from a remote.
    pub fn fetch(&self, remote: &str, refspecs: &[OsString], limit: Duration) -> Result<()> {
        let fetch = || self.over_network(FETCH, limit, |call| call.arg(remote).args(refspecs));
        // Of two fetches at once one finds that the other has moved the ref. The next has nothing to move.
        fetch().or_else(|cause| {
            let signs = ["cannot lock ref", "incorrect old value"];
            if signs.iter().any(|sign| cause.to_string().contains(sign)) {
                fetch()
            } else {
                Err(cause)
            }
        })
    }

    /// Sets a remote's ref, or deletes it, only if it is now at `expected` (`None`: if it is absent).
    ///
    /// The lease is a compare-and-swap. A plain push would also succeed on a remote that was rewound.
    pub fn push(
        &self,
        remote: &str,
        name: &OsStr,
        expected: Option<&Oid>,
        new: Option<&Oid>,
        limit: Duration,
    ) -> Result<()> {
        let hex = |id: Option<&Oid>| OsString::from(id.map_or("", Oid::as_str));
        let lease = OsString::from_iter([
            "--force-with-lease=".as_ref(),
            name,
            ":".as_ref(),
            &hex(expected),
        ]);
        let refspec = OsString::from_iter([hex(new).as_os_str(), ":".as_ref(), name]);
        self.over_network("push --quiet --no-follow-tags --recurse-submodules=no", limit, |call| {
            call.arg(lease).args(["--", remote]).arg(refspec)
        })
    }

    /// Fetches a submodule's commit into a bare repository, which is made if need be.
    ///
    /// A URL that comes from a commit is not `trusted`, and is limited as `git submodule` limits it.
    pub fn fetch_submodule(mirror: &Path, url: &OsStr, commit: &Oid, trusted: bool) -> Result<()> {
        let format = format!("--object-format={}", commit.format());
        Self::at("/").call("init --quiet --bare").arg(format).arg(mirror).run()?;
        let refspec = format!("{commit}:refs/wanted/{commit}");
        Self::bare(mirror).over_network(FETCH, Self::LONGEST_TRANSFER, |call| {
            call.arg(url).arg(refspec).env("GIT_PROTOCOL_FROM_USER", trusted.to_string())
        })
    }

    /// Writes a pack of all that `wanted` reaches and `had` does not, less what a partial clone lacks.
    pub fn write_pack(&self, wanted: &[Oid], had: &[Oid], sink: PipeWriter) -> Result<()> {
        let mut list = tempfile::tempfile().trying_to("create a temporary file")?;
        let wanted = wanted.iter().map(|id| format!("{id}\n"));
        let revisions: String = wanted.chain(had.iter().map(|id| format!("^{id}\n"))).collect();
        list.write_all(revisions.as_bytes())
            .and_then(|()| list.rewind())
            .trying_to("write a temporary file")?;
        let pack = || {
            self.call(
                "pack-objects --quiet --revs --stdout --delta-base-offset --missing=allow-any",
            )
        };
        let output =
            pack().into_command().stdin(list).stdout(sink).output().trying_to("run git")?;
        if output.status.success() { Ok(()) } else { Err(pack().failure(&output)) }
    }

    fn over_network(
        &self,
        words: &'static str,
        limit: Duration,
        arguments: impl FnOnce(Call) -> Call,
    ) -> Result<()> {
        let git = self.clone().with_config(&["http.lowSpeedLimit=1", "http.lowSpeedTime=60"]);
        let mut command = arguments(git.call(words)).into_command();
        // An empty GIT_ASKPASS switches git's dialogs off. ssh is made to ask a program that gives no answer.
        command.envs([
            ("GIT_ASKPASS", ""),
            ("SSH_ASKPASS", "false"),
            ("SSH_ASKPASS_REQUIRE", "force"),
        ]);
        // Better still, ssh does not ask at all: an empty answer counts as a failed login.
        let has_own_ssh =
            ["GIT_SSH_COMMAND", "GIT_SSH"].iter().any(|name| std::env::var_os(name).is_some())
                || self.call("config core.sshCommand").ask()?.is_some();
        if !has_own_ssh {
            command.env("GIT_SSH_COMMAND", "ssh -oBatchMode=yes");
        }
        command.env("GCM_INTERACTIVE", "never").env("WEIR_LANDING", "1");
        let verb = words.split(' ').next().unwrap_or_default();
        let ended = process::run_limited(&mut command, limit)?;
        let (code, cause) = match ended.status {
            Some(status) if status.success() => return Ok(()),
            Some(_) => ("remote-failed", ended.output),
            None => (Self::NO_ANSWER, format!("no answer in {}", text::duration(limit))),
        };
        Err(Error::operational(code, format!("git {verb} failed: {cause}")))
    }
}
