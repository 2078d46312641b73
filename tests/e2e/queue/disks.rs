//! Disks that are full, read-only, or lose their power.

use std::path::Path;
use std::process::Command;

use super::support::*;
use crate::lab::{Lab, NOT_BROKEN};

/// A scratch folder whose `mount` is unmounted at the end.
struct Disk(tempfile::TempDir);

impl Disk {
    fn new(script: &str) -> Self {
        let disk = Self(tempfile::tempdir().unwrap());
        disk.run(&format!("mkdir mount; {script}"));
        disk
    }

    #[track_caller]
    fn run(&self, script: &str) {
        assert!(self.attempt(script), "{script}");
    }

    fn attempt(&self, script: &str) -> bool {
        Command::new("sh").args(["-ec", script]).current_dir(&self.0).status().unwrap().success()
    }

    fn lab(&self) -> Lab {
        Lab::within(&Path::join(self.0.path(), "mount"), "repo", &[])
    }
}

impl Drop for Disk {
    fn drop(&mut self) {
        self.attempt("umount --lazy mount");
    }
}

#[test]
#[ignore = "needs root, to mount"]
fn a_full_or_read_only_disk_blames_nobody() {
    let disk = Disk::new("mount -t tmpfs -o size=20m tmpfs mount");
    let lab = disk.lab();
    lab.check("if test -e fix.txt && test ! -e ~/roomy; then head -c 30000000 /dev/zero > big; fi");
    let tree = lab.work("fix", "good");
    disk.run("mount -o remount,ro mount");
    tree.weir("submit").code(1).says("Read-only");
    disk.run("mount -o remount,rw mount");
    assert!(!lab.repo.join(".git/weir").exists());
    let said = tree.weir("submit").code(1).stderr;
    assert!(said.contains("full") || said.contains("No space left"), "{said}");
    lab.root.write("home/roomy", "");
    assert_eq!(id(&submit(&tree, "", 0)), 1);
}

/// XFS can be stopped dead. Its log is written first, so names survive and unsynced contents do not.
#[test]
#[ignore = "needs root, to mount"]
fn what_has_landed_survives_a_power_cut() {
    for files in [1, 200] {
        let disk =
            Disk::new("truncate -s 400M image; mkfs.xfs -q image; mount -o loop image mount");
        let lab = disk.lab();
        lab.check(NOT_BROKEN);
        let tree = lab.worktree("fix");
        lab.repo.commit("meanwhile.txt", "good");
        disk.run("sync -f mount");
        (1..files).for_each(|n| tree.write(format!("more/{n}"), n.to_string()));
        tree.commit("fix.txt", "the only copy");
        submit(&tree, "", 0);
        disk.run("xfs_io -x -c 'shutdown -f' mount");
        weir_queue::harness::kill_marked("HOME", lab.root.join("home").str());
        disk.run(
            "umount --lazy mount; cp --sparse=always image after; mount -o loop,nouuid after mount",
        );
        assert_eq!(lab.repo.git(&["show", "main:fix.txt"]), "the only copy");
        lab.repo.sh("git rev-list --objects main | cut -d' ' -f1 | git pack-objects -q --stdout > /dev/null");
    }
}
