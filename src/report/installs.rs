//! The packages that a command asks for, by its text. What those bring with them is in the lock file's diff.

use std::path::Path;

use super::Entry;
use crate::core::firewall::provenance::{asked_of, names_installer};
use crate::core::log::ContentReader;
use crate::core::model::ToolName;
use crate::core::shell::{self, Catalogue};
use crate::core::util::paths::Places;
use crate::core::util::text::clip;

const MAX_PACKAGES: usize = 100;
const NAME_CHARS: usize = 200;
/// Stands for the packages of an installer that is given none by name.
const LISTED: &str = "(those that the project lists)";
/// No file is there, so the answer does not depend on what the project holds now.
const NOWHERE: &str = "/dev/null";

pub(super) fn of(entry: &Entry, content: &mut ContentReader) -> Vec<String> {
    let is_command = entry.may_have_run && entry.action.tool.as_str() == ToolName::SHELL;
    let Some(arguments) = is_command.then(|| entry.arguments.json(content)).flatten() else {
        return Vec::new();
    };
    let Some(text) = arguments.node().get_text("command").filter(|text| names_installer(text)) else {
        return Vec::new();
    };
    let places = Places { user_home: NOWHERE.into(), project: NOWHERE.into() };
    let script = shell::analyse(&text, Path::new(NOWHERE), &places, &Catalogue::default());
    let asked = script.commands.iter().filter_map(asked_of);
    let mut packages = Vec::new();
    for name in asked.flat_map(|named| if named.is_empty() { vec![LISTED] } else { named }).take(MAX_PACKAGES)
    {
        let name = clip(name, NAME_CHARS).into_owned();
        packages.extend((!packages.contains(&name)).then_some(name));
    }
    packages
}
