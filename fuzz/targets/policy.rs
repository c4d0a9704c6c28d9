//! A policy is refused or can be linted and applied, and none lifts the floor or self-protection.
#![no_main]

use lodestar::internals::{Document, Effect, Rulebook, Setup, Surroundings, Texts};
use lodestar_fuzz::{SCRATCH, judge};
use serde_json::json;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Ok(text) = str::from_utf8(bytes) else { return };
    let file = |name: &str, text: String| Document { path: SCRATCH.project.root.join(name), text };
    let name = if text.starts_with('{') { "policy.json" } else { "policy.yaml" };
    let config = file("config.json", json!({"policy": {"file": name, "allow_unsigned": true}}).to_string());
    let texts = Texts { config, policy: Some(file(name, text.to_owned())) };
    let book = Setup::draft(SCRATCH.home.clone(), SCRATCH.project.clone(), texts).and_then(|setup| {
        setup.policy.document().lint(&Surroundings::default());
        Rulebook::new(&setup)
    });
    let book = match book {
        Ok(book) => book,
        Err(error) => return assert!(!error.to_string().is_empty()),
    };
    let effect = |tool, arguments| judge(&book, tool, &arguments).effect();
    effect(
        "mcp.db.query",
        json!({"sql": "select 1; a", "n": 5, "to": ["a@b.example"], "url": "https://a.example/é"}),
    );
    assert_ne!(effect("builtin.shell", json!({"command": "cat src/a | wc -l; git push -f"})), Effect::Allow);
    assert_eq!(effect("builtin.read", json!({"path": "~/.lodestar/keys/a"})), Effect::Deny);
});
