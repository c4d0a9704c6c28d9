use proptest::prelude::*;
use serde_json::{Value, json};

use super::*;
use crate::core::model::{BuiltinRule, Grade, Scope, ScopeLevel, Sensitivity, hosts};
use crate::core::testing::seeded;
use crate::core::util::document::Document;
use crate::core::util::json::Json;
use crate::core::util::paths::Access;

pub fn places() -> Places {
    Places { user_home: "/nowhere/alice".into(), project: "/nowhere/alice/app".into() }
}

fn parse(rules: &str) -> Result<Policy, String> {
    let document = Document { path: "p.yaml".into(), text: format!("id: p\nversion: 1\nrules:\n{rules}") };
    Ok(Policy::new(document.parse().map_err(|error| error.to_string())?, &places()))
}

pub fn finding(policy: &Policy, tool: &str, level: Option<Level>, arguments: &Value) -> Finding {
    let (places, arguments) = (places(), Json::of(arguments).unwrap());
    let grade = level.map_or_else(Grade::ungraded, Grade::usual);
    let access = if grade.may_write() { Access::Write } else { Access::Read };
    let touches = places.touches(arguments.node(), &places.project, &[], access).unwrap();
    policy
        .decide(&Subject {
            command: None,
            provenance: crate::core::model::Provenance::Untainted,
            tool: &tool.into(),
            grade: &grade,
            graded: level.is_some(),
            scope: &Scope { level: ScopeLevel::Project, identifier: "app".into() },
            sensitivity: Sensitivity::Internal,
            arguments: arguments.node(),
            hosts: &hosts::contacts(arguments.node(), &grade, &touches),
            touches: &touches,
            places: &places,
        })
        .0
}

/// Whether a rule with this effect and match decides a call to an L3 tool.
fn applies(effect: &str, matches: &str, arguments: Value) -> bool {
    let policy = parse(&format!("- {{name: it, match: {matches}, effect: {effect}, reason: r}}")).unwrap();
    finding(&policy, "mcp.s.t", Some(Level::L3), &arguments).rule == "it"
}

#[test]
fn the_built_in_policy_runs_graded_local_work_and_holds_the_rest() {
    let effect = |tool, level| finding(&Policy::builtin(), tool, level, &json!({})).effect;
    assert_eq!(effect("mcp.fs.write", Some(Level::L3)), Effect::Allow);
    assert_eq!(effect("mcp.fs.write", None), Effect::Hold);
    assert_eq!(effect("mcp.git.push", Some(Level::L4)), Effect::Hold);
}

#[test]
fn above_the_ceiling_is_denied_but_l4_holds_and_resources_are_read() {
    let policy = Policy::ceiling(Ceiling::default());
    let effect = |tool, level| finding(&policy, tool, Some(level), &json!({})).effect;
    let levels = [Level::L2, Level::L3, Level::L4];
    assert_eq!(levels.map(|level| effect("mcp.s.t", level)), [Effect::Allow, Effect::Deny, Effect::Hold]);
    assert_eq!(effect("resource.s", Level::L3), Effect::Allow);
}

#[test]
fn a_deny_needs_one_element_and_an_allow_needs_all() {
    let (matches, mixed) =
        ("{arguments: {mail.to: '*@a.example'}}", json!({"mail": [{"to": ["x@a.example", "y@b.example"]}]}));
    assert!(applies("deny", matches, mixed.clone()));
    assert!(!applies("allow", matches, mixed.clone()));
    assert!(applies("allow", matches, json!({"mail": {"to": ["x@a.example"]}})));
    assert!(!applies("allow", matches, json!({"mail": [{"to": "x@a.example"}, {}]})));
    assert!(!applies("allow", matches, json!({"mail": {"to": {"$ne": "x@a.example"}}})));
    assert!(applies("allow", "{arguments: {'**.to': {glob: '*@a.example', elements: any}}}", mixed));
}

#[test]
fn letter_case_in_a_key_or_value_only_ever_tightens() {
    assert!(applies("deny", "{arguments: {branch: main}}", json!({"BRANCH": "Main"})));
    assert!(applies("deny", "{arguments: {country: no}}", json!({"country": "NO"})));
    assert!(applies("allow", "{arguments: {branch: dev}}", json!({"branch": "dev"})));
    for arguments in
        [json!({"branch": "dev", "Branch": "main"}), json!({"Branch": "dev"}), json!({"branch": "DEV"})]
    {
        assert!(!applies("allow", "{arguments: {branch: dev}}", arguments.clone()), "{arguments}");
        assert!(applies("deny", "{not: {arguments: {branch: dev}}}", arguments));
    }
}

