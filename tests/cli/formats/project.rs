//! What the home keeps of a project: who it is, its snapshots, its grants, and the packs that apply to it.

use std::fs::{self, File};
use std::path::Path;

use flate2::read::GzDecoder;
use flate2::write::GzEncoder;
use lodestar::internals::{Approvers, Digest, Logs, Standing};
use serde_json::json;

use super::{HOME, check_part, copy, entries, give_log_key, home, reads_every_field};
use crate::hooks::{before, shell};
use crate::packs::{Draft, fate, versions};
use crate::passkey::Authenticator;
use crate::rig::{Ran, Rig};
use crate::undo::Project;
use crate::view::Served;

const FILES: [&str; 6] = ["approvers.json", "heads", "logs", "packs", "projects", "revoked"];
/// A repository, links and a table that is mostly empty do not keep well as files.
const ARCHIVE: &str = "snapshots.tar.gz";

fn record(sample: &Path) {
    let project = Project::new();
    give_log_key(&project);
    project
        .sh("rm -r .git/hooks; git remote add origin https://forge.invalid/app.git; git checkout -qb topic");
    let grant = |command: &str| {
        assert_eq!(fate(&project, command), "held");
        project.request()
    };
    let served = Served::view(&project);
    let bob = Authenticator::new(1, &served.origin());
    project.write(
        home(&project).approvers(),
        json!({"format": 1, "authorized_keys": [bob.pin("bob"), project.keygen("alice")]}),
    );
    assert_eq!(bob.answer(&served, &grant("npm publish"), "bob", "grant").0, 200);
    project.attempt("npm publish", "").ok();
    let key = format!("--approver alice --key {}/alice.key", project.home.display());
    let [_, revoked] = ["git push origin topic", "gh pr create --fill"].map(|command| {
        let request = grant(command);
        project.run(&format!("approve grant {request} --always {key}")).ok();
        project.attempt(command, "").ok();
        request
    });
    project.run(&format!("approve revoke {revoked}")).ok();
    Draft::new(&project, "acme").sign().add(&key).ok();
    project.write("unsaved", "a large file\n".repeat(30_000));
    project.script("git rm -qr src; git commit -qm Removed; rm unsaved");

    let root = project.home.join(HOME);
    let is_kept = |path: &Path| !path.file_name().unwrap().to_string_lossy().starts_with('.');
    for name in FILES {
        fs::create_dir_all(sample.join("home")).unwrap();
        copy(&root.join(name), &sample.join("home").join(name), &is_kept);
    }
    let mut archive =
        tar::Builder::new(GzEncoder::new(File::create(sample.join(ARCHIVE)).unwrap(), Default::default()));
    archive.follow_symlinks(false);
    archive.mode(tar::HeaderMode::Complete);
    archive.append_dir_all("app", &project.dir).unwrap();
    archive.append_dir_all("store", project.store()).unwrap();
    archive.append_dir_all("home/.lodestar/project-signs", root.join("project-signs")).unwrap();
    archive.into_inner().unwrap().finish().unwrap();
}

/// The project has moved to another file system, so it is recognised by its remote.
fn restore(sample: &Path) -> Rig {
    let rig = Rig::new();
    let (base, home) = (rig.dir.parent().unwrap(), home(&rig));
    rig.write(home.config(), json!({"policy": {"builtin": true}, "undo": {"max_age_days": 36_500}}));
    Ran::of(rig.command(&["policy", "trust", "--yes"]).current_dir(&rig.home), "").ok();
    copy(&sample.join("home"), home.root(), &|_| true);
    let mut archive = tar::Archive::new(GzDecoder::new(File::open(sample.join(ARCHIVE)).unwrap()));
    archive.unpack(base).unwrap();
    fs::create_dir(home.snapshots()).unwrap();
    let store = home.snapshots().join(Digest::of(rig.dir.to_str().unwrap()).short());
    fs::rename(base.join("store"), store).unwrap();
    home.log_roots().add(&entries(&home.logs())[0]).unwrap();
    give_log_key(&rig);
    rig
}

fn open(sample: &Path) {
    let rig = restore(sample);
    let (home, roots) = (home(&rig), entries(&home(&rig).logs()));
    reads_every_field(&Logs { roots: roots.clone(), project: None });
    assert_eq!(rig.run("report chat --check --json").json()["calls"]["signed"], 3);
    rig.run("report chat").exits(0, "bob");
    // Read first, since a door clears away grants that have expired.
    let standing = fs::read(entries(&roots[0].join("app/standing")).remove(0)).unwrap();
    let approvers = Approvers::of_user(&home).unwrap();
    assert!(Standing::author(&serde_json::from_slice(&standing).unwrap(), &approvers).is_ok());
    assert_eq!(fate(&rig, "gh pr create --fill"), "held");
    assert_eq!((versions(&rig), fate(&rig, "make tidy")), (vec!["1.0.0".to_owned()], "denied"));
    assert_eq!(entries(&home.logs()), roots, "the project was taken for a new one");

    let action = rig.run("changes chat --json").json()[0]["action"].take();
    rig.run(&format!("undo --yes {}", action.as_str().unwrap())).ok();
    let read = |path| fs::read_to_string(rig.dir.join(path)).unwrap();
    assert!(read("src/b.txt") == "b\n" && read("unsaved").lines().count() == 30_000);
    before(&rig, &shell("2", "ls")).ok();
    rig.run("log verify").ok();
}

#[test]
fn every_sample_of_a_project_opens_whole_and_can_be_undone() {
    check_part("project", record, open);
}
