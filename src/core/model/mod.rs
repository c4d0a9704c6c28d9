//! The vocabulary: ids, grades, findings and the records of the chain. Data, with no I/O.

pub mod belief;
pub mod calibration;
mod call;
pub mod chain;
mod context;
mod digest;
mod finding;
mod grade;
mod ids;
mod time;
mod tool;
mod trace;

pub use call::{Call, Fingerprint, Refusal, RefusalKind, Status};
pub use context::TraceContext;
pub use digest::Digest;
pub use finding::{Authority, Baseline, Effect, Finding, Stage};
pub use grade::{
    BlastRadius, Ceiling, DataSensitivity, Grade, Level, OutputTrust, Permission, Reversibility,
    SandboxProfile, Scope, ScopeLevel, Sensitivity,
};
pub use ids::{ActionId, ActorId, BadId, DecisionId, ProjectId, RequestId, ServerName, SessionId};
pub use time::Time;
pub use tool::{Pinnable, ToolName};
pub use trace::{Provenance, Sighting, Trace, Voucher};

/// Declares an enum that config, log and people all know by one word a variant. Variants are
/// ordered as written.
macro_rules! words {
    ($(#[$meta:meta])* $name:ident { $($(#[$variant_meta:meta])* $variant:ident = $word:literal),+ $(,)? }) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[derive(serde::Serialize, serde::Deserialize, schemars::JsonSchema)]
        $(#[$meta])*
        pub enum $name { $($(#[$variant_meta])* #[serde(rename = $word)] $variant),+ }

        impl $name {
            /// The word that this is written as.
            pub fn word(self) -> &'static str {
                match self { $(Self::$variant => $word),+ }
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.pad(self.word())
            }
        }
    };
}
pub(crate) use words;
