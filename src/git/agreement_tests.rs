//! Holds what weir works out by itself to git's own answer, on seeded trees and checkouts.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::Path;

use fastrand::Rng;

use super::{Checkout, Commit, Git, Merge, Objects, Oid, Person, Repo, Scribe, Untracked, trees};
use crate::base::patterns::Patterns;
use crate::base::{dirs, text};

/// `a.b` sorts between the file `a` and the folder `a`.
const NAMES: [&str; 5] = ["a", "a.b", "b", "c*", "x.log"];
const MODES: [&str; 4] = ["100644", "100644", "100755", "120000"];

struct Sandbox {
    repo: Repo,
    checkout: Checkout,
    scratch: tempfile::TempDir,
}

impl Sandbox {
    fn new(format: &str) -> Self {
        let scratch = tempfile::tempdir().unwrap();
        let path = scratch.path().canonicalize().unwrap().join("repo");
        let init = Git::at("/").call("init -q --template= --object-format").arg(format);
        init.arg(&path).run().unwrap();
        let checkout = Checkout { git_dir: path.join(".git"), path };
        let config = fs::read_to_string(checkout.git_dir.join("config")).unwrap();
        let own = "[user]\nname = Test\nemail = test@example.com\n[commit]\ngpgSign = false\n\
                   [core]\nhooksPath = /dev/null\nsplitIndex = false\nexcludesFile = /dev/null\n";
        fs::write(checkout.git_dir.join("config"), config + own).unwrap();
        Self { repo: Repo::at(&checkout.git_dir), checkout, scratch }
    }

    fn git(&self, words: &'static str) -> Vec<u8> {
        self.checkout.git().call(words).run().unwrap()
    }
}

fn any_path(rng: &mut Rng) -> String {
    (0..rng.usize(1..4)).map(|_| NAMES[rng.usize(..NAMES.len())]).collect::<Vec<_>>().join("/")
}

