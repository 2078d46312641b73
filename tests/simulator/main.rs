//! Holds the planner to the core's promises, in simulated time.
//!
//! The simulator audits every landing and every verdict by itself, so each test here also
//! asserts that no unchecked tree lands and that nobody is blamed without evidence.

mod evidence;
mod promises;
mod scenarios;
mod sim;
mod speed;
