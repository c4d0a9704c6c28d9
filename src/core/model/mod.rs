//! The vocabulary: ids, grades, findings and the records of the chain. Data, with no I/O.

pub mod belief;
pub mod calibration;
mod call;
pub mod chain;
mod context;
mod door;
mod finding;
mod grade;
pub mod hosts;
mod ids;
mod time;
mod tool;
mod trace;

pub use super::util::digest::Digest;
pub use call::{Call, Fingerprint, Forecast, Handling, Outlook, Refusal, RefusalKind, Status};
pub use context::TraceContext;
pub use door::Door;
pub use finding::{Authority, Baseline, BuiltinRule, Effect, Finding, Stage};
pub use grade::{
    BlastRadius, Ceiling, DataSensitivity, Grade, Level, OutputTrust, Permission, Reversibility,
    SandboxProfile, Scope, ScopeLevel, Sensitivity,
};
pub use ids::{ActionId, ActorId, BadId, DecisionId, ProjectId, RequestId, ServerName, SessionId};
pub use time::Time;
pub use tool::{EffectTool, Pinnable, ToolName};
pub use trace::{Provenance, Sighting, Trace, Voucher};
