//! Which grade a tool has: the operator's, or else a shipped one that the operator asked for. What
//! a server says of itself never counts.

mod propose;
mod recognise;
mod sets;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, OnceLock};

use serde::Deserialize;

pub use propose::propose;
pub use sets::Set;

use super::{Config, MemoryConfig};
use crate::core::model::{Grade, Level, ServerName, ToolName};
use crate::core::util::json::Node;
use crate::core::util::pattern::stars;

/// The grades of tools that are no outside server's, parsed when they are first needed.
struct Shipped {
    json: &'static str,
    parsed: OnceLock<Groups>,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
struct Groups {
    grades: Vec<Group>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Group {
    tools: Vec<String>,
    grade: Grade,
}

macro_rules! shipped {
    ($name:literal) => {
        Shipped { json: include_str!(concat!($name, ".json")), parsed: OnceLock::new() }
    };
}

static BUILTIN: Shipped = shipped!("builtin");
static EFFECTS: Shipped = shipped!("effects");
static MEMORY: Shipped = shipped!("lodestar");

impl Shipped {
    /// A file that did not parse grades nothing, which only tightens; a test rules it out.
    fn groups(&self) -> &[Group] {
        &self.parsed.get_or_init(|| serde_json::from_str(self.json).unwrap_or_default()).grades
    }

    fn grade(&self, tool: &str) -> Option<&Grade> {
        let has_it = |group: &&Group| group.tools.iter().any(|name| name == tool);
        self.groups().iter().find(has_it).map(|group| &group.grade)
    }
}

/// The words on each line of `text` that starts with `key` and a colon.
fn values<'a>(text: &'a str, key: &'a str) -> impl Iterator<Item = &'a str> {
    let lines = text.lines().filter_map(move |line| line.strip_prefix(key)?.strip_prefix(": "));
    lines.flat_map(|line| line.split(' '))
}

/// The grades of one pack, or of the configs.
struct Written {
    all: Arc<BTreeMap<String, Grade>>,
    /// The most specific first.
    globs: Vec<(String, Grade)>,
}

impl Written {
    fn new(all: Arc<BTreeMap<String, Grade>>) -> Self {
        let globs = all.iter().filter(|(name, _)| name.contains('*'));
        let mut globs: Vec<_> = globs.map(|(glob, grade)| (glob.clone(), grade.clone())).collect();
        globs.sort_by_key(|(glob, grade)| std::cmp::Reverse((glob.replace('*', "").len(), grade.level)));
        Self { all, globs }
    }

    fn of(&self, tool: &ToolName) -> Option<&Grade> {
        let by_glob =
            || self.globs.iter().find(|(glob, _)| stars(glob, tool.as_str())).map(|(_, grade)| grade);
        self.all.get(tool.as_str()).or_else(by_glob)
    }
}

pub struct Grades {
    /// Each pack's, and last the configs'. The first to grade a tool counts.
    written: Vec<Written>,
    /// The tools among the configs' whose grades a program gave.
    given: BTreeSet<ToolName>,
    sets: Vec<(ServerName, &'static Set)>,
    has_memory_tools: bool,
    content_read: Grade,
}

impl Grades {
    pub fn new(config: &Config) -> Self {
        let written = config.required_grades.iter().cloned().chain([config.tool_defaults.clone().into()]);
        let servers = config.downstream_servers.iter();
        let sets = servers.filter_map(|it| Some((it.name.clone(), Set::find(it.grades.as_deref()?)?)));
        Self {
            written: written.map(Written::new).collect(),
            given: BTreeSet::new(),
            sets: sets.collect(),
            has_memory_tools: config.memory.tools,
            content_read: Grade::usual(Level::L0),
        }
    }

    /// The grade that the operator wrote for a tool.
    pub fn written(&self, tool: &ToolName) -> Option<&Grade> {
        self.written.iter().find_map(|written| written.of(tool))
    }

    /// Makes a tool's grade as strict as any layer has it. That is all that a config can add to a pack's grade.
    pub fn tighten(&self, tool: &ToolName, grade: &mut Grade) {
        for other in self.written.iter().filter_map(|written| written.of(tool)) {
            grade.level = grade.level.max(other.level);
            grade.reversibility = grade.reversibility.max(other.reversibility);
            grade.blast_radius = grade.blast_radius.max(other.blast_radius);
            grade.destructive |= other.destructive;
        }
    }

