//! Rules that never decide, because another always does first. Only sure cases are reported.

use super::Lint;
use crate::core::model::hosts::HostPattern;
use crate::core::policy::names::ToolPatterns;
use crate::core::policy::value::ValueTest;
use crate::core::policy::{Match, Rule, RuleEffect, index};
use crate::core::util::pattern::{Sketch, levelled, stars};

/// Each rule is compared with no more than this many, so that the time grows as the policy does.
const MAX_COMPARED: usize = 5000;

pub(super) fn shadowed(rules: &[Rule]) -> Vec<Lint> {
    let needs: Vec<_> = rules.iter().map(|rule| index::needs(&rule.matches)).collect();
    let shadow_of = |(at, rule): (usize, &Rule)| {
        // A rule can include this one only if this one spells out the words that it needs.
        let written = serde_json::to_string(&rule.matches).unwrap_or_default();
        let words = needs
            .get(at)?
            .iter()
            .copied()
            .fold(Sketch::of_words([levelled(&written).as_bytes()]), Sketch::with);
        let comes_first = |place: usize, other: &Rule| match (other.effect, rule.effect) {
            (RuleEffect::Hide, RuleEffect::Hide) => place < at,
            (RuleEffect::Hide, _) => true,
            (_, RuleEffect::Hide) => false,
            _ => place < at,
        };
        let (place, (other, _)) =
            rules.iter().zip(&needs).take(MAX_COMPARED).enumerate().find(|(place, (other, needed))| {
                comes_first(*place, other)
                    && needed.iter().any(|one| words.has(one))
                    && includes(&other.matches, &rule.matches)
            })?;
        let message = format!(
            "is shadowed by `{}`, which takes the same calls first; move it up, or remove it",
            other.label(place)
        );
        Some(Lint { at, message })
    };
    rules.iter().enumerate().filter_map(shadow_of).collect()
}

/// Whether `wide` surely matches every call that `narrow` does.
pub(super) fn includes(wide: &Match, narrow: &Match) -> bool {
    // Every key is named, so that a new one cannot be overlooked here.
    let Match {
        tool,
        bare_tool,
        required_level_lte,
        required_level_gte,
        max_blast_radius,
        reversibility,
        data_sensitivity,
        scope,
        graded,
        destructive,
        provenance,
        arguments: _,
        paths,
        access,
        hosts,
        command,
        all_of,
        any_of,
        not,
    } = wide;
    let has_test = |(key, test)| {
        narrow.argument_tests().any(|(own, stricter)| own == key && includes_value(test, stricter))
    };
    includes_tools(tool, &narrow.tool)
        && includes_each(&bare_tool.0, &narrow.bare_tool.0, |glob, name| {
            glob == name || name.is_literal() && glob.fits(name.as_str())
        })
        && implied(required_level_lte, &narrow.required_level_lte, PartialOrd::ge)
        && implied(required_level_gte, &narrow.required_level_gte, PartialOrd::le)
        && implied(max_blast_radius, &narrow.max_blast_radius, PartialOrd::ge)
        && implied(reversibility, &narrow.reversibility, |all, some| some.iter().all(|one| all.contains(one)))
        && implied(data_sensitivity, &narrow.data_sensitivity, PartialEq::eq)
        && implied(scope, &narrow.scope, PartialEq::eq)
        && implied(graded, &narrow.graded, PartialEq::eq)
        && (provenance.is_empty() || *provenance == narrow.provenance)
        && implied(destructive, &narrow.destructive, PartialEq::eq)
        && wide.argument_tests().all(has_test)
        && (paths.is_empty() || paths.includes(&narrow.paths))
        && includes_each(&access.0, &narrow.access.0, PartialEq::eq)
        && includes_each(&command.0, &narrow.command.0, |own, other| own.includes(other))
        && (hosts.is_empty() || HostPattern::include(&hosts.0, &narrow.hosts.0))
        && all_of.iter().all(|one| narrow.all_of.0.contains(one) || includes(one, narrow))
        && (any_of.is_empty() || *any_of == narrow.any_of || any_of.iter().any(|one| includes(one, narrow)))
        && not.iter().all(|negated| narrow.not.iter().any(|own| includes(own, negated)))
}

fn implied<T>(wide: &Option<T>, narrow: &Option<T>, holds: impl Fn(&T, &T) -> bool) -> bool {
    wide.as_ref().is_none_or(|wide| narrow.as_ref().is_some_and(|narrow| holds(wide, narrow)))
}

/// An empty list sets no condition.
fn includes_each<T>(wide: &[T], narrow: &[T], includes: impl Fn(&T, &T) -> bool) -> bool {
    wide.is_empty()
        || (!narrow.is_empty() && narrow.iter().all(|one| wide.iter().any(|other| includes(other, one))))
}

/// With `*` the only wildcard, a pattern includes another if it matches the other's text.
fn includes_tools(wide: &ToolPatterns, narrow: &ToolPatterns) -> bool {
    let mut listed = narrow.listed().chain(narrow.listed().next().is_none().then_some("*"));
    let keeps_out = |pattern: &str, exception: &str| {
        narrow.exceptions().any(|own| stars(own, exception))
            || (!pattern.contains('*') && !stars(exception, pattern))
    };
    listed.all(|pattern| {
        wide.admit(pattern) && wide.exceptions().all(|exception| keeps_out(pattern, exception))
    })
}

fn includes_value(ValueTest(wide): &ValueTest, ValueTest(narrow): &ValueTest) -> bool {
    wide == narrow
        || ((wide.elements, wide.ignore_case) == (narrow.elements, narrow.ignore_case)
            && (wide.present == narrow.present || wide.present.is_none() && narrow.present == Some(true))
            && includes_each(&wide.glob.0, &narrow.glob.0, |glob, other| glob.fits(other.as_str(), false))
            && includes_each(&wide.regex.0, &narrow.regex.0, PartialEq::eq)
            && implied(&wide.one_of, &narrow.one_of, |all, some| some.iter().all(|one| all.contains(one)))
            && implied(&wide.min, &narrow.min, PartialOrd::le)
            && implied(&wide.max, &narrow.max, PartialOrd::ge))
}
