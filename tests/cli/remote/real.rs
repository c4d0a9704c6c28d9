//! The official SDKs' servers, real TLS, and the conformance suite's client scenarios.

use std::io::{BufRead as _, BufReader};
use std::net::TcpStream;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use serde_json::json;

use super::issuer::{Issuer, log_in};
use super::wrap;
use crate::agents::real::isolated;
use crate::client::{Client, text};
use crate::rig::{LODESTAR, Ran, Rig, eventually, grade};

fn tool(path: &str) -> PathBuf {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("target/ci-tools").join(path);
    assert!(path.exists(), "{path:?} is not installed; run .ci/run");
    path
}

struct Server(Child);

impl Server {
    /// Returns it with the port that it prints.
    fn start(command: &mut Command) -> (Self, String) {
        let mut server = Self(command.stdout(Stdio::piped()).spawn().unwrap());
        let port = BufReader::new(server.0.stdout.as_mut().unwrap()).lines().next().unwrap().unwrap();
        (server, port)
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

#[track_caller]
fn echoes(client: &mut Client) {
    let call =
        json!({"name": "echo", "arguments": {"message": "naïve\n🙂"}, "_meta": {"progressToken": "p"}});
    let answer = client.request("tools/call", call);
    assert_eq!(text(&answer["result"]), "Echo: naïve\n🙂");
}

fn has_progress(client: &mut Client) -> bool {
    client.others.drain(..).any(|message| message["params"]["progressToken"] == "p")
}

#[test]
#[ignore = "needs the packages that .ci/sdks installs"]
fn the_python_sdks_server_works_on_every_transport_and_after_a_restart() {
    let rig = Rig::new();
    let python = |port: &str| {
        Server::start(rig.program(tool("sdks/python/bin/python")).args([
            "-c",
            include_str!("sdk_server.py"),
            port,
        ]))
    };
    let (server, port) = python("0");
    let mut clients = [("mcp", "legacy"), ("mcp", "stateless"), ("sse", "auto")].map(|(path, era)| {
        Client::connect(wrap(&rig, &format!("http://127.0.0.1:{port}/{path}")).args(["--protocol", era]))
    });
    for client in &mut clients {
        echoes(client);
        assert!(has_progress(client));
    }
    drop(server);
    let _server = python(&port);
    let [legacy, stateless, split] = &mut clients;
    echoes(legacy);
    echoes(stateless);
    eventually("a new stream", || {
        split.call("echo", json!({"message": "a"})).get("structuredContent").map(drop)
    });
}

#[test]
#[ignore = "needs OpenSSL and the packages that .ci/sdks installs"]
fn the_typescript_sdks_stateless_server_is_reached_over_tls_only_if_it_is_trusted() {
    let rig = Rig::new();
    for line in [
        "-keyout ca.key -out ca.pem -subj /CN=authority",
        "-keyout own.key -out own.pem -subj /CN=server -CA ca.pem -CAkey ca.key \
         -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE",
    ] {
        let line = format!("req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256 {line}");
        Ran::of(rig.program("openssl").args(line.split_whitespace()), "").ok();
    }
    let mut node = rig.program("node");
    node.current_dir(tool("sdks")).args(["--input-type=module", "-e", include_str!("sdk-server.mjs")]);
    let (_server, port) = Server::start(node.args(["own.key", "own.pem"].map(|name| rig.dir.join(name))));
    let url = format!("https://127.0.0.1:{port}/mcp");
    for variable in ["SSL_CERT_FILE", "NODE_EXTRA_CA_CERTS"] {
        let mut client = Client::connect(wrap(&rig, &url).env(variable, "ca.pem"));
        echoes(&mut client);
        assert!(has_progress(&mut client));
    }
    let graded = |url: &str, roots: &str| {
        Ran::of(rig.command(&["policy", "grade", "far", "--url", url]).env("SSL_CERT_FILE", roots), "")
    };
    graded(&url, "ca.pem").exits(0, "mcp.far.echo");
    graded(&url, "own.pem").exits(1, "not from a trusted authority");
    graded(&url.replace("127.0.0.1", "localhost"), "ca.pem").exits(1, "not valid for name");

    // A token is revoked only over TLS.
    let issuer = Issuer::start();
    issuer.state().metadata = json!({"revocation_endpoint": url.replace("/mcp", "/revoke")});
    log_in(&mut rig.command(&["guard", "login", &issuer.site.url()])).ok();
    let mut logout = rig.command(&["guard", "logout", &issuer.site.url()]);
    Ran::of(logout.env("SSL_CERT_FILE", "ca.pem"), "").exits(0, "tokens are revoked");
}

#[test]
#[ignore = "needs the packages that .ci/mcp-tools installs"]
fn the_everything_server_works_on_both_of_its_transports_and_after_a_restart() {
    // It listens on every interface.
    isolated(|| {
        let rig = Rig::new();
        let start = |transport: &str, port: u16| {
            let mut node = rig.program("node");
            node.arg(tool("mcp/node_modules/@modelcontextprotocol/server-everything/dist/index.js"));
            node.arg(transport).env("PORT", port.to_string()).stdout(Stdio::null()).stderr(Stdio::null());
            let server = Server(node.spawn().unwrap());
            eventually("the server", || TcpStream::connect(("127.0.0.1", port)).ok());
            server
        };
        let (_split, streamable) = (start("sse", 3001), start("streamableHttp", 3002));
        echoes(&mut Client::connect(&mut wrap(&rig, "http://127.0.0.1:3001/sse")));
        let mut client = Client::connect(&mut wrap(&rig, "http://127.0.0.1:3002/mcp"));
        echoes(&mut client);
        drop(streamable);
        let _again = start("streamableHttp", 3002);
        echoes(&mut client);
    });
}

/// The suite exits 0 only if every required scenario passes.
fn conforms(revision: &str, required: usize) {
    isolated(|| {
        let (rig, node) = (Rig::new(), tool("conformance/node_modules/.bin/node"));
        let agent = rig.write("agent.mjs", include_str!("conformance-agent.mjs"));
        let mut suite = rig.program(&node);
        suite.arg(tool("conformance/node_modules/@modelcontextprotocol/conformance/dist/index.js"));
        suite.args(["client", "--requirements", revision, "--timeout", "300000", "--command"]);
        suite.arg(format!("{} {}", node.display(), agent.display()));
        let said = Ran::of(suite.env("LODESTAR", LODESTAR).env("GRADE", grade(0).to_string()), "").ok();
        assert!(
            said.lines()
                .take_while(|line| !line.starts_with("Total:"))
                .filter(|line| line.starts_with('✓') && !line.contains(": 0 passed"))
                .count()
                >= required,
            "{said}"
        );
    });
}

#[test]
#[ignore = "needs the suite that .ci/conformance installs"]
fn every_required_client_scenario_of_2025_11_25_passes() {
    conforms("2025-11-25", 18);
}

#[test]
#[ignore = "needs the suite that .ci/conformance installs"]
fn every_required_client_scenario_of_2026_07_28_passes() {
    conforms("2026-07-28", 32);
}
