//! What every door shares. Nothing here knows of MCP, hooks or terminals.

pub mod document;
pub mod json;
pub mod model;
pub mod paths;
pub mod scan;
pub mod text;

#[cfg(test)]
pub(crate) mod testing;
