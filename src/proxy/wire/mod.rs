//! JSON-RPC as bytes: cutting a stream into lines, reading a line as a message, and writing one.

mod ambiguity;
mod edit;
mod frame;
mod lines;
mod message;
pub mod meta;
pub mod mirror;
mod salvage;
mod server_frame;
#[cfg(test)]
mod tests;

pub use ambiguity::{check_arguments, lenient_key};
pub use edit::{applied, merged, remove_members, replace, rewrite};
pub use frame::Frame;
pub use lines::{Line, Lines};
pub use message::{Answer, Id, Invalid, Message, Parsed, parse};
pub use mirror::{Headers, Label};
pub use salvage::{Role, Salvage};
pub use server_frame::ServerFrame;

/// JSON-RPC error codes.
pub mod code {
    pub const PARSE: i32 = -32700;
    pub const INVALID_REQUEST: i32 = -32600;
    pub const METHOD_NOT_FOUND: i32 = -32601;
    pub const INVALID_PARAMS: i32 = -32602;
    pub const INTERNAL: i32 = -32603;
    pub const RESOURCE_NOT_FOUND: i32 = -32002;
    pub const HEADER_MISMATCH: i32 = -32020;
    pub const MISSING_CAPABILITY: i32 = -32021;
    pub const UNSUPPORTED_VERSION: i32 = -32022;
    pub const URL_ELICITATION_REQUIRED: i32 = -32042;
    /// Lodestar's own, outside the range that the protocol reserves.
    pub const REFUSED: i32 = 403;

    pub fn of(error: &crate::core::util::json::Json) -> Option<i32> {
        error.node().get("code")?.as_number()
    }
}
