//! The log of a confined conversation, as it is stored.

use std::path::Path;

use super::talk::Talk;
use crate::formats::{check_part, entries, give_log_key, home, open_logs, save_logs};
use crate::hooks::of_type;
use crate::rig::{LODESTAR, eventually};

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
    save_logs(&home, &entries(&home.logs())[0].join("app"), sample);
}

fn open(sample: &Path) {
    let rig = open_logs(sample);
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
