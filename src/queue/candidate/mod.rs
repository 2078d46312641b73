//! Builds candidates: the target plus some submissions, as a commit, without touching a checkout.

mod builder;
mod lineage;
mod merger;
mod message;

pub use builder::{Builder, Built, Work};
pub use lineage::{Lineage, Solo};