/// Each file's mode and content.
type Files = BTreeMap<String, (&'static str, String)>;

fn put(files: &mut Files, path: String, file: (&'static str, String)) {
    files.retain(|other, _| {
        !Path::new(other).starts_with(&path) && !Path::new(&path).starts_with(other)
    });
    files.insert(path, file);
}

/// Adds, changes, deletes and moves files and whole folders.
fn changed(mut files: Files, steps: usize, rng: &mut Rng) -> Files {
    for _ in 0..steps {
        let (path, to) = (any_path(rng), any_path(rng));
        if rng.bool() {
            put(&mut files, path, (MODES[rng.usize(..4)], format!("{}\n", rng.u8(..9)).repeat(9)));
            continue;
        }
        let taken: Vec<_> =
            files.extract_if(.., |it, _| Path::new(it).starts_with(&path)).collect();
        if rng.bool() {
            taken
                .into_iter()
                .for_each(|(old, file)| put(&mut files, old.replacen(&path, &to, 1), file));
        }
    }
    files
}

fn import(branch: &str, parent: Option<&str>, files: &Files) -> String {
    let from = parent.map(|parent| format!("from refs/heads/{parent}\n")).unwrap_or_default();
    let listed = files.iter().map(|(path, (mode, content))| {
        format!("M {mode} inline {path}\ndata {}\n{content}\n", content.len())
    });
    let (name, listed) = (format!("data {}\n{branch}", branch.len()), listed.collect::<String>());
    format!(
        "commit refs/heads/{branch}\ncommitter T <t@example.com> 1 +0000\n{name}\n{from}deleteall\n{listed}"
    )
}

#[test]
fn a_splice_and_a_diff_are_gits_own() {
    for (format, cases) in [("sha1", 300), ("sha256", 30)] {
        let (sandbox, mut rng, mut stream) =
            (Sandbox::new(format), Rng::with_seed(1), String::new());
        for case in 0..cases {
            let (base, name) = (changed(Files::new(), 20, &mut rng), format!("base{case}"));
            stream += &import(&name, None, &base);
            for side in ["ours", "theirs"] {
                let files = changed(base.clone(), rng.usize(1..5), &mut rng);
                stream += &import(&format!("{side}{case}"), Some(&name), &files);
            }
        }
        let git = sandbox.checkout.git();
        git.call("fast-import --quiet").input(stream).run().unwrap();
        let objects = Objects::new(git.clone());
        let gits_diff = |old: &Oid, new: &Oid| {
            let listing = git.call("diff-tree -r -z --no-renames").args([old, new]).run().unwrap();
            let mut changes = trees::parse_diff(&listing).unwrap();
            changes.sort_by(|one, other| one.path.cmp(&other.path));
            changes
        };
        let (scribe, mut spliced) = (Scribe::new(&sandbox.repo, sandbox.scratch.path()), 0);
        for case in 0..cases {
            let commits = ["base", "ours", "theirs"]
                .map(|side| objects.resolve(format!("{side}{case}")).unwrap().unwrap());
            let [base, ours, theirs] =
                commits.each_ref().map(|id| objects.commit(id).unwrap().tree);
            let splice = objects.splice(&scribe, &base, &ours, &theirs).unwrap();
            assert_eq!(objects.would_splice(&base, &ours, &theirs).unwrap(), splice.is_some());
            if let Some(tree) = splice {
                // Admission takes the one for the other.
                let brought = objects.diff(&commits[0], &commits[2]).unwrap();
                assert_eq!(brought, gits_diff(&ours, &tree), "{case}");
                assert_eq!(
                    git.merge(&commits[1], &commits[2]).unwrap(),
                    Merge::Clean(tree),
                    "{case}"
                );
                spliced += 1;
            }
            let expected = gits_diff(&ours, &theirs);
            assert_eq!(objects.diff(&commits[1], &commits[2]).unwrap(), expected, "{case}");
        }
        assert!((cases / 4..cases).contains(&spliced), "{spliced} of {cases} were spliced");
    }
}

#[test]
fn a_scribes_commit_is_gits_own() {
    let sandbox = Sandbox::new("sha1");
    let (git, objects) = (sandbox.repo.git(), Objects::new(sandbox.repo.git()));
    let mut scribe = Scribe::new(&sandbox.repo, sandbox.scratch.path());
    let mut commit = Commit {
        tree: scribe.tree(b"").unwrap(),
        parents: Vec::new(),
        author: Person { name: "".into(), email: "a@b".into(), date: Some("7 +0530".into()) },
        encoding: Some("ISO-8859-1".into()),
        message: b"caf\xe9\r\n\nparent none\n".into(),
    };
    let time = regex::bytes::Regex::new("(\ncommitter .*> )[0-9]+").unwrap();
    for _ in 0..3 {
        let ids =
            [scribe.commit(&commit, &git.config().unwrap()), git.write_commit(&commit, false)];
        let ids = ids.map(Result::unwrap);
        let [ours, gits] =
            ids.each_ref().map(|id| time.replace(&objects.read(id).unwrap(), b"$1").to_vec());
        assert_eq!(bstr::BString::from(ours), bstr::BString::from(gits));
        commit.parents.push(ids[0].clone());
        git.call("config user.name").arg(text::unique_name()).run().unwrap();
    }
}

/// Does something to a checkout that an agent or a check might.
fn disturb(sandbox: &Sandbox, rng: &mut Rng) {
    let path = sandbox.checkout.path.join(any_path(rng));
    let _ = fs::create_dir_all(path.parent().unwrap());
    let _ = match rng.u8(..9) {
        0 => fs::set_permissions(&path, fs::Permissions::from_mode(0o755)),
        1 => fs::create_dir(&path),
        2 => fs::read(&path).and_then(|same| fs::write(&path, same)),
        3 => fs::write(&path, ["", "1\n", "2\n"][rng.usize(..3)]),
        4 => fs::write(&path, "3\n").map(|()| drop(sandbox.git("add -A"))),
        kind => {
            dirs::delete(&path).unwrap();
            match kind {
                5 => symlink("b", &path),
                6 => fs::create_dir(&path).and_then(|()| fs::write(path.join("a"), "4\n")),
                7 => fs::write(&path, "5\n"),
                _ => Ok(()),
            }
        }
    };
}

#[test]
fn a_status_and_a_reset_by_way_of_a_scan_are_gits_own() {
    for (format, version) in [("sha1", "2"), ("sha1", "4"), ("sha256", "2")] {
        let (sandbox, mut rng) = (Sandbox::new(format), Rng::with_seed(2));
        let (checkout, git) = (&sandbox.checkout, sandbox.checkout.git());
        (0..80).for_each(|_| disturb(&sandbox, &mut rng));
        fs::write(checkout.path.join(".gitignore"), "*.log\n").unwrap();
        fs::write(checkout.path.join("long".repeat(40)), "").unwrap();
        sandbox.git("add -A");
        sandbox.git("commit -q -m Start");
        git.call("update-index --index-version").arg(version).run().unwrap();
        let head = Oid::parse(&sandbox.git("rev-parse HEAD")).unwrap();
        let mut cleared = 0;
        for case in 0..40 {
            (0..rng.usize(..4)).for_each(|_| disturb(&sandbox, &mut rng));
            for untracked in [Untracked::AsConfigured, Untracked::Everything] {
                let status = checkout.status(untracked).unwrap();
                assert!(status.is_whole);
                assert_eq!(status.entries, git.status(untracked, &[]).unwrap(), "{case}");
            }
            git.reset_files(&head, &Patterns::default()).unwrap();
            assert_eq!(git.status(Untracked::Everything, &[]).unwrap(), [], "{case}");
            cleared += usize::from(git.scan(&head).unwrap().touched.is_empty());
        }
        assert!(cleared > 0, "no scan has cleared all files");
    }
}

#[test]
fn an_index_that_can_hide_something_is_not_scanned() {
    for hiding in [
        "update-index --skip-worktree file",
        "update-index --assume-unchanged file",
        "update-index --split-index",
        "add --intent-to-add other",
        "update-index --add --cacheinfo 160000,1111111111111111111111111111111111111111,module",
    ] {
        let sandbox = Sandbox::new("sha1");
        for name in ["file", "other"] {
            fs::write(sandbox.checkout.path.join(name), "x").unwrap();
        }
        sandbox.git("add file");
        sandbox.git("commit -q -m Start");
        assert!(sandbox.checkout.status(Untracked::Everything).unwrap().is_whole);
        sandbox.git(hiding);
        assert!(!sandbox.checkout.status(Untracked::Everything).unwrap().is_whole, "{hiding}");
    }
}
