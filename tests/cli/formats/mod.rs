//! What users have stored must stay readable. Each folder of `tests/samples` was written by an earlier
//! build and is never changed. `LODESTAR_SAMPLE=NAME` makes these tests add one by this build.
//! The parts that need a server or the sandbox are beside their topics' tests.

mod keys;
mod project;
mod record;

use std::fs;
use std::path::{Path, PathBuf};

use lodestar::internals::{
    Accepted, Approvers, Config, ContentReader, Digest, Home, Journal, Logs, PrivateKey, Reader, Standing,
    Stop, read_mailbox,
};
use serde_json::{Value, json};

use crate::hooks::{before, shell};
use crate::rig::Rig;

pub const HOME: &str = ".lodestar";
pub const REFUSAL: &str = "is in format 99";
const LOGS: &str = ".lodestar/events";

fn samples() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/samples")
}

/// No sample holds a key that signs. This one, which seals their logs, is made from a fixed seed.
pub fn give_log_key(rig: &Rig) {
    let key = PrivateKey::from(ed25519_dalek::SigningKey::from_bytes(&[1; 32]));
    key.save(&home(rig).log_key(), None).unwrap();
}

pub fn home(rig: &Rig) -> Home {
    Home::new(&rig.home.join(HOME), &rig.home)
}

pub fn entries(folder: &Path) -> Vec<PathBuf> {
    fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect()
}

pub fn copy(from: &Path, to: &Path, is_kept: &dyn Fn(&Path) -> bool) {
    if !from.is_dir() {
        fs::copy(from, to).unwrap();
        return;
    }
    fs::create_dir_all(to).unwrap();
    let kept = entries(from).into_iter().filter(|path| is_kept(path));
    kept.for_each(|path| copy(&path, &to.join(path.file_name().unwrap()), is_kept));
}

/// A user who has a sample's files, and the path of the config that the sample accepted.
fn restore(sample: &Path) -> (Rig, PathBuf) {
    let rig = Rig::new();
    copy(&sample.join("home"), &rig.home.join(HOME), &|_| true);
    copy(&sample.join("events"), &rig.dir.join(LOGS), &|_| true);
    give_log_key(&rig);
    let roots = home(&rig).log_roots().all().unwrap();
    let config = roots.iter().find(|root| root.ends_with(LOGS)).unwrap().with_file_name("config.json");
    (rig, config)
}

/// Adds to a sample the logs in a project's folder, and what verifies them.
pub fn save_logs(home: &Home, project: &Path, sample: &Path) {
    copy(&home.approvers(), &sample.join("approvers.json"), &|_| true);
    copy(&home.all_heads(), &sample.join("heads"), &|_| true);
    let is_log = |path: &Path| path.extension().is_some_and(|end| end == "ndjson" || end == "content");
    copy(project, &sample.join("events/app"), &is_log);
}

/// A user who has what [`save_logs`] saved, once every field of it has been read.
pub fn open_logs(sample: &Path) -> Rig {
    let rig = Rig::new();
    copy(sample, &rig.home.join(HOME), &|_| true);
    give_log_key(&rig);
    let root = home(&rig).root().join("events");
    home(&rig).log_roots().add(&root).unwrap();
    reads_every_field(&Logs { roots: vec![root], project: None });
    rig
}

pub fn reads_every_field(logs: &Logs) {
    for place in logs.sessions().unwrap() {
        let (mut reader, mut content) = (Reader::open(&place).unwrap(), ContentReader::new(&place));
        while let Some(record) = reader.read().unwrap() {
            let line: Value = serde_json::from_slice(reader.line()).unwrap();
            assert_eq!(json!(record.event), line["payload"], "a field was dropped or misread");
            record.event.content().into_iter().for_each(|stored| drop(content.json(stored).unwrap()));
        }
    }
}

