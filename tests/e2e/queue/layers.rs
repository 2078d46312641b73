//! The rules of the architecture, held against the source.

use std::path::Path;

/// Each layer, from the top, with the layers that it may import.
const LAYERS: [(&str, &[&str]); 7] = [
    ("cli", &["setup", "driver", "worktree", "queue", "git", "base"]),
    ("setup", &["driver", "worktree", "queue", "git", "base"]),
    ("driver", &["worktree", "queue", "git", "base"]),
    ("worktree", &["git", "base"]),
    ("queue", &["git", "base"]),
    ("git", &["base"]),
    ("base", &[]),
];

fn sources(layer: &str) -> Vec<(String, String)> {
    let files =
        walkdir::WalkDir::new(Path::new(env!("CARGO_MANIFEST_DIR")).join("src").join(layer))
            .into_iter();
    let files = files.map(Result::unwrap).filter(|entry| entry.file_type().is_file());
    files
        .map(|file| {
            (file.path().display().to_string(), std::fs::read_to_string(file.path()).unwrap())
        })
        .collect()
}

#[test]
fn imports_point_down_only() {
    for (layer, allowed) in LAYERS.into_iter().skip(1) {
        for (file, source) in sources(layer) {
            for rest in source.split("crate::").skip(1) {
                let imported: String =
                    rest.chars().take_while(|c| c.is_alphanumeric() || *c == '_').collect();
                assert!(
                    imported == layer || allowed.contains(&imported.as_str()),
                    "{file} imports `{imported}`"
                );
            }
            assert!(!source.contains("super::super"), "{file} may reach out of its layer");
        }
    }
}

#[test]
fn the_core_names_no_worktree_tool_and_no_way_to_remove_one() {
    for (file, source) in sources("queue") {
        let source = source.to_lowercase();
        for name in [
            "worktrunk",
            "riftri",
            "loop-worktree",
            "wt remove",
            "wt-submit",
            "worktree remove",
            "worktree prune",
        ] {
            assert!(!source.contains(name), "{file} names `{name}`");
        }
    }
}

#[test]
fn only_the_git_layer_spawns_git() {
    for (file, source) in LAYERS
        .into_iter()
        .filter(|(layer, _)| *layer != "git")
        .flat_map(|(layer, _)| sources(layer))
    {
        assert!(
            !source.contains("command(\"git\")") && !source.contains("Command::new(\"git\")"),
            "{file} spawns git"
        );
    }
}
