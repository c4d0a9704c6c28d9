//! A listening proxy that a test has started, and its clients.

use std::io::{BufRead as _, BufReader, Lines, Read as _, Write as _};
use std::net::TcpStream;
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use reqwest::Method;
use reqwest::blocking::{RequestBuilder, Response};
use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};

use crate::proxy::proxy;
use crate::rig::Rig;

pub const TOKEN: &str = "a-token-for-the-tests";
const STATELESS: &str = "2026-07-28";

pub struct Proxy {
    process: Child,
    pub address: String,
    /// What it printed on starting.
    pub announced: Value,
    http: reqwest::blocking::Client,
}

impl Proxy {
    /// As [`proxy`], on a free port, with [`TOKEN`].
    pub fn start(rig: &Rig, servers: &[Value], settings: Value) -> Self {
        Self::of(proxy(rig, servers, settings).env("LODESTAR_LISTEN_TOKEN", TOKEN))
    }

    /// Nobody reads its stderr.
    pub fn of(command: &mut Command) -> Self {
        command.args(["--listen", "127.0.0.1:0", "--json"]);
        let mut process = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        let printed =
            serde_json::Deserializer::from_reader(process.stdout.as_mut().unwrap()).into_iter().next();
        let Some(Ok::<Value, _>(announced)) = printed else { panic!("{:?}", process.wait_with_output()) };
        let url: url::Url = announced["url"].as_str().unwrap().parse().unwrap();
        let http = lodestar::internals::blocking_client(&url).unwrap();
        Self { process, address: url.authority().to_owned(), announced, http }
    }

    /// A request with no token.
    pub fn bare(&self, method: Method) -> RequestBuilder {
        let request = self.http.request(method, format!("http://{}/mcp", self.address));
        request.timeout(Duration::from_secs(120)).header("accept", "application/json, text/event-stream")
    }

    /// A client that has said nothing yet. Until it has a session, it is stateless.
    pub fn caller(&self, token: &str) -> Caller<'_> {
        Caller { proxy: self, headers: vec![("authorization", format!("Bearer {token}"))], session: None }
    }

    /// A legacy client that has completed the handshake.
    pub fn session(&self) -> Caller<'_> {
        self.caller(TOKEN).initialised()
    }

    pub fn connect(&self) -> Connection {
        let stream = TcpStream::connect(&self.address).unwrap();
        stream.set_read_timeout(Some(Duration::from_secs(120))).unwrap();
        Connection(stream)
    }

    /// Sends SIGTERM, and checks that it ends well.
    pub fn stop(mut self) {
        kill_process(Pid::from_child(&self.process), Signal::TERM).unwrap();
        assert!(self.process.wait().unwrap().success());
    }
}

impl Drop for Proxy {
    fn drop(&mut self) {
        let _ = self.process.kill().and_then(|()| self.process.wait());
    }
}

#[derive(Clone)]
pub struct Caller<'a> {
    proxy: &'a Proxy,
    headers: Vec<(&'static str, String)>,
    pub session: Option<String>,
}

pub fn hello() -> Value {
    let params = json!({"protocolVersion": "2025-11-25", "capabilities": {"roots": {}}, "clientInfo": {"name": "test", "version": "1"}});
    json!({"jsonrpc": "2.0", "id": 0, "method": "initialize", "params": params})
}

