//! What people and agents read, and the commands that set weir up and watch it.

mod board;
mod demo;
mod doctor;
mod harness;
mod init;
mod presets;
mod protect;
mod reference;
mod status;
mod support;
mod tail;
mod verdicts;
