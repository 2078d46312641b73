//! A bare remote, and clones of it that each have their own weir.

use crate::executors::sshd::Sshd;
use crate::lab::{Dir, Gate, Lab, NOT_BROKEN};

/// The lab's own repository stands for a person who pushes by hand.
pub struct Team {
    /// The bare repository.
    pub origin: Dir,
    url: String,
    sshd: Option<Sshd>,
    pub lab: Lab,
}

impl Team {
    pub fn on_file_system() -> Self {
        let lab = Lab::without_policy();
        lab.root.git(&["init", "-q", "--bare", "origin.git"]);
        let origin = lab.root.join("origin.git");
        origin.git(&["config", "core.logAllRefUpdates", "true"]);
        let team = Self { url: origin.str().into(), origin, sshd: None, lab };
        team.policy("true", "");
        team
    }

    pub fn over_ssh() -> Self {
        let team = Self::on_file_system();
        let sshd = Some(Sshd::start(&team.lab, "forge", ""));
        Self { url: format!("forge:{}", team.url), sshd, ..team }
    }

    /// Pushes a policy whose check runs `first` and [`NOT_BROKEN`], and notes the trees that pass.
    pub fn policy_with(&self, queue: &str, first: &str, rest: &str) {
        let passed = self.lab.root.join("passed");
        let script =
            format!("{first}; {NOT_BROKEN} && git rev-parse HEAD^{{tree}} >> {}", passed.str());
        self.lab.check_with(&script, &format!("{rest}\n[queue]\nremote = 'origin'\n{queue}"));
        self.lab.repo.git(&["push", "-q", self.origin.str(), "main"]);
    }

    pub fn policy(&self, first: &str, rest: &str) {
        self.policy_with("", first, rest);
    }

    /// Pushes a policy whose check waits at a gate.
    pub fn gated(&self, rest: &str) -> Gate {
        let gate = self.lab.gate("gate");
        self.policy(&gate.script(), rest);
        gate
    }

    pub fn clone(&self, name: &str) -> Dir {
        self.lab.root.git(&["clone", "-q", &self.url, name]);
        self.lab.root.join(name)
    }

    /// A worktree of a clone with one commit, which adds `NAME.txt`.
    pub fn work(&self, clone: &Dir, name: &str, content: &str) -> Dir {
        let tree = self.lab.root.join(name);
        clone.git(&["worktree", "add", "-q", "-b", name, tree.str(), "origin/main"]);
        tree.commit(&format!("{name}.txt"), content);
        tree
    }

    /// Pushes one commit past the queue, and returns it.
    pub fn push_by_hand(&self, file: &str) -> String {
        self.lab.repo.git(&["pull", "-q", "--ff-only", self.origin.str(), "main"]);
        let commit = self.lab.repo.commit(file, "by hand");
        self.lab.repo.git(&["push", "-q", self.origin.str(), "main"]);
        commit
    }

    /// Gives the remote a hook.
    pub fn hook(&self, name: &str, body: &str) {
        self.lab.script(self.origin.path.join("hooks").join(name), body);
    }

    pub fn set_down(&self, down: bool) {
        let mut names = [self.origin.path.clone(), self.origin.path.with_extension("away")];
        names.rotate_left(usize::from(!down));
        match &self.sshd {
            Some(sshd) => sshd.set_down(down),
            None => std::fs::rename(&names[0], &names[1]).unwrap(),
        }
    }

    pub fn tip(&self) -> String {
        self.origin.git(&["rev-parse", "main"])
    }

    pub fn has(&self, file: &str) -> bool {
        self.origin.git(&["ls-tree", "--name-only", "main", file]) == file
    }

    /// Counts the remote's moves since `start`, each of which must go forward, to a tree that passed.
    #[track_caller]
    pub fn landings_since(&self, start: &str) -> usize {
        let log = self.origin.git(&["log", "--walk-reflogs", "--format=%H %T", "main"]);
        let positions: Vec<_> = log.lines().map(|line| line.split_once(' ').unwrap()).collect();
        let moves = positions.windows(2).take_while(|pair| pair[0].0 != start);
        let audit = |pair: &&[(&str, &str)]| {
            self.origin.git(&["merge-base", "--is-ancestor", pair[1].0, pair[0].0]);
            assert!(self.lab.root.read("passed").contains(pair[0].1), "{} never passed", pair[0].0);
        };
        moves.inspect(audit).count()
    }
}
