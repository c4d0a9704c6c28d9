//! Putting Lodestar in front of a user's clients, and checking that it is there.

pub mod doctor;
pub mod install;
