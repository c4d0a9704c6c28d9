//! The narrowest policy that allows the calls shown to it.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write as _;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::Subject;
use crate::core::model::{Level, ToolName};
use crate::core::scan::MASK_OPENING;
use crate::core::shell::Command;
use crate::core::util::arguments::Role;
use crate::core::util::json::Node;
use crate::core::util::paths::{PathPattern, Places};
use crate::core::util::text;

/// With this many entries in one folder, the folder is listed instead.
const CROWDED_FOLDER: usize = 4;
/// With more values than this, an argument is taken to be free.
const FEW_VALUES: usize = 5;
/// What a tool runs is never taken to be free as readily.
const FEW_SCRIPTS: usize = 500;
const LONGEST_VALUE: usize = 100;
const LONGEST_SCRIPT: usize = 10_000;

pub struct Draft {
    places: Places,
    uses: BTreeMap<Kind, Use>,
    calls: u64,
}

/// Calls that one rule can cover. A rule with `paths` or `hosts` matches no call without any.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Kind {
    tool: ToolName,
    command: Option<String>,
    has_paths: bool,
    has_hosts: bool,
    is_l4: bool,
}

#[derive(Default)]
struct Use {
    calls: u64,
    paths: BTreeSet<PathBuf>,
    hosts: BTreeSet<String>,
    /// The values of the arguments that every call so far has had, while they are few.
    values: BTreeMap<String, BTreeSet<String>>,
}

impl Draft {
    /// Paths are written relative to `places`.
    pub fn new(places: Places) -> Self {
        Self { places, uses: BTreeMap::new(), calls: 0 }
    }

    pub fn calls(&self) -> u64 {
        self.calls
    }

    /// Adds a call, as the subjects that the policy would judge: for a shell, each command.
    pub fn add<'a>(&mut self, subjects: impl Iterator<Item = Subject<'a>>) {
        subjects
            .filter(|subject| !subject.tool.is_content_read())
            .for_each(|subject| self.add_subject(&subject));
        self.calls += 1;
    }

    fn add_subject(&mut self, call: &Subject<'_>) {
        let is_listable = |host: &str| !host.starts_with('(');
        let kind = Kind {
            tool: call.tool.clone(),
            command: call.command.and_then(command_pattern),
            has_paths: !call.touches.is_empty(),
            has_hosts: call.hosts.iter().any(|contact| !contact.mentioned)
                && call.hosts.iter().all(|contact| is_listable(contact.host.as_str())),
            is_l4: call.grade.level >= Level::L4,
        };
        let hosts = call.hosts.iter().filter(|_| kind.has_hosts).map(|contact| contact.host.to_string());
        let hosts: Vec<_> = hosts.collect();
        let has_command = kind.command.is_some();
        let used = self.uses.entry(kind).or_default();
        used.paths.extend(call.touches.iter().map(|touch| touch.real.clone()));
        used.hosts.extend(hosts);
        if !has_command {
            used.add_values(call.arguments);
        }
        used.calls += 1;
    }

    /// The policy as YAML, with `id` for its name.
    pub fn to_yaml(&self, id: &str) -> String {
        let mut yaml = format!(
            "id: {}\nversion: \"1\"\nrules:{}\n",
            flow(&json!(id)),
            if self.uses.is_empty() { " []" } else { "" }
        );
        for (kind, used) in &self.uses {
            let _ = writeln!(yaml, "  - match:");
            for (key, value) in self.conditions(kind, used) {
                let _ = match value {
                    Value::Array(items) => writeln!(
                        yaml,
                        "      {key}:{}",
                        block(items.iter().map(|item| format!("- {}", flow(item))))
                    ),
                    Value::Object(tests) => {
                        let line =
                            |(key, test): (&String, &Value)| format!("{}: {}", flow(&json!(key)), flow(test));
                        writeln!(yaml, "      {key}:{}", block(tests.iter().map(line)))
                    }
                    one => writeln!(yaml, "      {key}: {}", flow(&one)),
                };
            }
            let effect = if kind.is_l4 { "require_approval" } else { "allow" };
            let _ = writeln!(
                yaml,
                "    effect: {effect}\n    reason: seen in {}\n",
                text::count(used.calls, "recorded call")
            );
        }
        yaml.trim_end().to_owned() + "\n"
    }

    fn conditions(&self, kind: &Kind, used: &Use) -> Vec<(&'static str, Value)> {
        // A server chooses its tools' names, and one named `*` must not open the others.
        let (name, is_wild) = (kind.tool.as_str(), kind.tool.as_str().contains('*'));
        let mut conditions = vec![("tool", json!(name))];
        conditions.extend(is_wild.then(|| ("bare_tool", json!(PathPattern::escape(kind.tool.bare())))));
        conditions.extend(kind.command.as_ref().map(|command| ("command", json!(command))));
        // An L4 call is held anyway, and its approver sees the arguments.
        if kind.is_l4 {
            conditions.push(("required_level_gte", json!(4)));
            return conditions;
        }
        let paths: Vec<_> = self.gathered(&used.paths).iter().map(|path| self.pattern(path)).collect();
        conditions.extend(kind.has_paths.then(|| ("paths", json!(paths))));
        conditions.extend(kind.has_hosts.then(|| ("hosts", json!(used.hosts))));
        let tests = used.values.iter().map(|(key, values)| (key.clone(), json!({"one_of": values})));
        conditions.extend((!used.values.is_empty()).then(|| ("arguments", tests.collect())));
        let absent = [
            (!kind.has_paths).then(|| json!({"paths": "**"})),
            self.must_lack_hosts(kind).then(|| json!({"hosts": "*"})),
        ];
        let absent: Vec<_> = absent.into_iter().flatten().collect();
        conditions.extend((!absent.is_empty()).then(|| ("not", json!(absent))));
        conditions
    }

    /// Whether leaving `hosts` out would undo the list in this tool's other rule.
    fn must_lack_hosts(&self, kind: &Kind) -> bool {
        !kind.has_hosts
            && self
                .uses
                .keys()
                .any(|other| (&other.tool, &other.command) == (&kind.tool, &kind.command) && other.has_hosts)
    }

    /// `paths`, with crowded folders in place of their entries, and nothing that is inside another.
    fn gathered(&self, paths: &BTreeSet<PathBuf>) -> Vec<PathBuf> {
        let Places { user_home, project } = &self.places;
        let is_too_wide =
            |folder: &Path| user_home.starts_with(folder) || project.starts_with(folder) && project != folder;
        let mut listed: BTreeSet<&Path> = paths.iter().map(PathBuf::as_path).collect();
        for depth in (1..=listed.iter().map(|path| path.iter().count()).max().unwrap_or(0)).rev() {
            let mut entries = BTreeMap::<&Path, usize>::new();
            let folders =
                listed.iter().filter(|path| path.iter().count() == depth).filter_map(|path| path.parent());
            folders.for_each(|folder| *entries.entry(folder).or_default() += 1);
            entries.retain(|folder, count| *count >= CROWDED_FOLDER && !is_too_wide(folder));
            listed.extend(entries.into_keys());
        }
        let mut outermost: Vec<_> = listed.into_iter().map(Path::to_owned).collect();
        outermost.dedup_by(|later, folder| later.starts_with(folder));
        outermost
    }

    fn pattern(&self, path: &Path) -> String {
        let roots =
            [(".", self.places.project.as_path()), ("~", &self.places.user_home), ("", Path::new("/"))];
        let (root, rest) = roots
            .into_iter()
            .find_map(|(name, root)| Some((name, path.strip_prefix(root).ok()?)))
            .unwrap_or(("", path));
        let rest = PathPattern::escape(&rest.to_string_lossy());
        match rest.chars().next_back() {
            None if !root.is_empty() => root.to_owned(),
            Some(last) if last.is_whitespace() => format!("{root}/{rest}/"),
            _ => format!("{root}/{rest}"),
        }
    }
}

