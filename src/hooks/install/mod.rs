//! What `init` does: plan the changes to a project's and its clients' files, make them, and undo them.

pub(super) mod codex;
pub(super) mod hooks;
mod journal;
mod plan;
mod remote;
mod servers;

use std::path::{Path, PathBuf};
use std::time::Duration;

use serde_json::{Value, json};

pub use journal::Journal;
pub use plan::{Change, Plan};

use super::Client;
use super::settings::App;
use crate::core::document::DocumentError;
use crate::core::files::FileError;
use crate::core::paths::Places;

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
    pub places: &'a Places,
    /// This program, by absolute path: a client whose `PATH` lacks it would run ungoverned.
    pub program: &'a str,
    /// The servers to leave as they are.
    pub except: &'a [String],
    /// The longest that a call waits for a person.
    pub hold: Duration,
}

impl Wiring<'_> {
    pub fn plan(&self, app: App, plan: &mut Plan) -> Result<(), InstallError> {
        if let App::Agent(client) = app {
            hooks::install(self, client, plan)?;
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
        hooks::install_in(self, client, hooks, None, plan)?;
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
        member(member(config, "approvals", json!({}))?, "notify", desktop_notification()).map(drop)
    })
}

fn desktop_notification() -> Value {
    let (title, body) = ("Lodestar is holding {tool}", "lodestar approve show {request}");
    if cfg!(target_os = "macos") {
        json!(["osascript", "-e", format!("display notification \"{body}\" with title \"{title}\"")])
    } else {
        json!(["notify-send", title, body])
    }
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
