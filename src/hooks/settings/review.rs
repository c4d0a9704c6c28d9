//! Whether a change to a client's settings leaves Lodestar intact. `review.txt` has the files and the keys.

use std::collections::BTreeSet;
use std::path::Path;

use serde_json::{Map, Value};

use super::{App, Entry, SettingsFile, users_sources};
use crate::core::gate::protect::SettingsReview;
use crate::core::model::ToolName;
use crate::core::util::document::Document;
use crate::core::util::json::Json;
use crate::core::util::paths::{self, Places, Touch};
use crate::hooks::files::OWN_WORDS;
use crate::proxy::environment::matches_any;

const KNOWLEDGE: &str = include_str!("review.txt");
const FILES: &str = "files";
const SERVER_TABLES: [&str; 4] = ["mcpServers", "mcp_servers", "servers", "mcp"];

pub struct Review;

/// A key whose value differs. It is never an object on both sides.
struct Change<'a> {
    key: Vec<&'a str>,
    old: Option<&'a Value>,
    new: Option<&'a Value>,
}

impl SettingsReview for Review {
    /// A project's link could lead to any other guarded file. The user's own lead to their dotfiles.
    fn is_settings(&self, places: &Places, file: &Touch) -> bool {
        let is_plain = |name: &str| {
            let root = file.named.ancestors().nth(Path::new(name).components().count());
            file.named.ends_with(name) && root.is_some_and(|root| paths::real(root).join(name) == file.real)
        };
        let is_users =
            |name: &str| file.named == places.in_home(name) && !file.named.starts_with(&places.project);
        words(FILES).any(|name| is_plain(name) || is_users(name))
    }

    fn review(&self, places: &Places, file: &Touch, old: &str, new: &str) -> Result<Vec<String>, String> {
        let parse =
            |text: &str| SettingsFile::parse(Document { path: file.named.clone(), text: text.to_owned() });
        let has_hooks = old.contains(OWN_WORDS);
        // A client takes nothing from a file that it cannot read, so all of the new one counts.
        let before = parse(old).map_or_else(|_| Map::new().into(), |file| file.value);
        let after =
            parse(new).map_err(|error| format!("the client could not read the result: {error}"))?.value;
        let is_json = file.named.extension() == Some("json".as_ref());
        // Some clients skip a file with comments, and with a repeated key each may read another value.
        if is_json && (old.trim().is_empty() || Json::parse(old).is_ok()) {
            Json::parse(new).map_err(|error| format!("the result is not plain JSON: {error}"))?;
        }
        let mut changes = Vec::new();
        compare(&mut Vec::new(), Some(&before), Some(&after), &mut changes);
        let (wrapped, mut keys) = (wrapped_servers(places), BTreeSet::new());
        for change in &changes {
            let key = change.key.join(".");
            if let Some((harm, _)) = sections().find(|(name, _)| is_harm(name) && guards(name, &key)) {
                return Err(format!("`{key}` {harm}"));
            }
            if change.harms_entry(file.named.ends_with("hooks.json"))
                || change.is_of_wrapped(&before, &wrapped)
            {
                return Err(format!(
                    "`{key}` would change, remove, add or stand in for an entry of Lodestar's. Leave those as they \
                     are, and add yours after them; `lodestar init` wraps a new server"
                ));
            }
            if has_hooks && !change.has_known_shape(places, &file.named) {
                return Err(format!(
                    "`{key}` is not known to be well formed, and one bad value can make the client skip the file, \
                     with Lodestar's hooks. Set it in the project's settings instead"
                ));
            }
            keys.insert(format!("`{}`", change.key.iter().take(2).copied().collect::<Vec<_>>().join(".")));
        }
        Ok(keys.into_iter().collect())
    }
}

fn compare<'a>(
    key: &mut Vec<&'a str>,
    old: Option<&'a Value>,
    new: Option<&'a Value>,
    all: &mut Vec<Change<'a>>,
) {
    if old == new {
        return;
    }
    let tables = [old, new].map(|value| value.and_then(Value::as_object));
    let names: BTreeSet<_> = tables.iter().flatten().flat_map(|table| table.keys()).collect();
    if names.is_empty() || [old, new].iter().flatten().any(|value| !value.is_object()) {
        all.push(Change { key: key.clone(), old, new });
    }
    for name in names {
        let [old, new] = tables.map(|table| table.and_then(|table| table.get(name)));
        key.push(name);
        compare(key, old, new, all);
        key.pop();
    }
}

