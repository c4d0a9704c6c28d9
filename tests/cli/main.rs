//! Tests of the `lodestar` binary, from outside.
#![allow(
    clippy::unwrap_used,
    clippy::expect_used,
    clippy::indexing_slicing,
    clippy::panic,
    reason = "a test's helpers fail by panicking"
)]

mod account;
mod agents;
mod approve;
mod bound;
mod browser;
mod client;
mod demo;
#[cfg(target_os = "linux")]
mod effects;
mod export;
mod family;
mod faults;
mod formats;
mod generated;
#[cfg(target_os = "linux")]
mod git;
#[cfg(target_os = "linux")]
mod grammar;
mod harness;
mod hooks;
mod init;
mod layers;
mod listen;
mod log;
mod manual;
mod memory;
mod mock;
mod packs;
mod passkey;
mod pins;
mod policy;
mod proxy;
mod prune;
mod remote;
mod report;
mod rig;
mod runtime;
#[cfg(target_os = "linux")]
mod sandbox;
mod scanning;
mod shells;
mod standing;
mod team;
mod terminal;
mod undo;
mod view;
mod watch;
mod work;
