//! The clients' own settings: where they are, and how hooks and servers stand in them.

mod app;
mod file;
mod jsonc;
mod known;
mod plugins;
mod remote;
mod review;
mod servers;
mod toml;

pub use app::{App, desktop_home, distinct, find_program, opencode_folders, opencode_home};
pub use file::{SettingsFile, read_text};
pub use known::{KnownServer, known_servers, ungraded_servers};
pub use plugins::Plugin;
pub use remote::RemoteEntry;
pub use review::Review;
pub use servers::{
    Entry, Proxy, Source, claude_code_scope, remote_servers, sources, sources_from, users_sources,
};
