//! An async documentation agent with its own evidence linker. It reads what the README claims, looks for
//! itself, and corrects the README. The "model" is a script, and everything happens in a temporary folder.
//!
//!     cargo run --example documentation_agent

use std::io::{Write as _, stdout};

use lodestar::guard::{
    self, AsyncContext, BoxError, Claim, ContextPolicy, Grade, Guard, Level, Link, Linker, NoPreconditions,
    Observation, Output, Policy, Quality, Request, Required, Scope, ScopeLevel, Sensitivity, Tool, tools,
};
use serde_json::{Value, json};

const README: &str = "# Server\n\n- port: 8080\n- protocol: https\n";

/// Reads each `- name: value` line of a document as a claim about the server, and names the line.
struct Settings;

impl Linker for Settings {
    fn link(&self, observation: &Observation) -> Vec<Link> {
        let path = observation.arguments.get("path").and_then(Value::as_str).unwrap_or(&observation.source);
        let link = |(index, line): (usize, &str)| {
            let (name, value) = line.strip_prefix("- ")?.split_once(": ")?;
            let origin = Some(format!("{path}:{}", index + 1));
            Some(Link { claim: setting(name, value), quality: Quality::ExternalDocument, origin })
        };
        observation.content.as_str().unwrap_or_default().lines().enumerate().filter_map(link).collect()
    }
}

fn setting(name: &str, value: &str) -> Claim {
    Claim::fact("the server", format!("has {name}"), value)
}

fn main() -> Result<(), BoxError> {
    let folder = tempfile::tempdir()?;
    let root = folder.path().join("server");
    std::fs::create_dir(&root)?;
    std::fs::write(root.join("README.md"), README)?;

    // Stands for asking the running server.
    let probe = Tool::new_async("server.port", Grade::usual(Level::L0), |_| async {
        Ok(Output::new(9090).observing(setting("port", "9090")))
    });
    let guard = Guard::new(Required {
        project: "server".parse()?,
        actor: "writer".parse()?,
        scope: Scope { level: ScopeLevel::Project, identifier: "server".into() },
        sensitivity: Sensitivity::Public,
        policy: Policy::Builtin,
        preconditions: Box::new(NoPreconditions),
    });
    let guard = guard.root(&root).home(folder.path().join("home")).linker(Settings);
    let guard = guard.tool(tools::read_file()).tool(tools::write_file()).tool(probe);

    // Any executor will do.
    pollster::block_on(guard::wrap_async(guard, agent))?;
    Ok(write!(stdout(), "\n{}", std::fs::read_to_string(root.join("README.md"))?)?)
}

async fn agent(context: AsyncContext) -> Result<(), BoxError> {
    let readme = context.call_tool("builtin.read", json!({"path": "README.md"})).await?;
    let port = context.call_tool("server.port", json!({})).await?;

    let known = context.recall("port", &ContextPolicy::default()).await?;
    for belief in known.beliefs.iter().chain(&known.contradictions) {
        writeln!(stdout(), "{}: {} ({})", belief.axes.truth, belief.claim.statement, belief.source())?;
    }

    let decision = context.record_decision("Is the README right?", "correct its port", &port.claims).await?;
    let content = readme.content.as_str().unwrap_or_default().replace("8080", &port.content.to_string());
    context
        .call(
            Request::new("builtin.write", json!({"path": "README.md", "content": content}))
                .because(&decision),
        )
        .await?;
    Ok(())
}
