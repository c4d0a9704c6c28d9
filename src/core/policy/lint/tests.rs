use super::*;
use crate::core::util::document::Document;

/// The complaints about an allow rule followed by a deny rule.
fn lints(first: &str, second: &str) -> Vec<String> {
    let text = format!(
        "{{id: p, version: '1', rules: [{{match: {first}, effect: allow, reason: r}}, {{match: {second}, effect: deny, reason: r}}]}}"
    );
    let document: PolicyDocument = Document { path: "p.yaml".into(), text }.parse().unwrap();
    let git = [("git_commit".to_owned(), Some(vec!["repo_path".to_owned(), "message".to_owned()]))];
    let around = Surroundings {
        servers: vec!["git".into(), "fs".into()],
        tools: [("mcp.git.".into(), git.into())].into(),
        ..Surroundings::default()
    };
    document.lint(&around).into_iter().map(|lint| lint.message).collect()
}

#[test]
fn a_rule_under_a_wider_one_is_shadowed() {
    for (wide, narrow) in [
        ("{}", "{paths: .env}"),
        ("{tool: 'mcp.fs.*'}", "{tool: [mcp.fs.write, 'mcp.fs.e*'], required_level_lte: 3}"),
        ("{command: [git, make]}", "{command: 'git commit --no-verify'}"),
        ("{required_level_lte: 3}", "{required_level_lte: 2}"),
        ("{paths: ./src}", "{paths: 'src/keys/*.pem'}"),
        ("{hosts: [example.org, 10.0.0.0/8]}", "{hosts: [paste.example.org, 10.1.2.3]}"),
        (
            "{arguments: {n: {max: 100}, to: '*@a.example'}}",
            "{arguments: {n: {max: 10}, to: 'boss@a.example'}}",
        ),
    ] {
        assert!(
            matches!(&lints(wide, narrow)[..], [only] if only.contains("shadowed by `rule-1`")),
            "{wide}"
        );
        assert_eq!(lints(narrow, wide), [""; 0], "{narrow}");
    }
}

#[test]
fn an_exception_leaves_room_for_a_later_rule() {
    assert_eq!(lints("{tool: ['mcp.fs.*', '!mcp.fs.write']}", "{tool: 'mcp.fs.w*'}"), [""; 0]);
    assert_eq!(lints("{paths: [., '!.env']}", "{paths: ./.env}"), [""; 0]);
    assert_eq!(lints("{not: {paths: .env}}", "{}"), [""; 0]);
}

#[test]
fn a_rule_that_misses_its_mark_is_named_with_the_mend() {
    for (matches, expected) in [
        ("{tool: read_file}", "did you mean `mcp.*.read_file`?"),
        ("{tool: mcp__fs__read}", "did you mean `mcp.fs.read`?"),
        ("{tool: mcp.fs}", "did you mean `mcp.fs.*`?"),
        ("{tool: 'mcp.gitt.*'}", "did you mean `git`?"),
        ("{tool: mcp.git.git_comit}", "did you mean `git_commit`?"),
        ("{tool: 'mcp.git.*', arguments: {mesage: x}}", "did you mean `message`?"),
        ("{tool: 'mcp.fs.a|mcp.fs.b'}", "write a list"),
        ("{required_level_gte: 3, required_level_lte: 1}", "can never match"),
        ("{tool: mcp.fs.a, not: {tool: 'mcp.*'}}", "can never match"),
        ("{required_level_gte: 4}", "always needs a signature"),
        ("{arguments: {path: '/srv/*'}}", "use `paths`"),
        ("{arguments: {sql: {regex: SELECT}}}", "anchor it"),
    ] {
        let found = lints(matches, "{}");
        assert!(matches!(&found[..], [only] if only.contains(expected)), "{matches}: {found:?}");
    }
}
