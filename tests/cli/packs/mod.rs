//! Packs of rules: adding them, and what they then require.

mod layers;
mod manual;
mod roles;
mod sources;
mod updates;

use std::fs;
use std::path::PathBuf;

use serde_json::{Value, json};

use crate::hooks::{before, shell};
use crate::rig::{Ran, Rig};

const PASSING: &str = "steps: [{call: {command: ls, expect: allowed}}]";

/// A pack in the home's `src` folder, by the author `author`.
pub struct Draft<'a> {
    rig: &'a Rig,
    pub folder: PathBuf,
    name: &'static str,
}

impl<'a> Draft<'a> {
    /// Version 1.0.0, which denies `make tidy`.
    pub fn new(rig: &'a Rig, name: &'static str) -> Self {
        if !rig.home.join("author.key").exists() {
            rig.keygen("author");
        }
        let draft = Self { rig, folder: rig.home.join("src").join(name), name };
        draft.write("probe.yaml", PASSING).rules(json!({})).denying("make tidy").version("1.0.0");
        draft
    }

    pub fn write(&self, file: &str, text: impl ToString) -> &Self {
        self.rig.write(self.folder.join(file), text);
        self
    }

    pub fn version(&self, version: &str) -> &Self {
        let manifest = json!({
            "name": self.name, "version": version, "spec_version": "1", "source_type": "local", "coverage_areas": [],
            "invariants": [], "rules": "rules.json", "probes": [{"name": "probe", "file": "probe.yaml"}],
        });
        self.write("lodestar.probe-pack.json", manifest)
    }

    pub fn rules(&self, mut rules: Value) -> &Self {
        rules["policy"] = json!({"file": "policy.json"});
        self.write("rules.json", rules)
    }

    pub fn policy(&self, rules: Value) -> &Self {
        self.write("policy.json", json!({"id": "p", "version": "1", "rules": rules}))
    }

    pub fn denying(&self, command: &str) -> &Self {
        self.policy(
            json!([{"name": "no", "match": {"command": command}, "effect": "deny", "reason": "not here"}]),
        )
    }

    pub fn sign(&self) -> &Self {
        self.sign_with("author")
    }

    /// Under the author's name, whoever's key it is.
    pub fn sign_with(&self, key: &str) -> &Self {
        let (folder, home) = (self.folder.display(), self.rig.home.display());
        self.rig.run(&format!("harness sign --pack {folder} --approver author --key {home}/{key}.key")).ok();
        self
    }

    pub fn add(&self, flags: &str) -> Ran {
        add(self.rig, &self.folder.display().to_string(), flags)
    }
}

pub fn add(rig: &Rig, source: &str, flags: &str) -> Ran {
    rig.run(&format!("pack add {source} --author-key author={}/author.pub --yes {flags}", rig.home.display()))
}

/// What the hook says of a command: `allowed`, `held` or `denied`.
pub fn fate(rig: &Rig, command: &str) -> &'static str {
    fate_of(&before(rig, &shell("1", command)))
}

pub fn fate_of(ran: &Ran) -> &'static str {
    match ran.code {
        0 => "allowed",
        2 if ran.err.contains("approval_required") => "held",
        2 => "denied",
        _ => panic!("{ran:#?}"),
    }
}

pub fn versions(rig: &Rig) -> Vec<String> {
    let listed: Vec<Value> = serde_json::from_value(rig.run("pack list --json").json()).unwrap();
    listed.iter().map(|pack| pack["version"].as_str().unwrap().to_owned()).collect()
}

/// The file of an added pack that has this extension.
fn stored(rig: &Rig, name: &str, extension: &str) -> PathBuf {
    let files = fs::read_dir(rig.home.join(".lodestar/packs").join(name)).unwrap();
    files
        .map(|file| file.unwrap().path())
        .find(|path| path.extension().is_some_and(|it| it == extension))
        .unwrap()
}

