use std::fs;
use std::io::{BufRead as _, BufReader, Read as _, Write as _};
use std::net::TcpStream;
use std::process::{Child, Command, Stdio};

use lodestar::internals::Verdict;
use serde_json::{Value, json};

use crate::mock::Mock;
use crate::report::{act, config, record};
use crate::rig::{Rig, call, eventually};

/// A running dashboard.
pub struct Served {
    process: Child,
    pub url: String,
    address: String,
    pub token: String,
}

impl Served {
    pub fn view(rig: &Rig) -> Self {
        Self::with(rig, "--port 0")
    }

    pub fn with(rig: &Rig, flags: &str) -> Self {
        Self::start(rig.command(&["view"].into_iter().chain(flags.split(' ')).collect::<Vec<_>>()))
    }

    pub fn origin(&self) -> String {
        format!("http://{}", self.address)
    }

    pub fn port(&self) -> u16 {
        self.address.rsplit(':').next().unwrap().parse().unwrap()
    }

    /// The status and the body.
    pub fn ask(&self, request: &str, secret: &str, body: &Value) -> (u16, String) {
        let (host, body) = (format!("Host: {}", self.address), body.to_string());
        let headers =
            [&*host, &format!("Authorization: Bearer {secret}"), &format!("Content-Length: {}", body.len())];
        let (status, response) = self.send_with(request, &headers, &body);
        (status, response.split_once("\r\n\r\n").unwrap().1.to_owned())
    }

    pub fn card(&self, request: &str) -> String {
        eventually("the request", || {
            Some(self.json(&format!("GET /api/requests/{request}"))["card"].as_str()?.to_owned())
        })
    }

    fn start(mut command: Command) -> Self {
        let (said, says) = std::io::pipe().unwrap();
        let process =
            command.stdin(Stdio::piped()).stdout(says.try_clone().unwrap()).stderr(says).spawn().unwrap();
        drop(command);
        let mut lines = BufReader::new(said).lines().map_while(Result::ok);
        let url = lines.find_map(|line| Some(line[line.find("http://localhost:")?..].to_owned())).unwrap();
        std::thread::spawn(move || lines.count());
        let parsed = url::Url::parse(&url).unwrap();
        let token = parsed.query_pairs().next().unwrap().1.into_owned();
        Self { process, address: parsed.authority().to_owned(), url, token }
    }

    /// The status, and the whole response. `headers` replace the usual `Host` and token.
    fn send(&self, request: &str, headers: &[&str]) -> (u16, String) {
        self.send_with(request, headers, "")
    }

    fn send_with(&self, request: &str, headers: &[&str], body: &str) -> (u16, String) {
        let mut stream = TcpStream::connect(&self.address).unwrap();
        let head =
            format!("{request} HTTP/1.1\r\n{}\r\nConnection: close\r\n\r\n{body}", headers.join("\r\n"));
        stream.write_all(head.as_bytes()).unwrap();
        let mut response = String::new();
        stream.read_to_string(&mut response).unwrap();
        (response[9..12].parse().unwrap(), response)
    }

    fn usual(&self) -> [String; 2] {
        [format!("Host: {}", self.address), format!("Authorization: Bearer {}", self.token)]
    }

    #[track_caller]
    pub fn json(&self, request: &str) -> Value {
        let [host, token] = self.usual();
        let (status, response) = self.send(request, &[&host, &token]);
        assert_eq!(status, 200, "{response}");
        serde_json::from_str(response.split_once("\r\n\r\n").unwrap().1).unwrap()
    }

    fn latest(&self) -> String {
        eventually("a session", || Some(self.json("GET /api/sessions")[0]["key"].as_str()?.to_owned()))
    }

    /// One panel of the latest session, once all of its log has been read.
    pub fn panel(&self, id: &str) -> String {
        eventually("the log to be read", || {
            let update = self.json(&format!("GET /api/sessions/{}/panels", self.latest()));
            update["progress"].is_null().then(|| update["panels"][id].as_str().unwrap().to_owned())
        })
    }
}

impl Drop for Served {
    fn drop(&mut self) {
        let _ = self.process.kill().and_then(|()| self.process.wait());
    }
}

