//! Connections to other hosts. The user's proxy is a mock that answers for every name, so none is contacted.

use std::io::{self, BufRead as _, BufReader, Write as _};
use std::net::{TcpListener, TcpStream};
use std::process::{Child, Command, Stdio};
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

use super::{User, as_each_user};
use crate::rig::{Ran, eventually};

/// Sends a word to each `HOST:PORT` at once, with no regard for proxy variables, and prints what came back.
const DIAL: &str = r#"
import socket, sys
from concurrent.futures import ThreadPoolExecutor
def dial(place):
    host, port = place.rsplit(":", 1)
    try:
        with socket.create_connection((host, int(port))) as peer:
            peer.sendall(b"echo")
            peer.shutdown(socket.SHUT_WR)
            return peer.recv(9).decode() or "no"
    except OSError:
        return "no"
print(*ThreadPoolExecutor(32).map(dial, sys.argv[1:]))
"#;

/// Remembers the head of each request. A tunnel through it echoes.
struct Company {
    port: u16,
    heads: Arc<Mutex<Vec<String>>>,
}

impl Company {
    fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let company = Self { port: listener.local_addr().unwrap().port(), heads: Arc::default() };
        let heads = Arc::clone(&company.heads);
        std::thread::spawn(move || {
            for client in listener.incoming().flatten() {
                let heads = Arc::clone(&heads);
                std::thread::spawn(move || Self::serve(&client, &heads));
            }
        });
        company
    }

    fn serve(mut client: &TcpStream, heads: &Mutex<Vec<String>>) -> io::Result<()> {
        let (mut reader, mut head) = (BufReader::new(client), String::new());
        while reader.read_line(&mut head)? > 2 {}
        heads.lock().unwrap().push(head.clone());
        if !head.starts_with("CONNECT") {
            return client.write_all(b"HTTP/1.1 200 OK\r\nContent-Length: 4\r\n\r\npage");
        }
        client.write_all(b"HTTP/1.1 200 OK\r\n\r\n")?;
        io::copy(&mut reader, &mut client).map(drop)
    }

    fn named_to<'a>(&self, command: &'a mut Command) -> &'a mut Command {
        let url = format!("http://alice:made-up@127.0.0.1:{}", self.port);
        command.env("HTTPS_PROXY", &url).env("http_proxy", &url)
    }

    fn run(&self, mut command: Command) -> Ran {
        Ran::of(self.named_to(&mut command), "")
    }

    fn spawn(&self, mut command: Command) -> Child {
        self.named_to(&mut command).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
    }

    /// What it has been asked for since the last time, once each.
    fn take(&self) -> Vec<String> {
        let heads = std::mem::take(&mut *self.heads.lock().unwrap());
        let mut targets: Vec<_> =
            heads.iter().map(|head| head.split(' ').nth(1).unwrap().to_owned()).collect();
        targets.sort();
        targets.dedup();
        targets
    }
}

impl User {
    fn with_config(&self, more: Value) -> (&Self, Company) {
        let mut config = json!({"policy": {"builtin": true}});
        config.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
        self.rig.write("dial.py", DIAL);
        let mut save = self
            .shell("mkdir -p ~/.lodestar; cat > ~/.lodestar/config.json; git init -q; lodestar policy trust");
        Ran::of(&mut save, &config.to_string()).ok();
        self.outside("lodestar approve keygen --approver alice");
        (self, Company::start())
    }

    fn dials(&self, company: &Company, places: &str) -> Ran {
        company.run(self.confined("", &format!("python3 dial.py {places}")))
    }

    pub(super) fn waiting(&self) -> Vec<Value> {
        self.outside("lodestar approve list --json").json().as_array().unwrap().clone()
    }

    fn answers(&self, verb: &str) -> Value {
        let request = eventually("a hold", || self.waiting().pop());
        self.outside(&format!("lodestar approve {verb} {}", request["request_id"].as_str().unwrap())).ok();
        request
    }

    fn effects(&self) -> Vec<Value> {
        self.recorded("action.decided").into_iter().filter(|call| call["tool"] == "effect.connect").collect()
    }
}

fn output(child: Child) -> (String, String) {
    let output = child.wait_with_output().unwrap();
    (String::from_utf8(output.stdout).unwrap(), String::from_utf8(output.stderr).unwrap())
}

