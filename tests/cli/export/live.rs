//! The proxy exporting as it goes.

use serde_json::{Value, json};

use super::collector::{Collector, Reply};
use super::spans;
use crate::client::{Client, text};
use crate::mock::{Act, Mock};
use crate::proxy::{proxy, wrap};
use crate::rig::{Ran, Rig, eventually};

fn connect(rig: &Rig, collector: &Collector) -> Client {
    let mock = Mock::new(&rig.home, "s").says("read", "ok");
    let settings =
        json!({"session_id": "one", "export": {"endpoint": collector.url, "protocol": "http/json"}});
    Client::connect(proxy(rig, &[mock.config()], settings).env("OTEL_BSP_SCHEDULE_DELAY", "20"))
}

fn arrived(collector: &Collector, count: usize) -> Vec<Value> {
    eventually("spans", || Some(collector.spans()).filter(|spans| spans.len() >= count))
}

#[test]
fn two_proxies_of_one_session_send_each_span_once_as_a_later_export_has_it() {
    let (rig, collector) = (Rig::new(), Collector::start());
    let mut first = connect(&rig, &collector);
    first.call("s__read", json!({}));
    assert_eq!(arrived(&collector, 1)[0]["name"], "execute_tool mcp.s.read");
    let mut second = connect(&rig, &collector);
    for _ in 0..20 {
        first.call("s__read", json!({}));
        second.call("s__read", json!({}));
    }
    first.finish();
    arrived(&collector, 42);
    second.finish();
    assert_eq!(collector.spans(), spans(&rig.run("log export").ok()));
}

#[test]
fn an_outage_stops_no_call_and_loses_no_span() {
    let (rig, collector) = (Rig::new(), Collector::start());
    collector.replies([Reply::Silence]);
    let mut client = connect(&rig, &collector);
    client.call("s__read", json!({}));
    eventually("an attempt", || collector.received().pop());
    assert_eq!(text(&client.call("s__read", json!({}))), "ok");
    client.process.kill().unwrap();
    client.finish();

    collector.replies([Reply::status(503), Reply::status(200)]);
    let mut client = connect(&rig, &collector);
    client.call("s__read", json!({}));
    arrived(&collector, 3);
    let (_, stderr) = client.finish();
    assert!(stderr.contains("will keep trying: it answered 503"), "{stderr}");
    assert_eq!(arrived(&collector, 4), spans(&rig.run("log export").ok()));
}

#[test]
fn variables_alone_send_nothing_and_the_collectors_credential_is_not_the_servers() {
    let (rig, collector) = (Rig::new(), Collector::start());
    let mock = Mock::new(&rig.home, "s").tool("env", [Act::Environment]);
    rig.write("c.json", json!({"tool_defaults": {"mcp.*": crate::rig::grade(0)}}));
    let run = |flags: &[&str], disabled| {
        let mut command = wrap(&rig, &[&["-c", "c.json"], flags].concat(), &mock);
        command.env("OTEL_EXPORTER_OTLP_ENDPOINT", &collector.url).env("OTEL_SDK_DISABLED", disabled);
        let mut client = Client::connect(command.env("OTEL_EXPORTER_OTLP_HEADERS", "x-team=red"));
        let environment = client.call("env", json!({})).to_string();
        client.finish();
        environment.contains("OTLP_HEADERS")
    };
    assert!(run(&[], ""));
    run(&["--export"], "true");
    assert!(collector.received().is_empty());
    assert!(!run(&["--export"], "false"));
    assert_eq!(eventually("a request", || collector.received().pop()).headers["x-team"], "red");
}

#[test]
fn a_bad_variable_is_warned_of_and_stops_no_call() {
    let (rig, collector) = (Rig::new(), Collector::start());
    let mock = Mock::new(&rig.home, "s").says("read", "ok");
    rig.write("c.json", json!({"tool_defaults": {"mcp.*": crate::rig::grade(0)}}));
    let said = |variables: &[(&str, &str)]| {
        let mut command = wrap(&rig, &["-c", "c.json", "--export"], &mock);
        command.env("OTEL_EXPORTER_OTLP_ENDPOINT", &collector.url).envs(variables.iter().copied());
        let mut client = Client::connect(&mut command);
        assert_eq!(text(&client.call("read", json!({}))), "ok");
        client.finish().1
    };
    // No default is safe for where spans go, or as whom.
    for name in ["TRACES_ENDPOINT", "HEADERS", "CERTIFICATE", "CLIENT_KEY"] {
        let said = said(&[(&format!("OTEL_EXPORTER_OTLP_{name}"), "hunter2")]);
        assert!(said.contains("not exporting") && collector.received().is_empty(), "{said}");
    }
    let ignored = [
        "OTEL_EXPORTER_OTLP_PROTOCOL",
        "OTEL_EXPORTER_OTLP_TIMEOUT",
        "OTEL_EXPORTER_OTLP_COMPRESSION",
        "OTEL_RESOURCE_ATTRIBUTES",
        "OTEL_ATTRIBUTE_VALUE_LENGTH_LIMIT",
        "OTEL_BSP_SCHEDULE_DELAY",
        "OTEL_BSP_MAX_EXPORT_BATCH_SIZE",
        "OTEL_SDK_DISABLED",
    ];
    let said = said(&ignored.map(|name| (name, "hunter2")));
    assert!(ignored.iter().all(|name| said.contains(name)) && !said.contains("hunter2"), "{said}");
    eventually("a request", || collector.received().pop());
    let printed = Ran::of(rig.command(&["log", "export"]).env("OTEL_RESOURCE_ATTRIBUTES", "red"), "");
    printed.exits(0, "OTEL_RESOURCE_ATTRIBUTES is not valid");
}

#[test]
fn a_request_of_mcp_has_its_method_revision_and_subject() {
    let rig = Rig::new();
    let greeting = json!({"protocolVersion": "2025-06-18", "capabilities": {"tools": {}, "resources": {}}});
    let mock = (Mock::new(&rig.home, "s").says("read", "ok").on("initialize", [Act::Result(greeting)]))
        .on("resources/read", [Act::Result(json!({"contents": []}))]);
    let mut client = Client::connect(&mut proxy(&rig, &[mock.config()], json!({})));
    client.call("s__read", json!({}));
    client.request("resources/read", json!({"uri": "note://plans"}));
    client.finish();
    let seen = |span: &Value| {
        json!(
            ["mcp.method.name", "mcp.protocol.version", "mcp.resource.uri"]
                .map(|key| &span["attributes"][key])
        )
    };
    let spans = |flags: &str| spans(&rig.run(&format!("log export {flags}")).ok());
    assert_eq!(seen(&spans("")[0]), json!(["tools/call", "2025-06-18", null]));
    assert_eq!(seen(&spans("")[1]), json!(["resources/read", "2025-06-18", "note://plans"]));
    assert_eq!(seen(&spans("--sensitivity-ceiling public")[1])[2], Value::Null);
}
