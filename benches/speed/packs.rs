//! A whole run of the hook under five signed packs with 1,000 rules in all, beside one under none.

use std::fs;
use std::io::{Write as _, stdout};

use serde_json::{Value, json};

use super::hook::{Agent, kinds, time};
use super::{Outcome, lodestar, median_micros, timed};

const ROUNDS: usize = 500;
const PACKS: usize = 5;
/// Of each pack's 200. The rest are grades, programs, hosts, protected files and a secret's format.
const POLICY_RULES: usize = 180;

pub fn run() -> Outcome {
    let mut agents = [Agent::new()?, Agent::new()?];
    let [_, governed] = &agents;
    add_packs(governed)?;
    writeln!(stdout(), "{:<16} {:>11} {:>11} {:>6}", "packs", "none µs", "five µs", "ratio")?;
    for kind in kinds() {
        let mut times: [[Vec<_>; 2]; 2] = Default::default();
        for _ in 0..ROUNDS {
            for (agent, own) in agents.iter_mut().zip(&mut times) {
                for (payload, side) in agent.call(&kind).iter().zip(own) {
                    side.push(time(
                        agent.scratch.command(lodestar()).args(["guard", "hook", "claude-code"]),
                        payload,
                    )?);
                }
            }
        }
        let [plain, packed] = times.map(|sides| sides.map(|side| median_micros(&side)));
        for (side, (plain, packed)) in ["call", "result"].into_iter().zip(plain.into_iter().zip(packed)) {
            let name = format!("{} {side}", kind.0);
            writeln!(stdout(), "{name:<16} {plain:>11.0} {packed:>11.0} {:>6.3}", packed / plain)?;
        }
    }
    Ok(())
}

fn add_packs(agent: &Agent) -> Outcome {
    let home = agent.scratch.folder.path();
    let run = |line: &str| timed(agent.scratch.command(lodestar()).current_dir(home).args(line.split(' ')));
    run("approve keygen --approver author --out author")?;
    for pack in (0..PACKS).map(|n| format!("team{n}")) {
        let policy: Vec<_> = (0..POLICY_RULES).map(|n| rule(&pack, n)).collect();
        let manifest = json!({
            "name": pack, "version": "1.0.0", "spec_version": "1", "source_type": "local", "coverage_areas": [],
            "invariants": [], "rules": "rules.json", "probes": [{"name": "probe", "file": "probe.json"}],
        });
        fs::create_dir(home.join(&pack))?;
        for (file, content) in [
            ("lodestar.probe-pack.json", manifest),
            ("rules.json", settings(&pack)),
            ("policy.json", json!({"id": pack, "version": "1", "rules": policy})),
            (
                "probe.json",
                json!({"steps": [{"call": {"command": format!("{pack}ctl wipe0"), "expect": "denied"}}]}),
            ),
        ] {
            fs::write(home.join(&pack).join(file), content.to_string())?;
        }
        run(&format!("harness sign --pack {pack} --key author.key"))?;
        run(&format!("pack add {pack} --author-key author=author.pub --yes"))?;
    }
    let denied = json!({
        "session_id": "control", "cwd": agent.scratch.project, "hook_event_name": "PreToolUse", "tool_name": "Bash",
        "tool_input": {"command": "team4ctl wipe174"},
    });
    let hook =
        time(agent.scratch.command(lodestar()).args(["guard", "hook", "claude-code"]), &denied.to_string());
    hook.err().map(drop).ok_or_else(|| "the packs are not in force".into())
}

fn rule(pack: &str, n: usize) -> Value {
    let matches = match n % 6 {
        0 => json!({"command": format!("{pack}ctl wipe{n}")}),
        1 => json!({"access": "write", "paths": format!("./services{}/{pack}/generated{n}", n % 5)}),
        2 => json!({"paths": format!("*.{pack}ledger{n}")}),
        3 => json!({"hosts": format!("db{n}.{pack}.example.com")}),
        4 => json!({"tool": format!("mcp.{pack}.delete_record{n}")}),
        _ => {
            json!({"tool": format!("mcp.{pack}.query"), "arguments": {"sql": {"regex": format!(r"\btable{n}\b")}}})
        }
    };
    json!({"name": format!("rule{n}"), "match": matches, "effect": "deny", "reason": "the team has ruled this out"})
}

fn settings(pack: &str) -> Value {
    let grade =
        json!({"required_trust_level": 3, "reversibility": "compensable", "sandbox": "controlled-network"});
    let grades = (0..10).map(|n| (format!("mcp.{pack}.update_record{n}"), grade.clone()));
    let programs =
        (0..3).map(|n| (format!("{pack}ship{n}"), json!({"rules": [{"when": "now", "does": "deploy"}]})));
    let hosts: Vec<_> = (0..4).map(|n| format!("paste{n}.{pack}.example.org")).collect();
    json!({
        "policy": {"file": "policy.json"},
        "tool_defaults": Value::from_iter(grades),
        "programs": Value::from_iter(programs),
        "egress": {"blocked_domains": hosts},
        "protect": {"credential_stores": [format!("~/.{pack}")], "secret_files": [format!("*.{pack}key")]},
        "scanning": {"patterns": [{"name": pack, "pattern": format!("{pack}_[A-Za-z0-9]{{32}}"), "action": "redact"}]},
    })
}
