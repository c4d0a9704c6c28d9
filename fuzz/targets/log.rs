//! Any file can be verified, folded and reported as a log. A line written `TYPE PAYLOAD` is given
//! its place in the chain, so that the fuzzer gets past the hashes; any other goes in as it is.
#![no_main]

use lodestar::guard::{ProjectId, SessionId};
use lodestar::internals::{
    Detail, Digest, Place, Reader, Report, State, fold_log, outline, render_html, render_markdown, verify_log,
};
use lodestar_fuzz::SCRATCH;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let root = SCRATCH.project.root.clone();
    let place = Place { root, project: ProjectId::lossy("src"), session: SessionId::lossy("s") };
    std::fs::write(place.records(), chained(bytes)).unwrap();
    std::fs::write(place.content(), "{}\n").unwrap();

    let integrity = verify_log(&place, &SCRATCH.home).unwrap();
    assert!(fold_log::<State>(&place).is_ok() || !integrity.is_intact());
    let mut tail = Reader::near_end(&place, 512).unwrap();
    while let Ok(Some(_)) = tail.read() {}
    let report = Report::read(&place, &SCRATCH.home, Detail::rows(2)).unwrap();
    render_markdown(&outline(&report));
    render_html(&report, &[]);
});

fn chained(bytes: &[u8]) -> Vec<u8> {
    let (mut file, mut previous) = (Vec::new(), Digest::default());
    for (seq, line) in bytes.split_inclusive(|byte| *byte == b'\n').enumerate() {
        let written = str::from_utf8(line).ok().filter(|line| !line.starts_with('{'));
        let Some((name, payload)) = written.and_then(|line| line.trim_end().split_once(' ')) else {
            file.extend(line);
            continue;
        };
        let line = format!(
            r#"{{"seq":{seq},"type":"{name}","time":"2026-01-01T00:00:00Z","actor":"a","prev":"{previous}","payload_hash":"{}","payload":{payload}}}"#,
            Digest::of(payload)
        );
        previous = Digest::of(&line);
        file.extend(line.bytes().chain(*b"\n"));
    }
    file
}
