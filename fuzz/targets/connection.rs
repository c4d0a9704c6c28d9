//! What a confined program sends to the broker's resolver and to its proxy.
#![no_main]

use lodestar::internals::{Names, read_proxy_request};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let mut names = Names::default();
    let reply = names.answer(bytes);
    assert!(reply.as_ref().is_none_or(|reply| reply.get(..2) == bytes.get(..2)));
    assert_eq!(names.answer(bytes), reply, "a name keeps its address");
    if let Some(request) = read_proxy_request(&mut &*bytes).unwrap().filter(|request| !request.is_tunnel) {
        let text = String::from_utf8_lossy(&request.first).to_lowercase();
        let head = text.split("\r\n\r\n").next().unwrap();
        assert_eq!(head.lines().filter(|line| line.starts_with("host:")).count(), 1);
    }
});
