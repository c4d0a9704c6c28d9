//! Whether a rule applies to a call.

use std::cell::OnceCell;
use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::command::CommandPattern;
use super::document::given;
use super::names::{BareName, ToolPatterns};
use super::value::{ArgumentKey, ValueTest};
use crate::core::model::hosts::{Contact, HostPattern};
use crate::core::model::{
    BlastRadius, DataSensitivity, Grade, Level, Provenance, Reversibility, Scope, Sensitivity, ToolName,
};
use crate::core::shell::Command;
use crate::core::util::json::Node;
use crate::core::util::paths::{Access, Located, PathSet, Places, Touch};
use crate::core::util::pattern::{Lean, List};

/// What rules can see of a call.
#[derive(Clone, Copy)]
pub struct Subject<'a> {
    pub tool: &'a ToolName,
    pub grade: &'a Grade,
    /// Whether the grade is the operator's or shipped, rather than assumed.
    pub graded: bool,
    pub scope: &'a Scope,
    pub sensitivity: Sensitivity,
    pub arguments: Node<'a>,
    pub touches: &'a [Touch],
    pub hosts: &'a [Contact],
    /// The one command of a shell call that is being judged.
    pub command: Option<&'a Command>,
    pub places: &'a Places,
    pub provenance: Provenance,
}

/// A subject, with the work that rules share done once and only if one asks.
pub(super) struct Candidate<'a> {
    pub subject: &'a Subject<'a>,
    located: OnceCell<Vec<Located<'a>>>,
}

/// Every key given must hold; `{}` matches every call. In a rule that denies or holds, any one path,
/// host or list element is enough, in any letter case. In a rule that allows, all must fit exactly.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Match {
    #[serde(skip_serializing_if = "ToolPatterns::is_empty")]
    pub tool: ToolPatterns,
    #[serde(skip_serializing_if = "List::is_empty")]
    pub bare_tool: List<BareName>,
    /// The call's level is at most this.
    #[serde(deserialize_with = "given", skip_serializing_if = "Option::is_none")]
    pub required_level_lte: Option<Level>,
    /// The call's level is at least this.
    #[serde(deserialize_with = "given", skip_serializing_if = "Option::is_none")]
    pub required_level_gte: Option<Level>,
    #[serde(deserialize_with = "given", skip_serializing_if = "Option::is_none")]
    pub max_blast_radius: Option<BlastRadius>,
    /// The tool's reversibility is one of these.
    #[serde(deserialize_with = "given", skip_serializing_if = "Option::is_none")]
    pub reversibility: Option<Vec<Reversibility>>,
    #[serde(deserialize_with = "given", skip_serializing_if = "Option::is_none")]
    pub data_sensitivity: Option<DataSensitivity>,
    #[serde(deserialize_with = "given", skip_serializing_if = "Option::is_none")]
    pub scope: Option<Scope>,
    /// Whether the tool has a grade of its own.
    #[serde(deserialize_with = "given", skip_serializing_if = "Option::is_none")]
    pub graded: Option<bool>,
    /// Whether the tool's grade says that it can destroy data.
    #[serde(deserialize_with = "given", skip_serializing_if = "Option::is_none")]
    pub destructive: Option<bool>,
    /// What provenance made of the call is one of these.
    #[serde(skip_serializing_if = "List::is_empty")]
    pub provenance: List<Provenance>,
    /// Tests by argument name. `a.b` goes into objects and lists, `a|b` is either,
    /// `*` is any name and `**` any depth.
    #[serde(deserialize_with = "given", skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<BTreeMap<String, ValueTest>>")]
    pub arguments: Option<BTreeMap<ArgumentKey, ValueTest>>,
    #[serde(skip_serializing_if = "PathSet::is_empty")]
    pub paths: PathSet,
    /// What the call does to those paths.
    #[serde(skip_serializing_if = "List::is_empty")]
    pub access: List<Access>,
    #[serde(skip_serializing_if = "List::is_empty")]
    pub hosts: List<HostPattern>,
    /// A shell command such as `git push`, however it is wrapped. Each command of a call is judged alone.
    #[serde(skip_serializing_if = "List::is_empty")]
    pub command: List<CommandPattern>,
    /// All of these hold.
    #[serde(skip_serializing_if = "List::is_empty")]
    pub all_of: List<Match>,
    /// At least one of these holds.
    #[serde(skip_serializing_if = "List::is_empty")]
    pub any_of: List<Match>,
    /// None of these holds.
    #[serde(skip_serializing_if = "List::is_empty")]
    pub not: List<Match>,
}

impl Subject<'_> {
    /// Such an effect is part of a command that the rules have allowed, so a rule for calls at large leaves it be.
    pub(super) fn is_minor_effect(&self) -> bool {
        self.tool.is_effect() && self.grade.level < Level::L4
    }
}

