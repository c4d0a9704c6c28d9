//! Lodestar stands between an AI agent and its tools. Every action is graded, judged and recorded
//! before it runs, and risky ones wait for a person's signature.
//!
//! [`guard`] is for a program that owns its agent loop, and [`harness`] for a probe written in Rust.

// `internals` makes much of the inside reachable, which hides dead code and undocumented items from
// the compiler. CI also checks the library without it.
#![cfg_attr(public_only, deny(missing_docs))]
#![cfg_attr(
    not(feature = "cli"),
    allow(dead_code, unused_imports, reason = "the core also serves the other doors")
)]

#[cfg(feature = "cli")]
mod broker;
#[cfg(feature = "cli")]
mod commands;
mod core;
#[cfg(feature = "cli")]
mod export;
pub mod guard;
pub mod harness;
#[cfg(feature = "cli")]
mod hooks;
#[cfg(feature = "cli")]
mod host;
#[cfg(all(feature = "cli", not(public_only)))]
#[doc(hidden)]
pub mod internals;
#[cfg(feature = "cli")]
mod net;
#[cfg(feature = "cli")]
mod packs;
#[cfg(feature = "cli")]
mod proxy;
#[cfg(feature = "cli")]
mod prune;
#[cfg(feature = "cli")]
mod replay;
#[cfg(feature = "cli")]
mod report;
#[cfg(feature = "cli")]
mod runtime;
#[cfg(feature = "cli")]
mod sandbox;
#[cfg(feature = "cli")]
mod setup;
#[cfg(feature = "cli")]
mod task;
#[cfg(feature = "cli")]
mod team;
mod undo;
#[cfg(feature = "cli")]
mod view;
#[cfg(feature = "cli")]
mod work;

#[cfg(feature = "cli")]
#[doc(hidden)]
pub use commands::main;
