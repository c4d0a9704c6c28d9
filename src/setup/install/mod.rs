//! What `init` does: plan the changes to the user's config and their clients' settings, make them, and
//! undo them.

pub(super) mod codex;
mod confinement;
pub(super) mod hooks;
mod journal;
mod plan;
pub(super) mod prefix;
mod program;
mod projects;
mod prompts;
mod remote;
mod servers;
pub(super) mod shells;
pub mod system;

use std::fs::TryLockError;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde_json::{Value, json};

pub use confinement::Confinement;
pub use hooks::answers;
pub use journal::Journal;
pub use plan::{Change, Plan, create_public_folder};
pub use program::lasting_program;
pub use projects::Removal;

use crate::core::util::document::DocumentError;
use crate::core::util::files::{self, At as _, FileError};
use crate::core::util::paths::Places;
use crate::hooks::Client;
use crate::hooks::prompts::Answers;
use crate::hooks::settings::{App, find_program};

pub const DEFAULT_HOLD: Duration = Duration::from_secs(120);

/// What a client's timeouts allow beyond the longest hold.
const SLACK: Duration = Duration::from_secs(60);

#[derive(Debug, thiserror::Error)]
pub enum InstallError {
    #[error(transparent)]
    Document(#[from] DocumentError),
    #[error(transparent)]
    File(#[from] FileError),
    #[error("in {}, `{}` should be {}; correct that and run this again", .path.display(), .shape.key, .shape.wanted)]
    Shape { path: PathBuf, shape: Shape },
    #[error("{0}; the client ignores a file with comments or trailing commas")]
    Ignored(DocumentError),
    #[error("{} is not Lodestar's; move it away and run this again", .0.display())]
    Taken(PathBuf),
    #[error("{} changed meanwhile, so nothing was written; run this again", .0.display())]
    Changed(PathBuf),
}

/// A setting that is not of the type that its client expects.
#[derive(Debug)]
pub struct Shape {
    key: String,
    wanted: &'static str,
}

/// What hooks and servers are wired to.
pub struct Wiring<'a> {
    /// Only the settings in its project are wired, so for `init` that is the user's home.
    pub places: &'a Places,
    /// This program, by absolute path: a client whose `PATH` lacks it would run ungoverned.
    pub program: &'a str,
    /// The servers to leave as they are.
    pub except: &'a [String],
    /// The longest that a call waits for a person.
    pub hold: Duration,
}

impl Wiring<'_> {
    /// With `confines`, an agent's commands start in a sandbox.
    pub fn plan(
        &self,
        app: App,
        confines: bool,
        answers: Answers,
        plan: &mut Plan,
    ) -> Result<(), InstallError> {
        if let App::Agent(client) = app {
            hooks::install(self, client, confines, answers, plan)?;
        }
        servers::wrap(self, app, plan)
    }

    /// Writes a client's settings and then its hooks, with no way to undo it: this is for a home that
    /// is thrown away. The two files may be one.
    pub fn furnish(
        &self,
        client: Client,
        (file, settings): (&Path, Value),
        hooks: &Path,
    ) -> Result<(), InstallError> {
        let plan = &mut Plan::default();
        plan.edit(file, |own| {
            *own = settings;
            Ok(())
        })?;
        hooks::install_in(self, client, hooks, &[], plan)?;
        Ok(plan.write()?)
    }

    fn longest_call(&self) -> Duration {
        self.hold.saturating_add(SLACK)
    }
}

/// Starts a config from the built-in profile, or gives one what it lacks for holding calls.
pub fn plan_config(plan: &mut Plan, path: &Path, hold_ms: Option<u64>) -> Result<(), InstallError> {
    let is_new = plan.text(path)?.is_empty();
    plan.edit(path, |config| {
        if is_new {
            member(config, "policy", json!({"builtin": true}))?;
        }
        let timeout = member(config, "approval_timeout_ms", json!(DEFAULT_HOLD.as_millis() as u64))?;
        if let Some(hold_ms) = hold_ms {
            *timeout = hold_ms.into();
        }
        let Some(notify) = desktop_notification() else { return Ok(()) };
        member(member(config, "approvals", json!({}))?, "notify", notify).map(drop)
    })
}

/// Starts a project's config with the keys that a team most often fills in. It names no machine or person.
pub fn plan_project_config(plan: &mut Plan, path: &Path) -> Result<(), InstallError> {
    if !plan.text(path)?.is_empty() {
        return Ok(());
    }
    let keys = json!({"egress": {"blocked_domains": []}, "programs": {}, "protect": {}, "tool_defaults": {}});
    plan.restore(path, Some(format!("{keys:#}\n").into_bytes()))
}

fn desktop_notification() -> Option<Value> {
    let (title, body) = ("Lodestar is holding {tool}", "{summary} To allow it: {command}");
    let script = format!("display notification \"{body}\" with title \"{title}\"");
    let lines = [["osascript", "-e", &script], ["notify-send", title, body]];
    lines.into_iter().find(|[program, ..]| find_program(program).is_some()).map(|line| json!(line))
}

/// Keeps any other `init` that locks `path`, a private folder, waiting. `on_wait` is called if this one has to.
pub fn lock(path: &Path, on_wait: impl FnOnce()) -> Result<files::Lock, FileError> {
    files::create_folder(path)?;
    let folder = std::fs::File::open(path).at("open", path)?;
    match folder.try_lock() {
        Err(TryLockError::WouldBlock) => on_wait(),
        // Some network file systems lock no folder.
        Ok(()) | Err(TryLockError::Error(_)) => return Ok(files::Lock(folder)),
    }
    folder.lock().at("lock", path)?;
    Ok(files::Lock(folder))
}

/// An object's member, which becomes `default` if it is missing, and must be of that type.
fn member<'a>(object: &'a mut Value, key: &str, default: Value) -> Result<&'a mut Value, Shape> {
    let wanted = match default {
        Value::Object(_) => "an object",
        Value::Array(_) => "a list",
        Value::Number(_) => "a number",
        Value::Null | Value::Bool(_) | Value::String(_) => "a plain value",
    };
    let kind = std::mem::discriminant(&default);
    let value = object.as_object_mut().map(|object| object.entry(key).or_insert(default));
    value
        .filter(|value| std::mem::discriminant(&**value) == kind)
        .ok_or(Shape { key: key.to_owned(), wanted })
}

/// Sets a member of an object.
fn set(object: &mut Value, key: &str, value: impl Into<Value>) {
    if let Some(object) = object.as_object_mut() {
        object.insert(key.to_owned(), value.into());
    }
}
