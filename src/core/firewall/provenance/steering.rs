//! Files that steer later runs. Poison that gets itself written to one outlives the session, and is
//! then taken for the user's own instructions.

use std::path::Path;
use std::sync::LazyLock;

use super::words::{has_phrase, lowered};
use crate::core::shell::Command;
use crate::core::util::paths::{Access, PathSet, Places, Touch};

const STEERING_KEYS: &str = "hookspath alias. command fsmonitor editor pager credential include filter. textconv \
    driver external program templatedir proxy url";

pub struct Family {
    pub what: &'static str,
    asked_by: &'static str,
    paths: PathSet,
}

static FAMILIES: LazyLock<Vec<Family>> =
    LazyLock::new(|| include_str!("steering.txt").split("\n= ").skip(1).filter_map(Family::parse).collect());

impl Family {
    fn parse(section: &'static str) -> Option<Self> {
        let mut lines = section.lines();
        let (what, asked_by) = lines.next()?.split_once(": ")?;
        Some(Self { what, asked_by, paths: PathSet::new(lines).ok()? })
    }

    /// The kind of steering file that a touch writes, if it does.
    pub fn of(touch: &Touch, places: &Places) -> Option<&'static Self> {
        let may_steer = |path: &Path| may_steer(path.strip_prefix(&places.project).unwrap_or(path));
        if touch.access != Access::Write || !(may_steer(&touch.named) || may_steer(&touch.real)) {
            return None;
        }
        let located = places.locate(touch);
        FAMILIES.iter().find(|family| family.paths.catches(&located).is_some())
    }

    /// Whether a folded prompt asks for a change to this file.
    pub fn is_asked_for(&self, prompt: &str, path: &Path) -> bool {
        let name = lowered(path.file_name().and_then(|name| name.to_str()).unwrap_or_default());
        self.asked_by.split(", ").chain([name.trim_start_matches('.')]).any(|words| has_phrase(prompt, words))
    }
}

/// `git config KEY VALUE` names no file, but writes one. It matters if the key can make git run a
/// program or talk to another host.
pub fn git_config_write(command: &Command, places: &Places) -> Option<Touch> {
    let [git, config, rest @ ..] = command.words.as_slice() else { return None };
    let steers = |key: &String| STEERING_KEYS.split(' ').any(|part| lowered(key).contains(part));
    let sets = rest.split_last().is_some_and(|(_, before_value)| before_value.iter().any(steers));
    (git == "git" && config == "config" && sets && !rest.iter().any(|word| word.starts_with("--get")))
        .then(|| places.touch(".git/config", &places.project, Access::Write))
}

/// Spares a write to ordinary source the cost of compiling the patterns.
fn may_steer(path: &Path) -> bool {
    let path = path.to_string_lossy().to_lowercase();
    !path.is_ascii()
        || path.split('/').any(|name| name.starts_with('.'))
        || [".md", ".yml", ".yaml", "jenkinsfile", "devcontainer.json"].iter().any(|end| path.ends_with(end))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_shipped_family_parses_and_none_is_skipped_by_the_shortcut() {
        assert_eq!(FAMILIES.len(), include_str!("steering.txt").matches("\n= ").count());
        for pattern in FAMILIES.iter().flat_map(|family| family.paths.patterns()) {
            assert!(may_steer(Path::new(&pattern.as_str().replace("{yml,yaml}", "yml"))), "{pattern:?}");
        }
    }
}
