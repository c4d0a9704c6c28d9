//! Any text can be graded, no text hides a push on the line before it, and no last word or wrapper
//! loosens a command. Nothing is run.
#![no_main]

use std::sync::LazyLock;

use lodestar::internals::{Effect, Rulebook, Setup, loosening};
use lodestar_fuzz::{SCRATCH, judge};
use serde_json::json;

static BOOK: LazyLock<Rulebook> =
    LazyLock::new(|| Rulebook::new(&Setup::builtin(SCRATCH.home.clone(), SCRATCH.project.clone())).unwrap());

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let text = String::from_utf8_lossy(bytes);
    if let Some((command, argument)) = text.rsplit_once(' ') {
        assert_eq!(loosening(command, argument, &BOOK.places), None);
    }
    let command = format!("git push\n{text}");
    assert_ne!(judge(&BOOK, "builtin.shell", &json!({"command": command})).effect(), Effect::Allow);
});
