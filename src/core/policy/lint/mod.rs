//! Rules that load, and yet do not do what their author meant.

mod shadow;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;

use serde::Serialize;

use super::{Match, PolicyDocument, Rule, RuleEffect};
use crate::core::model::{Level, Scope, Sensitivity};
use crate::core::util::arguments::Role;
use crate::core::util::pattern::{levelled, stars};
use crate::core::util::text;

const NAMESPACES: [&str; 4] = ["mcp.", "builtin.", "resource.", "prompt."];

#[derive(Debug, Serialize)]
pub struct Lint {
    /// The rule's place in the list, from 0.
    pub at: usize,
    pub message: String,
}

/// What is known of the calls that the policy will see. What is not known is not held against a rule.
#[derive(Default)]
pub struct Surroundings {
    pub scope: Option<Scope>,
    pub sensitivity: Option<Sensitivity>,
    /// The configured servers' names.
    pub servers: Vec<String>,
    /// The tools of each namespace whose list is complete, such as `mcp.git.`, with their argument
    /// names if those are known.
    pub tools: BTreeMap<String, BTreeMap<String, Option<Vec<String>>>>,
}

impl PolicyDocument {
    /// In the order of the rules.
    pub fn lint(&self, around: &Surroundings) -> Vec<Lint> {
        let mut names = BTreeMap::new();
        let mut lints = shadow::shadowed(&self.rules);
        for (at, rule) in self.rules.iter().enumerate() {
            let mut messages = Vec::from_iter(futile(rule).map(String::from));
            if let Some(first) = rule.name.as_ref().and_then(|name| names.insert(name, at)) {
                messages.push(format!(
                    "has the same name as rule {}; rename one, so that the log tells them apart",
                    first + 1
                ));
            }
            inspect(&rule.matches, rule.effect == RuleEffect::Allow, around, &mut messages);
            lints.extend(messages.into_iter().map(|message| Lint { at, message }));
        }
        lints.sort_by_key(|lint| lint.at);
        lints
    }
}

fn futile(rule: &Rule) -> Option<&'static str> {
    match (rule.effect, rule.matches.required_level_gte) {
        (RuleEffect::Allow | RuleEffect::RequireApproval, Some(Level::L5)) => {
            Some("has no effect: L5 is always denied")
        }
        (RuleEffect::Allow, Some(Level::L4)) => Some("lets nothing run unasked: L4 always needs a signature"),
        _ => None,
    }
}

fn inspect(matches: &Match, allows: bool, around: &Surroundings, messages: &mut Vec<String>) {
    messages.extend(impossible(matches, around).map(|cause| format!("can never match: {cause}")));
    messages.extend(
        matches.tool.listed().chain(matches.tool.exceptions()).filter_map(|pattern| around.misnamed(pattern)),
    );
    for (key, test) in matches.argument_tests() {
        let (name, test) = (key.as_str(), &test.0);
        messages.extend(around.unknown_argument(matches, key.outermost().collect()));
        if matches!(Role::of(name), Role::Path | Role::Source | Role::Destination)
            && test.glob.iter().any(|glob| glob.as_str().contains('/'))
        {
            messages.push(format!("compares `{name}` as text, which `..` and links get around; use `paths`"));
        }
        let is_anchored = |regex: &str| regex.contains('^') || regex.contains(r"\A");
        if allows && test.regex.iter().any(|regex| !is_anchored(regex.as_str())) {
            messages.push(format!(
                "allows any `{name}` that merely contains its `regex`; anchor it with `^` and `$`"
            ));
        }
    }
    matches
        .all_of
        .iter()
        .chain(matches.any_of.iter())
        .for_each(|other| inspect(other, allows, around, messages));
    matches.not.iter().for_each(|other| inspect(other, !allows, around, messages));
}

