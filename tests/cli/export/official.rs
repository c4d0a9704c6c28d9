//! Both encodings, and the answers to them, against OpenTelemetry's own protobuf definitions.

use std::process::Command;

use super::collector::{Collector, Reply};
use super::{PARENT, TRACE, record};
use crate::client::Client;
use crate::mock::Mock;
use crate::proxy::proxy;
use crate::rig::{Ran, Rig};

#[test]
#[ignore = "needs OpenTelemetry's Python packages, which .ci/otlp installs"]
fn the_official_definitions_read_what_is_sent_and_write_what_is_read() {
    let (rig, collector) = (Rig::new(), Collector::start());
    record(&rig, "internal");
    // A second run of the session, with a span in its caller's trace.
    let session = rig.run("log list --json").json()[0]["session"].clone();
    let settings = serde_json::json!({"session_id": session, "log_root": "canary-logs"});
    let mut client =
        Client::connect(&mut proxy(&rig, &[Mock::new(&rig.home, "t").says("a", "b").config()], settings));
    let context = serde_json::json!({"traceparent": format!("00-{TRACE}-{PARENT}-01"), "tracestate": "a=1"});
    client.request("tools/call", serde_json::json!({"name": "t__a", "_meta": context}));
    client.finish();

    let export = format!("log export --endpoint {}", collector.url);
    rig.run(&export).ok();
    std::fs::write(rig.dir.join("request.bin"), collector.received().remove(0).body).unwrap();
    rig.write("request.json", rig.run("log export").ok());
    let root = env!("CARGO_MANIFEST_DIR");
    let mut check = Command::new(format!("{root}/target/ci-tools/otlp/bin/python"));
    let checked =
        Ran::of(check.arg(format!("{root}/tests/cli/export/official.py")).current_dir(&rig.dir), "");
    assert_eq!(checked.ok(), "8 spans\n");

    for (code, file, content_type, words) in [
        (200, "partial.bin", "content-type: application/x-protobuf\r\n", "it rejected 3 more"),
        (200, "partial.json", "content-type: application/json\r\n", "it rejected 3 more"),
        (400, "status.bin", "content-type: application/x-protobuf\r\n", "400 Bad Request: no such tenant"),
    ] {
        collector.replies([Reply::Is(code, content_type, std::fs::read(rig.dir.join(file)).unwrap())]);
        rig.run(&export).exits(1, words);
    }
}