    /// The tools of a server that are graded by name.
    pub fn named_tools<'a>(&'a self, server: &'a str) -> impl Iterator<Item = &'a str> {
        let names = self.written.iter().flat_map(|written| written.all.keys());
        let written = names
            .filter(|name| !name.contains('*'))
            .filter_map(move |name| name.strip_prefix("mcp.")?.strip_prefix(server)?.strip_prefix('.'));
        let memory = self.is_memory(server).then(|| MEMORY.groups()).into_iter().flatten();
        let shipped = self.set_of(server).into_iter().flat_map(Set::tools).map(|name| -> &'a str { name });
        written.chain(shipped).chain(memory.flat_map(|group| &group.tools).map(String::as_str))
    }

    /// Every grade that one of a server's tools has, or could have by a glob.
    pub fn of_server<'a>(&'a self, server: &'a ServerName) -> impl Iterator<Item = &'a Grade> {
        let own = format!("mcp.{server}.");
        let could_fit = move |(glob, _): &&(String, Grade)| {
            let start = glob.split('*').next().unwrap_or_default();
            start.starts_with(&own) || own.starts_with(start)
        };
        let named =
            self.named_tools(server.as_str()).filter_map(|tool| self.of(&ToolName::mcp(server, tool)));
        let globs = self.written.iter().flat_map(|written| &written.globs);
        named.chain(globs.filter(could_fit).map(|(_, grade)| grade))
    }

    /// Takes the grade that a program gives a tool of its own, unless the operator wrote one.
    pub fn give(&mut self, tool: &ToolName, grade: &Grade) {
        if self.given.contains(tool) || self.written(tool).is_none() {
            self.given.insert(tool.clone());
            self.write(tool, grade);
        }
    }

    /// Grades a tool that the config does not, for a dry run of a door that would.
    pub fn assume(&mut self, tool: &ToolName, grade: &Grade) {
        if self.of(tool).is_none() {
            self.write(tool, grade);
        }
    }

    fn write(&mut self, tool: &ToolName, grade: &Grade) {
        if let Some(own) = self.written.last_mut() {
            Arc::make_mut(&mut own.all).insert(tool.to_string(), grade.clone());
        }
    }

    /// A tool's usual grade. `None` for an ungraded tool.
    pub fn of(&self, tool: &ToolName) -> Option<&Grade> {
        self.find(tool, None)
    }

    /// As [`Grades::of`], but a shipped grade may depend on the arguments.
    pub fn of_call(&self, tool: &ToolName, arguments: Node) -> Option<&Grade> {
        self.find(tool, Some(arguments))
    }

    fn set_of(&self, server: &str) -> Option<&'static Set> {
        self.sets.iter().find(|(own, _)| own.as_str() == server).map(|(_, set)| *set)
    }

    fn is_memory(&self, server: &str) -> bool {
        self.has_memory_tools && server == MemoryConfig::SERVER
    }

    fn find(&self, tool: &ToolName, arguments: Option<Node>) -> Option<&Grade> {
        self.written(tool).or_else(|| match tool.as_mcp() {
            Some((server, name)) if self.is_memory(server) => MEMORY.grade(name),
            Some((server, name)) => self.set_of(server)?.grade(name, arguments),
            None if tool.is_content_read() => Some(&self.content_read),
            None if tool.is_effect() => EFFECTS.grade(tool.as_str().strip_prefix("effect.")?),
            None => BUILTIN.grade(tool.as_str().strip_prefix("builtin.")?),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::core::util::document::Document;

    #[test]
    fn every_shipped_file_parses() {
        for shipped in [&BUILTIN, &EFFECTS, &MEMORY] {
            serde_json::from_str::<Groups>(shipped.json).unwrap();
        }
    }

    #[test]
    fn an_exact_name_beats_the_most_specific_glob_which_beats_a_shipped_grade() {
        let grade = |level: u8| serde_json::json!({"required_trust_level": level, "reversibility": "reversible", "sandbox": "read"});
        let text = serde_json::json!({
            "downstream_servers": [{"name": "fs", "command": "x", "grades": "filesystem"}],
            "tool_defaults": {"mcp.*_file": grade(2), "mcp.fs.write_*": grade(4), "mcp.fs.write_log": grade(1)},
        });
        let grades =
            Grades::new(&Config::parse(&Document { path: "c.json".into(), text: text.to_string() }).unwrap());
        let level = |tool: &str| grades.of(&tool.into()).map(|grade| grade.level);
        assert_eq!(level("mcp.fs.write_log"), Some(Level::L1));
        assert_eq!(level("mcp.fs.write_file"), Some(Level::L4));
        assert_eq!(level("mcp.fs.read_file"), Some(Level::L2));
        assert_eq!(level("mcp.fs.list_directory"), Some(Level::L0));
        assert_eq!(level("mcp.other.list_directory"), None);
    }
}
