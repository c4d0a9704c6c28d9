//! `git http-backend` and a server for Git LFS behind TLS, which the user signs in to by a credential helper.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Mutex;

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;
use serde_json::{Value, json};

use super::site::{Answer, Authority, Seen, Site};
use super::{Desk, backend, pushes, ssh};

pub const PASSWORD: &str = "made-up-password-of-alice";
/// What `git-lfs-authenticate` gives, and what the links to files come with.
const LOGIN: &str = "Bearer made-up-token-for-lfs";
const LINK: &str = "Bearer made-up-token-for-a-file";

/// It serves the desk's repositories. Only `public.git` is open to anyone.
struct Forge {
    served: PathBuf,
    files: Mutex<HashMap<String, Vec<u8>>>,
}

impl Forge {
    fn start(desk: &mut Desk) -> (Site, Authority) {
        let (authority, forge) =
            (Authority::new(&desk.rig.home), Self { served: desk.served.clone(), files: Mutex::default() });
        let site = Site::tls(&authority, move |seen| forge.answer(seen));
        let base = format!("https://localhost:{}", site.port);
        desk.variables.extend([
            ("GIT_SSL_CAINFO", authority.file.clone()),
            ("SSL_CERT_FILE", authority.file.clone()),
            ("FORGE", base.into()),
        ]);
        (site, authority)
    }

    fn answer(&self, seen: &Seen) -> Answer {
        let path = seen.target.split('?').next().unwrap();
        let (given, own) =
            (seen.header("authorization"), format!("Basic {}", STANDARD.encode(format!("alice:{PASSWORD}"))));
        match path.strip_prefix("/files/") {
            Some(id) if [LINK, LOGIN, &own].contains(&given) && seen.method == "PUT" => {
                self.files.lock().unwrap().insert(id.to_owned(), seen.body.clone());
                Answer::new(200, "")
            }
            Some(id) if [LINK, LOGIN, &own].contains(&given) => {
                Answer::new(200, self.files.lock().unwrap()[id].clone())
            }
            _ if !([LOGIN, &own].contains(&given)
                || (given.is_empty() && path.starts_with("/public.git"))) =>
            {
                Answer::new(401, "").with("WWW-Authenticate", "Basic")
            }
            _ if path.ends_with("/objects/batch") => Self::batch(seen),
            _ if path.contains("/info/lfs/") => Answer::new(404, ""),
            _ => backend::answer(&self.served, seen),
        }
    }

    /// As forges do, it repeats the caller's credential in a link, or gives the link one of its own.
    fn batch(seen: &Seen) -> Answer {
        let asked: Value = serde_json::from_slice(&seen.body).unwrap();
        let operation = asked["operation"].as_str().unwrap();
        let token = if operation == "upload" { LINK } else { seen.header("authorization") };
        let with_link = |file: &Value| {
            let href = format!("https://{}/files/{}", seen.header("host"), file["oid"].as_str().unwrap());
            json!({"oid": file["oid"], "size": file["size"], "actions": {operation: {"href": href, "header": {"Authorization": token}}}})
        };
        let objects: Vec<_> = asked["objects"].as_array().unwrap().iter().map(with_link).collect();
        Answer::new(200, json!({"objects": objects}).to_string())
            .with("Content-Type", "application/vnd.git-lfs+json")
    }
}

pub fn desk() -> (Desk, Site) {
    let (desk, site, _) = desk_and_authority();
    (desk, site)
}

pub fn desk_and_authority() -> (Desk, Site, Authority) {
    let mut desk = Desk::new();
    let (site, authority) = Forge::start(&mut desk);
    let stored = format!("https://alice:{PASSWORD}@localhost:{}", site.port);
    let script = "git config --global credential.helper store; git remote add origin $FORGE/app.git";
    desk.outside(&format!("echo {stored} > ~/.git-credentials; {script}")).ok();
    (desk, site, authority)
}

#[test]
#[ignore = "needs user namespaces and Landlock"]
fn a_hidden_push_waits_for_its_signature() {
    pushes::a_hidden_push_waits_for_its_signature(&desk().0);
}

#[test]
#[ignore = "needs user namespaces and Landlock"]
fn each_kind_of_change_is_named() {
    pushes::each_kind_of_change_is_named(&desk().0);
}

#[test]
#[ignore = "needs user namespaces and Landlock"]
fn a_signed_command_serves_its_push() {
    let desk = desk().0.impatient();
    desk.signed("git commit -qm Second --allow-empty && git push origin main").ok();
    assert_eq!(desk.remote(), "main=Second");
}

