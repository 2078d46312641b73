//! The messages of the commits that weir writes.

use bstr::{BString, ByteSlice, ByteVec};

use crate::git::Commit;
use crate::queue::Offer;

/// A merge commit's message, which names the branch and what its head says.
pub fn for_merge(offer: &Offer, given: Option<&str>) -> BString {
    match (given, &offer.branch) {
        (Some(given), _) => format!("{}\n", given.trim_end()),
        (None, Some(branch)) => format!("Merge {branch}: {}\n", offer.subject),
        (None, None) => format!("Merge {}: {}\n", offer.head.short(), offer.subject),
    }
    .into()
}

/// A squashed commit's message: the given one, then every commit's own, then the further authors.
pub fn for_squash(commits: &[&Commit], given: Option<&str>) -> BString {
    let paragraphs = given
        .map(str::as_bytes)
        .into_iter()
        .chain(commits.iter().map(|commit| commit.message.as_slice()));
    let mut message = BString::from(bstr::join("\n\n", paragraphs.map(<[u8]>::trim_ascii_end)));
    let mut credited: Vec<_> =
        commits.first().map(|first| &first.author.email).into_iter().collect();
    for author in commits.iter().map(|commit| &commit.author) {
        if !credited.contains(&&author.email) {
            message.push_str(if credited.len() == 1 { "\n\n" } else { "\n" });
            message.push_str(
                [b"Co-authored-by: ", author.name.as_bytes(), b" <", author.email.as_bytes(), b">"]
                    .concat(),
            );
            credited.push(&author.email);
        }
    }
    message.push(b'\n');
    message
}
