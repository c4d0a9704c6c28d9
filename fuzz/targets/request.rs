//! Any bytes can be checked as a request's head, and any address and body can be described. A PUT or a DELETE
//! to a forge or a registry is never a read. Nothing is sent.
//!
//! The input is a method and an address, a content type and a body, with a line break after the first two.
#![no_main]

use std::sync::LazyLock;

use lodestar::internals::{Config, Sites, check_head};

static RULES: LazyLock<(Config, Sites)> =
    LazyLock::new(|| (Config::default(), Sites::new(&Config::default(), &[])));

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let _ = check_head(bytes);
    let mut parts = bytes.splitn(3, |byte| *byte == b'\n');
    let [line, kind] = [(); 2].map(|()| String::from_utf8_lossy(parts.next().unwrap_or_default()));
    let (config, sites) = &*RULES;
    if let Ok(call) = sites.call(config, &line, Some(&kind), parts.next().unwrap_or_default()) {
        let writes = line.starts_with("PUT ") || line.starts_with("DELETE ");
        assert!(!writes || call.tool.as_str() != "effect.read");
    }
});
