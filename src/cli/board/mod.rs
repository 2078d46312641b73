//! `weir watch`: the live board. `model` is what it shows, `draw` how, and `session` has the terminal.

mod draw;
mod model;
mod session;

pub use session::run;
