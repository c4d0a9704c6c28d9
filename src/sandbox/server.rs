//! An MCP server's sandbox, made from what its tools are graded as.

use std::ffi::OsStr;
use std::io::Read as _;
use std::path::Path;

use super::{Access, Network, Sandbox, SandboxError};
use crate::core::config::grades::Grades;
use crate::core::config::{ServerConfig, Setup};
use crate::core::gate;
use crate::core::model::{Grade, Level, Permission, SandboxProfile};
use crate::core::util::paths;

const SHELLS: [&str; 6] = ["sh", "bash", "dash", "zsh", "ksh", "fish"];
/// These start a server through a shell.
const SHELL_USERS: [&str; 6] = ["env", "npm", "npx", "pnpm", "pnpx", "yarn"];

impl Sandbox {
    /// The limits that a server's config asks for, within those of the sandbox that its client is in.
    pub fn for_server(setup: &Setup, server: &ServerConfig, cwd: &Path) -> Result<Self, SandboxError> {
        let around = setup.guest.as_ref().map(|guest| &guest.enclosure);
        let confine = match (&server.confine, around) {
            (None, Some(enclosure)) => return Ok(Self::joining(enclosure, setup)),
            (asked, _) => asked.clone().unwrap_or_default(),
        };
        let mut config = setup.config.clone();
        config.downstream_servers = vec![server.clone()];
        let grades = Grades::new(&config);
        // One process serves every tool, so it gets what any of them needs. A prohibited one needs nothing.
        let needs = |needed: &dyn Fn(&Grade) -> bool| {
            grades.of_server(&server.name).any(|grade| grade.level < Level::L5 && needed(grade))
        };
        let has = |permission| needs(&|grade| is_granted(grade, permission));
        let mut sandbox = Self { within: around.cloned(), ..Self::new(setup)? };
        sandbox.empty_home();
        sandbox.network = match (confine.allow_hosts.is_empty(), has(Permission::NetworkEgress)) {
            (false, _) => Network::Hosts(confine.allow_hosts.clone()),
            // That of the sandbox around it.
            (true, true) if around.is_some() => Network::Open,
            (true, true) => Network::any_host(),
            (true, false) => Network::None,
        };
        let project = Some(setup.places.project.clone()).filter(|root| !setup.home.user().starts_with(root));
        for folder in project.into_iter().chain(gate::server_folders(server, setup)) {
            if has(Permission::FsWrite) {
                sandbox.project(&folder, &folder)?;
            } else if has(Permission::FsRead) {
                sandbox.allow_read(&folder)?;
            } else {
                sandbox.add(folder, Access::Empty);
            }
        }
        for text in &confine.allow_read {
            sandbox.allow_read(&sandbox.saved_path(text))?;
        }
        for text in &confine.allow_write {
            sandbox.allow_write(&sandbox.saved_path(text))?;
        }
        if !has(Permission::ShellExec) && !starts_through_shell(&server.command, cwd) {
            sandbox.hide_shells();
        }
        // A server runs for hours beside the user's editor and agent, whose new settings must stay where
        // they are put. Nothing but an attack makes git's missing files.
        let is_gits = |path: &Path| path.iter().any(|part| part == ".git");
        sandbox
            .rules
            .retain(|rule| rule.access != Access::Frozen || is_gits(&rule.path) || rule.path.exists());
        Ok(sandbox)
    }

    fn hide_shells(&mut self) {
        let folders = ["/bin", "/usr/bin", "/usr/local/bin"].map(Path::new);
        for shell in folders.iter().flat_map(|folder| SHELLS.map(|name| folder.join(name))) {
            // BusyBox is every other program too.
            if !paths::real(&shell).ends_with("busybox") {
                self.hide(shell);
            }
        }
    }
}

/// A grade grants what its profile allows and, if it lists permissions, only those.
fn is_granted(grade: &Grade, permission: Permission) -> bool {
    use SandboxProfile::{ControlledNetwork, ControlledShell, WriteLocal};
    let fits = match permission {
        Permission::FsRead => true,
        Permission::FsWrite => matches!(grade.sandbox, WriteLocal | ControlledShell | ControlledNetwork),
        Permission::ShellExec => grade.sandbox == ControlledShell,
        Permission::NetworkEgress => matches!(grade.sandbox, ControlledShell | ControlledNetwork),
        Permission::SecretSign => false,
    };
    let is_own = match grade.sandbox {
        SandboxProfile::Read => permission == Permission::FsRead,
        ControlledNetwork => permission == Permission::NetworkEgress,
        SandboxProfile::WriteIsolated | WriteLocal | ControlledShell => {
            permission != Permission::NetworkEgress
        }
    };
    let is_listed = grade.permissions.contains(&permission)
        || (permission == Permission::FsRead && grade.permissions.contains(&Permission::FsWrite));
    fits && if grade.permissions.is_empty() { is_own } else { is_listed }
}

fn starts_through_shell(command: &str, cwd: &Path) -> bool {
    let is_among = |path: &Path, names: &[&str]| {
        path.file_name().and_then(OsStr::to_str).is_some_and(|name| names.contains(&name))
    };
    let program = super::places::find_program(command.as_ref(), std::env::var_os("PATH").as_deref(), cwd);
    let mut start = Vec::new();
    let _ = program.map(|path| std::fs::File::open(path)?.take(128).read_to_end(&mut start));
    let start = String::from_utf8_lossy(&start);
    let interpreter = start.strip_prefix("#!").and_then(|rest| rest.lines().next()).unwrap_or_default();
    is_among(command.as_ref(), &SHELLS)
        || is_among(command.as_ref(), &SHELL_USERS)
        || interpreter.split_whitespace().any(|word| is_among(word.as_ref(), &SHELLS))
}
