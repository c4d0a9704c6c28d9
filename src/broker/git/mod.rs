//! Git from inside a sandbox.

mod remotes;

pub use remotes::Remotes;