#[test]
#[ignore = "needs user namespaces and Landlock"]
fn the_project_and_its_submodules_are_read_with_no_credential_inside() {
    let (desk, _site) = desk();
    desk.outside("git submodule -q add ../other.git lib; git commit -qm Lib; git push -q origin main; git submodule -q deinit lib; rm -rf .git/modules").ok();
    desk.outside("git config credential.helper \"!touch $SERVED/ran; :\"").ok();
    let ran = desk.inside("GIT_TRACE_CURL=1 GIT_TRACE_REDACT=0 git submodule -q update --init; git fetch; cat lib/a.txt ~/.git-credentials");
    assert!(!ran.err.contains("Basic") && !ran.out.contains(PASSWORD), "{ran:?}");
    ran.exits(0, "9");
    assert!(!desk.served.join("ran").exists());
    desk.outside("git fetch; test -e $SERVED/ran").ok();
}

#[test]
#[ignore = "needs user namespaces and Landlock"]
fn a_remote_that_a_command_adds_gets_the_credential_only_on_a_signature() {
    let (desk, site) = desk();
    desk.outside("git clone -q --bare . $SERVED/public.git").ok();
    desk.inside("git clone -q $FORGE/public.git /tmp/public").ok();
    desk.answer(desk.held("git remote add other $FORGE/other.git; git fetch other"), "deny")
        .exits(128, "alice denied it");
    let held = desk.held("git fetch other");
    assert_eq!(held.request["tool"], "effect.borrow");
    assert!(site.take().iter().all(|seen| seen.header("authorization").is_empty()));
    desk.answer(held, "grant").ok();
    desk.inside("git fetch other; git log other/main").exits(0, "First");
}

#[test]
#[ignore = "needs user namespaces and Landlock"]
fn a_push_to_a_remote_on_this_machine_that_a_command_adds_is_held() {
    let (desk, _site) = desk();
    desk.outside("git remote remove origin; git clone -q --bare . $SERVED/public.git").ok();
    let held = desk.held("git remote add up $FORGE/public.git; until git ls-remote up; do sleep 0.1; done; git push up main:topic");
    assert_eq!(held.request["tool"], "effect.push");
    assert_ne!(desk.answer(held, "deny").code, 0);
    assert_eq!(desk.outside("git -C $SERVED/public.git branch --list topic").ok(), "");
}

#[test]
#[ignore = "needs curl and the sandbox"]
fn a_push_is_held_whoever_sends_it_and_what_is_malformed_goes_nowhere() {
    let (desk, site) = desk();
    let head = "line=\"$(git rev-parse main) 0000000000000000000000000000000000000000 refs/heads/main\"; printf %04x%s0000 $((${#line} + 4)) \"$line\"";
    let post = "curl -s -u mallory:theirs --data-binary @- $FORGE/app.git";
    let held = desk.held(&format!("({head}) | gzip | {post}/git-receive-pack -H 'Content-Encoding: gzip' -H 'Transfer-Encoding: chunked'"));
    assert_eq!(held.request["arguments"]["updates"][0]["change"], "delete");
    desk.answer(held, "deny").exits(0, "alice denied it");
    for (rest, words) in [
        ("git-receive-pack -H 'Content-Encoding: br'", "anything but gzip"),
        ("git-receive-pack -H 'Content-Encoding: gzip'", "gzip"),
        ("git-receive-pack?a", "query"),
        ("git-upload-pack?service=git-receive-pack", "query"),
        ("info/refs", "method"),
        ("info/lfs/objects/batch", "Git LFS is malformed"),
    ] {
        desk.inside(&format!("({head}) | {post}/{rest}")).exits(0, words);
    }
    desk.inside(&format!("echo '{{}}' | {post}/comments/git-upload-pack"))
        .exits(0, "the body of a fetch is malformed");
    assert_eq!((site.take().len(), desk.remote().as_str()), (0, "main=First"));
}