impl<'a> Candidate<'a> {
    pub fn new(subject: &'a Subject<'a>) -> Self {
        Self { subject, located: OnceCell::new() }
    }

    pub fn located(&self) -> &[Located<'a>] {
        let Subject { touches, places, .. } = self.subject;
        self.located.get_or_init(|| touches.iter().map(|touch| places.locate(touch)).collect())
    }
}

impl Match {
    pub(super) fn holds(&self, candidate: &Candidate<'_>, lean: Lean) -> bool {
        let subject = candidate.subject;
        self.fits_grade(subject)
            && self.names(subject.tool)
            && (self.provenance.is_empty() || self.provenance.0.contains(&subject.provenance))
            && self.fits_command(subject.command, lean)
            && self.fits_paths(candidate, lean)
            && self.fits_hosts(subject.hosts, lean)
            && self.argument_tests().all(|(key, test)| test.holds(key, subject.arguments, lean))
            && self.all_of.iter().all(|other| other.holds(candidate, lean))
            && (self.any_of.is_empty() || self.any_of.iter().any(|other| other.holds(candidate, lean)))
            && !self.not.iter().any(|other| other.holds(candidate, lean.flipped()))
    }

    /// Whether the tool passes `tool` and `bare_tool`.
    pub(super) fn names(&self, tool: &ToolName) -> bool {
        self.tool.admit(tool.as_str())
            && (self.bare_tool.is_empty() || self.bare_tool.iter().any(|name| name.fits(tool.bare())))
    }

    /// Whether it names effects or hosts, and so is meant for what commands do too.
    pub(super) fn concerns_effects(&self) -> bool {
        let mut nested = self.all_of.iter().chain(self.any_of.iter()).chain(self.not.iter());
        self.tool.name_effects() || !self.hosts.is_empty() || nested.any(Self::concerns_effects)
    }

    pub(super) fn is_by_name_alone(&self) -> bool {
        *self == Self { tool: self.tool.clone(), bare_tool: self.bare_tool.clone(), ..Self::default() }
    }

    pub(super) fn argument_tests(&self) -> impl Iterator<Item = (&ArgumentKey, &ValueTest)> {
        self.arguments.iter().flatten()
    }

    pub(super) fn follow_links(&mut self, places: &Places) {
        self.paths.follow_links(places);
        let nested = [&mut self.all_of, &mut self.any_of, &mut self.not];
        nested.into_iter().flat_map(|list| &mut list.0).for_each(|other| other.follow_links(places));
    }

    /// The folders whose links [`Match::follow_links`] follows.
    pub(super) fn stems(&self) -> Vec<String> {
        let nested = self.all_of.iter().chain(self.any_of.iter()).chain(self.not.iter());
        self.paths.stems().chain(nested.flat_map(Self::stems)).collect()
    }

    fn fits_grade(&self, subject: &Subject<'_>) -> bool {
        let grade = subject.grade;
        self.required_level_lte.is_none_or(|level| grade.level <= level)
            && self.required_level_gte.is_none_or(|level| grade.level >= level)
            && self.max_blast_radius.is_none_or(|radius| grade.blast_radius <= radius)
            && self.reversibility.as_ref().is_none_or(|listed| listed.contains(&grade.reversibility))
            && self.data_sensitivity.is_none_or(|sensitivity| sensitivity == subject.sensitivity.into())
            && self.scope.as_ref().is_none_or(|scope| scope == subject.scope)
            && self.graded.is_none_or(|graded| graded == subject.graded)
            && self.destructive.is_none_or(|destructive| destructive == grade.destructive)
    }

    fn fits_command(&self, command: Option<&Command>, lean: Lean) -> bool {
        self.command.is_empty()
            || command.is_some_and(|command| self.command.iter().any(|pattern| pattern.fits(command, lean)))
    }

    fn fits_paths(&self, candidate: &Candidate<'_>, lean: Lean) -> bool {
        (self.paths.is_empty() && self.access.is_empty())
            || lean.holds(candidate.located(), |located| {
                (self.access.is_empty() || self.access.0.contains(&located.touch.access))
                    && (self.paths.is_empty() || self.paths.matches(located, lean))
            })
    }

    fn fits_hosts(&self, contacts: &[Contact], lean: Lean) -> bool {
        // A link in prose can count against a call, but never be what earns it an allow.
        self.hosts.is_empty()
            || (lean.holds(contacts, |contact| HostPattern::lists(&self.hosts.0, &contact.host))
                && (lean == Lean::Wide || contacts.iter().any(|contact| !contact.mentioned)))
    }
}
