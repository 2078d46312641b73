//! The worktree tool: makes worktrees cheaply, keeps their manifest, and removes them safely.
//!
//! | job | modules |
//! | --- | --- |
//! | create | `create` checks a request, `build` has the steps, `fill` and `furnish` bring the files |
//! | remove | `plan` and `safety` decide, `remove` has the steps; `kept`, `outside`, `sift` and `restore` keep the undo |
//! | be cheap | `store`, `recipe`, `restock`, `clone`, `compact`, `usage`, `extents` |
//! | serve other programs | `exec`, `shim` |
//! | keep order | `manifest`, `registry`, `journal`, `repair`, `sweep`, `gc`, `list` |

mod build;
mod clone;
mod compact;
mod create;
mod exec;
mod extents;
mod files;
mod fill;
mod furnish;
mod gc;
mod hooks;
mod ignored;
mod jobs;
mod journal;
mod kept;
mod list;
mod manifest;
mod outside;
mod plan;
mod readiness;
mod recipe;
mod registry;
mod remove;
mod repair;
mod restock;
mod restore;
mod safety;
mod shim;
mod sift;
mod store;
mod sweep;
mod tool;
mod usage;

pub use build::{Created, Warmth};
pub use compact::Compaction;
pub use create::{OnBranch, Request, RunId, Site};
pub use exec::{Interception, exec};
pub use fill::Method;
pub use gc::Collection;
pub use jobs::run_job;
pub use kept::is_removed_folder;
pub use list::Listed;
pub use manifest::{Attempt, AttemptStatus};
pub use outside::Variables;
pub use plan::Force;
pub use readiness::{Readiness, ReadinessStatus};
pub use remove::{Removed, Remover};
pub use repair::{Outcome, Repair};
pub use restore::{Restorable, Restored};
pub use sweep::{Mode, Selection, Skipped, Sweep};
pub use tool::{Settings, Standing, Tenancy, Tool};
