//! The examples and links of the README and the docs.

use std::path::Path;

use crate::lab::Lab;

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

fn blocks(page: &str, language: &str) -> Vec<String> {
    let text = std::fs::read_to_string(Path::new(ROOT).join(page)).unwrap();
    let fence = format!("```{language}\n");
    text.split(&fence).skip(1).map(|rest| rest.split_once("```").unwrap().0.into()).collect()
}

#[test]
fn the_readmes_commands_land_a_change() {
    let lab = Lab::without_policy();
    lab.repo.commit("Makefile", "test:\n\ttrue\n");
    lab.script("bin/make", "test \"$1\" = test");
    // Cargo's are run by CI, outside the tests.
    let mut script = blocks("README.md", "sh");
    script.retain(|block| !block.starts_with("cargo "));
    lab.repo.sh(&script.concat());
    assert_eq!(lab.repo.read("NOTES.md"), "Fixed.\n");
    assert!(!lab.root.join("fix-typo").exists());
}

#[test]
fn the_example_policy_and_profile_are_valid() {
    let lab = Lab::without_policy();
    lab.policy(&blocks("docs/policy.md", "toml")[0]);
    lab.root.write(
        "home/.config/weir/profiles/worktree/mine.toml",
        &blocks("docs/profiles.md", "toml")[0],
    );
    let tree = lab.work("fix", "good");
    lab.repo.weir("pause").code(0);
    tree.weir("submit --profile mine --no-wait").code(0);
}

#[test]
fn every_link_leads_somewhere() {
    let pages = ["README.md", "docs", "adr"]
        .into_iter()
        .flat_map(|top| walkdir::WalkDir::new(Path::new(ROOT).join(top)));
    for page in pages
        .map(|page| page.unwrap().into_path())
        .filter(|page| page.extension() == Some("md".as_ref()))
    {
        for rest in std::fs::read_to_string(&page).unwrap().split("](").skip(1) {
            let target = rest.split([')', '#']).next().unwrap();
            assert!(
                target.contains("://") || page.with_file_name(target).exists(),
                "{page:?} links to {target}"
            );
        }
    }
}
