//! Lodestar stands between an AI agent and its tools. Every action is graded, judged and recorded
//! before it runs, and risky ones wait for a person's signature.

#[doc(hidden)]
pub mod bridge;
#[doc(hidden)]
pub mod commands;
#[doc(hidden)]
pub mod core;
#[doc(hidden)]
pub mod export;
pub mod guard;
pub mod harness;
#[doc(hidden)]
pub mod hooks;
#[doc(hidden)]
pub mod proxy;
#[doc(hidden)]
pub mod report;
#[doc(hidden)]
pub mod view;
#[doc(hidden)]
pub mod work;
