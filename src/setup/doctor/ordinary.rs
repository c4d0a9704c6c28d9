//! Whether an ordinary call would run. It takes the whole road, through the project's own log folder,
//! and its session is then removed.

use std::path::Path;

use serde_json::json;

use super::Notes;
use crate::core::config::Setup;
use crate::core::log::{self, Place};
use crate::core::model::{Call, Door, SessionId, ToolName};
use crate::core::session::{Session, Verdict};
use crate::core::util::files;
use crate::core::util::json::Json;
use crate::hooks::PROBE_SESSION;

pub fn check(setup: &Setup, notes: &mut Notes) {
    let setup = setup.clone().adjusted(|config| {
        (config.persistence, config.approval_timeout_ms) = (Default::default(), 0);
        config.approvals.notify.clear();
    });
    let (place, outcome) = in_scratch_session(&setup, |id| try_call(setup.clone(), id));
    match outcome {
        Ok(()) => {
            notes.ok(format_args!("an ordinary call ran, and was recorded in {}", place.folder().display()))
        }
        Err(why) => notes.problem(
            format_args!("an ordinary call would not run: {why}"),
            "mend what is named here; `lodestar policy explain --command pwd` shows each rule's part",
        ),
    }
}

/// Gives `trial` the id of a session that is removed afterwards, and returns where that was.
pub fn in_scratch_session<T>(setup: &Setup, trial: impl FnOnce(SessionId) -> T) -> (Place, T) {
    let session = SessionId::lossy(&format!("{PROBE_SESSION}-{}", SessionId::random()));
    let place = Place { root: setup.log_root(), project: setup.project_id(), session };
    let first_new = place.folder().ancestors().take_while(|it| !it.exists()).last().map(Path::to_owned);
    let outcome = trial(place.session.clone());
    let _ = log::discard(&place, &setup.home);
    if let Some(made) = first_new.filter(|made| !made.starts_with(setup.home.root())) {
        remove_unused(&place, &made);
    }
    (place, outcome)
}

/// Removes the folders, from `made` down, that the trial alone needed in a project.
fn remove_unused(place: &Place, made: &Path) {
    let folder = place.folder();
    if files::list(&folder).is_ok_and(|left| left.is_empty()) {
        let _ = files::remove(&folder.join(".gitignore"));
        folder.ancestors().take_while(|it| it.starts_with(made)).for_each(|it| drop(std::fs::remove_dir(it)));
    }
}

fn try_call(setup: Setup, id: SessionId) -> Result<(), String> {
    let arguments = Json::of(&json!({"command": "pwd"})).map_err(|error| error.to_string())?;
    let mut session = Session::open_briefly(setup, id, Door::Hook).map_err(|error| error.to_string())?;
    match session.propose_for_client(Call::new(ToolName::SHELL.into(), arguments)) {
        Verdict::Permit(_) => Ok(()),
        Verdict::Held(_) => Err("it would be held".to_owned()),
        Verdict::Refused(refusal) => Err(refusal.reason),
    }
}
