//! An archive is refused or can be stored as it was read. A pack's rules are refused or read back from their
//! stored form, and none lifts the floor.
//!
//! As rules, the input is their file and their policy, with a zero byte between.
#![no_main]

use lodestar::internals::{Document, Effect, PackContents, PackRules, Packs, Rulebook, Setup};
use lodestar_fuzz::{SCRATCH, judge};
use serde_json::json;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    if let Ok(contents) = PackContents::of_archive(bytes) {
        let _ = PackContents::of_archive(&contents.to_archive().unwrap());
        return;
    }
    let Some((rules, policy)) = str::from_utf8(bytes).ok().and_then(|text| text.split_once('\0')) else {
        return;
    };
    let file = |name: &str, text: &str| Document { path: name.into(), text: text.to_owned() };
    let Ok(compiled) =
        PackRules::compile("p", &file("rules.yaml", rules), |_| Ok(file("policy.yaml", policy)))
    else {
        return;
    };
    let setup = Setup::builtin(SCRATCH.home.clone(), SCRATCH.project.clone());
    let Ok(book) = setup.with_packs(Packs::only("p", "1", compiled.rules)).and_then(|it| Rulebook::new(&it))
    else {
        return;
    };
    let findings = [
        judge(&book, "mcp.db.query", &json!({"sql": "select 1; a", "n": 5, "url": "https://a.example/é"})),
        judge(&book, "builtin.shell", &json!({"command": "cat src/a | wc -l; git push -f"})),
    ];
    assert_ne!(findings[1].effect(), Effect::Allow);
    assert!(!format!("{findings:?}").contains("a rule cannot be read"));
});
