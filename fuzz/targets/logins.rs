//! Any bytes can be read as the user's settings for a registry, as `.netrc`, and as Java's store of roots.
#![no_main]

use lodestar::internals::{in_netrc, ini, roots_in_java_store};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let text = String::from_utf8_lossy(bytes);
    assert!(ini(&text).all(|(_, key, value)| !key.contains('\n') && !value.contains('\n')));
    assert!(in_netrc(&text, "a.example").is_none() || text.to_ascii_lowercase().contains("a.example"));
    assert!(roots_in_java_store(bytes).iter().all(|root| root.starts_with(&[0x30, 0x82])));
});
