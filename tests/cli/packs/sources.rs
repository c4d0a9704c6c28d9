//! Fetching a pack runs nothing of its source, and takes nothing that a pack could not be.

use std::fs;
use std::io::{BufRead as _, BufReader, Write as _};
use std::net::TcpListener;
use std::sync::{Arc, Mutex};

use base64::Engine as _;
use serde_json::json;
use sha2::Digest as _;
use tar::EntryType;

use super::{Draft, add, fate, versions};
use crate::rig::{Ran, Rig};

fn sh(rig: &Rig, script: &str) -> String {
    let identity = "git config --global user.name T; git config --global user.email t@example.com";
    Ran::of(rig.program("sh").args(["-ec", &format!("{identity}; cd ~/src; {script}")]), "").ok()
}

/// The draft in `package/`, gzipped, and one more entry whose name is written as it is given.
fn archive(draft: &Draft, extra: Option<(&str, EntryType, usize)>) -> Vec<u8> {
    let mut tar = tar::Builder::new(flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast()));
    tar.append_dir_all("package", &draft.folder).unwrap();
    if let Some((name, kind, size)) = extra {
        let mut header = tar::Header::new_gnu();
        header.as_old_mut().name[..name.len()].copy_from_slice(name.as_bytes());
        header.set_entry_type(kind);
        header.set_size(size as u64);
        header.set_link_name("../..").unwrap();
        header.set_cksum();
        tar.append(&header, &vec![0; size][..]).unwrap();
    }
    tar.into_inner().unwrap().finish().unwrap()
}

#[test]
fn an_archive_that_is_oversized_or_reaches_outside_its_folder_changes_nothing() {
    let rig = Rig::new();
    let (draft, outside) = (Draft::new(&rig, "acme"), rig.home.join("outside"));
    let try_with = |extra| {
        fs::write(rig.dir.join("p.tgz"), archive(&draft, extra)).unwrap();
        add(&rig, "p.tgz", "--allow-unsigned")
    };
    for (extra, words) in [
        (("package/../../outside", EntryType::Regular, 1), "reaches outside"),
        ((outside.to_str().unwrap(), EntryType::Regular, 1), "reaches outside"),
        (("package/link", EntryType::Symlink, 0), "is a link"),
        (("package/link", EntryType::Link, 0), "is a link"),
        (("package/pipe", EntryType::Fifo, 0), "special file"),
        (("package/Rules.json", EntryType::Regular, 1), "is there twice"),
        (("package/.git/config", EntryType::Regular, 1), "git's own"),
        (("package/\x1b[2J", EntryType::Regular, 1), "no plain name"),
        (("package/big", EntryType::Regular, 17 << 20), "16 MiB"),
        (("package/bomb", EntryType::Regular, 25 << 20), "16 MiB"),
    ] {
        try_with(Some(extra)).exits(2, words);
        assert!(!outside.exists() && !rig.home.join(".lodestar/packs").exists());
    }
    try_with(None).ok();
    assert_eq!(fate(&rig, "make tidy"), "denied");
}

#[test]
fn a_git_source_is_read_without_being_checked_out() {
    let rig = Rig::new();
    let draft = Draft::new(&rig, "acme");
    draft.write(".gitattributes", "* filter=mark export-ignore\n");
    let commit = || sh(&rig, "git add -A; git commit -qm more; git rev-parse HEAD").trim().to_owned();
    sh(&rig, "git init -q -b main");
    let (unsigned, url) = (commit(), format!("git:file://{}/src", rig.home.display()));
    sh(
        &rig,
        "git config --global filter.mark.smudge 'touch ~/mark; cat'; git config --global protocol.allow always",
    );

    add(&rig, &format!("{url}#main:acme"), "--allow-unsigned").exits(4, "name a whole commit id");
    add(&rig, &format!("{url}#nope:acme"), "").exits(1, "cannot fetch");
    add(&rig, &format!("{url}#main"), "").exits(2, "no lodestar.probe-pack.json");
    add(&rig, "git:ext::true#main", "").exits(1, "not allowed");
    add(&rig, "git:--upload-pack=true#main", "").exits(2, "write git:URL#REV");
    add(&rig, "git:http://me:made-up@127.0.0.1:1/r#main", "").exits(2, "credential helper");
    add(&rig, &format!("{url}#{unsigned}:acme"), "--allow-unsigned").ok();

    draft.sign();
    add(&rig, &format!("{url}#{}:acme", commit()), "").ok();
    draft.version("1.1.0").sign();
    commit();
    rig.run("pack update --yes").ok();
    assert_eq!(versions(&rig), ["1.1.0"]);
    sh(&rig, "ln -s /etc acme/link");
    commit();
    rig.run("pack update --yes").exits(1, "`link` is a link");

    assert!(!rig.home.join("mark").exists());
    sh(&rig, "git clone -q . ../clone");
    assert!(rig.home.join("mark").exists());
}

