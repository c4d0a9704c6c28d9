//! `docs/packs.md`, with a home for each of its machines and a server for each of its services.

use std::net::{TcpListener, TcpStream};
use std::path::Path;
use std::process::Stdio;

use lodestar::internals::Group;
use serde_json::json;

use crate::manual::{Machine, transcript_by_machine};
use crate::rig::{Ran, Rig, eventually};
use crate::team::server::Server;

/// Starts a server that is given its port in `$PORT`.
fn serving(rig: &Rig, script: &str) -> (Group, u16) {
    let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
    let mut shell = rig.program("sh");
    shell.args(["-c", script]).env("PORT", port.to_string()).stdout(Stdio::null()).stderr(Stdio::null());
    let server = Group::spawn(&mut shell).unwrap();
    eventually("a server", || TcpStream::connect(("127.0.0.1", port)).ok());
    (server, port)
}

#[test]
#[ignore = "needs PostgreSQL, npm and the registry that .ci/services installs"]
fn the_manual_takes_a_pack_from_its_author_to_a_developer_and_to_ci() {
    let (root, servers, database) = (Path::new(env!("CARGO_MANIFEST_DIR")), Rig::new(), Server::start());
    let daemon =
        "git daemon --listen=127.0.0.1 --port=$PORT --base-path=. --export-all --enable=receive-pack";
    let (_git, git) = serving(&servers, &format!("git init --bare rules.git && {daemon}"));
    let private = json!({"access": "$authenticated", "publish": "$authenticated"});
    let auth = json!({"htpasswd": {"file": "users"}});
    servers.write("npm.yaml", json!({"storage": "kept", "auth": auth, "packages": {"**": private}}));
    let verdaccio = root.join("target/ci-tools/services/node_modules/.bin/verdaccio");
    let (_npm, npm) = serving(&servers, &format!("'{}' -c npm.yaml -l 127.0.0.1:$PORT", verdaccio.display()));
    let user = json!({"name": "team", "password": "made-up"}).to_string();
    let users = format!("http://127.0.0.1:{npm}/-/user/org.couchdb.user:team");
    let login =
        Ran::of(servers.program("curl").args(["-s", "-X", "PUT", "--json", &user, &users]), "").json();

    let machines = ["lead", "dev", "ci"].map(|name| {
        let mut machine = Machine::new();
        machine.variables.push(("OUR_DATABASE", database.url("owner")));
        let (rig, token) = (&machine.rig, login["token"].as_str().unwrap());
        let npmrc = format!(
            "registry=http://127.0.0.1:{npm}\nupdate-notifier=false\n//127.0.0.1:{npm}/:_authToken={token}\n"
        );
        rig.write(rig.home.join(".npmrc"), npmrc);
        let moved = format!("url.git://127.0.0.1:{git}/.insteadOf");
        Ran::of(rig.program("git").args(["config", "--global", &moved, "https://git.example.com/"]), "").ok();
        (name, machine)
    });
    let page = root.join("docs/packs.md");
    let blocks = transcript_by_machine(&page);
    assert!(machines.iter().all(|(name, _)| blocks.iter().any(|(whose, _)| whose == name)));
    for (whose, steps) in blocks {
        let (_, machine) = machines.iter().find(|(name, _)| *name == whose).unwrap();
        if whose != "lead" {
            std::fs::copy(machines[0].1.rig.home.join("author.pub"), machine.rig.dir.join("author.pub"))
                .unwrap();
        }
        machine.follow(&page, steps);
    }
    // Sessions are sent in the background.
    eventually("a session", || machines[0].1.rig.run("team status").out.contains("enforcing").then_some(()));
}
