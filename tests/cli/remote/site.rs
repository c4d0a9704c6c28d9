//! An HTTP server that does what a test says, and remembers what it was sent.

use std::collections::BTreeMap;
use std::io::{self, BufRead as _, BufReader, Read as _, Write as _};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};

use serde_json::Value;

pub struct Site {
    pub origin: String,
    seen: Arc<Mutex<Vec<Request>>>,
}

#[derive(Clone, Debug)]
pub struct Request {
    pub method: String,
    pub path: String,
    /// Those of the query and of a form.
    pub fields: BTreeMap<String, String>,
    headers: BTreeMap<String, String>,
    body: String,
}

pub struct Reply {
    /// Without one, the connection is closed unanswered.
    status: Option<u16>,
    headers: String,
    body: Box<dyn Iterator<Item = String>>,
}

impl Site {
    pub fn start(handle: impl Fn(&Request) -> Reply + Send + Sync + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let site =
            Self { origin: format!("http://{}", listener.local_addr().unwrap()), seen: Arc::default() };
        let (handle, seen) = (Arc::new(handle), Arc::clone(&site.seen));
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let (handle, seen) = (Arc::clone(&handle), Arc::clone(&seen));
                std::thread::spawn(move || {
                    let request = Request::read(&stream)?;
                    seen.lock().unwrap().push(request.clone());
                    handle(&request).write(stream).ok()
                });
            }
        });
        site
    }

    pub fn url(&self) -> String {
        format!("{}/mcp", self.origin)
    }

    pub fn seen(&self, is_wanted: impl Fn(&Request) -> bool) -> Vec<Request> {
        self.seen.lock().unwrap().iter().filter(|request| is_wanted(request)).cloned().collect()
    }

    /// The JSON-RPC messages with this method.
    pub fn asked(&self, method: &str) -> Vec<Request> {
        self.seen(|request| request.rpc() == method)
    }
}

impl Request {
    fn read(stream: &TcpStream) -> Option<Self> {
        let mut reader = BufReader::new(stream);
        let head: Vec<_> =
            reader.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
        let headers = head.iter().filter_map(|line| line.split_once(": "));
        let headers: BTreeMap<_, _> =
            headers.map(|(name, value)| (name.to_lowercase(), value.to_owned())).collect();
        let mut body = String::new();
        let length = headers.get("content-length").map_or(0, |length| length.parse().unwrap());
        reader.take(length).read_to_string(&mut body).ok()?;
        let mut start = head.first()?.split(' ');
        let (method, target) = (start.next()?.to_owned(), start.next()?);
        let (path, form) = target.split_once('?').unwrap_or((target, &body));
        let fields = url::form_urlencoded::parse(form.as_bytes()).into_owned().collect();
        Some(Self { method, path: path.to_owned(), fields, headers, body })
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name).map(String::as_str)
    }

    pub fn origin(&self) -> String {
        format!("http://{}", self.headers["host"])
    }

    pub fn json(&self) -> Value {
        serde_json::from_str(&self.body).unwrap_or_default()
    }

    pub fn rpc(&self) -> String {
        self.json()["method"].as_str().unwrap_or_default().to_owned()
    }
}

impl Reply {
    pub fn hang_up() -> Self {
        Self { status: None, headers: String::new(), body: Box::new(std::iter::empty()) }
    }

    pub fn status(status: u16) -> Self {
        Self { status: Some(status), ..Self::hang_up() }
    }

    /// It is spread over lines, as no message on a pipe can be.
    pub fn json(status: u16, body: &Value) -> Self {
        let body = Box::new([format!("{body:#}")].into_iter());
        Self { body, ..Self::status(status) }.with("Content-Type", "application/json")
    }

    pub fn events(events: impl IntoIterator<Item = String> + 'static) -> Self {
        let body = Box::new(events.into_iter().map(|event| event + "\n\n"));
        Self { body, ..Self::status(200) }.with("Content-Type", "text/event-stream; charset=utf-8")
    }

    pub fn with(mut self, name: &str, value: &str) -> Self {
        self.headers += &format!("{name}: {value}\r\n");
        self
    }

    fn write(mut self, mut stream: TcpStream) -> io::Result<()> {
        let Some(status) = self.status else { return Ok(()) };
        stream.write_all(
            format!("HTTP/1.1 {status} -\r\nConnection: close\r\n{}\r\n", self.headers).as_bytes(),
        )?;
        self.body.try_for_each(|part| stream.write_all(part.as_bytes()))
    }
}
