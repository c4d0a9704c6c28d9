//! What a confined program sends to the broker's resolver, to its proxy and to the sandbox's bridge.
#![no_main]

use std::io::Write as _;
use std::os::unix::net::UnixStream;

use lodestar::internals::{BridgeJob, GitJob, Hook, Names, read_proxy_request, receive_message};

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
    let (mut inside, outside) = UnixStream::pair().unwrap();
    // What the socket has no room for is cut off.
    let _ = inside.set_nonblocking(true).and_then(|()| inside.write_all(bytes));
    drop(inside);
    while let Ok((job, _)) = receive_message(&outside) {
        match job {
            BridgeJob::Hook(hook) => drop(serde_json::from_value::<Hook>(hook)),
            BridgeJob::Git(job) => drop(serde_json::from_value::<GitJob>(job)),
            BridgeJob::Proxy(_) => {}
        }
    }
});