fn opens_whole(sample: &Path) {
    let (rig, config) = restore(sample);
    let (home, logs) = (home(&rig), Logs { roots: vec![rig.dir.join(LOGS)], project: None });
    let (verified, approvers) = (rig.run("log verify").ok(), Approvers::of_user(&home).unwrap());
    assert!(verified.lines().count() == 2 && !verified.contains("notice"), "{verified}");

    // Read first, since a door clears away grants that have expired.
    let folder = rig.dir.join(LOGS).join("app");
    let letter = read_mailbox(&folder.join("chat.approvals")).unwrap().remove(0).content.unwrap();
    assert_eq!(approvers.author_of(&letter).unwrap().actor_id.as_str(), "alice");
    let standing = fs::read(entries(&folder.join("standing")).remove(0)).unwrap();
    assert!(Standing::author(&serde_json::from_slice(&standing).unwrap(), &approvers).is_ok());

    reads_every_field(&logs);
    let calls = rig.run("report chat --check --json").json()["calls"].take();
    assert_eq!([&calls["allowed"], &calls["denied"], &calls["signed"]], [1, 2, 2]);
    rig.run("report old").exits(3, "was pruned");

    let belief =
        |words| rig.run(&format!("memory recall {words} --audit --json")).json()["beliefs"][0].to_string();
    assert!(
        ["\"supported\"", "alice", "Where to deploy?"].iter().all(|word| belief("staging").contains(word))
    );
    assert!(belief("mallory").contains("quarantined"));

    let accepted = Accepted::read(&home, &config).unwrap().unwrap();
    assert!(
        Config::parse(&accepted.texts.config).is_ok()
            && approvers.author_of(&accepted.consent.unwrap()).is_ok()
    );
    let changes = rig.run("policy pins --json");
    assert!(changes.out.contains("list") && !changes.out.contains("\"add\""), "{changes:?}");
    assert!(Stop::last(&home).unwrap().is_some() && Journal::read(&home).is_ok());

    // The session goes on where it left off.
    before(&rig, &shell("4", "ls")).exits(2, "the kill switch is on (sample)");
    rig.run("log verify").ok();
}

/// Has `open` check one part of every sample, and one that `record` makes now.
pub fn check_part(part: &str, record: impl FnOnce(&Path), open: impl Fn(&Path)) {
    let scratch = tempfile::tempdir().unwrap();
    record(scratch.path());
    open(scratch.path());
    if let Some(name) = std::env::var_os("LODESTAR_SAMPLE") {
        let (from, to) = (entries(scratch.path()), samples().join(name).join(part));
        let is_new = |path: &PathBuf| !to.join(path.file_name().unwrap()).exists();
        assert!(from.iter().all(is_new), "a sample is never written twice");
        copy(scratch.path(), &to, &|_| true);
    }
    let mut earlier: Vec<_> = entries(&samples()).iter().map(|sample| sample.join(part)).collect();
    earlier.retain(|folder| folder.exists());
    assert!(!earlier.is_empty());
    earlier.iter().for_each(|folder| open(folder));
}

#[test]
fn every_sample_of_a_home_and_its_logs_opens_whole() {
    check_part("", record::sample, opens_whole);
}

/// These logs were gathered from that version's own tests, and have the records that its other parts lack.
#[test]
fn the_rarer_records_of_the_first_version_are_read_whole() {
    for root in entries(&samples().join("0.6/records")) {
        let rig = Rig::new();
        copy(&root, &rig.dir.join(LOGS), &|_| true);
        let logs = Logs { roots: vec![rig.dir.join(LOGS)], project: None };
        reads_every_field(&logs);
        let session = logs.sessions().unwrap().remove(0).session;
        rig.run(&format!("report {session} --log-root {LOGS}")).exits(0, "records verify");
    }
}

/// Gives every file below `path` a later format, and a shape to match.
pub fn make_newer(path: &Path) {
    if path.is_dir() {
        return entries(path).iter().for_each(|entry| make_newer(entry));
    }
    fs::write(path, r#"{"aardvark": [], "format": 99}"#).unwrap();
}

#[test]
fn a_newer_format_is_refused_by_name_and_left_as_it_is() {
    for (path, command) in [
        ("approvers.json", "memory list"),
        ("heads", "log verify"),
        ("log-roots", "approve list"),
        ("pins", "policy pins"),
        ("last-stop.json", "approve list"),
        ("installed.json", "init --client claude-code --yes"),
    ] {
        let (rig, _) = restore(&samples().join("0.6"));
        make_newer(&rig.home.join(HOME).join(path));
        rig.run(command).exits(1, REFUSAL);
    }

    let (rig, config) = restore(&samples().join("0.6"));
    let (home, folder) = (home(&rig), rig.dir.join(LOGS).join("app"));
    [home.accepted(&config), folder.join("chat.approvals")].iter().for_each(|path| make_newer(path));
    assert!(Accepted::read(&home, &config).unwrap_err().to_string().contains(REFUSAL));
    let letter = read_mailbox(&folder.join("chat.approvals")).unwrap().remove(0);
    assert!(letter.content.unwrap_err().to_string().contains(REFUSAL));

    let payload = r#"{"format":99}"#;
    let newer = format!(
        r#"{{"seq":0,"type":"session.started@1","epoch":1,"payload_hash":"{}","payload":{payload}}}"#,
        Digest::of(payload)
    ) + "\n";
    let log = rig.write(folder.join("chat.ndjson"), &newer);
    before(&rig, &shell("1", "ls")).exits(2, REFUSAL);
    for command in ["log verify chat", "log show chat", "log export chat"] {
        rig.run(command).exits(1, REFUSAL);
    }
    rig.run("log prune --older-than 0s --include-damaged --yes").exits(0, REFUSAL);
    assert_eq!(fs::read_to_string(log).unwrap(), newer);
}
