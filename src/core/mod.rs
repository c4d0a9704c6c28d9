//! The trusted decision path, and nothing else. It knows nothing of MCP, hooks, terminals, the network,
//! databases or the kernel's sandbox.

pub mod approval;
pub mod config;
pub mod firewall;
pub mod gate;
pub mod home;
pub mod log;
pub mod model;
pub mod policy;
pub mod scan;
pub mod session;
pub mod shell;
pub mod util;

#[cfg(test)]
pub(crate) mod testing;