impl Change<'_> {
    /// Codex knows which hooks it trusts by their places in a list.
    fn harms_entry(&self, places_count: bool) -> bool {
        let [old, new] = [self.old, self.new].map(|value| match value {
            Some(Value::Array(items)) => items.as_slice(),
            Some(value) => std::slice::from_ref(value),
            None => &[],
        });
        let own = |items: &[Value]| -> Vec<_> {
            let own = items.iter().enumerate().filter(|(_, item)| names_lodestar(item));
            own.map(|(at, item)| (places_count.then_some(at), item.clone())).collect()
        };
        let is_list = |value: Option<&Value>| value.is_some_and(Value::is_array);
        own(old) != own(new) || (!own(old).is_empty() && is_list(self.old) != is_list(self.new))
    }

    /// An entry in a project's file takes the place of the user's with that name.
    fn is_of_wrapped(&self, before: &Value, wrapped: &[String]) -> bool {
        let mut entry = Some(before);
        let parents = std::iter::once("").chain(self.key.iter().copied());
        parents.zip(&self.key).any(|(parent, name)| {
            entry = entry.and_then(|table| table.get(name));
            SERVER_TABLES.contains(&parent)
                && (entry.is_some_and(|entry| Entry::of(name, entry).proxy().is_some())
                    || wrapped.iter().any(|own| ToolName::is_respelling(own, name)))
        })
    }

    fn has_known_shape(&self, places: &Places, file: &Path) -> bool {
        let Some(new) = self.new else { return self.key != ["version"] };
        if let ["hooks", event] = self.key.as_slice() {
            let is_known =
                self.old.is_some() || (*event == "Notification" && file.ends_with("settings.json"));
            let old = self.old.and_then(Value::as_array).map(Vec::as_slice).unwrap_or_default();
            let is_grouped = !file.ends_with(".cursor/hooks.json");
            let is_sound = |item: &Value| {
                old.contains(item) || if is_grouped { is_group(item) } else { is_handler(item, false) }
            };
            return is_known && new.as_array().is_some_and(|items| items.iter().all(is_sound));
        }
        let fits = |pattern: &str| {
            pattern.split('.').count() == self.key.len()
                && pattern.split('.').zip(&self.key).all(|(part, own)| part == "*" || part == *own)
        };
        let own = sections()
            .filter(|(name, _)| !is_harm(name) && (file.ends_with(name) || *file == places.in_home(name)));
        let mut shapes = own.flat_map(|(_, lines)| lines.lines()).filter_map(|line| line.split_once(": "));
        shapes.any(|(shape, keys)| keys.split(' ').any(fits) && has_shape(new, shape))
    }
}

fn has_shape(value: &Value, shape: &str) -> bool {
    match shape {
        "text" => value.is_string(),
        "texts" => value.as_array().is_some_and(|items| items.iter().all(Value::is_string)),
        "flag" => value.is_boolean(),
        _ => value.as_u64().is_some_and(|number| (1..1 << 31).contains(&number)),
    }
}

fn is_group(group: &Value) -> bool {
    let is_sound = |(key, value): (&String, &Value)| match key.as_str() {
        "hooks" => value.as_array().is_some_and(|all| all.iter().all(|it| is_handler(it, true))),
        key => key == "matcher" && value.is_string(),
    };
    group.get("hooks").is_some() && group.as_object().into_iter().flatten().all(is_sound)
}

fn is_handler(handler: &Value, needs_type: bool) -> bool {
    let is_sound = |(key, value): (&String, &Value)| match key.as_str() {
        "type" => value == "command",
        "command" | "statusMessage" | "name" | "description" | "matcher" => value.is_string(),
        "timeout" => has_shape(value, "number"),
        key => ["async", "asyncRewake"].contains(&key) && value.is_boolean(),
    };
    handler.get("command").and_then(Value::as_str).is_some_and(|line| !line.trim().is_empty())
        && (!needs_type || handler.get("type").is_some())
        && handler.as_object().into_iter().flatten().all(is_sound)
}

/// Whether it runs Lodestar, or names its files or variables.
fn names_lodestar(value: &Value) -> bool {
    let text = value.to_string().to_lowercase();
    [
        OWN_WORDS,
        "lodestar ",
        "lodestar\"",
        "lodestar'",
        "lodestar\\\"",
        "lodestar_",
        "lodestar-prefix",
        ".lodestar",
    ]
    .iter()
    .any(|words| text.contains(words))
}

fn wrapped_servers(places: &Places) -> Vec<String> {
    let sources = App::ALL.into_iter().flat_map(|app| users_sources(app, places));
    let entries = sources.flat_map(|source| source.read().unwrap_or_default());
    entries.filter(|entry| entry.proxy().is_some()).map(|entry| entry.name).collect()
}

/// Each heading, and the lines under it.
fn sections() -> impl Iterator<Item = (&'static str, &'static str)> {
    let all = KNOWLEDGE.split("\n[").skip(1).filter_map(|section| section.split_once("]\n"));
    all.map(|(name, rest)| (name, rest.split("\n\n").next().unwrap_or_default()))
}

fn words(heading: &str) -> impl Iterator<Item = &'static str> {
    sections().filter(move |(name, _)| *name == heading).flat_map(|(_, lines)| lines.split_whitespace())
}

fn is_harm(heading: &str) -> bool {
    heading.contains(' ')
}

fn guards(heading: &str, key: &str) -> bool {
    words(heading).any(|pattern| matches_any(&[pattern], key))
}
