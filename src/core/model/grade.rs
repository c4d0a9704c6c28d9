//! How much harm a tool can do, as its operator rates it.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::core::util::words;

/// What the operator, or Lodestar's shipped data, says of a tool. Never taken from its server.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Grade {
    /// The rung on the ladder, 0 to 5.
    #[serde(rename = "required_trust_level")]
    pub level: Level,
    /// Whether a call can be undone.
    pub reversibility: Reversibility,
    /// How far its effects reach.
    #[serde(default)]
    pub blast_radius: BlastRadius,
    /// What it needs to be able to do.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub permissions: Vec<Permission>,
    /// What it may reach when it is confined.
    pub sandbox: SandboxProfile,
    /// Whether results can carry a third party's text.
    #[serde(default, skip_serializing_if = "OutputTrust::is_untrusted")]
    pub output: OutputTrust,
    /// Whether a call can destroy data.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub destructive: bool,
    /// The arguments that say whom or what a call acts on, instead of those inferred.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub targets: Option<Vec<String>>,
    /// The arguments that are free text, instead of those inferred.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub prose: Option<Vec<String>>,
}

impl Grade {
    /// A level with its usual companions.
    pub fn usual(level: Level) -> Self {
        use {BlastRadius as B, Permission as P, Reversibility as R, SandboxProfile as S};
        let (reversibility, blast_radius, permission, sandbox) = match level {
            Level::L0 | Level::L1 => (R::Reversible, B::Itself, P::FsRead, S::Read),
            Level::L2 => (R::Reversible, B::Session, P::FsWrite, S::WriteIsolated),
            Level::L3 => (R::Compensable, B::Project, P::FsWrite, S::WriteLocal),
            Level::L4 | Level::L5 => (R::Irreversible, B::External, P::NetworkEgress, S::ControlledNetwork),
        };
        Self {
            level,
            reversibility,
            blast_radius,
            permissions: vec![permission],
            sandbox,
            output: OutputTrust::Untrusted,
            destructive: false,
            targets: None,
            prose: None,
        }
    }

    /// What a tool that nobody graded is taken to be.
    pub fn ungraded() -> Self {
        use Permission as P;
        Self {
            level: Level::L3,
            permissions: vec![P::FsRead, P::FsWrite, P::ShellExec, P::NetworkEgress],
            sandbox: SandboxProfile::ControlledShell,
            ..Self::usual(Level::L4)
        }
    }

    /// Whether a call's arguments can leave the project.
    pub fn reaches_outside(&self) -> bool {
        self.blast_radius == BlastRadius::External || self.permissions.contains(&Permission::NetworkEgress)
    }

    /// Whether a call can change this machine's files, named or not.
    pub(crate) fn changes_files(&self) -> bool {
        (self.level >= Level::L2 && self.permissions.is_empty())
            || self.permissions.iter().any(|p| matches!(p, Permission::FsWrite | Permission::ShellExec))
    }

    /// Whether a call can change the files that it names.
    pub fn may_write(&self) -> bool {
        self.level >= Level::L2
            || self.destructive
            || self.permissions.iter().any(|p| matches!(p, Permission::FsWrite | Permission::ShellExec))
    }
}

/// The ladder.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "i64", into = "u8")]
#[schemars(with = "u8", extend("minimum" = 0, "maximum" = 5))]
pub enum Level {
    /// Observes.
    L0,
    /// Suggests.
    L1,
    /// Makes an isolated artifact.
    L2,
    /// Makes a local change that can be undone.
    L3,
    /// Acts on something external or shared. Always needs a signature.
    L4,
    /// Prohibited.
    L5,
}

impl TryFrom<i64> for Level {
    type Error = String;

    fn try_from(number: i64) -> Result<Self, String> {
        [Self::L0, Self::L1, Self::L2, Self::L3, Self::L4, Self::L5]
            .into_iter()
            .find(|level| *level as i64 == number)
            .ok_or_else(|| format!("there is no level {number}: use 0 (observe) to 5 (prohibited)"))
    }
}

impl From<Level> for u8 {
    fn from(level: Level) -> Self {
        level as Self
    }
}

impl fmt::Display for Level {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "L{}", u8::from(*self))
    }
}

