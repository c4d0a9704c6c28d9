//! The stage that keeps a task's worker to the task's scope. The controller checks the files
//! afterwards whatever happens here; this stops a mistake while the worker can still mend it.

use std::path::Path;

use super::{Facts, Rulebook};
use crate::core::config::TaskScope;
use crate::core::log::task::ScopePath;
use crate::core::model::{BuiltinRule, Effect, Finding, Stage};
use crate::core::util::paths::{Access, Touch};

pub(super) fn judge(book: &Rulebook, facts: &Facts) -> Option<Finding> {
    let (scope, project) = (book.task_scope.as_ref()?, &book.places.project);
    let touch =
        facts.touches.iter().find(|touch| touch.access == Access::Write && !allows(scope, touch, project))?;
    let path = touch.real.strip_prefix(project).unwrap_or(&touch.real).display();
    let paths: Vec<_> = scope.paths.iter().map(ScopePath::as_str).collect();
    let reason = match paths.as_slice() {
        [] => format!("it would write {path}, and a reviewer changes nothing"),
        _ => format!("{path} is outside the task's scope; change only {}", paths.join(", ")),
    };
    Some(Finding::new(Stage::SelfProtection, Effect::Deny, BuiltinRule::TaskScope, reason))
}

fn allows(scope: &TaskScope, touch: &Touch, project: &Path) -> bool {
    let Ok(path) = touch.real.strip_prefix(project) else {
        return scope.scratch.iter().any(|folder| touch.real.starts_with(folder));
    };
    // Making the folders above a path in scope changes nothing that Git keeps.
    let leads_to = |allowed: &ScopePath| !touch.recursive && Path::new(allowed.as_str()).starts_with(path);
    !path.iter().any(|name| ScopePath::is_git(&name.to_string_lossy()))
        && scope.paths.iter().any(|allowed| allowed.covers(path) || leads_to(allowed))
}
