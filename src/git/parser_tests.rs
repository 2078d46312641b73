//! Property tests of the parsers of git's output: any name comes through whole, and no output makes them panic.

use proptest::prelude::*;

use super::{Branch, Commit, Config, Mode, Oid, StatusEntry, trees, worktrees};
use crate::base::text::path_of;

const ID: &str = "0123456789abcdef0123456789abcdef01234567";

/// Any bytes but NUL: newlines, tabs, control characters and what is not UTF-8.
fn name() -> impl Strategy<Value = Vec<u8>> {
    prop::collection::vec(prop_oneof![1u8.., prop::sample::select(&b" \t\n:<>"[..])], 1..30)
}

fn listing(names: &[Vec<u8>], before: &str) -> Vec<u8> {
    names.iter().flat_map(|name| [before.as_bytes(), name, b"\0"].concat()).collect()
}

proptest! {
    #![proptest_config(crate::base::config::seeded())]

    #[test]
    fn any_path_comes_through(names in prop::collection::vec(name(), 0..4)) {
        let paths: Vec<_> = names.iter().map(|name| path_of(name).as_os_str()).collect();

        let status = StatusEntry::parse_all(&listing(&names, "?? ")).unwrap();
        prop_assert_eq!(&status.iter().map(|entry| entry.path.as_os_str()).collect::<Vec<_>>(), &paths);

        let tree = trees::parse_tree(&listing(&names, &format!("100755 blob {ID}\t"))).unwrap();
        prop_assert_eq!(&tree.iter().map(|entry| entry.path.as_os_str()).collect::<Vec<_>>(), &paths);

        let added = format!(":000000 120000 {} {ID} A\0", "0".repeat(40));
        let diff = trees::parse_diff(&listing(&names, &added)).unwrap();
        prop_assert_eq!(&diff.iter().map(|change| change.path.as_os_str()).collect::<Vec<_>>(), &paths);
        let link = Some((Mode::Link, Oid::parse(ID.as_bytes()).unwrap()));
        prop_assert!(diff.iter().all(|change| change.old.is_none() && change.new == link));
    }

    #[test]
    fn any_worktree_and_branch_come_through(path in name(), branch in name(), reason in name()) {
        let fields = [listing(std::slice::from_ref(&path), "worktree "), listing(std::slice::from_ref(&branch), "branch refs/heads/"), listing(&[reason], "locked ")];
        let listed = worktrees::parse(&[&fields.concat()[..], b"\0"].concat().repeat(2)).unwrap();
        prop_assert_eq!(listed.len(), 2);
        prop_assert_eq!(listed[1].path.as_os_str(), path_of(&path).as_os_str());
        prop_assert_eq!((&listed[1].branch, listed[1].locked), (&Some(Branch::new(path_of(&branch))), true));
    }

    #[test]
    fn the_last_value_of_a_setting_counts(values in prop::collection::vec(name(), 1..4)) {
        let config = Config::parse(&listing(&values, "weir.target\n"));
        prop_assert_eq!(config.get("weir.target"), values.last().map(Vec::as_slice));
    }

    #[test]
    fn a_message_is_never_taken_for_a_header(message in name(), author in "[^<>\n\0]{0,12}") {
        let message = [format!("parent {ID}\n\n").as_bytes(), &message].concat();
        let head = format!("tree {ID}\nauthor {author} <a@example.com> 1 +0000\ngpgsig x\n parent {ID}\n\n");
        let commit = Commit::parse(&[head.as_bytes(), &message].concat()).unwrap();
        prop_assert!(commit.parents.is_empty());
        prop_assert_eq!((&commit.message[..], &commit.author.name[..]), (&message[..], author.trim_ascii().as_bytes()));
    }

    #[test]
    fn garbage_is_an_error(garbage in name()) {
        let garbage = [b"!!!", &garbage[..]].concat();
        prop_assert!(StatusEntry::parse_all(&garbage).is_err() && Commit::parse(&garbage).is_err() && Oid::parse(&garbage).is_err());
        prop_assert!(trees::parse_tree(&garbage).is_err() && trees::parse_diff(&garbage).is_err());
    }
}
