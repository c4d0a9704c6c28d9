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

mod executable;
mod first_party;
pub(crate) mod incident;
pub(crate) mod junit;
mod manifest;
pub(crate) mod pack;
mod probe;
pub(crate) mod runner;
pub(crate) mod scaffold;
mod scenario;

pub use probe::{Outcome, Probe, Status, main};
