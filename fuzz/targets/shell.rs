//! Any text can be graded, and no text hides a push on the line before it. Nothing is run.
#![no_main]

use std::sync::LazyLock;

use lodestar::internals::{Effect, Rulebook, Setup};
use lodestar_fuzz::{SCRATCH, judge};
use serde_json::json;

static BOOK: LazyLock<Rulebook> =
    LazyLock::new(|| Rulebook::new(&Setup::builtin(SCRATCH.home.clone(), SCRATCH.project.clone())).unwrap());

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let command = format!("git push\n{}", String::from_utf8_lossy(bytes));
    assert_ne!(judge(&BOOK, "builtin.shell", &json!({"command": command})).effect(), Effect::Allow);
});