impl Caller<'_> {
    /// The same client, naming its conversation.
    pub fn named(mut self, name: &str) -> Self {
        self.headers.push(("lodestar-session", name.to_owned()));
        self
    }

    pub fn initialised(mut self) -> Self {
        let response = self.post(&hello());
        assert_eq!(response.status(), 200, "{:?}", response.text());
        self.session = Some(response.headers()["mcp-session-id"].to_str().unwrap().to_owned());
        assert!(Messages::of(response).answer()["result"].is_object());
        assert_eq!(
            self.post(&json!({"jsonrpc": "2.0", "method": "notifications/initialized"})).status(),
            202
        );
        self
    }

    pub fn http(&self, method: Method) -> RequestBuilder {
        let headers =
            self.headers.iter().cloned().chain(self.session.clone().map(|id| ("mcp-session-id", id)));
        headers.fold(self.proxy.bare(method), |request, (name, value)| request.header(name, value))
    }

    pub fn posting(&self, message: &Value) -> RequestBuilder {
        self.http(Method::POST).header("content-type", "application/json").body(message.to_string())
    }

    pub fn post(&self, message: &Value) -> Response {
        self.posting(message).send().unwrap()
    }

    /// A request in this client's era. Its id is always 1, as some clients' are.
    pub fn request(&self, method: &str, mut params: Value) -> RequestBuilder {
        let mut mirrored = Vec::new();
        if self.session.is_none() {
            params["_meta"]["io.modelcontextprotocol/protocolVersion"] = json!(STATELESS);
            params["_meta"]["io.modelcontextprotocol/clientCapabilities"] = json!({});
            mirrored.extend([("mcp-protocol-version", STATELESS), ("mcp-method", method)]);
            mirrored.extend(params["name"].as_str().map(|name| ("mcp-name", name)));
        }
        let request = self.posting(&json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}));
        mirrored.into_iter().fold(request, |request, (name, value)| request.header(name, value))
    }

    pub fn send(&self, method: &str, params: Value) -> Messages {
        Messages::of(self.request(method, params).send().unwrap())
    }

    /// A tool call's result.
    pub fn call(&self, tool: &str, arguments: Value) -> Value {
        let mut answer = self.send("tools/call", json!({"name": tool, "arguments": arguments})).answer();
        assert!(answer["result"].is_object(), "{answer}");
        answer["result"].take()
    }

    /// Makes a call on a connection of its own, and reads nothing. Dropping that hangs up.
    pub fn call_unread(&self, tool: &str) -> TcpStream {
        let params = json!({"name": tool, "arguments": {}, "_meta": {"progressToken": "p"}});
        let connection = self.proxy.connect();
        connection.write(self.request("tools/call", params));
        connection.0
    }

    pub fn ping_status(&self) -> u16 {
        self.request("ping", json!({})).send().unwrap().status().as_u16()
    }
}

/// One connection, for a test of what its requests share.
pub struct Connection(TcpStream);

impl Connection {
    pub fn write(&self, request: RequestBuilder) {
        let request = request.build().unwrap();
        let body = request.body().and_then(|body| body.as_bytes()).unwrap_or_default();
        let mut head = format!(
            "{} /mcp HTTP/1.1\r\nhost: localhost\r\ncontent-length: {}\r\n",
            request.method(),
            body.len()
        );
        head.extend(
            request.headers().iter().map(|(name, value)| format!("{name}: {}\r\n", value.to_str().unwrap())),
        );
        (&self.0).write_all(&[head.as_bytes(), b"\r\n", body].concat()).unwrap();
    }

    /// The body of a response that is no stream.
    pub fn read(&self) -> String {
        let mut response = BufReader::new(&self.0);
        let head = response.by_ref().lines().map(Result::unwrap).take_while(|line| !line.is_empty());
        let length = head.filter_map(|line| line.strip_prefix("content-length: ")?.parse().ok()).last();
        std::io::read_to_string(response.take(length.expect("a response"))).unwrap()
    }

    pub fn ask(&self, request: RequestBuilder) -> String {
        self.write(request);
        self.read()
    }
}

/// The messages of a response, whether it is JSON or a stream.
pub struct Messages(Lines<BufReader<Response>>);

impl Messages {
    pub fn of(response: Response) -> Self {
        Self(BufReader::new(response).lines())
    }

    pub fn answer(mut self) -> Value {
        self.find(|message| message.get("method").is_none()).expect("an answer")
    }
}

impl Iterator for Messages {
    type Item = Value;

    fn next(&mut self) -> Option<Value> {
        let is_other_field =
            |line: &str| line.is_empty() || line.starts_with([':', 'e', 'i', 'r']) || line == "data:";
        let line = self.0.by_ref().map(Result::unwrap).find(|line| !is_other_field(line))?;
        Some(serde_json::from_str(line.trim_start_matches("data: ")).unwrap())
    }
}