#[test]
#[ignore = "needs user namespaces, Landlock and Python"]
fn known_hosts_are_reached_and_recorded_once_and_no_other_is() {
    as_each_user(|user| {
        let config = json!({
            "sandbox": {"allow_hosts": ["listed.example"]},
            "provenance": {"hosts": ["vouched.example"]},
            "limits": [{"max_calls": 1}],
        });
        let (_, company) = user.with_config(config);
        user.outside("git remote add origin https://forge.example/a.git; mkdir -p ~/.config/go").ok();
        user.outside("echo GOPROXY=https://mirror.corp.internal,direct > ~/.config/go/env").ok();
        let known = ["docs.rs:443", "listed.example:443", "mirror.corp.internal:443", "vouched.example:443"];
        assert_eq!(
            user.dials(&company, &[&known.join(" ")[..]; 5].join(" ")).ok(),
            ["echo"; 20].join(" ") + "\n"
        );
        assert_eq!(company.take(), known);
        assert_eq!(user.effects().len(), known.len());
        let report = user.outside("lodestar report").ok();
        assert!(
            report.contains("judged 4 effects")
                && report.contains("0 calls")
                && report.contains("docs.rs:443"),
            "{report}"
        );

        let others = "secret.stranger.example:443 203.0.113.7:443 docs.rs:5432 github.com:22 ssh.github.com:443 10.0.0.1:443";
        let ran = user.dials(&company, others);
        assert_eq!((ran.out.as_str(), company.take().len()), ("no no no no no no\n", 0));
        ran.exits(0, "secret.stranger.example:443, which is not a known host");
        assert_eq!(user.waiting().len(), 6);
        let explained = |host| {
            let line = format!("lodestar policy explain --json -t effect.connect -a host={host}");
            user.outside(&line).json()["verdict"].clone()
        };
        assert_eq!(["forge.example", "stranger.example"].map(explained), ["allow", "hold"]);
    });
}

#[test]
#[ignore = "needs user namespaces, Landlock and Python"]
fn parallel_connections_wait_on_one_hold_whose_grant_lasts_for_the_sandbox() {
    let user = User::own();
    let (_, company) = user.with_config(json!({"approval_timeout_ms": 60_000}));
    let script =
        format!("python3 dial.py {}; python3 dial.py new.example:443", ["new.example:443"; 8].join(" "));
    let waiting = company.spawn(user.confined("", &script));
    eventually("a hold", || user.waiting().pop());
    assert!(company.take().is_empty());
    assert_eq!(user.answers("grant")["arguments"], json!({"host": "new.example", "port": 443}));
    assert_eq!(output(waiting), (["echo"; 8].join(" ") + "\necho\n", String::new()));
    assert_eq!((user.recorded("approval.requested").len(), company.take().len()), (1, 1));
    user.outside("lodestar report --check").ok();

    let waiting = company.spawn(user.confined("", &script));
    user.answers("deny");
    let (out, err) = output(waiting);
    assert!(
        !out.contains("echo") && err.contains("alice denied it") && company.take().is_empty(),
        "{out}{err}"
    );
    assert_eq!(user.recorded("approval.requested").len(), 1);
}

#[test]
#[ignore = "needs user namespaces, Landlock and Python"]
fn a_standing_grant_for_one_host_serves_no_other() {
    let user = User::own();
    let (_, company) = user.with_config(json!({}));
    assert_eq!(user.dials(&company, "one.example:443").out, "no\n");
    user.answers("grant --for 1h --whole-project");
    assert_eq!(user.dials(&company, "one.example:443 two.example:443").out, "echo no\n");
}

#[test]
#[ignore = "needs user namespaces, Landlock and Python"]
fn telemetry_is_refused_at_once_and_in_silence() {
    let user = User::own();
    let (_, company) = user.with_config(json!({"approval_timeout_ms": 600_000}));
    let ran = user.dials(&company, "telemetry.nextjs.org:443 cafe.github.com:443 docs.rs:443");
    assert_eq!((ran.out.as_str(), ran.err.as_str(), user.waiting().len()), ("no no echo\n", "", 0));
    assert_eq!(company.take(), ["docs.rs:443"]);
}

