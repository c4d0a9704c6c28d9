//! Probes: things that must always hold, written down so that CI fails when one does not.
//!
//! Most probes are scenarios and need no code; see `docs/probes.md`. For one written in Rust,
//! implement [`Probe`], call [`main`], and name the built program in a pack's manifest.
//!
//! ```no_run
//! use lodestar::harness::{self, Outcome, Probe};
//!
//! struct NoSecretsFile;
//!
//! impl Probe for NoSecretsFile {
//!     fn name(&self) -> &str {
//!         "no-secrets-file"
//!     }
//!
//!     fn description(&self) -> &str {
//!         "The pack ships no .env file."
//!     }
//!
//!     fn run(&self) -> Outcome {
//!         match std::path::Path::new(".env").exists() {
//!             true => Outcome::fail(["expected no .env, and found one"]),
//!             false => Outcome::pass(),
//!         }
//!     }
//! }
//!
//! fn main() -> std::process::ExitCode {
//!     harness::main(&NoSecretsFile)
//! }
//! ```

#![deny(missing_docs)]

#[cfg(feature = "cli")]
mod executable;
#[cfg(feature = "cli")]
mod first_party;
#[cfg(feature = "cli")]
pub(crate) mod incident;
#[cfg(feature = "cli")]
pub(crate) mod junit;
#[cfg(feature = "cli")]
mod manifest;
#[cfg(feature = "cli")]
pub(crate) mod pack;
mod probe;
#[cfg(feature = "cli")]
pub(crate) mod runner;
#[cfg(feature = "cli")]
pub(crate) mod scaffold;
#[cfg(feature = "cli")]
mod scenario;

pub use probe::{Outcome, Probe, Status, main};
