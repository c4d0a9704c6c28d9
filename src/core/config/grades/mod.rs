//! Which grade a tool has: the operator's, or else a shipped one that the operator asked for. What
//! a server says of itself never counts.

mod propose;

use std::collections::BTreeMap;
use std::sync::OnceLock;

use serde::Deserialize;

pub use propose::propose;

use super::{Config, MemoryConfig};
use crate::core::model::{Grade, Level, ServerName, ToolName};
use crate::core::util::pattern::stars;
use crate::core::util::text;

/// Data that is parsed when it is first needed.
struct Shipped {
    name: &'static str,
    json: &'static str,
    parsed: OnceLock<Set>,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
struct Set {
    /// Packages, programs and images whose name on a command line selects this set.
    #[serde(default)]
    packages: Vec<String>,
    /// The hosts of its maker's own remote server.
    #[serde(default)]
    hosts: Vec<String>,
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
        Shipped { name: $name, json: include_str!(concat!($name, ".json")), parsed: OnceLock::new() }
    };
}

static BUILTIN: Shipped = shipped!("builtin");
static EFFECTS: Shipped = shipped!("effects");
static MEMORY: Shipped = shipped!("lodestar");
static SERVERS: [Shipped; 9] = [
    shipped!("fetch"),
    shipped!("filesystem"),
    shipped!("git"),
    shipped!("github"),
    shipped!("memory"),
    shipped!("playwright"),
    shipped!("postgres"),
    shipped!("slack"),
    shipped!("sqlite"),
];

impl Shipped {
    /// A set that did not parse grades nothing, which only tightens; a test rules it out.
    fn set(&self) -> &Set {
        self.parsed.get_or_init(|| serde_json::from_str(self.json).unwrap_or_default())
    }

    fn grade(&self, tool: &str) -> Option<&Grade> {
        self.set()
            .grades
            .iter()
            .find(|group| group.tools.iter().any(|name| name == tool))
            .map(|group| &group.grade)
    }
}

/// The shipped set for a server that the operator starts with this command line.
pub fn set_for_command(command: &[String]) -> Option<&'static str> {
    let names = |set: &&Shipped| {
        command.iter().any(|word| set.set().packages.iter().any(|package| names_package(word, package)))
    };
    SERVERS.iter().find(names).map(|set| set.name)
}

/// The set for the remote server that the operator's URL names.
pub fn set_for_url(url: &str) -> Option<&'static str> {
    let url = url::Url::parse(url).ok().filter(|url| url.scheme() == "https")?;
    let is_its = |set: &&Shipped| set.set().hosts.iter().any(|host| Some(host.as_str()) == url.host_str());
    SERVERS.iter().find(is_its).map(|set| set.name)
}

/// The highest level in a shipped set.
pub fn highest_level(set: &str) -> Option<Level> {
    SERVERS.iter().find(|own| own.name == set)?.set().grades.iter().map(|group| group.grade.level).max()
}

/// Whether a word is the package, perhaps with a version, or a path to it or into it.
fn names_package(word: &str, package: &str) -> bool {
    word.match_indices(package).any(|(at, _)| {
        let (before, after) =
            (word.get(..at).unwrap_or_default(), word.get(at + package.len()..).unwrap_or_default());
        // `@someone/mcp-server-git` is a stranger's package, not a path to the known one.
        let is_path = before.ends_with('/') && !before.starts_with('@');
        (before.is_empty() || is_path) && (after.is_empty() || after.starts_with(['@', '/', ':', '=']))
    })
}

/// A tool's grade in a shipped set.
pub fn shipped(set: &str, tool: &str) -> Option<&'static Grade> {
    SERVERS.iter().find(|shipped| shipped.name == set)?.grade(tool)
}

