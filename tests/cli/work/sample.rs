//! A task's log and its receipt, as they are stored.

use std::fs;
use std::path::Path;

use lodestar::internals::{Receipt, Signed, check_receipt};
use serde_json::json;

use super::Site;
use crate::formats::{REFUSAL, check_part, give_log_key, home, open_logs, save_logs};
use crate::rig::Rig;

fn record(sample: &Path) {
    let site = Site::new();
    give_log_key(&site);
    site.approved();
    fs::write(sample.join("receipt.json"), site.run("work authorize merge").ok()).unwrap();
    site.run("work publish").ok();
    let home = home(&site);
    save_logs(&home, &home.root().join("events/app"), sample);
}

fn open(sample: &Path) {
    let rig = open_logs(sample);
    let (task, report) = (rig.run("work show --json").json(), rig.run("report --check --json").json());
    assert_eq!([&task["state"], &report["task"]["stage"]], ["published"; 2]);

    let receipt: Signed<Receipt> =
        serde_json::from_slice(&fs::read(sample.join("receipt.json")).unwrap()).unwrap();
    assert!(check_receipt(&receipt, &receipt.body.key, None, receipt.body.issued).is_ok());
    assert_eq!(task["commit"], receipt.body.binding.commit.to_string());
}

#[test]
#[ignore = "needs user namespaces and Landlock"]
fn every_sample_of_a_task_opens_whole() {
    check_part("task", record, open);
}

#[test]
fn a_later_receipt_or_task_file_is_refused_by_name() {
    let rig = Rig::new();
    for later in [json!({"aardvark": 1, "format": 99}), json!({"body": {"aardvark": 1, "format": 99}})] {
        rig.write("receipt.json", later);
        rig.run("work verify-receipt receipt.json").exits(4, REFUSAL);
    }
    rig.write("task.yaml", "aardvark: 1\nschema_version: 99\n");
    rig.run("work run --task task.yaml").exits(1, REFUSAL);
}
