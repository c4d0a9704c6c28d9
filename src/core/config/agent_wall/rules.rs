//! `rules`, `defaultAction` and `mode`.

use std::collections::BTreeMap;

use super::Untranslatable;
use super::file::{self, Action, File, Mode};
use super::pattern::{self, Reading};
use crate::core::policy::{
    ArgumentKey, BareName, Conditions, Expression, Limit, Match, Rule, RuleEffect, ToolPatterns, ValueTest,
};
use crate::core::util::paths::{PathPattern, PathSet};
use crate::core::util::pattern::{BadPattern, List};

/// Naming one key of a group selects them all. Every one that a call has is tested.
const PATH_KEYS: &str = "path|paths|file|filepath|filePath|file_path|filename|fileName|file_name|target|source|destination|dest|src|uri|url";
const COMMAND_KEYS: &str = "command|cmd|shell|exec|script|run";
const CONTENT_KEYS: &str = "content|text|body|data|input|message";
const URL_KEYS: &str = "uri|url";
const METADATA_PATHS: &str = r"https?://[^/\s]+/+(?:latest/meta-data|metadata/instance)";

pub fn translate(file: &File) -> Result<Vec<Rule>, Untranslatable> {
    let metadata = metadata_paths(&file.security.egress_control)
        .map_err(|error| Untranslatable::new("excludeTools", error))?;
    let mut rules = Vec::from_iter(metadata);
    for rule in &file.rules {
        rules.push(translate_rule(rule).map_err(|error| Untranslatable::new(&rule.name, error))?);
    }
    let action = if file.mode == Mode::Strict { Action::Deny } else { file.default_action };
    let matches = Match { tool: tool_calls(), ..Match::default() };
    rules.push(Rule::new("default-action", matches, action.into(), "no rule matches this call"));
    Ok(rules)
}

/// A name that resolves to a metadata service cannot be told from its text, but the path can.
fn metadata_paths(control: &file::EgressControl) -> Result<Option<Rule>, BadPattern> {
    if !(control.enabled.0 && control.block_metadata_endpoints.0) {
        return Ok(None);
    }
    let excluded = control.exclude_tools.iter().map(|name| BareName::try_from(PathPattern::escape(name)));
    let excluded = Match { bare_tool: excluded.collect::<Result<_, _>>()?, ..Match::default() };
    let matches = Match {
        not: (!excluded.bare_tool.is_empty()).then_some(excluded).into_iter().collect(),
        ..text_match("**.*url|*uri", vec![METADATA_PATHS.to_owned()])?
    };
    Ok(Some(Rule::new(
        "egress.metadata-path",
        matches,
        RuleEffect::Deny,
        "this is the path of a cloud metadata service",
    )))
}

fn translate_rule(rule: &file::Rule) -> Result<Rule, BadPattern> {
    let mut matches = Match::default();
    let tools: Vec<_> = pattern::pieces(&rule.tool).collect();
    if tools.is_empty() {
        return Err(BadPattern::new(&rule.tool, "names no tool; write `*` for all"));
    }
    if !tools.iter().any(|tool| tool == "*") {
        matches.bare_tool = tools.into_iter().map(BareName::try_from).collect::<Result<_, _>>()?;
    }
    let allows = rule.action == Action::Allow;
    let tests = rule.matches.arguments.iter().map(|(key, pattern)| argument_match(key, pattern, allows));
    matches.all_of = tests.collect::<Result<_, _>>()?;
    // A rule on paths guards resources too; one on names alone was written with tools in mind.
    if matches.all_of.is_empty() {
        matches.tool = tool_calls();
    }
    let reason =
        rule.message.clone().unwrap_or_else(|| format!("the rule `{}` matches this call", rule.name));
    let limit = rule.rate_limit.iter().filter(|_| rule.action != Action::Deny).map(Limit::from).collect();
    Ok(Rule { limit, ..Rule::new(&rule.name, matches, rule.action.into(), reason) })
}

fn tool_calls() -> ToolPatterns {
    ToolPatterns(["!resource.*", "!prompt.*"].map(String::from).into_iter().collect())
}

/// Any piece of `pattern` fits. A piece that starts with `!` fits whatever its remainder does not.
fn argument_match(key: &str, pattern: &str, allows: bool) -> Result<Match, BadPattern> {
    let (negated, plain): (Vec<_>, Vec<_>) =
        pattern::pieces(pattern).partition(|piece| piece.starts_with('!'));
    if negated.is_empty() && plain.is_empty() {
        return Err(BadPattern::new(pattern, format!("is empty; write `*` for any `{key}`")));
    }
    let in_group = |group: &&str| group.split('|').any(|member| member.eq_ignore_ascii_case(key));
    let own = format!("{key}|{}", key.to_lowercase()).replace('.', "\\.");
    let keys = [PATH_KEYS, COMMAND_KEYS, CONTENT_KEYS].into_iter().find(in_group).unwrap_or(&own);
    let mut any_of = if plain.is_empty() { Vec::new() } else { alternatives(keys, &plain, allows)? };
    for piece in negated {
        let not = List(alternatives(keys, &[piece.trim_start_matches('!').to_owned()], !allows)?);
        any_of.push(Match {
            not,
            ..argument(keys, Conditions { present: Some(true), ..Conditions::default() })?
        });
    }
    Ok(Match { any_of: List(any_of), ..Match::default() })
}

/// A deny holds for a path's text or for where it leads; an allow only for where it leads.
fn alternatives(keys: &str, pieces: &[String], allows: bool) -> Result<Vec<Match>, BadPattern> {
    let reading = Reading { across_lines: !allows, is_command: keys == COMMAND_KEYS };
    let regexes = pieces.iter().flat_map(|piece| pattern::regexes(piece, reading)).collect();
    if keys != PATH_KEYS {
        return Ok(vec![text_match(keys, regexes)?]);
    }
    let text = if allows {
        let names_a_path = Match { paths: PathSet::new(["**"])?, ..Match::default() };
        Match { not: List(vec![names_a_path]), ..text_match(URL_KEYS, regexes)? }
    } else {
        text_match(keys, regexes)?
    };
    // A piece such as `*..*` is about spelling, and no resolved path has it.
    let globs = pieces.iter().filter_map(|piece| pattern::path_glob(piece));
    let paths: PathSet = globs.filter_map(|glob| PathPattern::try_from(glob).ok()).collect();
    let resolved = (!paths.is_empty()).then(|| Match { paths, ..Match::default() });
    Ok(resolved.into_iter().chain([text]).collect())
}

fn text_match(keys: &str, regexes: Vec<String>) -> Result<Match, BadPattern> {
    let regex = regexes.into_iter().map(Expression::try_from).collect::<Result<_, _>>()?;
    argument(keys, Conditions { regex, ignore_case: Some(true), ..Conditions::default() })
}

fn argument(keys: &str, conditions: Conditions) -> Result<Match, BadPattern> {
    let arguments = BTreeMap::from([(ArgumentKey::try_from(keys.to_owned())?, ValueTest(conditions))]);
    Ok(Match { arguments: Some(arguments), ..Match::default() })
}

impl From<Action> for RuleEffect {
    fn from(action: Action) -> Self {
        match action {
            Action::Allow => Self::Allow,
            Action::Prompt => Self::RequireApproval,
            Action::Deny => Self::Deny,
        }
    }
}
