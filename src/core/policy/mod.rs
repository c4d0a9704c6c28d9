//! The operator's rules: a list in which the first match decides.
//!
//! The floor, self-protection and the scanners are the gate's; no rule here lifts them.

mod command;
mod document;
mod draft;
mod example;
mod index;
mod limit;
mod lint;
mod locate;
mod matching;
mod names;
mod signature;
mod stored;
#[cfg(test)]
pub(crate) mod tests;
mod value;

use std::sync::OnceLock;

pub use document::{PolicyDocument, Rule, RuleEffect};
pub use draft::Draft;
pub use example::{Case, Cases, Example};
pub use limit::{Charge, Limit, Usage, Window};
pub use lint::{Lint, Surroundings};
pub use locate::RulePlaces;
pub use matching::{Match, Subject};
pub use names::{BareName, ToolPatterns};
pub use signature::Unverified;
pub use stored::{PackPolicy, StoredPolicy};
pub use value::{ArgumentKey, Conditions, Expression, ValueTest};

use self::index::Index;
use self::matching::Candidate;
use super::model::{Ceiling, Effect, Finding, Level, Stage, ToolName};
use super::util::paths::Places;
use crate::core::model::BuiltinRule;

/// What `policy init` writes.
pub const STARTER: &str = include_str!("starter.yaml");

/// The id of the policy that `auto_approve_ceiling` stands for.
const CEILING: &str = "auto-approve";

#[derive(Clone, Debug)]
pub struct Policy {
    document: PolicyDocument,
    /// The rules that hide tools. They apply wherever they stand.
    hiding: Vec<usize>,
    index: OnceLock<Index>,
}

impl Policy {
    /// Puts a document in force. Links among the folders that its rules name are followed now.
    pub fn new(mut document: PolicyDocument, places: &Places) -> Self {
        document.rules.iter_mut().for_each(|rule| rule.matches.follow_links(places));
        Self::of(document)
    }

    /// What applies with no config: graded tools run up to L3, and ungraded ones wait.
    pub fn builtin() -> Self {
        // Were the shipped file broken, the empty policy would deny everything.
        Self::of(serde_json::from_str(include_str!("builtin.json")).unwrap_or_default())
    }

    /// What `auto_approve_ceiling` stands for: one rule that allows up to a level.
    pub fn ceiling(ceiling: Ceiling) -> Self {
        let level = ceiling.level();
        let matches = Match { required_level_lte: Some(level), ..Match::default() };
        let rule =
            Rule::new("ceiling", matches, RuleEffect::Allow, format!("tools up to {level} run unasked"));
        Self::of(PolicyDocument::new(CEILING, format!("ceiling-{level}"), vec![rule]))
    }

    /// Whether it is one of [`Policy::ceiling`], whose whole point is what no rule allows.
    pub fn is_ceiling(&self) -> bool {
        self.document.id == CEILING
    }

    fn of(document: PolicyDocument) -> Self {
        let rules = document.rules.iter().enumerate();
        let hiding = rules.filter(|(_, rule)| rule.effect == RuleEffect::Hide).map(|(at, _)| at).collect();
        Self { document, hiding, index: OnceLock::new() }
    }

    pub fn document(&self) -> &PolicyDocument {
        &self.document
    }

    /// `id@version`.
    pub fn label(&self) -> String {
        format!("{}@{}", self.document.id, self.document.version)
    }

    /// The first matching rule's finding. No match denies, except that L4 waits for a signature and
    /// that resources and prompts may be read, and a task that a person started may run.
    /// The rule behind the finding comes with it.
    pub fn decide(&self, subject: &Subject<'_>) -> (Finding, Option<&Rule>) {
        match self.deciding_rule(subject) {
            Some((at, rule)) => (rule.finding(at), Some(rule)),
            None => (self.no_match(subject), None),
        }
    }

    fn no_match(&self, subject: &Subject<'_>) -> Finding {
        let (tool, level) = (subject.tool, subject.grade.level);
        let (effect, reason) = match level {
            _ if tool.is_content_read() => (Effect::Allow, "no rule restricts reading this".to_owned()),
            _ if tool.is_task_step() => (Effect::Allow, "no rule restricts this step of a task".to_owned()),
            _ if subject.is_minor_effect() => (Effect::Allow, "no rule restricts this effect".to_owned()),
            Level::L4 => (Effect::Hold, format!("no rule covers this call to {tool}, which is L4")),
            _ => (
                Effect::Deny,
                format!("no rule of policy `{}` allows this call to {tool} ({level})", self.document.id),
            ),
        };
        Finding::new(Stage::Policy, effect, BuiltinRule::NoMatch, reason)
    }

    /// Whether the tool is kept off the agent's list. [`decide`](Self::decide) denies it too.
    pub fn hides(&self, tool: &ToolName) -> bool {
        self.hiding_rule(tool).is_some()
    }

    /// The rule that decides a call, with its place in the list.
    fn deciding_rule(&self, subject: &Subject<'_>) -> Option<(usize, &Rule)> {
        self.hiding_rule(subject.tool).or_else(|| {
            let index = self.index.get_or_init(|| Index::of(&self.document.rules));
            let candidate = Candidate::new(subject);
            let mut rules = index.possible(&candidate).filter_map(|at| self.rule_at(at));
            rules.find(|(_, rule)| rule.decides(&candidate))
        })
    }

    fn hiding_rule(&self, tool: &ToolName) -> Option<(usize, &Rule)> {
        self.hiding.iter().filter_map(|at| self.rule_at(*at)).find(|(_, rule)| rule.matches.names(tool))
    }

    fn rule_at(&self, at: usize) -> Option<(usize, &Rule)> {
        Some((at, self.document.rules.get(at)?))
    }
}
