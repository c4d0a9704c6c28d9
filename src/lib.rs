//! Lodestar stands between an AI agent and its tools. Every action is graded, judged and recorded
//! before it runs, and risky ones wait for a person's signature.
//!
//! [`guard`] is for a program that owns its agent loop, and [`harness`] for a probe written in Rust.

// `internals` makes much of the inside reachable, which hides dead code and undocumented items from
// the compiler. CI also checks the library without it.
#![cfg_attr(public_only, deny(missing_docs))]

mod net;
mod prune;
mod replay;
mod sandbox;
mod setup;
mod task;
mod team;
mod commands;
mod core;
mod export;
pub mod guard;
pub mod harness;
mod hooks;
#[cfg(not(public_only))]
#[doc(hidden)]
pub mod internals;
mod proxy;
mod report;
mod view;
mod work;

#[doc(hidden)]
pub use commands::main;