impl Use {
    fn add_values(&mut self, arguments: Node<'_>) {
        if self.calls == 0 {
            let keys = arguments.members().filter_map(|(key, _)| key.text());
            let is_plain =
                |key: &str| !key.is_empty() && key.chars().all(|c| c.is_alphanumeric() || "_-".contains(c));
            let telling =
                keys.filter(|key| is_plain(key) && matches!(Role::of(key), Role::Other | Role::Code));
            self.values = telling.map(|key| (key.into_owned(), BTreeSet::new())).collect();
        }
        self.values.retain(|key, values| {
            let is_code = Role::of(key) == Role::Code;
            let (most, longest) =
                if is_code { (FEW_SCRIPTS, LONGEST_SCRIPT) } else { (FEW_VALUES, LONGEST_VALUE) };
            // A masked secret is not the value that a real call has.
            let value = arguments
                .get_text(key)
                .filter(|value| value.len() <= longest && !value.contains(MASK_OPENING));
            value.map(|value| values.insert(value.into_owned())).is_some() && values.len() <= most
        });
    }
}

/// The program, and its subcommand if it seems to have one.
fn command_pattern(command: &Command) -> Option<String> {
    let is_name = |word: &&String| {
        !word.is_empty() && word.chars().all(|c| c.is_ascii_alphanumeric() || "-_.+[".contains(c))
    };
    let is_subcommand = |word: &&String| {
        word.starts_with(|c: char| c.is_ascii_lowercase())
            && word.chars().all(|c| c.is_ascii_lowercase() || c == '-')
            && !command.touches.iter().any(|touch| touch.named.ends_with(word))
    };
    let program = command.words.first().filter(is_name)?;
    Some(
        command
            .words
            .get(1)
            .filter(is_subcommand)
            .map_or_else(|| program.clone(), |word| format!("{program} {word}")),
    )
}

/// JSON is YAML on one line.
fn flow(value: &Value) -> String {
    text::json(&value.to_string()).into_owned()
}

fn block(lines: impl Iterator<Item = String>) -> String {
    lines.map(|line| format!("\n        {line}")).collect()
}
