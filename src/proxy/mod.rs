//! The door for MCP: one endpoint for the agent, any number of servers behind it.
//!
//! [`relay`] is the protocol and does no I/O of its own; [`stdio`] drives it over pipes.

pub mod environment;
mod handshake;
mod launch;
mod names;
mod pages;
pub mod relay;
pub mod stdio;
mod survey;
pub mod wire;

pub use launch::{Launch, wrapped_server};
pub use names::shown_name;
pub use survey::{SurveyError, list_tools};
