//! The shipped grades of MCP servers. A set is read only when one of its server's tools is asked about.

use std::collections::{BTreeMap, HashMap};
use std::sync::{LazyLock, OnceLock};

use super::values;
use crate::core::model::{Grade, Level};
use crate::core::util::json::Node;
use crate::core::util::{arguments, text};

static SETS: LazyLock<Vec<Set>> = LazyLock::new(|| {
    let sections = include_str!("servers.txt").split("\n[").skip(1).filter_map(|it| it.split_once("]\n"));
    sections.map(|(name, text)| Set { name, text, tools: OnceLock::new() }).collect()
});

/// If these did not parse, no set would grade anything, which only tightens; a test rules it out.
static KINDS: LazyLock<BTreeMap<String, Grade>> =
    LazyLock::new(|| serde_json::from_str(include_str!("kinds.json")).unwrap_or_default());

/// A server has to share this many tools with a set to resemble it, and most of its own.
const FEWEST_SHARED: usize = 3;

pub struct Set {
    pub name: &'static str,
    text: &'static str,
    tools: OnceLock<HashMap<&'static str, Vec<Case>>>,
}

/// A tool's grade for the calls that meet a condition or, with none, for the rest.
struct Case {
    condition: Option<&'static str>,
    grade: &'static Grade,
}

/// The grade of a kind of tool.
pub(super) fn kind(name: &str) -> Option<&'static Grade> {
    KINDS.get(name)
}