#[test]
#[ignore = "needs user namespaces and Landlock"]
fn a_login_is_lent_from_wherever_git_keeps_it_and_is_not_inside() {
    let (desk, site) = desk();
    let (host, pair) = (format!("localhost:{}", site.port), STANDARD.encode(format!("alice:{PASSWORD}")));
    desk.outside(
        "git config --global --unset credential.helper; cp .git/config ~/own; cp ~/.gitconfig ~/global",
    )
    .ok();
    desk.outside(&format!("sed -i '1i https://bob:another@{host}' ~/.git-credentials")).ok();
    desk.inside("git fetch").exits(128, "");
    for setting in [
        format!("remote.origin.url https://alice:{PASSWORD}@{host}/app.git"),
        format!("http.$FORGE/.extraheader 'AUTHORIZATION: basic {pair}'"),
        format!("--global http.extraHeader 'Authorization: Basic {pair}'"),
        format!("url.https://alice:{PASSWORD}@{host}/.insteadOf $FORGE/"),
        format!("--global url.https://alice:{PASSWORD}@{host}/.insteadOf $FORGE/"),
        format!("credential.helper store; git remote set-url origin https://alice@{host}/app.git"),
    ] {
        let before = desk
            .outside(&format!(
                "cp ~/own .git/config; cp ~/global ~/.gitconfig; git config {setting}; git config -l"
            ))
            .ok();
        let out = desk
            .inside(
                "git ls-remote origin; git config branch.main.description x; git config -l; cat .git/config",
            )
            .ok();
        assert!(
            out.contains("refs/heads/main") && !out.contains(PASSWORD) && !out.contains(&pair),
            "{setting}: {out}"
        );
        assert_eq!(desk.outside("git config -l | grep -v description").ok(), before);
    }
}

#[test]
#[ignore = "needs user namespaces and Landlock"]
fn a_login_that_has_lapsed_stops_no_fetch_from_a_public_remote() {
    let (desk, _site) = desk();
    desk.outside("git clone -q --bare . $SERVED/public.git; git remote add public $FORGE/public.git").ok();
    desk.outside("sed -i s/of-alice/of-old/ ~/.git-credentials").ok();
    desk.inside("git fetch -q public; git log public/main").exits(0, "First");
    desk.inside("git fetch -q origin").exits(128, "");
}

fn large_files_go_both_ways(desk: &Desk, site: &Site) {
    desk.outside("git lfs install >/dev/null; git lfs track '*.bin'; seq 9999 > a.bin; git add .; git commit -qm Large").ok();
    desk.inside("git push origin main").exits(1, "approval_required");
    assert!(site.take().iter().all(|seen| seen.method != "PUT"));
    desk.signed("git push origin main").ok();
    assert_eq!(desk.remote(), "main=Large");
    let ran = desk.inside(
        "rm -r a.bin .git/lfs; GIT_TRACE=1 GIT_CURL_VERBOSE=1 LFS_DEBUG_HTTP=1 git lfs pull; tail -1 a.bin",
    );
    assert!(ran.err.contains("/.lodestar/lfs/") && !ran.err.contains("made-up"), "{ran:?}");
    assert_eq!(ran.ok(), "9999\n");
}

#[test]
#[ignore = "needs Git LFS and the sandbox: run .ci/debian"]
fn large_files_go_both_ways_with_no_token_inside() {
    let (desk, site) = desk();
    large_files_go_both_ways(&desk.impatient(), &site);
}

#[test]
#[ignore = "needs Git LFS and the sandbox: run .ci/debian"]
fn large_files_go_both_ways_where_git_lfs_has_signed_in_before() {
    let (desk, site) = desk();
    desk.outside("git lfs locks || git config --local lfs.$FORGE/app.git/info/lfs.access").exits(0, "basic");
    let desk = desk.impatient();
    desk.inside("GIT_CONFIG_PARAMETERS= git lfs locks").exits(2, "credentials");
    large_files_go_both_ways(&desk, &site);
}

#[test]
#[ignore = "needs Git LFS, sshd and the sandbox: run .ci/debian"]
fn the_token_that_ssh_gets_for_large_files_stays_outside() {
    let mut desk = ssh::desk().impatient();
    let (site, _) = Forge::start(&mut desk);
    let answer = json!({"href": format!("https://localhost:{}/app.git/info/lfs", site.port), "header": {"Authorization": LOGIN}});
    // A file that has the token while `ssh` runs would be left by a kill.
    let search = format!("sleep 0.2; grep -rlF '{LOGIN}' {}/.lodestar >> ~/found", desk.rig.home.display());
    desk.rig.write(
        desk.served.join("bin/git-lfs-authenticate"),
        format!("#!/bin/sh\necho '{answer}'\n{search} || true\n"),
    );
    desk.outside("chmod +x $SERVED/bin/*").ok();
    large_files_go_both_ways(&desk, &site);
    assert_eq!(desk.outside("cat $SERVED/found").ok(), "");
}
