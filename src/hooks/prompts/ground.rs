//! Why a permitted call needs no prompt.

use std::path::{Path, PathBuf};

use super::Answers;
use crate::core::config::grades::Grades;
use crate::core::config::{Mode, Setup};
use crate::core::gate::Permitted;
use crate::core::gate::protect::frozen_in_project;
use crate::core::model::{Call, ToolName};
use crate::core::session::Session;
use crate::core::util::json::Node;
use crate::core::util::paths::{Access, Touch};

const READS: [&str; 8] =
    ["read", "list", "glob", "grep", "code_intelligence", "resource", "fetch", "web_search"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ground {
    Signed,
    /// It is confined, only reads, or can be undone.
    Safe,
}

impl Ground {
    pub fn of(answers: Answers, session: &mut Session, call: &Permitted) -> Option<Self> {
        let (tool, is_shell) = (call.tool.as_str(), call.tool.as_str() == ToolName::SHELL);
        // With these, asking the user is the tool's whole job.
        if matches!(tool, "builtin.plan" | "builtin.ask_user") {
            return None;
        }
        if call.was_signed() {
            // A standing grant speaks of the risky part of a line, and only a sandbox bounds the rest.
            let is_whole =
                !is_shell || call.is_confined || session.reports().was_granted_in_person(call.action());
            return is_whole.then_some(Self::Signed);
        }
        let setup = session.setup();
        let is_safe = answers == Answers::Safe
            && setup.config.mode == Mode::Enforce
            && match tool.strip_prefix("builtin.") {
                _ if is_shell => call.is_confined,
                _ if is_edit(call) => is_undoable(setup, call),
                Some(name) => READS.contains(&name),
                None => Grades::new(&setup.config).of(&call.tool).is_some_and(|grade| !grade.may_write()),
            };
        is_safe.then_some(Self::Safe)
    }
}

pub(super) fn is_edit(call: &Call) -> bool {
    matches!(call.tool.as_str(), "builtin.write" | "builtin.edit")
}

/// The files that an edit names.
pub(super) fn edited(setup: &Setup, call: &Call) -> Vec<Touch> {
    let named = call.arguments.node().get("path").into_iter().flat_map(Node::descendants);
    let cwd = call.cwd.as_ref().unwrap_or(&setup.cwd);
    named.filter_map(Node::text).map(|path| setup.places.touch(&path, cwd, Access::Write)).collect()
}

fn is_undoable(setup: &Setup, call: &Permitted) -> bool {
    let files = edited(setup, call);
    !files.iter().any(|file| is_obeyed(&file.named) || is_obeyed(&file.real))
        && crate::undo::has_before(setup, call.action(), files.iter().map(|file| &*file.real))
}

/// The client's own tools write from outside the sandbox. What git or an editor then runs, no undo takes back.
fn is_obeyed(path: &Path) -> bool {
    let path = PathBuf::from(path.to_string_lossy().to_lowercase());
    let mut names = frozen_in_project().chain([".git"]).map(str::to_lowercase);
    names.any(|name| path.ancestors().any(|above| above.ends_with(&name)))
}
