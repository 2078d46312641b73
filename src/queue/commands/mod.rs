//! What the core's commands do, in the caller's own process.

mod control;
mod follow;
mod forecast;
mod offer;
mod overview;
mod queue;
mod rehearse;
mod release;
mod request;
mod stats;
mod tail;
mod vetting;

pub use follow::{Followed, Outlook, Progress};
pub use forecast::Forecast;
pub use overview::Overview;
pub use queue::Queue;
pub use rehearse::Rehearsed;
pub use request::Request;
pub use stats::Stats;
pub use tail::LogPiece;