/// Answers each path of `answers` on a port of its own, and keeps the requests' heads.
fn serve(answers: impl FnOnce(&str) -> Vec<(&'static str, Vec<u8>)>) -> (String, Arc<Mutex<String>>) {
    let (listener, heard) = (TcpListener::bind("127.0.0.1:0").unwrap(), Arc::new(Mutex::new(String::new())));
    let (address, own) = (listener.local_addr().unwrap().to_string(), Arc::clone(&heard));
    let answers = answers(&address);
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let lines = BufReader::new(&stream).lines().map_while(Result::ok);
            let head: String = lines.take_while(|line| !line.is_empty()).collect();
            *own.lock().unwrap() += &head;
            let found = answers.iter().find(|(path, _)| head.starts_with(&format!("GET {path} ")));
            let (status, body) = found.map_or(("404 Not Found", &[][..]), |(_, body)| ("200 OK", body));
            let head =
                format!("HTTP/1.1 {status}\r\nconnection: close\r\ncontent-length: {}\r\n\r\n", body.len());
            let _ = stream.write_all(&[head.as_bytes(), body].concat());
        }
    });
    (address, heard)
}

#[test]
fn an_npm_source_runs_no_script_and_its_login_goes_only_to_its_registry() {
    let rig = Rig::new();
    let draft = Draft::new(&rig, "acme");
    draft.write("package.json", json!({"scripts": {"install": "touch ~/mark", "prepare": "touch ~/mark"}}));
    let [first, second] = ["1.0.0", "1.1.0"].map(|version| archive(draft.version(version).sign(), None));
    let sum =
        |bytes| format!("sha512-{}", base64::prelude::BASE64_STANDARD.encode(sha2::Sha512::digest(bytes)));
    let (mirror, at_mirror) = serve(|_| vec![("/2.tgz", second.clone())]);
    let (registry, at_registry) = serve(|own| {
        let dist = |url: String, bytes| json!({"dist": {"tarball": url, "integrity": sum(bytes)}});
        let versions = json!({
            "0.9.0": dist(format!("http://{own}/1.tgz"), &second),
            "1.0.0": dist(format!("http://{own}/1.tgz"), &first),
            "1.1.0": dist(format!("http://{mirror}/2.tgz"), &second),
        });
        let package = json!({"dist-tags": {"latest": "1.1.0"}, "versions": versions});
        vec![("/@acme%2frules", package.to_string().into_bytes()), ("/1.tgz", first.clone())]
    });
    rig.write(
        rig.home.join(".npmrc"),
        format!("@acme:registry=http://{registry}/\n//{registry}/:_authToken=made-up\n"),
    );

    add(&rig, "npm:@acme/rules", "").exits(2, "npm:NAME@VERSION");
    add(&rig, "npm:@acme/other@1.0.0", "").exits(1, "404");
    add(&rig, "npm:@acme/rules@3.0.0", "").exits(1, "no such version");
    add(&rig, "npm:@acme/rules@0.9.0", "").exits(1, "not the one that the registry describes");
    add(&rig, "npm:@acme/rules@1.0.0", "").ok();
    rig.run("pack update --yes").exits(0, "acme@1.1.0 is in force");
    assert!(at_registry.lock().unwrap().contains("Bearer made-up"));
    assert!(!at_mirror.lock().unwrap().contains("made-up") && !rig.home.join("mark").exists());
}
