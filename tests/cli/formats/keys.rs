//! The key for masks, and the list of keys that were made elsewhere.

use std::fs;
use std::path::Path;

use serde_json::json;

use super::{HOME, REFUSAL, check_part, copy, home, make_newer, samples};
use crate::client::{Client, text};
use crate::hooks::{before, shell};
use crate::mock::Mock;
use crate::proxy::proxy;
use crate::rig::{Ran, Rig, grade};

/// What the agent is given of a file with a made-up token in it.
fn masked(rig: &Rig) -> String {
    let token = format!("ghp_{}", "Zx9Qw3Er7Ty1".repeat(3));
    let mock = Mock::new(&rig.dir, "m").says("read", &format!("KEY={token}"));
    let mut agent =
        Client::connect(&mut proxy(rig, &[mock.config()], json!({"tool_defaults": {"mcp.*": grade(0)}})));
    let read = text(&agent.call("m__read", json!({}))).to_owned();
    assert!(!read.contains(&token));
    read
}

fn write(rig: &Rig, content: &str) -> Ran {
    before(rig, &shell(&rand::random::<u64>().to_string(), &format!("echo '{content}' > notes")))
}

fn restore(sample: &Path) -> (Rig, String) {
    let rig = Rig::new();
    copy(&sample.join("home"), &rig.home.join(HOME), &|_| true);
    (rig, fs::read_to_string(sample.join("masked.txt")).unwrap())
}

#[test]
fn every_sample_of_them_gives_the_same_masks_and_guards_the_same_keys() {
    let record = |sample: &Path| {
        let rig = Rig::new();
        rig.keygen("alice");
        fs::write(sample.join("masked.txt"), masked(&rig)).unwrap();
        let is_kept = |path: &Path| path.iter().any(|name| name == "mask-key" || name == "outside-keys");
        copy(&rig.home.join(HOME), &sample.join("home"), &is_kept);
    };
    check_part("keys", record, |sample| {
        let (rig, mask) = restore(sample);
        assert_eq!(masked(&rig), mask);
        write(&rig, &mask).exits(2, "destroy the real value");
        let key = home(&rig).outside_keys().all().unwrap().remove(0);
        before(&rig, &shell("1", &format!("cat {}", key.display()))).exits(2, "Lodestar's keys");
    });
}

#[test]
fn with_a_key_that_cannot_be_read_secrets_are_masked_and_no_mask_is_written_back() {
    let (rig, mask) = restore(&samples().join("0.6/keys"));
    let key = home(&rig).mask_key();
    make_newer(&key);
    let newer = fs::read(&key).unwrap();
    write(&rig, &masked(&rig)).exits(2, REFUSAL);
    assert_eq!(fs::read(&key).unwrap(), newer);
    fs::write(&key, "cut short").unwrap();
    write(&rig, &mask).exits(2, "mask-key: it is damaged");
    write(&rig, "PORT=2").ok();
}

#[test]
fn a_newer_list_of_keys_stops_every_call() {
    let (rig, _) = restore(&samples().join("0.6/keys"));
    make_newer(home(&rig).outside_keys().folder());
    write(&rig, "PORT=2").exits(2, REFUSAL);
}
