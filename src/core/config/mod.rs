//! The configs that serve every door: the user's and the project's, and which version of each is in force.

mod accepted;
pub mod agent_wall;
mod confine;
mod exempt;
mod export;
pub mod grades;
mod guest;
mod identity;
mod layer;
mod listen;
mod logs;
mod merge;
pub mod packs;
mod persistence;
mod project;
mod remote;
mod sandbox;
mod schema;
mod scope;
mod services;
mod setup;
mod texts;
mod undo;

use std::path::PathBuf;

pub use accepted::Accepted;
pub use exempt::Exemption;
pub use export::{Encoding, ExportConfig, endpoint};
pub use guest::{Enclosure, Guest};
pub use identity::{Identity, ProjectRecord, birth};
pub use layer::LayerKind;
pub use listen::{ListenConfig, Variable};
pub use logs::LogsConfig;
pub use persistence::{Enrolled, Persistence, Postgres, TeamClient, TeamFault, TrustedHost};
pub use project::{CONFIG_FILE, PROJECT_LOG_ROOT, Project};
pub use remote::{OAuthConfig, remote_url};
pub use sandbox::{Reach, SandboxConfig, Size, variable_name};
pub use schema::{Config, MemoryConfig, Mode, Protect, Protocol, ServerConfig, ToolNames};
pub use scope::TaskScope;
pub use services::{BaseUrl, CredentialConfig, Service};
pub use setup::Setup;
pub use texts::{Texts, users_approvers};
pub use undo::UndoConfig;

use super::home::NoHome;
use super::policy::Unverified;
use super::util::document::DocumentError;
use super::util::files::FileError;

#[derive(Debug, thiserror::Error)]
pub enum ConfigError {
    #[error(transparent)]
    Document(#[from] DocumentError),
    #[error(transparent)]
    File(#[from] FileError),
    #[error(transparent)]
    NoHome(#[from] NoHome),
    #[error("{} has not been accepted; a person reads and accepts it with `lodestar policy trust --config {}`", .0.display(), .0.display())]
    NotAccepted(PathBuf),
    #[error("{} is an earlier policy than the one last in force; a person goes back to it with `lodestar policy trust --config {}`", .policy.display(), .config.display())]
    Replaced { policy: PathBuf, config: PathBuf },
    #[error("the pack `{name}` is damaged: {why}; a person {way}")]
    DamagedPack { name: String, why: String, way: String },
    #[error("{}: {why}", .path.display())]
    Unverified { path: PathBuf, why: Unverified },
}