#[test]
fn a_pack_applies_from_when_it_is_added_until_it_is_removed_and_needs_its_source_no_more() {
    let rig = Rig::new();
    let draft = Draft::new(&rig, "acme");
    assert_eq!(fate(&rig, "make tidy"), "allowed");
    draft.sign().add("").exits(0, "not here");
    draft.add("").exits(0, "in force already");
    fs::remove_dir_all(&draft.folder).unwrap();

    assert_eq!([fate(&rig, "make tidy"), fate(&rig, "make test")], ["denied", "allowed"]);
    assert!(rig.records().iter().any(|record| record["payload"]["packs"] == json!(["acme@1.0.0"])));
    let explained = Ran::of(&mut rig.command(&["policy", "explain", "--command", "make tidy"]), "");
    explained.exits(0, "deny by `acme/no`, in the pack acme@1.0.0");
    assert!(rig.run("doctor").out.contains("acme@1.0.0 is in force, as it was locked"));
    rig.run("harness run --pack acme --require-signed").exits(0, "1 passed");
    rig.run("pack update --yes").exits(1, "acme@1.0.0 stays as it is");
    assert_eq!(fate(&rig, "make tidy"), "denied");

    rig.run("pack remove acme --yes").ok();
    assert_eq!(fate(&rig, "make tidy"), "allowed");
    rig.run("pack remove acme --yes").exits(3, "has not been added");
    rig.run("pack remove .. --yes").exits(3, "has not been added");
}

#[test]
fn only_the_very_files_that_a_pinned_author_signed_are_added() {
    let rig = Rig::new();
    let (draft, _) = (Draft::new(&rig, "acme"), rig.keygen("stranger"));
    draft.add("").exits(4, "is not signed");
    draft.sign_with("stranger").add("--allow-unsigned").exits(4, "not made by the pinned key");
    let unpinned = format!("pack add {} --yes --allow-unsigned", draft.sign().folder.display());
    rig.run(&unpinned).exits(4, "--author-key author=FILE");
    draft.denying("make other").add("--allow-unsigned").exits(4, "policy.json was added, changed or removed");
    draft.sign().write("extra.txt", "").add("").exits(4, "extra.txt was added");
    assert!(!rig.home.join(".lodestar/packs").exists());

    draft.version("1.0.0").add("--allow-unsigned --auto-update").exits(4, "leave out `--auto-update`");
    draft.add("--allow-unsigned").exits(0, "nobody has signed it");
    draft.denying("make third").version("2.0.0");
    rig.run("pack update --yes").exits(0, "no author to vouch");
    // Its source is not even looked at.
    fs::remove_dir_all(&draft.folder).unwrap();
    rig.run("pack update --yes").exits(0, "no author to vouch");
    assert_eq!([fate(&rig, "make other"), fate(&rig, "make third")], ["denied", "allowed"]);
}

#[test]
fn nothing_is_added_until_a_person_says_yes() {
    let rig = Rig::new();
    rig.run("pack add unattended-ci").exits(2, "add `--yes`");
    for (keys, code, added) in [("n\r", 1, 0), ("y\r", 0, 1)] {
        let mut terminal = crate::terminal::Terminal::start(&rig.command(&["pack", "add", "unattended-ci"]));
        assert!(terminal.shows("Put this in force?").contains("nobody-to-sign"));
        terminal.press(keys);
        assert_eq!((terminal.exit_code(), versions(&rig).len()), (Some(code), added));
    }
}

#[test]
fn an_agent_can_neither_add_remove_nor_alter_a_pack() {
    let rig = Rig::new();
    rig.run("approve keygen --approver dev").ok();
    Draft::new(&rig, "acme").sign().add("").ok();
    for command in [
        "lodestar pack remove acme --yes",
        "lodestar pack add . --allow-unsigned --yes",
        "lodestar pack update --yes",
        "rm -r ~/.lodestar/packs/acme",
        "echo '{}' > /etc/lodestar/packs/acme/lock.json",
    ] {
        assert_eq!(fate(&rig, command), "denied", "{command}");
    }
    assert_eq!(fate(&rig, "lodestar pack list"), "allowed");

    // A script is not judged by its text, and has no key.
    let key = rig.home.join(".lodestar/keys/dev.key");
    fs::rename(&key, rig.home.join("dev.key")).unwrap();
    rig.run("pack remove acme --yes").exits(4, "key");
    Draft::new(&rig, "other")
        .sign()
        .add(&format!("--key {}/author.key", rig.home.display()))
        .exits(4, "pinned");
    assert_eq!((versions(&rig).len(), fate(&rig, "make tidy")), (1, "denied"));
    rig.run(&format!("pack remove acme --yes --key {}/dev.key", rig.home.display())).ok();
}

