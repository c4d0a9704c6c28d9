//! What `init --system` plans: the same hooks and scripts as for a user, where only root can change them.

use std::fs;
use std::os::unix::fs::MetadataExt as _;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::hooks::{self, SYSTEM_FLAG};
use super::{InstallError, Plan, Wiring, member, prefix, set, shells};
use crate::hooks::prompts::Answers;
use crate::hooks::{Client, managed};

/// More than any system follows.
const MAX_LINKS: usize = 64;

/// Why a file is no good for every user's hooks.
#[derive(Debug, thiserror::Error)]
pub enum Unfit {
    #[error("{} can be changed by others than root", .0.display())]
    Changeable(PathBuf),
    #[error("{} is closed to some users", .0.display())]
    Closed(PathBuf),
}

impl Wiring<'_> {
    /// For every user of the machine. A client with no managed settings is left as it is.
    pub fn plan_managed(
        &self,
        client: Client,
        confines: bool,
        answers: Answers,
        plan: &mut Plan,
    ) -> Result<(), InstallError> {
        let Some(file) = managed::file(client) else { return Ok(()) };
        let flags = hooks::flags(client, &[SYSTEM_FLAG], confines, answers);
        hooks::install_in(self, client, &file, &flags, plan)?;
        // An administrator's value prevails over the one by which others turn all hooks off.
        let mut keep_on = |table, key| {
            plan.edit(&file, |settings| member(settings, table, json!({})).map(|table| set(table, key, true)))
        };
        match client {
            Client::ClaudeCode => prefix::install_managed(self, &file, confines, plan)?,
            Client::Codex => keep_on("features", "hooks")?,
            Client::Gemini => keep_on("hooksConfig", "enabled")?,
            Client::Opencode => list_plugin(&file, plan)?,
            Client::Cursor | Client::Copilot | Client::VsCode => {}
        }
        if confines { shells::install_managed(client, self.program, plan) } else { Ok(()) }
    }
}

/// OpenCode looks for no plugins in its managed folder, but loads those that the settings there list.
pub fn list_plugin(plugin: &Path, plan: &mut Plan) -> Result<(), InstallError> {
    let Some(folder) = managed::folder(Client::Opencode) else { return Ok(()) };
    let address = Value::from(url::Url::from_file_path(plugin).map(String::from).unwrap_or_default());
    plan.edit(&folder.join("opencode.json"), |settings| {
        // It would otherwise add this itself, when root runs it.
        member(settings, "$schema", json!("https://opencode.ai/config.json"))?;
        let listed = member(settings, "plugin", json!([]))?.as_array_mut();
        listed.into_iter().filter(|all| !all.contains(&address)).for_each(|all| all.push(address.clone()));
        Ok(())
    })
}

/// Checks that every user can read `path`, and that only root can change it or what leads to it. What is not
/// there yet goes by its folder.
pub fn check_fit(path: &Path) -> Result<(), Unfit> {
    let mut left = vec![path.to_owned()];
    for _ in 0..MAX_LINKS {
        let Some(path) = left.pop() else { return Ok(()) };
        for (step, folder) in path.ancestors().zip(path.ancestors().skip(1)) {
            let Ok(meta) = fs::symlink_metadata(step) else { continue };
            let is_run = meta.is_dir() || meta.mode() & 0o100 != 0;
            let needed = if meta.is_dir() { 0o001 } else { 0o004 | u32::from(is_run) };
            match fs::read_link(step) {
                Ok(target) => left.push(folder.join(target)),
                Err(_) if meta.uid() != 0 || meta.mode() & 0o022 != 0 => {
                    return Err(Unfit::Changeable(step.to_owned()));
                }
                Err(_) if meta.mode() & needed != needed => return Err(Unfit::Closed(step.to_owned())),
                Err(_) => {}
            }
        }
    }
    Err(Unfit::Closed(path.to_owned()))
}
