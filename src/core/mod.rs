//! What every door shares. Nothing here knows of MCP, hooks or terminals.

pub mod access;
pub mod agent_wall;
pub mod approval;
pub mod arguments;
pub mod config;
pub mod document;
pub mod files;
pub mod firewall;
pub mod gate;
pub mod git;
pub mod home;
pub mod hosts;
pub mod http;
pub mod json;
pub mod lineage;
pub mod log;
pub mod model;
pub mod paths;
pub mod pattern;
pub mod pins;
pub mod policy;
pub mod process;
pub mod prune;
pub mod replay;
pub mod repository;
pub mod sandbox;
pub mod scan;
pub mod session;
pub mod shell;
pub mod signing;
pub mod state;
pub mod stop;
pub mod task;
pub mod team;
pub mod text;

#[cfg(test)]
pub(crate) mod testing;