#[test]
fn every_data_route_needs_the_token_and_the_pages_own_host_and_origin() {
    let rig = Rig::new();
    let mut session = record(&rig, "s", "canary");
    let served = Served::view(&rig);
    let ([host, token], key) = (served.usual(), served.latest());
    let of_session = ["", "/panels", "/search?text=canary", "/report"]
        .map(|rest| format!("GET /api/sessions/{key}{rest}"));
    let of_request = format!("GET /api/requests/{}", rig.request());
    let routes = of_session.iter().map(String::as_str).chain([
        &of_request,
        "GET /api/sessions",
        "GET /api/overview",
        "POST /api/stop",
    ]);
    for route in routes {
        assert_eq!(served.send(route, &[&host]).0, 401, "{route}");
        assert_eq!(served.send(route, &[&host, "Authorization: Bearer wrong"]).0, 401, "{route}");
        for other in ["Host: other.example", "Host: 127.0.0.1.other.example", "Accept: */*"] {
            assert_eq!(served.send(route, &[other, &token]).0, 403, "{route} {other}");
        }
        for origin in ["Origin: http://other.example", "Origin: null", "Origin: http://127.0.0.1:1"] {
            assert_eq!(served.send(route, &[&host, &token, origin]).0, 403, "{route} {origin}");
        }
        assert!(matches!(session.propose(call("mcp.s.read", json!({}))), Verdict::Permit(_)));
        assert_eq!(
            served.send(route, &[&host, &token, &format!("Origin: http://{}", served.address)]).0,
            200
        );
    }
    assert!(matches!(session.propose(call("mcp.s.read", json!({}))), Verdict::Refused(_)));

    assert_eq!(served.send(&format!("GET /api/sessions?token={}", served.token), &[&host]).0, 200);
    let (status, page) = served.send("GET /", &[&host]);
    assert!(status == 200 && page.contains("content-security-policy: default-src 'none'"));
    assert!(!page.contains("canary") && !page.contains(&served.token));
    for route in ["POST /api/resume", "POST /api/approve", "DELETE /api/stop", "GET /api/sessions/..%2fs"] {
        assert!([404, 405].contains(&served.send(route, &[&host, &token]).0), "{route}");
    }
}

#[test]
fn panels_keep_up_with_the_log_and_notice_an_edit() {
    let rig = Rig::new();
    let served = Served::view(&rig);
    assert_eq!(served.json("GET /api/sessions"), json!([]));
    let mut session = record(&rig, "s", "early");
    assert!(served.panel("verdict").contains("All three checks pass"));
    let (holds, request) = (served.json("GET /api/overview")["holds"].to_string(), rig.request());
    assert!(holds.contains(&format!("#request={request}")), "{holds}");
    assert!(served.card(&request).contains(&format!("lodestar approve grant {request}")));

    act(&mut session, "mcp.s.read", json!({"n": "later"}), "");
    assert!(served.panel("calls").contains("later"));
    let path = session.place().records();
    fs::write(&path, fs::read_to_string(&path).unwrap().replacen("early", "other", 1)).unwrap();
    assert!(served.panel("verdict").contains("does not match its hash"));
}

#[test]
fn a_search_reaches_calls_that_have_left_the_feed() {
    let rig = Rig::new();
    let mut session = rig.session("s", config());
    (0..400).for_each(|n| act(&mut session, "mcp.s.read", json!({"n": format!("call {n}.")}), ""));
    let served = Served::view(&rig);
    let first = served.json(&format!("GET /api/sessions/{}/panels", served.latest()));
    assert!(first["panels"]["calls"].as_str().unwrap().contains("call 399."));
    assert!(!served.panel("calls").contains("call 150."));
    let found =
        served.json(&format!("GET /api/sessions/{}/search?text=CALL+150.", served.latest())).to_string();
    assert!(found.contains("call 150.") && found.matches("<details").count() == 1);
}

#[test]
fn wrap_serves_the_dashboard_of_its_own_session() {
    let rig = Rig::new();
    let served =
        Served::start(crate::proxy::wrap(&rig, &["--dashboard-port", "0"], &Mock::new(&rig.dir, "m")));
    assert!(served.panel("verdict").contains("All three checks pass"));
    rig.run(&format!("view --port {}", served.port())).exits(1, "`--port 0` picks a free port");
}

#[test]
fn a_public_url_admits_its_own_host_and_page_and_no_other() {
    let served = Served::with(&Rig::new(), "--port 0 --public-url https://Phone.example:443/");
    let [own, token] = served.usual();
    for (host, origin, status) in [
        ("Host: phone.example", "https://phone.example", 200),
        (&own, "https://phone.example", 200),
        (&own, &served.origin(), 200),
        ("Host: phone.example", "http://phone.example", 403),
        ("Host: phone.example:8443", "https://phone.example:8443", 403),
        ("Host: other.example", "https://other.example", 403),
        ("Host: other.example", "https://phone.example", 403),
    ] {
        assert_eq!(
            served.send("GET /", &[host, &token, &format!("Origin: {origin}")]).0,
            status,
            "{host} {origin}"
        );
    }
    assert_eq!(served.send("GET /api/sessions", &["Host: phone.example"]).0, 401);
}

#[test]
fn a_hold_in_a_session_that_had_long_been_idle_is_seen_at_the_next_look() {
    let rig = Rig::new();
    let mut old = rig.session("old", config());
    old.idle();
    let records = old.place().records();
    for number in 0..3000 {
        fs::write(records.with_file_name(format!("s{number}.ndjson")), "").unwrap();
    }
    let served = Served::view(&rig);
    let waiting = || served.json("GET /api/overview")["waiting"].take();
    assert_eq!(waiting(), 0);
    act(&mut old, "mcp.s.push", json!({}), "");
    assert_eq!(waiting(), 1);
    rig.run("approve revoke --stale").ok();
    assert_eq!(waiting(), 0);
}
