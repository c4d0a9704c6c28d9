//! The options that open a sandbox further.

use std::path::{Path, PathBuf};

use crate::sandbox::{Destination, Network, Sandbox, SandboxError};

#[derive(clap::Args)]
pub struct Allowances {
    /// Let the sandbox write to this file or folder too
    #[arg(long, value_name = "PATH")]
    pub allow_write: Vec<PathBuf>,
    /// Let the sandbox read this, though it would be hidden
    #[arg(long, value_name = "PATH")]
    pub allow_read: Vec<PathBuf>,
    /// Let the sandbox reach this host, with its subdomains, and no others; add `:PORT` for one port
    #[arg(long, value_name = "HOST")]
    pub allow_host: Vec<Destination>,
}

impl Allowances {
    pub fn open(&self, sandbox: &mut Sandbox, cwd: &Path) -> Result<(), SandboxError> {
        if !self.allow_host.is_empty() {
            sandbox.network = Network::Hosts(self.allow_host.clone());
        }
        self.open_paths(sandbox, cwd)
    }

    pub fn open_paths(&self, sandbox: &mut Sandbox, cwd: &Path) -> Result<(), SandboxError> {
        self.allow_read.iter().try_for_each(|path| sandbox.allow_read(&cwd.join(path)).map(drop))?;
        self.allow_write.iter().try_for_each(|path| sandbox.allow_write(&cwd.join(path)).map(drop))
    }
}
