//! Decides what to check, land and blame next.
