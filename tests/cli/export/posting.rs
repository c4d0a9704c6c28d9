//! `log export --endpoint`, against each answer that OTLP defines.

use std::io::Read as _;

use serde_json::json;

use super::collector::{Collector, Reply};
use crate::hooks::{before, shell};
use crate::rig::{Ran, Rig};

/// A session of two spans.
fn rig() -> (Rig, Collector) {
    let rig = Rig::new();
    before(&rig, &shell("1", "ls")).ok();
    (rig, Collector::start())
}

#[test]
fn what_may_pass_is_retried_with_the_same_request() {
    let (rig, collector) = rig();
    let busy = Reply::Is(429, "retry-after: 1\r\n", Vec::new());
    collector.replies([busy, Reply::HangUp, Reply::status(200)]);
    let ran = rig.run(&format!("log export --endpoint {}", collector.url));
    ran.exits(0, "429 Too Many Requests; trying again in 1.0s");
    assert_eq!(ran.out, format!("Sent 2 spans to {}/v1/traces.\n", collector.url));
    let received = collector.received();
    assert!(received.len() == 3 && received.iter().all(|request| request.body == received[0].body));
    assert_eq!(received[0].headers["content-type"], "application/x-protobuf");
}

#[test]
fn nothing_else_is_retried_and_the_receivers_words_stay_text() {
    let (rig, collector) = rig();
    let partial = r#"{"partialSuccess": {"rejectedSpans": "1", "errorMessage": "too old"}}"#;
    for (reply, code, words) in [
        (Reply::json(400, r#"{"message": "bad \u001b[2J span"}"#), 1, r"400 Bad Request: bad \u{1b}[2J span"),
        (Reply::Is(500, "", b"oops".into()), 1, "500 Internal Server Error: oops"),
        (Reply::Is(307, "location: /elsewhere\r\n", Vec::new()), 1, "redirects are not followed"),
        (Reply::Is(503, "retry-after: 600\r\n", Vec::new()), 1, "it has taken 0 spans"),
        (Reply::json(200, partial), 1, "it rejected 1 more"),
        (Reply::json(200, r#"{"partialSuccess": {"errorMessage": "deprecated"}}"#), 0, "says: deprecated"),
        (Reply::Is(200, "content-type: text/html\r\n", b"<!doctype html>".into()), 1, "no collector"),
        (Reply::Is(202, "", Vec::new()), 0, "Sent 2 spans"),
    ] {
        collector.replies([reply]);
        rig.run(&format!("log export -e {}", collector.url)).exits(code, words);
        assert_eq!(collector.received().len(), 1, "{words}");
    }
}

#[test]
fn the_standard_variables_say_where_and_how_but_only_once_asked_to_send() {
    let (rig, collector) = rig();
    let export = |flags: &[&str]| {
        let mut command = rig.command(&[&["log", "export"], flags].concat());
        command.env("OTEL_EXPORTER_OTLP_ENDPOINT", format!("{}/otlp", collector.url)).envs([
            ("OTEL_EXPORTER_OTLP_PROTOCOL", "http/json"),
            ("OTEL_EXPORTER_OTLP_TRACES_HEADERS", "authorization=Bearer%20abc"),
            ("OTEL_EXPORTER_OTLP_COMPRESSION", "gzip"),
            ("OTEL_RESOURCE_ATTRIBUTES", "service.name=ignored,team=red"),
            ("OTEL_SERVICE_NAME", "agents"),
        ]);
        Ran::of(&mut command, "")
    };
    let printed = export(&[]).ok();
    assert!(collector.received().is_empty());
    assert!(printed.contains(r#""agents""#) && printed.contains(r#""red""#) && !printed.contains("ignored"));

    assert_eq!(export(&["--send", "--json"]).json()["accepted"], json!(2));
    let (request, mut body) = (collector.received().remove(0), String::new());
    flate2::read::GzDecoder::new(&request.body[..]).read_to_string(&mut body).unwrap();
    assert_eq!((&*request.path, &*request.headers["authorization"]), ("/otlp/v1/traces", "Bearer abc"));
    assert_eq!((body.as_str(), &*request.headers["content-encoding"]), (printed.trim_end(), "gzip"));
}

#[test]
fn ndjson_is_posted_with_a_credential_that_is_never_on_the_command_line() {
    let (rig, collector) = rig();
    let post = |flag, header| {
        let mut command = rig.command(&["log", "export", "-f", "ndjson", "-e", &collector.url, flag, header]);
        Ran::of(command.env("SHIP", "Bearer abc"), "")
    };
    let typed = post("-H", "Authorization=Bearer abc");
    typed.exits(2, "--header-env Authorization=VARIABLE");
    assert!(!typed.err.contains("abc") && collector.received().is_empty());

    post("--header-env", "Authorization=SHIP").exits(0, "Sent 4 records");
    let request = collector.received().remove(0);
    assert_eq!((&*request.path, &*request.headers["authorization"]), ("/v1/events", "Bearer abc"));
    assert_eq!(request.body, rig.run("log export -f ndjson").ok().as_bytes());
}