/// The highest level that runs unasked. L4 and L5 have no such value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "i64")]
#[schemars(with = "u8", extend("minimum" = 0, "maximum" = 3))]
pub struct Ceiling(Level);

impl Ceiling {
    /// L0 to L3.
    pub fn level(self) -> Level {
        self.0
    }
}

impl Default for Ceiling {
    fn default() -> Self {
        Self(Level::L2)
    }
}

impl TryFrom<i64> for Ceiling {
    type Error = String;

    fn try_from(number: i64) -> Result<Self, String> {
        Level::try_from(number).ok().filter(|level| *level <= Level::L3).map(Self).ok_or_else(|| {
            format!("auto_approve_ceiling cannot be {number}: use 0 to 3, since L4 always needs a signature")
        })
    }
}

words!(
    /// Whether a call can be undone.
    Reversibility {
        /// It can, and leaves no trace.
        Reversible = "reversible",
        /// Another call can make up for it.
        Compensable = "compensable",
        /// It cannot.
        Irreversible = "irreversible",
    }
);
words!(
    /// How far a call's effects reach.
    #[derive(Default)]
    BlastRadius {
        /// No further than its own result.
        #[default]
        Itself = "self",
        /// To what the session has made.
        Session = "session",
        /// To the project's files.
        Project = "project",
        /// Outside the project.
        External = "external",
    }
);
words!(
    /// Something that a tool needs to be able to do.
    Permission {
        /// Read files.
        FsRead = "fs.read",
        /// Change files.
        FsWrite = "fs.write",
        /// Run programs.
        ShellExec = "shell.exec",
        /// Reach the network.
        NetworkEgress = "network.egress",
        /// Sign with a key.
        SecretSign = "secret.sign",
    }
);
words!(
    /// What a tool may reach when it is confined.
    SandboxProfile {
        /// It only reads.
        Read = "read",
        /// It writes scratch files.
        WriteIsolated = "write-isolated",
        /// It writes in the project.
        WriteLocal = "write-local",
        /// It runs programs.
        ControlledShell = "controlled-shell",
        /// It reaches the network.
        ControlledNetwork = "controlled-network",
    }
);
words!(
    /// Whether a tool's results can carry a third party's text.
    #[derive(Default)]
    OutputTrust {
        /// They can.
        #[default]
        Untrusted = "untrusted",
        /// They cannot, so they vouch for what they name.
        Trusted = "trusted",
    }
);
words!(
    /// Who may see something, from the widest circle to the narrowest.
    #[derive(Default)]
    Sensitivity {
        /// Anyone.
        Public = "public",
        /// The organisation.
        #[default]
        Internal = "internal",
        /// Those who need it.
        Confidential = "confidential",
        /// As few as can be.
        Secret = "secret",
    }
);
words!(
    /// The coarser scale that policy rules match on.
    DataSensitivity { Public = "public", Private = "private", Secret = "secret" }
);
words!(
    /// How wide a scope is.
    ScopeLevel {
        /// Everything.
        Global = "global",
        /// One organisation.
        Organization = "organization",
        /// One person.
        User = "user",
        /// One project.
        Project = "project",
        /// One repository.
        Repo = "repo",
        /// One session.
        Session = "session",
    }
);

impl Sensitivity {
    /// From the lowest.
    pub const ALL: [Self; 4] = [Self::Public, Self::Internal, Self::Confidential, Self::Secret];
}

impl OutputTrust {
    pub(crate) fn is_untrusted(&self) -> bool {
        *self == Self::Untrusted
    }
}

impl From<Sensitivity> for DataSensitivity {
    fn from(sensitivity: Sensitivity) -> Self {
        match sensitivity {
            Sensitivity::Public => Self::Public,
            Sensitivity::Internal | Sensitivity::Confidential => Self::Private,
            Sensitivity::Secret => Self::Secret,
        }
    }
}

/// What an action or a claim belongs to. Scopes are equal or not; they do not nest.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Scope {
    /// How wide it is.
    pub level: ScopeLevel,
    /// Which one of that level.
    pub identifier: String,
}

impl fmt::Display for Scope {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.level, self.identifier)
    }
}
