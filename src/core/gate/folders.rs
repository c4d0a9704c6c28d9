//! Where a server looks up a relative path, which need not be where Lodestar runs.

use std::collections::BTreeMap;
use std::path::PathBuf;

use crate::core::config::{ServerConfig, Setup};
use crate::core::model::ToolName;
use crate::core::util::paths::Access;

pub struct ServerFolders(BTreeMap<String, Vec<PathBuf>>);

impl ServerFolders {
    pub fn new(setup: &Setup) -> Self {
        let servers = setup.config.downstream_servers.iter();
        Self(servers.map(|server| (server.name.to_string(), folders(server, setup))).collect())
    }

    pub fn of(&self, tool: &ToolName) -> &[PathBuf] {
        tool.as_mcp().and_then(|(server, _)| self.0.get(server)).map_or(&[], Vec::as_slice)
    }
}

/// Its own working folder and, for the filesystem server, the folders that it was given to serve:
/// started on `~`, it takes `.ssh/id_rsa` for the user's key.
pub fn folders(server: &ServerConfig, setup: &Setup) -> Vec<PathBuf> {
    let cwd = server.cwd.as_ref().map(|cwd| setup.cwd.join(cwd));
    let served = server.args.iter().filter(|_| server.grades.as_deref() == Some("filesystem"));
    let served =
        served.map(|word| setup.places.touch(word, cwd.as_ref().unwrap_or(&setup.cwd), Access::List).real);
    served.filter(|folder| folder.is_dir()).chain(cwd.clone()).collect()
}