/// The name, if a shipped set has it.
pub fn set_named(name: &str) -> Result<&'static str, String> {
    let names = || SERVERS.iter().map(|set| set.name);
    if let Some(known) = names().find(|known| *known == name) {
        return Ok(known);
    }
    Err(match text::closest(name, names()) {
        Some(known) => format!("there are no shipped grades named `{name}`; did you mean `{known}`?"),
        None => format!(
            "there are no shipped grades named `{name}`; use one of {}",
            names().collect::<Vec<_>>().join(", ")
        ),
    })
}

pub struct Grades {
    exact: BTreeMap<String, Grade>,
    /// The most specific first.
    globs: Vec<(String, Grade)>,
    sets: Vec<(String, &'static Shipped)>,
    content_read: Grade,
}

impl Grades {
    pub fn new(config: &Config) -> Self {
        let (mut globs, exact): (Vec<_>, Vec<_>) =
            config.tool_defaults.clone().into_iter().partition(|(name, _)| name.contains('*'));
        globs.sort_by_key(|(glob, grade)| std::cmp::Reverse((glob.replace('*', "").len(), grade.level)));
        let sets = config.downstream_servers.iter().filter_map(|server| {
            Some((
                server.name.to_string(),
                SERVERS.iter().find(|set| server.grades.as_deref() == Some(set.name))?,
            ))
        });
        Self {
            exact: exact.into_iter().collect(),
            globs,
            sets: sets
                .chain(config.memory.tools.then(|| (MemoryConfig::SERVER.to_owned(), &MEMORY)))
                .collect(),
            content_read: Grade::usual(Level::L0),
        }
    }

    /// The grade that the operator wrote for a tool.
    pub fn written(&self, tool: &ToolName) -> Option<&Grade> {
        let by_glob =
            || self.globs.iter().find(|(glob, _)| stars(glob, tool.as_str())).map(|(_, grade)| grade);
        self.exact.get(tool.as_str()).or_else(by_glob)
    }

    /// The tools of a server that are graded by name.
    pub fn named_tools<'a>(&'a self, server: &'a str) -> impl Iterator<Item = &'a str> {
        let written = self
            .exact
            .keys()
            .filter_map(move |name| name.strip_prefix("mcp.")?.strip_prefix(server)?.strip_prefix('.'));
        let sets = self.sets.iter().filter(move |(own, _)| own == server);
        written.chain(
            sets.flat_map(|(_, set)| &set.set().grades).flat_map(|group| &group.tools).map(String::as_str),
        )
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
        named.chain(self.globs.iter().filter(could_fit).map(|(_, grade)| grade))
    }

    /// Grades a tool that the config does not, for a dry run of a door that would.
    pub fn assume(&mut self, tool: &ToolName, grade: &Grade) {
        if self.of(tool).is_none() {
            self.exact.insert(tool.to_string(), grade.clone());
        }
    }

    /// `None` for an ungraded tool.
    pub fn of(&self, tool: &ToolName) -> Option<&Grade> {
        self.written(tool).or_else(|| match tool.as_mcp() {
            Some((server, name)) => self.sets.iter().find(|(own, _)| own == server)?.1.grade(name),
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
    fn every_shipped_set_parses() {
        for set in SERVERS.iter().chain([&BUILTIN, &EFFECTS, &MEMORY]) {
            serde_json::from_str::<Set>(set.json).unwrap_or_else(|error| panic!("{}: {error}", set.name));
        }
    }

    #[test]
    fn a_command_line_selects_a_set_only_by_naming_its_package() {
        let set = |line: &str| set_for_command(&line.split(' ').map(String::from).collect::<Vec<_>>());
        assert_eq!(set("npx -y @modelcontextprotocol/server-filesystem@2026.8.31 ."), Some("filesystem"));
        assert_eq!(
            set("node node_modules/@modelcontextprotocol/server-filesystem/dist/index.js"),
            Some("filesystem")
        );
        assert_eq!(set("/usr/bin/mcp-server-filesystem ."), Some("filesystem"));
        assert_eq!(set("npx @modelcontextprotocol/server-filesystem-plus"), None);
        assert_eq!(set("npx @someone/mcp-server-filesystem"), None);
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