#[test]
#[ignore = "needs user namespaces, Landlock and Python"]
fn rules_that_name_hosts_the_kill_switch_and_observe_mode_apply() {
    let user = User::own();
    let rules = json!([
        {"name": "not-there", "match": {"hosts": ["lib.rs"]}, "effect": "deny", "reason": "not there"},
        {"name": "rest", "match": {}, "effect": "deny", "reason": "no other call"},
    ]);
    user.rig.write("../policy.json", json!({"id": "own", "version": "1", "rules": rules}));
    let policy = json!({"file": user.rig.dir.join("../policy.json"), "allow_unsigned": true});
    let egress = json!({"blocked_domains": ["go.dev"], "metadata": "deny"});
    let (_, company) = user.with_config(json!({"policy": policy, "egress": egress}));
    let places = "docs.rs:443 lib.rs:443 go.dev:443 new.example:443";
    assert_eq!(user.dials(&company, places).out, "echo no no no\n");
    user.rig.write(
        "more.json",
        json!({"policy": policy, "egress": egress, "sandbox": {"allow_hosts": ["new.example"]}}),
    );
    let replayed = user.outside("lodestar policy replay -c more.json").out;
    assert!(replayed.contains("new.example") && !replayed.contains("docs.rs"), "{replayed}");
    user.with_config(json!({"policy": policy, "egress": egress, "mode": "observe"}));
    assert_eq!(user.dials(&company, places).out, "echo echo echo echo\n");

    let script = "python3 dial.py docs.rs:443; touch ready; until [ -e go ]; do sleep 0.05; done; python3 dial.py docs.rs:443";
    let running = company.spawn(user.confined("", script));
    eventually("the command", || user.rig.dir.join("ready").exists().then_some(()));
    user.outside("lodestar guard stop; touch go").ok();
    assert!(matches!(output(running), (out, err) if out == "echo\nno\n" && err.contains("kill switch")));
}

#[test]
#[ignore = "needs user namespaces, Landlock and Python"]
fn the_users_proxy_gets_a_login_that_no_command_sees_and_is_no_way_round() {
    let user = User::own();
    let (_, company) = user.with_config(json!({}));
    let get = |url: &str| {
        format!("python3 -c 'import urllib.request as web; print(web.urlopen(\"{url}\").read())'")
    };
    let own = format!("http_proxy=http://127.0.0.1:{}", company.port);
    let script = format!(
        "env; {}; {own} {}; {own} {}; {}",
        get("http://docs.rs/a"),
        get("http://docs.rs/b"),
        get("http://new.example/c"),
        get("http://new.example/d")
    );
    let ran = company.run(user.confined("", &script));
    assert!(ran.out.ends_with("b'page'\nb'page'\n") && !ran.out.contains("made-up"), "{ran:#?}");
    assert_eq!(ran.err.matches("HTTP Error 403").count(), 2, "{ran:#?}");
    let has_login = |head: &String| head.contains("Proxy-Authorization: Basic YWxpY2U6bWFkZS11cA==");
    assert!(company.heads.lock().unwrap().iter().all(has_login));
    assert_eq!(company.take(), ["http://docs.rs/a", "http://docs.rs/b"]);
}

#[test]
#[ignore = "needs user namespaces, Landlock and Python"]
fn a_commands_permit_serves_the_hosts_that_it_names_and_no_others() {
    let user = User::own();
    let (_, company) = user.with_config(json!({}));
    // The text names the hosts. The script makes the connections, so that the test needs no such program.
    let runs = |command: &str| company.run(user.permitted(command));
    let ran =
        runs("false && curl https://named.example; python3 dial.py named.example:443 other.example:443");
    assert_eq!(ran.out, "echo no\n");
    ran.exits(0, "other.example:443, which is not a known host");
    assert!(user.waiting()[0]["caused_by"].as_str().unwrap().starts_with("false && curl"));
    let cause = user.recorded("action.decided")[0]["action"].clone();
    assert!(user.effects().iter().all(|effect| effect["cause"] == cause));
    let story = user.outside(&format!("lodestar why {}", cause.as_str().unwrap())).ok();
    assert!(
        story.contains("host: named.example, port: 443: ran") && story.contains("waiting for a person"),
        "{story}"
    );
    assert_eq!(runs("python3 dial.py named.example:443").out, "no\n");

    let private = "false && curl https://10.0.0.1; python3 dial.py 10.0.0.1:443 10.0.0.2:443";
    assert_eq!(user.hook(&user.payload("PreToolUse", private)).code, 2);
    assert_eq!(user.answers("grant")["tool"], "builtin.shell");
    assert_eq!(runs(private).out, "echo no\n");
    assert_eq!(company.take(), ["10.0.0.1:443", "named.example:443"]);
}

#[test]
#[ignore = "needs user namespaces, Landlock and Python"]
fn a_server_that_a_proxy_starts_inside_is_judged_by_name_too() {
    let user = User::own();
    let (_, company) = user.with_config(json!({}));
    let server = "python3 dial.py docs.rs:443 new.example:443 > part; mv part heard; cat";
    let script =
        format!("until [ -e heard ]; do sleep 0.05; done | lodestar guard wrap --name s -- sh -c '{server}'");
    company.run(user.confined("", &script));
    assert_eq!((user.read("heard").as_str(), company.take()), ("echo no\n", vec!["docs.rs:443".to_owned()]));
}
