//! A server's or an application's tool.

use super::words::Section;
use super::{Case, Classed, Unclassed, branches};
use crate::core::approval::Class;
use crate::core::config::grades::Set;
use crate::core::firewall::provenance::{self, name_words};
use crate::core::gate::firewall;
use crate::core::model::hosts::Egress;
use crate::core::model::{BuiltinRule, Effect, Permission};
use crate::core::util::text::clip;

pub(super) fn of(case: &Case) -> Classed<Class> {
    let (facts, lists) = (case.facts, Section::of("tools"));
    let (tool, arguments) = (&facts.call.tool, facts.call.arguments.node());
    let words = name_words(tool.bare());
    let reads = words.first().is_some_and(|first| lists.has("reads", first)) && !facts.graded;
    let is_never = |word: &String| lists.has("never", word) || lists.has("never", word.trim_end_matches('s'));
    let (mut with, mut branches) = (Vec::new(), Vec::new());
    for (key, value) in arguments.members() {
        let key = name_words(&key.text().unwrap_or_default()).join("_");
        let value = value.text().unwrap_or(value.raw().into());
        if lists.has("chooses", &key) && value != "false" && !reads {
            with.push((key, value));
        } else if lists.has("branch", &key) {
            branches.push(value);
        }
    }
    let chosen = with.iter().flat_map(|(key, value)| name_words(if value == "true" { key } else { value }));
    let is_grave =
        |word: String| is_never(&word) || matches!(&*word, "force" | "prod" | "production" | "approve");
    // The client's own tools are held for a file or by a rule, which the tool's name says nothing of.
    let is_clients = tool.as_str().starts_with("builtin.");
    let is_unbounded = facts.grade.destructive || facts.grade.permissions.contains(&Permission::ShellExec);
    if (facts.graded && (is_clients || is_unbounded))
        || words.iter().any(is_never)
        || chosen.into_iter().any(is_grave)
        || provenance::moves_money(tool, arguments)
        || case.holds().any(Egress::made)
    {
        return Err(Unclassed::Kind);
    }
    if case.has_provenance_hold() || (!facts.graded && !reads && has_unvouched_name(case)) {
        return Err(Unclassed::Unvouched);
    }
    if !reads && (!branches.is_empty() || words.iter().any(|word| lists.has("commits", word))) {
        let defaults = branches::defaults(case.book, None).unwrap_or_default();
        let is_protected = |name: &str| {
            name.contains([':', '+', '*', '[', '{'])
                || name.starts_with("refs/tags/")
                || branches::is_protected(case.book, &defaults, name.rsplit("heads/").next().unwrap_or(name))
        };
        if branches.is_empty() || branches.iter().any(|name| is_protected(name)) {
            return Err(Unclassed::ProtectedBranch);
        }
    }
    if let Some((server, name)) = tool.as_mcp().filter(|_| !facts.graded && with.is_empty())
        && let Some(set) = Set::namesake_reading(server, name)
    {
        return Ok(Class::Reads { server: server.to_owned(), set: set.name.to_owned() });
    }
    let mut with: Vec<_> = with.iter().map(|(key, value)| format!("{key}: {}", clip(value, 200))).collect();
    with.sort();
    Ok(Class::Tool { tool: tool.clone(), with })
}

/// Of an ungraded tool's arguments provenance judges only addresses, since a person sees each call. With
/// nobody looking, the ids and names in it count too.
fn has_unvouched_name(case: &Case) -> bool {
    let judged = firewall::in_session(case.book, case.facts, case.moment, |context, call| {
        provenance::judge(context, &provenance::Case { graded: true, ..*call })
    });
    let Ok(findings) = judged else { return true };
    findings.into_iter().flatten().any(|it| it.effect != Effect::Allow && !it.is(BuiltinRule::NoTarget))
}
