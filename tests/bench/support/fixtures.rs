//! Builds large repositories quickly, through `git fast-import`.

use std::fmt::Write;

use super::Lab;

/// The path of a generated file. A folder has 100.
pub fn source_file(number: usize) -> String {
    format!("src/{}/{number}.rs", number / 100)
}

/// Commits that are yet to be written.
#[derive(Default)]
pub struct Import(String);

impl Import {
    /// Begins a ref at the tip of `main`.
    pub fn begin(&mut self, name: &str) -> &mut Self {
        writeln!(self.0, "reset {name}\nfrom refs/heads/main^0").unwrap();
        self
    }

    /// Adds a commit that writes these paths and contents to a ref that was begun.
    pub fn commit(&mut self, name: &str, files: impl IntoIterator<Item = (String, String)>) {
        let date = jiff::Timestamp::now().as_second();
        let (stream, subject) = (&mut self.0, "Write generated files");
        writeln!(stream, "commit {name}\ncommitter Test <test@example.com> {date} +0000").unwrap();
        writeln!(stream, "data {}\n{subject}", subject.len()).unwrap();
        for (path, content) in files {
            writeln!(stream, "M 644 inline {path}\ndata {}\n{content}", content.len()).unwrap();
        }
    }

    /// Writes the commits, and brings the main worktree up to date.
    pub fn finish(self, lab: &Lab) {
        lab.repo.cmd("git").args(["fast-import", "--quiet"]).stdin(self.0).run().code(0);
        lab.repo.git(&["reset", "-q", "--hard"]);
    }
}

/// A repository of `files` small files and a further `commits` that each change one, without a policy.
pub fn repository(files: usize, commits: usize) -> Lab {
    const MAIN: &str = "refs/heads/main";
    let (lab, mut import) = (Lab::without_policy(), Import::default());
    // Otherwise some commit would set off a repack in the middle of a measurement.
    lab.repo.git(&["config", "gc.auto", "0"]);
    let version = |n: usize| (source_file(n % files), format!("pub const N: usize = {n};\n"));
    import.begin(MAIN).commit(MAIN, (0..files).map(version));
    (files..files + commits).for_each(|n| import.commit(MAIN, [version(n)]));
    import.finish(&lab);
    lab
}
