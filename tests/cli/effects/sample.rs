//! The log of a confined conversation, as it is stored.

use std::path::Path;

use lodestar::internals::Logs;

use super::talk::Talk;
use crate::formats::{HOME, check_part, copy, entries, give_log_key, home, reads_every_field};
use crate::hooks::of_type;
use crate::rig::{LODESTAR, Rig, eventually};

fn record(sample: &Path) {
    let mut talk = Talk::new();
    give_log_key(&talk.desk.rig);
    // The log names the folders that programs are in.
    talk.desk.outside(&format!("mkdir ../bin; ln '{LODESTAR}' ../bin || cp '{LODESTAR}' ../bin")).ok();
    let search = format!("{}:/usr/bin:/bin", talk.desk.rig.dir.with_file_name("bin").display());
    talk.desk.variables.push(("PATH", search.into()));
    talk.assert_working();
    talk.hook("SessionEnd").ok();
    eventually("the sandbox's end", || {
        let is_sealed = talk.desk.rig.records().pop()?["type"] == "log.checkpoint@1";
        talk.desk.recorded("sandbox.left").pop().filter(|_| is_sealed)
    });
    let home = home(&talk.desk.rig);
    copy(&home.approvers(), &sample.join("approvers.json"), &|_| true);
    copy(&home.all_heads(), &sample.join("heads"), &|_| true);
    let is_log = |path: &Path| path.extension().is_some_and(|end| end == "ndjson" || end == "content");
    copy(&entries(&home.logs())[0].join("app"), &sample.join("events/app"), &is_log);
}

fn open(sample: &Path) {
    let rig = Rig::new();
    copy(sample, &rig.home.join(HOME), &|_| true);
    give_log_key(&rig);
    let root = home(&rig).root().join("events");
    home(&rig).log_roots().add(&root).unwrap();
    reads_every_field(&Logs { roots: vec![root], project: None });
    assert_eq!(of_type(&rig.records(), "sandbox.ran").len(), 4);
    assert_eq!(rig.run("report --check --json").json()["calls"]["signed"], 2);
    let report = rig.run("report").ok();
    assert!(
        ["create branch topic", "/things", "alice"].iter().all(|words| report.contains(words)),
        "{report}"
    );
}

#[test]
#[ignore = "needs user namespaces and Landlock"]
fn every_sample_of_a_confined_conversation_opens_whole() {
    check_part("confined", record, open);
}
