//! Any text can be read as a pinned key, and no assertion passes that the passkey did not make.
//!
//! The input is the client's data, the authenticator's and a signature, with a line break after the first two.
#![no_main]

use std::sync::LazyLock;

use base64::Engine as _;
use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD};
use lodestar::internals::{Digest, PublicKey, Signature};
use serde_json::json;

/// Its private half has been thrown away.
static KEY: LazyLock<PublicKey> =
    LazyLock::new(|| include_str!("../seeds/passkey/pin").to_owned().try_into().unwrap());

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    if let Ok(key) = PublicKey::try_from(String::from_utf8_lossy(bytes).into_owned()) {
        assert_eq!(PublicKey::try_from(key.to_string()).unwrap(), key);
    }
    let mut parts = bytes.splitn(3, |byte| *byte == b'\n');
    let [client, authenticator, signature] =
        [(); 3].map(|()| BASE64_URL_SAFE_NO_PAD.encode(parts.next().unwrap_or_default()));
    let framed = json!({"client_data": client, "authenticator_data": authenticator, "signature": signature});
    for assertion in [framed.to_string().as_bytes(), bytes] {
        let signature = json!({
            "signer_id": "alice", "payload_hash": Digest::of("1"), "algorithm": "webauthn",
            "signature": BASE64_STANDARD.encode(assertion), "at": "2026-01-01T00:00:00.000Z",
        });
        assert!(serde_json::from_str::<Signature>(&signature.to_string()).unwrap().verify(&1, &KEY).is_err());
    }
});
