//! The core and the driver.

mod bad_input;
mod checkout;
mod checks;
mod crashes;
mod disks;
mod evidence;
mod fleet;
mod guards;
mod layers;
mod ordering;
mod processes;
mod profiles;
mod repositories;
mod stacks;
mod store;
mod strategies;
mod support;
mod table;
