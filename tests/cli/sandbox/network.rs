use std::io::{BufRead as _, BufReader, Write as _};
use std::net::TcpListener;
use std::sync::{Arc, Mutex};

use super::{User, as_each_user};

/// A web server on loopback that has nothing, and remembers the first line that each client sent.
pub struct Site {
    pub port: u16,
    heard: Arc<Mutex<Vec<Vec<u8>>>>,
}

impl Site {
    pub fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let site = Self { port: listener.local_addr().unwrap().port(), heard: Arc::default() };
        let heard = Arc::clone(&site.heard);
        std::thread::spawn(move || {
            for mut client in listener.incoming().flatten() {
                let mut reader = BufReader::new(&client);
                let start = reader.fill_buf().unwrap_or_default();
                heard.lock().unwrap().push(start.split(|&byte| byte == b'\r').next().unwrap().to_vec());
                let _ = client.write_all(b"HTTP/1.1 404 Not Found\r\nContent-Length: 0\r\n\r\n");
            }
        });
        site
    }

    /// A command that asks it for a page, and succeeds whatever happens.
    pub fn visit(&self, start: &str) -> String {
        format!("git ls-remote {start}:{}/page; true", self.port)
    }

    pub fn take(&self) -> Vec<Vec<u8>> {
        std::mem::take(&mut self.heard.lock().unwrap())
    }
}

#[test]
#[ignore = "needs user namespaces and Landlock"]
fn with_no_network_not_even_this_machine_is_reached() {
    as_each_user(|user| {
        let site = Site::start();
        user.inside("--network none", &site.visit("http://127.0.0.1")).ok();
        assert_eq!(site.take().len(), 0);
        user.inside("", &site.visit("http://127.0.0.1")).ok();
        assert_eq!(site.take().len(), 1);
    });
}

#[test]
#[ignore = "needs user namespaces and Landlock"]
fn only_a_listed_host_is_reached_and_every_attempt_is_recorded() {
    as_each_user(|user| {
        let (listed, other) = (Site::start(), Site::start());
        let visits = [
            listed.visit("http://localhost"),
            format!("no_proxy= NO_PROXY= {}", listed.visit("https://localhost")),
            format!("no_proxy= NO_PROXY= {}", listed.visit("http://127.0.0.1")),
            format!("no_proxy= NO_PROXY= {}", other.visit("http://localhost")),
            other.visit("http://localhost"),
        ];
        user.inside(&format!("--allow-host localhost:{}", listed.port), &visits.join("; ")).exits(0, "403");
        let heard = listed.take();
        assert!(heard.len() == 2 && heard[0].starts_with(b"GET /page/") && heard[1][0] == 0x16, "{heard:?}");
        assert_eq!(other.take().len(), 0);
        let connections = user.recorded("sandbox.connection");
        let verdicts: Vec<_> = connections.iter().map(|one| one["verdict"].as_str().unwrap()).collect();
        assert_eq!(verdicts, ["allow", "deny", "deny"]);
        assert!(connections[0]["addresses"].as_array().unwrap().contains(&"127.0.0.1".into()));
        user.outside("lodestar report").exits(0, "The sandbox refused a connection");
    });
}

#[test]
#[ignore = "needs user namespaces and Landlock"]
fn the_egress_rules_and_the_kill_switch_apply_to_a_listed_host() {
    let (user, site) = (User::own(), Site::start());
    let reached = |flags: &str| {
        user.inside(&format!("--allow-host localhost {flags}"), &site.visit("http://localhost")).ok();
        (site.take().len(), user.recorded("sandbox.connection")[0]["finding"]["reason"].to_string())
    };
    assert_eq!(reached("").0, 1);
    user.rig.write("c.json", r#"{"egress": {"blocked_domains": ["127.0.0.0/8"]}}"#);
    assert!(
        matches!(reached("-c c.json"), (0, reason) if reason.contains("localhost resolves to 127.0.0.1"))
    );
    user.outside("lodestar guard stop").ok();
    assert!(matches!(reached(""), (0, reason) if reason.contains("kill switch")));
}
