//! The head of a push goes on as it was read, any answer to it can be read, and no bytes are two kinds of
//! object at once.
#![no_main]

use lodestar::internals::{PushHead, read_git_object};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let mut rest = bytes;
    if let Ok(head) = PushHead::read(&mut rest) {
        assert_eq!(PushHead::read(&mut &head.encoded()[..]).unwrap(), head);
        let _ = head.was_taken(rest);
        assert!(head.updates.is_empty() || head.was_taken(&head.rejection("no", "why")) != Some(true));
    }
    assert!(read_git_object(bytes) <= 1);
});
