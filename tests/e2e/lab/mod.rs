//! A scratch machine for one test: its own home folder, identity and repository.

mod dir;
mod gate;
mod run;

use std::ffi::OsString;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

pub use dir::Dir;
pub use gate::Gate;
pub use run::{Cmd, PATIENCE, Run};
use tempfile::TempDir;

/// The executable under test.
pub const WEIR: &str = env!("CARGO_BIN_EXE_weir");

/// The check that most tests use: it fails, and names the file, if any `*.txt` holds "broken".
pub const NOT_BROKEN: &str = "! grep -l broken *.txt";

/// Owns the scratch folder, and ends every process of the test when dropped.
pub struct Lab {
    /// The scratch folder, which is no repository.
    pub root: Dir,
    /// The main worktree, on `main`, with one commit.
    pub repo: Dir,
    _scratch: TempDir,
}

impl Lab {
    /// A repository without a policy.
    pub fn without_policy() -> Self {
        Self::within(&std::env::temp_dir(), "repo", &[])
    }

    /// A repository at `name`, in a scratch folder under `parent`, made with extra `git init` options.
    pub fn within(parent: &Path, name: &str, init: &[&str]) -> Self {
        let scratch = tempfile::Builder::new().prefix("weir-test-").tempdir_in(parent).unwrap();
        let top = scratch.path().canonicalize().unwrap();
        let inherited = std::env::var_os("PATH").unwrap();
        let own = [top.join("bin"), Path::new(WEIR).parent().unwrap().to_owned()];
        let path =
            std::env::join_paths(own.into_iter().chain(std::env::split_paths(&inherited))).unwrap();
        let env: Vec<(&str, OsString)> = vec![
            ("HOME", top.join("home").into()),
            ("PATH", path),
            ("GIT_CONFIG_NOSYSTEM", "1".into()),
            ("GIT_CEILING_DIRECTORIES", top.clone().into()),
            ("COLUMNS", "100".into()),
        ];
        let root = Dir::new(top, Arc::new(env));
        root.write(
            "home/.gitconfig",
            "[user]\nname = Test\nemail = test@example.com\n[init]\ndefaultBranch = main\n",
        );
        root.git(&[&["init", "-q"], init, &["--", name]].concat());
        let repo = root.join(name);
        repo.write(".gitignore", "*.env\ntarget/\nnode_modules\n");
        repo.commit("base.txt", "base\n");
        Self { root, repo, _scratch: scratch }
    }

    /// A repository whose one check is [`NOT_BROKEN`].
    pub fn new() -> Self {
        let lab = Self::without_policy();
        lab.check(NOT_BROKEN);
        lab
    }

    /// Commits a policy to `main`.
    pub fn policy(&self, toml: &str) {
        self.repo.commit(".config/weir.toml", toml);
    }

    /// Commits a policy with one check, named `test`.
    pub fn check(&self, script: &str) {
        self.check_with(script, "");
    }

    /// Commits a policy with one check, followed by more TOML.
    pub fn check_with(&self, script: &str, rest: &str) {
        self.policy(&format!("[[check]]\nname = 'test'\nrun = '''{script}'''\n{rest}\n"));
    }

    /// Commits a policy whose check is [`NOT_BROKEN`] behind a closed gate.
    pub fn gated(&self, rest: &str) -> Gate {
        let gate = self.gate("gate");
        self.check_with(&format!("{}; {NOT_BROKEN}", gate.script()), rest);
        gate
    }

    /// A closed gate.
    pub fn gate(&self, name: &str) -> Gate {
        Gate::new(&self.root.path.join(name))
    }

    /// A fresh worktree beside the repository, on a new branch of the same name.
    pub fn worktree(&self, name: &str) -> Dir {
        self.worktree_from(name, "main")
    }

    /// A fresh worktree that begins at `base`.
    pub fn worktree_from(&self, name: &str, base: &str) -> Dir {
        let tree = self.root.join(name);
        self.repo.git(&["worktree", "add", "-q", "-b", name, tree.path.to_str().unwrap(), base]);
        tree
    }

    /// A worktree with one commit, which adds `NAME.txt`.
    pub fn work(&self, name: &str, content: &str) -> Dir {
        let tree = self.worktree(name);
        tree.commit(&format!("{name}.txt"), content);
        tree
    }

    /// Whether `main` has a file.
    pub fn landed(&self, file: &str) -> bool {
        self.repo.cmd("git").args(["cat-file", "-e", &format!("refs/heads/main:{file}")]).run().code
            == 0
    }

    /// Writes a shell script under the scratch folder; `bin/` is first on the path.
    pub fn script(&self, path: impl AsRef<Path>, body: &str) -> PathBuf {
        let path = self.root.path.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        // Written by another process: a descriptor of ours, copied by a parallel test's fork, would make it "busy".
        self.root
            .cmd("sh")
            .args(["-c", "cat > \"$0\""])
            .arg(&path)
            .stdin(format!("#!/bin/sh\n{body}\n"))
            .run()
            .code(0);
        fs::set_permissions(&path, fs::Permissions::from_mode(0o755)).unwrap();
        path
    }
}

impl Drop for Lab {
    fn drop(&mut self) {
        let home = self.root.path.join("home");
        weir_queue::harness::kill_marked("HOME", home.to_str().unwrap());
        let _ = weir_queue::harness::delete(&self.root.path);
    }
}
