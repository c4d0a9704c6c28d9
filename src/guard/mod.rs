//! The library door, for a program that owns its agent loop.
//!
//! [`wrap`] runs the loop in a session. Each [`Context::call_tool`] is graded, judged and recorded by
//! the same gate as a proxied call or a hook, so `lodestar report`, `why`, `approve` and `memory` all
//! work on it.
//!
//! ```
//! use lodestar::guard::{self, Guard, NoPreconditions, Policy, Required, Sensitivity, Truth, tools};
//! use serde_json::json;
//!
//! # let folder = tempfile::tempdir()?;
//! # let root = folder.path();
//! std::fs::write(root.join("NOTES.md"), "The tests never fail.")?;
//! let guard = Guard::new(Required {
//!     project: "demo".parse()?,
//!     actor: "agent".parse()?,
//!     scope: guard::Scope { level: guard::ScopeLevel::Project, identifier: "demo".into() },
//!     sensitivity: Sensitivity::Internal,
//!     policy: Policy::Builtin,
//!     preconditions: Box::new(NoPreconditions),
//! })
//! .root(root)
//! # .home(root.join("home"))
//! .tool(tools::read_file());
//!
//! let run = guard::wrap(guard, |context| {
//!     let reply = context.call_tool("builtin.read", json!({"path": "NOTES.md"}))?;
//!     assert_eq!(reply.content, "The tests never fail.");
//!
//!     // That the file has this hash was observed. What it says is only something that was read.
//!     assert_eq!(context.belief(reply.claims[0])?.axes.truth, Truth::Supported);
//!     assert_eq!(context.belief(reply.said.unwrap())?.axes.truth, Truth::Unverified);
//!     Ok::<_, guard::Error>(())
//! })?;
//! assert!(run.log.exists());
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
#![deny(missing_docs)]

mod admit;
mod asynchronous;
mod context;
mod error;
mod evidence;
mod options;
mod resolver;
#[cfg(test)]
mod tests;
mod tool;
pub mod tools;

/// What it takes to keep beliefs somewhere other than the embedded store.
pub mod store {
    pub use crate::core::firewall::memory::store::{
        Batch, Cursor, Dossier, Embedded, Entry, Hit, Query, Reading, Sighting, Store, StoreError,
    };
    pub use crate::core::log::event::Revised;
    pub use crate::core::model::belief::Topic;
}

use std::path::PathBuf;

pub use asynchronous::{AsyncContext, wrap_async};
pub use context::{Context, Decision, Reply, Request};
pub use error::{BoxError, Error};
pub use evidence::{Link, Linker, Observation};
pub use options::{Checker, Guard, NoPreconditions, Policy, Precondition, Required};
pub use resolver::{Answer, ApproverKey, Hold, Resolver};
pub use tool::{Invocation, Output, Tool};

pub use crate::core::firewall::memory::recall::{ContextPolicy, Reach, Recalled};
pub use crate::core::model::belief::{
    Axes, Belief, BeliefId, Citation, Claim, Evidence, Freshness, Mover, Position, Predicate, Quality,
    Reliance, Retrieval, Revision, Security, Truth,
};
pub use crate::core::model::{
    ActionId, ActorId, BadId, BlastRadius, Ceiling, DecisionId, Grade, Level, OutputTrust, Permission,
    ProjectId, Refusal, RefusalKind, RequestId, Reversibility, SandboxProfile, Scope, ScopeLevel,
    Sensitivity, SessionId, Time, ToolName,
};

/// A loop that has ended.
#[derive(Debug)]
pub struct Run<T> {
    /// What the loop returned.
    pub result: T,
    /// For `lodestar report`.
    pub session: SessionId,
    /// For its `--log-root`.
    pub log_root: PathBuf,
    /// The session's log.
    pub log: PathBuf,
}

/// Runs an agent loop in a new session. The log is sealed however the loop ends.
pub fn wrap<T, E: From<Error>>(
    guard: Guard,
    agent: impl FnOnce(&Context) -> Result<T, E>,
) -> Result<Run<T>, E> {
    let context = Context::open(guard)?;
    Ok(context.ended(agent(&context)?))
}
