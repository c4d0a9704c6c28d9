//! `work publish --pr` with the real `gh`. It speaks plain HTTP to `github.localhost`, and is given a mock of
//! that forge as its only proxy.

use std::path::Path;
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

use super::{Site, serve};
use crate::rig::Ran;

const LINK: &str = "http://github.localhost/acme/app/pull/7";
/// Answers questions about the user's config, and otherwise serves the bare repository in the home.
const SSH: &str = r#"case " $* " in *" -G "*) exec ssh -F ~/ssh_config "$@";; esac
for last; do :; done; exec git "$(echo "$last" | cut -d' ' -f1 | cut -c5-)" ~/remote.git"#;

/// The pull requests that are open, as they were asked for.
type Opened = Arc<Mutex<Vec<Value>>>;

fn answer(opened: &Opened, body: &str) -> Option<Vec<u8>> {
    let (request, mut opened) = (serde_json::from_str::<Value>(body).ok()?, opened.lock().unwrap());
    let data = if request["query"].as_str()?.contains("createPullRequest") {
        opened.push(request["variables"]["input"].clone());
        json!({"createPullRequest": {"pullRequest": {"id": "P", "url": LINK}}})
    } else {
        let node = |asked: &Value| json!({"id": "P", "number": 7, "url": LINK, "state": "OPEN", "baseRefName": "main", "headRefName": asked["headRefName"]});
        json!({"repository": {
            "id": "R", "name": "app", "owner": {"login": "acme"}, "viewerPermission": "WRITE",
            "defaultBranchRef": {"name": "main"}, "pullRequests": {"nodes": opened.iter().map(node).collect::<Vec<_>>()},
        }})
    };
    Some(json!({"data": data}).to_string().into_bytes())
}

/// An approved task whose remote is an SSH alias, and a way to publish it with some token.
fn approved(opened: &Opened) -> (Site, impl Fn(&Site, &str) -> Ran + use<>) {
    let (site, opened) = (Site::new(), Arc::clone(opened));
    let forge = serve(move |target, body| {
        answer(&opened, body).filter(|_| target == "http://api.github.localhost/graphql")
    });
    site.write(site.home.join("ssh_config"), "Host work\n  HostName github.localhost\n");
    site.write(site.home.join("ssh"), SSH);
    site.sh("git config core.sshCommand 'sh ~/ssh'; git remote set-url origin git@work:acme/app.git");
    site.approved();
    let gh = Path::new(env!("CARGO_MANIFEST_DIR")).join("target/ci-tools/gh/bin");
    let publish = move |site: &Site, token: &str| {
        let mut command = site.command(&["work", "publish", "--branch", "lodestar/fix", "--pr"]);
        command
            .env("PATH", format!("{}:{}", gh.display(), std::env::var("PATH").unwrap()))
            .env("GH_TOKEN", token);
        command.envs([
            ("HTTP_PROXY", &*forge),
            ("HTTPS_PROXY", &forge),
            ("GH_TELEMETRY", "0"),
            ("DO_NOT_TRACK", "1"),
        ]);
        Ran::of(&mut command, "")
    };
    (site, publish)
}

#[test]
#[ignore = "needs the sandbox, OpenSSH and the real gh: run .ci/tasks"]
fn a_pull_request_is_opened_once_on_the_host_behind_an_alias_and_nothing_is_pushed_without_a_login() {
    let opened = Opened::default();
    let (site, publish) = approved(&opened);
    publish(&site, "").exits(1, "nothing was pushed");
    assert!(!site.remote().contains("lodestar/fix"));
    publish(&site, "made-up").exits(0, LINK);
    publish(&site, "").exits(0, LINK);
    let [asked] = &opened.lock().unwrap()[..] else { panic!("{opened:?}") };
    assert_eq!(
        [&asked["headRefName"], &asked["baseRefName"], &asked["title"]],
        ["lodestar/fix", "main", "Make it good"]
    );
    assert!(asked["body"].as_str().unwrap().contains("reads well") && site.remote().contains("lodestar/fix"));
}

#[test]
#[ignore = "needs the sandbox, OpenSSH and the real gh: run .ci/tasks"]
fn a_pull_request_that_is_open_already_is_taken_as_the_tasks() {
    let opened = Arc::new(Mutex::new(vec![json!({"headRefName": "lodestar/fix"})]));
    let (site, publish) = approved(&opened);
    publish(&site, "made-up").exits(0, LINK);
    assert_eq!((opened.lock().unwrap().len(), &site.shown()["published"]["pull_request"]), (1, &json!(LINK)));
}