impl Set {
    pub(super) fn all() -> impl Iterator<Item = &'static Self> {
        SETS.iter()
    }

    pub fn find(name: &str) -> Option<&'static Self> {
        Self::all().find(|set| set.name == name)
    }

    /// For a name that a person typed.
    pub fn named(name: &str) -> Result<&'static Self, String> {
        let names = || Self::all().map(|set| set.name);
        Self::find(name).ok_or_else(|| match text::closest(name, names()) {
            Some(known) => format!("there are no shipped grades named `{name}`; did you mean `{known}`?"),
            None => format!(
                "there are no shipped grades named `{name}`; use one of {}",
                names().collect::<Vec<_>>().join(", ")
            ),
        })
    }

    /// The set that has most of these tools, as that of a fork or a self-hosted copy would. Names are a
    /// server's own words, so this is only for a proposal.
    pub fn resembled(tools: &[&str]) -> Option<&'static Self> {
        let shared = |set: &Self| tools.iter().filter(|tool| set.cases(tool).next().is_some()).count();
        let set = Self::all().filter(|set| set.base().is_none()).max_by_key(|set| shared(set))?;
        (shared(set) >= FEWEST_SHARED && shared(set) * 4 >= tools.len() * 3).then_some(set)
    }

    /// The set that a server is named after, as `linear-server` is, if that set has `tool` as a read. Anyone can
    /// take a name, so this is only for what a person then signs.
    pub fn namesake_reading(server: &str, tool: &str) -> Option<&'static Self> {
        let words = format!("-{}-", server.to_lowercase().replace(|c: char| !c.is_alphanumeric(), "-"));
        let reads = |grade: &Grade| grade.level <= Level::L1 && !grade.may_write();
        Self::all().find(|set| {
            set.base().is_none()
                && words.contains(&format!("-{}-", set.name))
                && set.highest_grade(tool).is_some_and(reads)
        })
    }

    /// The grade of a call with these arguments or, without any, the tool's usual one.
    pub fn grade(&self, tool: &str, arguments: Option<Node>) -> Option<&'static Grade> {
        let is_met =
            |case: &&Case| case.condition.zip(arguments).is_some_and(|(it, all)| arguments::meet(all, it));
        let met = self.cases(tool).filter(is_met).max_by_key(|case| case.grade.level);
        met.or_else(|| self.cases(tool).find(|case| case.condition.is_none())).map(|case| case.grade)
    }

    /// The highest grade that any call to the tool can have.
    pub fn highest_grade(&self, tool: &str) -> Option<&'static Grade> {
        self.cases(tool).map(|case| case.grade).max_by_key(|grade| (grade.level, grade.destructive))
    }

    pub fn highest_level(&self) -> Option<Level> {
        self.tools().filter_map(|tool| self.highest_grade(tool)).map(|grade| grade.level).max()
    }

    pub(super) fn tools(&self) -> impl Iterator<Item = &'static str> {
        self.table().keys().copied()
    }

    pub(super) fn values(&self, key: &'static str) -> impl Iterator<Item = &'static str> + use<> {
        values(self.text, key)
    }

    /// The set that this one changes for a server that is started in another way.
    pub(super) fn base(&self) -> Option<&'static Self> {
        self.values("like").next().and_then(Self::find)
    }

    fn cases(&self, tool: &str) -> impl Iterator<Item = &Case> {
        self.table().get(tool).into_iter().flatten()
    }

    fn table(&self) -> &HashMap<&'static str, Vec<Case>> {
        self.tools.get_or_init(|| {
            let mut table = self.base().map(Self::own_table).unwrap_or_default();
            table.extend(self.own_table());
            table
        })
    }

    fn own_table(&self) -> HashMap<&'static str, Vec<Case>> {
        let mut table = HashMap::<_, Vec<_>>::new();
        let lines = self.text.lines().filter_map(|line| line.split_once(": "));
        for (grade, words) in lines.filter_map(|(key, words)| Some((kind(key)?, words))) {
            for word in words.split(' ') {
                let (tool, condition) =
                    word.split_once('?').map_or((word, None), |(tool, it)| (tool, Some(it)));
                table.entry(tool).or_default().push(Case { condition, grade });
            }
        }
        table
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::core::util::json::Json;

    #[test]
    fn every_line_has_a_known_key_and_every_tool_one_usual_grade() {
        let keys = "npm pypi image git program url connector client like with checked";
        for set in Set::all() {
            for line in set.text.lines().filter(|line| !line.is_empty() && !line.starts_with('#')) {
                let key = line.split_once(": ").unwrap().0;
                assert!(kind(key).is_some() || keys.split(' ').any(|known| known == key), "{line}");
            }
            assert!(set.values("checked").next().is_some() && set.highest_level().is_some(), "{}", set.name);
            assert_eq!(set.values("like").count(), set.base().iter().count(), "{}", set.name);
            for tool in set.tools() {
                assert_eq!(set.cases(tool).filter(|case| case.condition.is_none()).count(), 1, "{tool}");
            }
        }
    }

    #[test]
    fn the_manual_lists_every_set() {
        let manual = include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/docs/servers.md"));
        Set::all().for_each(|set| assert!(manual.contains(&format!("`{}`", set.name)), "{}", set.name));
    }

    #[test]
    fn an_argument_can_give_a_call_another_grade_than_its_tools() {
        let level = |set, tool, arguments: &str| {
            let arguments = Json::parse(arguments).unwrap();
            u8::from(Set::find(set).unwrap().grade(tool, Some(arguments.node())).unwrap().level)
        };
        assert_eq!(level("puppeteer", "puppeteer_navigate", r#"{"url": "a"}"#), 1);
        assert_eq!(level("puppeteer", "puppeteer_navigate", r#"{"url": "a", "launchOptions": {}}"#), 4);
        assert_eq!(level("sentry", "execute_sentry_tool", r#"{"name": "get_issue_details"}"#), 1);
        assert_eq!(level("sentry", "execute_sentry_tool", r#"{"name": "create_team"}"#), 4);
        assert_eq!(level("sentry", "execute_sentry_tool", r#"{"name": ["get_issue_details"]}"#), 4);
    }

    #[test]
    fn a_server_resembles_a_set_only_if_most_of_its_tools_are_in_it() {
        let set = |tools: &str| Set::resembled(&tools.split(' ').collect::<Vec<_>>()).map(|set| set.name);
        assert_eq!(set("git_status git_add git_log git_blame"), Some("git"));
        assert_eq!(set("git_status git_add git_log a b c"), None);
        assert_eq!(set("query"), None);
    }
}
