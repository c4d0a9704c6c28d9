//! The door for MCP: one endpoint for the agent, any number of servers behind it.
//!
//! [`relay`] is the protocol and does no I/O of its own; one loop drives it, between a
//! door, [`stdio`] or [`listen`], and a link to each server.

mod confine;
mod driver;
pub mod environment;
pub mod handshake;
mod launch;
mod link;
pub mod listen;
mod names;
pub mod oauth;
mod pages;
mod pipes;
mod probe;
mod reactor;
pub mod relay;
pub mod remote;
pub mod stdio;
mod survey;
mod watched;
pub mod wire;

pub use driver::ServeError;
pub use environment::{kept_back, with_variables};
pub use launch::{Launch, wrapped_server};
pub use names::shown_name;
pub use reactor::Reactor;
pub use survey::list_tools;
