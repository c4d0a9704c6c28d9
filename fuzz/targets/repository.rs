//! What a command can leave in a repository: any bytes can be read as git's index and as its config, a config
//! is written back as it was read, and a merge with one side unchanged gives the other side.
#![no_main]

use lodestar::internals::{GitConfig, merge_texts, read_git_index};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    assert!(read_git_index(bytes).is_none_or(|entries| entries.iter().all(|entry| !entry.path.is_empty())));
    if let Some(config) = str::from_utf8(bytes).ok().and_then(GitConfig::parse) {
        let entries = config.entries().map(|(key, value)| (key.to_owned(), value.map(str::to_owned)));
        assert_eq!(GitConfig::parse(&GitConfig::text_of(entries)).unwrap().settings(), config.settings());
        let _ = config.with(&config.without_logins());
    }
    let mut parts = bytes.splitn(3, |byte| *byte == 0);
    let [base, one, other] = [(); 3].map(|()| parts.next().unwrap_or_default());
    assert_eq!(merge_texts(base, one, base).as_deref(), Some(one));
    assert_eq!(merge_texts(base, one, other), merge_texts(base, other, one));
});
