//! A command that has been signed to run outside the sandbox. The approver read its text, so a name in that
//! must not lead to a file which the agent has written.

use std::path::{Path, PathBuf};
use std::process::Command;

use super::front::FrontError;
use crate::core::home::Home;
use crate::core::util::paths::Search;
use crate::core::util::text;
use crate::hooks::pass::Pass;
use crate::hooks::prefix;

/// `command` with only installed programs on its `PATH`, and what to tell the agent if it then fails.
pub fn prepare(
    home: &Home,
    pass: &Pass,
    command: Command,
    cwd: &Path,
) -> Result<(Command, Option<String>), FrontError> {
    let setup =
        pass.conversation.setup(home.clone()).map_err(|error| FrontError::Refused(error.to_string()))?;
    let opened = setup.config.sandbox.writable(&setup.places);
    let search = Search::own(&setup.places, cwd, &opened);
    let (installed, writable) = (search.installed(), search.writable().collect::<Vec<PathBuf>>());
    if writable.is_empty() {
        return Ok((command, None));
    }
    let mut command = prefix::searching(&command, &installed).unwrap_or(command);
    command.env("PATH", installed);
    let note = writable.iter().find(|folder| folder.is_dir()).map(|folder| {
        format!(
            "This command ran outside Lodestar's sandbox, so its PATH lacked {0}, which an agent can write. If \
             it needs that, start it with `PATH={0}:$PATH`.",
            text::one_line(&folder.to_string_lossy())
        )
    });
    Ok((command, note))
}
