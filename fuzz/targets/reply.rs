//! A lent credential is in no reply that is passed on, and where the reply is cut makes no difference.
//!
//! The input's first byte is the size of the pieces.
#![no_main]

use std::sync::{Arc, LazyLock};

use lodestar::internals::{Mask, masked_in_pieces};

const SECRET: &str = "made-up-secret";

static MASK: LazyLock<Arc<Mask>> =
    LazyLock::new(|| Mask::new(&[SECRET.to_owned()], &["token"]).unwrap().into());

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Some((size, reply)) = bytes.split_first() else { return };
    let passed = masked_in_pieces(&MASK, reply, usize::from(*size));
    assert_eq!(passed.len(), reply.len());
    assert_eq!(passed, masked_in_pieces(&MASK, reply, reply.len()));
    assert!(!passed.windows(SECRET.len()).any(|part| part == SECRET.as_bytes()));
});