#[test]
fn a_damaged_pack_denies_every_call_until_it_is_mended() {
    let rig = Rig::new();
    let draft = Draft::new(&rig, "acme");
    draft.sign().add("").ok();
    let rules = stored(&rig, "acme", "rules");
    let mut edited = fs::read(&rules).unwrap();
    let at = edited.windows(4).rposition(|four| four == b"tidy").unwrap();
    edited[at] = b'r';
    for damage in [Some(edited), Some(Vec::new()), None] {
        damage.map_or_else(|| fs::remove_file(&rules), |bytes| fs::write(&rules, bytes)).unwrap();
        before(&rig, &shell("1", "ls")).exits(2, "mends it with `lodestar pack update acme`");
        rig.run("pack list").exits(1, "is damaged");
        rig.run("doctor").exits(1, "the pack `acme` is damaged");
        rig.run("pack update acme").exits(0, "mended");
        assert_eq!([fate(&rig, "ls"), fate(&rig, "make tidy")], ["allowed", "denied"]);
    }

    fs::write(stored(&rig, "acme", "tar"), "").unwrap();
    rig.run("doctor").exits(1, "its probes cannot be run");
    rig.run("pack update").exits(0, "mended");

    fs::remove_file(stored(&rig, "acme", "json")).unwrap();
    before(&rig, &shell("1", "ls")).exits(2, "`lodestar pack remove acme` and adds it again");
    rig.run("pack remove acme --yes").ok();
    draft.add("").ok();
    assert_eq!(fate(&rig, "ls"), "allowed");
}

#[test]
fn each_starter_passes_its_probes_as_it_is_and_as_a_copy() {
    let rig = Rig::new();
    for starter in ["unattended-ci", "production-nearby", "open-source-maintainer"] {
        rig.run(&format!("pack add {starter} --yes")).ok();
        rig.run(&format!("harness run --pack {starter}")).exits(0, "0 failed");
        rig.run(&format!("harness new our-{starter} --like {starter}")).ok();
        rig.run(&format!("harness run --pack our-{starter}")).exits(0, "0 failed");
        // The probes rest on the rules.
        rig.write(format!("our-{starter}/rules.yaml"), "{}");
        rig.run(&format!("harness run --pack our-{starter}")).exits(1, " 0 passed");
    }
    rig.run("pack update").exits(0, "unattended-ci@1.0.0 is up to date");
    assert_eq!([fate(&rig, "cargo test"), fate(&rig, "git push")], ["allowed", "denied"]);
}

#[test]
fn a_mistake_in_a_packs_rules_is_named_with_its_place() {
    let rig = Rig::new();
    let draft = Draft::new(&rig, "acme");
    let refuses = |draft: &Draft, words| draft.add("--allow-unsigned").exits(2, words);
    refuses(draft.rules(json!({"egress": {"private": null}})), "`private` has no value");
    refuses(draft.rules(json!({"downstream_servers": []})), "error: rules.json:1:");
    refuses(
        draft.write("rules.json", json!({"policy": {"file": "../../author.pub"}})),
        "leads outside the pack",
    );
    let reserved = |bar| json!([{"match": {}, "effect": "require_approval", "reason": "r", "approval": {"required_authority": bar}}]);
    refuses(draft.rules(json!({})).policy(reserved(json!({"approvers": ["lead"]}))), "`lead` has no key");
    refuses(draft.policy(reserved(json!({"min_trust_baseline": 1}))), "`required_authority` has `approvers`");
    let example = json!({"tool": "builtin.read", "arguments": {"path": "b"}});
    let wrong = json!([{"match": {"paths": "a"}, "effect": "deny", "reason": "r", "examples": [example]}]);
    refuses(draft.policy(wrong), "does not match its example");
}

#[test]
fn a_stray_file_among_the_packs_is_no_damage() {
    let rig = Rig::new();
    Draft::new(&rig, "acme").sign().add("").ok();
    for stray in ["notes.txt", ".DS_Store", "acme/.DS_Store"] {
        rig.write(rig.home.join(".lodestar/packs").join(stray), "x");
    }
    assert_eq!(
        ([fate(&rig, "ls"), fate(&rig, "make tidy")], versions(&rig).len()),
        (["allowed", "denied"], 1)
    );
}
