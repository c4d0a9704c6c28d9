//! The head of a push goes on as it was read, any answer to it can be read, and no bytes are two kinds of
//! object at once. Any text can be read as a remote's address, and as the words of `ssh`.
#![no_main]

use lodestar::internals::{PushHead, RemoteAddress, path_in_ssh_words, read_git_object};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let mut rest = bytes;
    if let Ok(head) = PushHead::read(&mut rest) {
        assert_eq!(PushHead::read(&mut &head.encoded()[..]).unwrap(), head);
        let _ = head.was_taken(rest);
        assert!(head.updates.is_empty() || head.was_taken(&head.rejection("no", "why")) != Some(true));
    }
    assert!(read_git_object(bytes) <= 1);
    let text = String::from_utf8_lossy(bytes);
    if let Some(address) = RemoteAddress::parse(&text, "/nowhere".as_ref()) {
        assert!(address.is_same_repository(&address), "{address}");
    }
    let _ = path_in_ssh_words(&text.lines().map(str::to_owned).collect::<Vec<_>>());
});
