//! Shipped grades against the lists of the real servers, which `.ci/run` installs. No tool is called.

use std::path::Path;

use crate::rig::{Ran, Rig};

#[test]
#[ignore = "needs the MCP servers that .ci/run installs"]
fn every_tool_of_the_common_servers_has_a_shipped_grade() {
    crate::agents::real::isolated(check_each);
}

fn check_each() {
    let tools = Path::new(env!("CARGO_MANIFEST_DIR")).join("target/ci-tools/graded");
    for line in [
        "node_modules/.bin/mcp-server-filesystem .",
        "node_modules/.bin/mcp-server-github",
        "node_modules/.bin/mcp-server-memory",
        "node_modules/.bin/mcp-server-postgres postgresql:///unused",
        "node_modules/.bin/mcp-server-slack",
        "node_modules/.bin/playwright-mcp --caps vision,pdf,devtools,testing,storage,network,config",
        "node_modules/.bin/mcp-server-sequential-thinking",
        "node_modules/.bin/notion-mcp-server",
        "node_modules/.bin/context7-mcp",
        "node_modules/.bin/chrome-devtools-mcp --no-usage-statistics --categoryExtensions --memoryDebugging",
        "current/bin/mcp-server-time",
        "current/bin/mcp-server-git",
        "current/bin/mcp-server-fetch",
        "older/bin/mcp-server-sqlite --db-path a.db",
    ] {
        let (rig, mut words) = (Rig::new(), line.split(' '));
        let mut command = rig.command(&["policy", "grade", "--json", "--"]);
        command
            .arg(tools.join(words.next().unwrap()))
            .args(words)
            .env("SLACK_BOT_TOKEN", "x")
            .env("SLACK_TEAM_ID", "x");
        let listed = Ran::of(&mut command, "").json();
        let listed = listed.as_array().unwrap();
        let ungraded: Vec<_> =
            listed.iter().filter(|tool| tool["grounds"] != "shipped").map(|tool| &tool["tool"]).collect();
        assert!(!listed.is_empty() && ungraded.is_empty(), "{line}: {ungraded:?}");
    }
}