fn impossible(matches: &Match, around: &Surroundings) -> Option<String> {
    let is_excepted = |listed: &str| matches.tool.exceptions().any(|exception| stars(exception, listed));
    let without_not = Match { not: Default::default(), ..matches.clone() };
    Some(match (matches.required_level_gte, matches.required_level_lte) {
        (Some(low), Some(high)) if low > high => {
            format!("no level is both at least {low} and at most {high}")
        }
        _ if matches.reversibility.as_ref().is_some_and(Vec::is_empty) => {
            "`reversibility` is empty".to_owned()
        }
        _ if matches.tool.listed().next().is_some() && matches.tool.listed().all(is_excepted) => {
            "every tool that it lists is also an exception".to_owned()
        }
        _ if matches.not.iter().any(|negated| shadow::includes(negated, &without_not)) => {
            "`not` rules out all that the other keys take in".to_owned()
        }
        _ if matches.scope.as_ref().zip(around.scope.as_ref()).is_some_and(|(own, actual)| own != actual) => {
            format!("every call's scope is {}", around.scope.as_ref()?)
        }
        _ if matches
            .data_sensitivity
            .zip(around.sensitivity)
            .is_some_and(|(own, actual)| own != actual.into()) =>
        {
            format!("the config's `default_sensitivity` is {}", around.sensitivity?)
        }
        _ => return None,
    })
}

impl Surroundings {
    /// Why no tool has a name that fits `pattern`, if that is known.
    fn misnamed(&self, pattern: &str) -> Option<String> {
        let head = pattern.split('*').next().unwrap_or_default();
        let may_start = |namespace: &&str| {
            head.starts_with(namespace) || (head != pattern && namespace.starts_with(head))
        };
        if pattern.contains(['|', '?', '{', ' ']) {
            return Some(format!(
                "names `{pattern}`, but `*` is the only wildcard in `tool`; write a list of names"
            ));
        }
        if !NAMESPACES.iter().any(may_start) {
            let dotted = pattern.trim_start_matches("mcp__").replacen("__", ".", 1);
            let meant =
                if dotted.contains('.') { format!("mcp.{dotted}") } else { format!("mcp.*.{dotted}") };
            return Some(format!(
                "names `{pattern}`, but tools are `mcp.<server>.<tool>` or `builtin.<tool>`; did you mean `{meant}`?"
            ));
        }
        if let Some(rest) = head.strip_prefix("mcp.") {
            let Some((server, _)) = rest.split_once('.') else {
                return (head == pattern).then(|| {
                    format!("names `{pattern}`, a server and no tool; did you mean `{pattern}.*`?")
                });
            };
            if !self.servers.is_empty() && !self.servers.iter().any(|known| known == server) {
                let guess = suggestion(server, self.servers.iter());
                return Some(format!("names the server `{server}`, which the config does not have{guess}"));
            }
        }
        let (namespace, tools) = self.tools.iter().find(|(namespace, _)| head.starts_with(*namespace))?;
        let bare = pattern.strip_prefix(namespace)?;
        (!tools.keys().any(|tool| stars(bare, tool))).then(|| {
            format!("names `{pattern}`, and there is no such tool{}", suggestion(bare, tools.keys()))
        })
    }

    /// A complaint if every tool that the rule names is known, and none takes any of `names`.
    fn unknown_argument(&self, matches: &Match, names: Vec<&str>) -> Option<String> {
        let mut taken = Vec::new();
        for pattern in matches.tool.listed() {
            let (namespace, tools) =
                self.tools.iter().find(|(namespace, _)| pattern.starts_with(*namespace))?;
            for (_, arguments) in
                tools.iter().filter(|(tool, _)| stars(pattern, &format!("{namespace}{tool}")))
            {
                taken.extend(arguments.as_ref()?);
            }
        }
        let is_taken = |name: &&str| taken.iter().any(|known| stars(name, &levelled(known)));
        let name = names.first().filter(|_| !taken.is_empty() && !names.iter().any(is_taken))?;
        Some(format!("tests the argument `{name}`, which its tools do not take{}", suggestion(name, taken)))
    }
}

fn suggestion<'a>(typed: &str, known: impl IntoIterator<Item = &'a String>) -> String {
    let closest = text::closest(typed, known.into_iter().map(String::as_str));
    closest.map(|word| format!("; did you mean `{word}`?")).unwrap_or_default()
}