#[test]
fn a_number_in_disguise_escapes_no_range() {
    for amount in [json!(1001), json!("1e4"), json!("1,001"), json!("NaN"), json!(9_007_199_254_740_993_u64)]
    {
        assert!(applies("deny", "{arguments: {amount: {min: 1000}}}", json!({"amount": amount})), "{amount}");
        assert!(
            !applies("allow", "{arguments: {amount: {max: 1000}}}", json!({"amount": amount})),
            "{amount}"
        );
    }
    assert!(!applies("deny", "{arguments: {amount: {min: 1000}}}", json!({"amount": 999.5})));
    assert!(applies(
        "allow",
        "{arguments: {amount: {max: 1000}, force: {present: false}}}",
        json!({"amount": 1000})
    ));
}

#[test]
fn path_and_host_rules_see_every_argument() {
    let moved = json!({"source": "docs/a", "destination": "../b"});
    assert!(applies("deny", "{paths: '!.', access: write}", moved.clone()));
    assert!(!applies("deny", "{paths: '!.', access: read}", moved.clone()));
    assert!(!applies("allow", "{paths: ./docs}", moved));
    assert!(!applies("allow", "{paths: ./docs}", json!({})));
    assert!(applies("allow", "{hosts: a.example}", json!({"url": "https://x.a.example"})));
    assert!(!applies(
        "allow",
        "{hosts: a.example}",
        json!({"urls": ["https://a.example", "https://b.example"]})
    ));
}

#[test]
fn a_hidden_tool_is_refused_whatever_came_before_and_an_argument_rule_hides_nothing() {
    let policy = parse(
        "- {match: {tool: mcp.s.read, arguments: {x: 1}}, effect: deny, reason: r}
- {match: {}, effect: allow, reason: r}
- {match: {tool: [mcp.s.*, '!mcp.s.read']}, effect: hide, reason: r}",
    )
    .unwrap();
    assert!(policy.hides(&"mcp.s.wipe".into()) && !policy.hides(&"mcp.s.read".into()));
    assert_eq!(finding(&policy, "mcp.s.wipe", None, &json!({})).effect, Effect::Deny);
    assert_eq!(finding(&policy, "mcp.s.read", None, &json!({})).effect, Effect::Allow);
}

#[test]
fn a_slip_in_a_rule_is_an_error_at_its_line() {
    for (matches, effect, expected) in [
        ("{tol: x}", "allow", "did you mean `tool`?"),
        ("{paths: }", "allow", "a value is missing"),
        ("{paths: *.pem}", "deny", "needs quotes"),
        ("{required_level_lte: }", "allow", "has no value"),
        ("{arguments: {a: {regex: '('}}}", "deny", "unclosed group"),
        ("{arguments: {a: {min: 2, max: 1}}}", "deny", "`min` is above `max`"),
        ("{arguments: {a: 9007199254740993}}", "deny", "too large"),
        ("{paths: .env}", "hide", "matches only on `tool`"),
    ] {
        let error = parse(&format!("- {{match: {matches}, effect: {effect}, reason: r}}")).unwrap_err();
        assert!(error.starts_with("p.yaml:4:") && error.contains(expected), "{error}");
    }
}

fn any_match() -> impl Strategy<Value = Value> {
    let word = || "[abA]{3,4}";
    prop_oneof![
        word().prop_map(|word| json!({"tool": format!("mcp.*{word}")})),
        word().prop_map(|word| json!({"bare_tool": format!("{word}*")})),
        (word(), word()).prop_map(|(a, b)| json!({"paths": [a, format!("./{b}/**")]})),
        word().prop_map(|word| json!({"hosts": format!("{word}.example")})),
        word().prop_map(|word| json!({"arguments": {"x": format!("*{word}")}})),
        word().prop_map(|word| json!({"arguments": {"**": {"regex": format!("^({word})b?")}}})),
        word()
            .prop_map(|word| json!({"any_of": [{"arguments": {"X": {"one_of": [word]}}}, {"paths": word}]})),
    ]
}

proptest! {
    #![proptest_config(seeded(200))]

    #[test]
    fn a_long_policy_decides_as_its_rules_do_one_by_one(
        rules in prop::collection::vec((any_match(), "allow|deny"), 12),
        words in prop::array::uniform4("[abA]{3,4}"),
    ) {
        let rule = |(at, (matches, effect))| json!({"name": format!("r{at}"), "match": matches, "effect": effect, "reason": "r"});
        let rules: Vec<_> = rules.into_iter().enumerate().map(rule).collect();
        let arguments = json!({"path": words[0], "url": format!("http://{}.example", words[1]), "x": words[2]});
        let decider = |rules: &[Value]| {
            let document = serde_json::from_value(json!({"id": "p", "version": "1", "rules": rules})).unwrap();
            finding(&Policy::of(document), &format!("mcp.s.{}", words[3]), None, &arguments).rule
        };
        let first = rules.chunks(1).map(decider).find(|rule| rule != BuiltinRule::NoMatch.word());
        prop_assert_eq!(decider(&rules), first.unwrap_or(BuiltinRule::NoMatch.word().into()));
    }
}
