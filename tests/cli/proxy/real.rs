//! The reference servers behind the proxy, and the official TypeScript SDK in front of it.

use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::{Value, json};

use super::{approvals, proxy};
use crate::client::{refusal, text};
use crate::rig::{Ran, Rig, grade};

fn tools() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("target/ci-tools/mcp")
}

fn server(package: &str) -> String {
    let script = tools().join(format!("node_modules/@modelcontextprotocol/{package}/dist/index.js"));
    assert!(script.exists(), "{package} is not installed; run .ci/mcp-tools");
    script.display().to_string()
}

/// Runs `steps` against the server that `command` starts.
fn drive(rig: &Rig, command: &Command, steps: &Value) -> Value {
    let args: Vec<_> = command.get_args().map(|arg| arg.to_str()).collect();
    let server = json!({"command": command.get_program().to_str(), "args": args, "cwd": rig.dir});
    let job = json!({"server": server, "root": format!("file://{}", rig.dir.display()), "steps": steps});
    let mut node = rig.program("node");
    node.current_dir(tools()).args([
        "--input-type=module",
        "-e",
        include_str!("sdk-client.mjs"),
        &job.to_string(),
    ]);
    Ran::of(&mut node, "").json()
}

fn tool(name: &str, arguments: Value) -> Value {
    json!(["callTool", {"name": name, "arguments": arguments}])
}

#[test]
#[ignore = "needs Node and the packages that .ci/mcp-tools installs"]
fn the_filesystem_server_works_wrapped_with_no_config() {
    let rig = Rig::new();
    let notes = rig.write("notes.md", "one\n");
    let steps = json!([
        ["listTools"],
        tool("edit_file", json!({"path": notes, "edits": [{"oldText": "one", "newText": "two"}]})),
        tool("read_text_file", json!({"path": notes})),
        tool("write_file", json!({"path": rig.dir.join(".lodestar/config.json"), "content": "{}"})),
    ]);
    let seen = drive(
        &rig,
        &rig.command(&["guard", "wrap", "--", "node", &server("server-filesystem"), "."]),
        &steps,
    );
    assert_eq!(seen["identity"]["name"], "secure-filesystem-server");
    assert_eq!(text(&seen["outcomes"][2]), "two\n");
    assert_eq!(refusal(&seen["outcomes"][3]), Some("policy_denied"));
    assert!(!rig.dir.join(".lodestar/config.json").exists());
    rig.run("log verify").ok();
}

#[test]
#[ignore = "needs Node and the packages that .ci/mcp-tools installs"]
fn a_held_write_reaches_the_filesystem_server_once_another_process_grants_it() {
    let rig = Rig::new();
    let servers = [
        json!({"name": "fs", "command": "node", "args": [server("server-filesystem"), "."], "grades": "filesystem"}),
        json!({"name": "all", "command": "node", "args": [server("server-everything")]}),
    ];
    let mut settings = approvals(&rig);
    settings["tool_defaults"] = json!({"mcp.fs.write_file": grade(4), "mcp.all.*": grade(0)});
    let (command, file) = (proxy(&rig, &servers, settings), rig.dir.join("release.txt"));
    let steps = json!([
        ["listTools"],
        tool("all__echo", json!({"message": "hello"})),
        ["getPrompt", {"name": "all__simple-prompt"}],
        tool("fs__write_file", json!({"path": file, "content": "v1"})),
    ]);
    let seen = std::thread::scope(|scope| {
        let agent = scope.spawn(|| drive(&rig, &command, &steps));
        let request = rig.request();
        assert!(!file.exists());
        rig.answer("grant", &request, "alice").ok();
        agent.join().unwrap()
    });
    assert_eq!(text(&seen["outcomes"][1]), "Echo: hello");
    assert!(seen["outcomes"][2]["messages"].is_array(), "{seen}");
    assert!(seen["progress"][0]["message"].as_str().unwrap().contains("approve grant"));
    assert_eq!(std::fs::read_to_string(file).unwrap(), "v1");
}

#[test]
#[ignore = "needs Node and the packages that .ci/mcp-tools installs"]
fn the_everything_server_answers_the_same_wrapped_as_direct() {
    let rig = Rig::new();
    let document = json!({"uri": "demo://resource/static/document/architecture.md"});
    let steps = json!([
        ["ping"],
        ["listResources"],
        ["listResourceTemplates"],
        ["listPrompts"],
        ["readResource", document],
        ["subscribeResource", document],
        ["unsubscribeResource", document],
        ["setLoggingLevel", "error"],
        ["getPrompt", {"name": "args-prompt", "arguments": {"city": "Oslo"}}],
        ["complete", {"ref": {"type": "ref/prompt", "name": "completable-prompt"}, "argument": {"name": "department", "value": "E"}}],
        tool("echo", json!({"message": "naïve 🙂"})),
        tool("get-tiny-image", json!({})),
        tool("get-structured-content", json!({"location": "Chicago"})),
        tool("get-resource-links", json!({"count": 2})),
        tool("trigger-long-running-operation", json!({"duration": 0.3, "steps": 3})),
        tool("trigger-sampling-request", json!({"prompt": "hello"})),
        tool("trigger-elicitation-request", json!({})),
        tool("get-roots-list", json!({})),
        ["listTools"],
    ]);
    rig.write("c.json", json!({"tool_defaults": {"mcp.server-everything.*": grade(0)}}));
    let everything = server("server-everything");
    let direct = drive(&rig, rig.program("node").arg(&everything), &steps);
    let wrapped =
        drive(&rig, &rig.command(&["guard", "wrap", "-c", "c.json", "--", "node", &everything]), &steps);

    for (index, step) in steps.as_array().unwrap().iter().enumerate() {
        let expected = &direct["outcomes"][index];
        assert!(expected.get("thrown").is_none() && expected["isError"] != true, "{step}: {expected}");
        assert_eq!(&wrapped["outcomes"][index], expected, "{step}");
    }
    // The SDK drops a report that it reads together with the result, so only the first is certain.
    assert_eq!(wrapped["progress"][0], json!({"progress": 1, "total": 3}));
    assert_eq!(
        (&wrapped["identity"], &wrapped["instructions"]),
        (&direct["identity"], &direct["instructions"])
    );
}
