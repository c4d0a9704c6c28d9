//! The one config that serves every door, and which version of it is in force.

mod accepted;
mod confine;
mod export;
pub mod grades;
mod guest;
mod listen;
mod project;
mod remote;
mod schema;
mod scope;
mod setup;
mod texts;

use std::path::PathBuf;

pub use accepted::Accepted;
pub use export::{Encoding, ExportConfig, endpoint};
pub use guest::{Enclosure, Guest};
pub use listen::{ListenConfig, Variable};
pub use project::{CONFIG_FILE, Project};
pub use remote::{OAuthConfig, remote_url};
pub use schema::{Config, MemoryConfig, Mode, Protect, Protocol, ServerConfig, ToolNames};
pub use scope::TaskScope;
pub use setup::{DEFAULT_LOG_ROOT, Setup};
pub use texts::Texts;

use super::document::DocumentError;
use super::files::FileError;
use super::home::NoHome;
use super::policy::Unverified;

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
    #[error("{}: {why}", .path.display())]
    Unverified { path: PathBuf, why: Unverified },
}
