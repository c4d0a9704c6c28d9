//! A receiver on loopback that keeps what it is sent, and answers as it is told to.

use std::collections::{HashMap, VecDeque};
use std::io::{self, BufRead as _, BufReader, Read as _, Write as _};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};

use serde_json::Value;

#[derive(Clone)]
pub enum Reply {
    /// A status, headers, and a body.
    Is(u16, &'static str, Vec<u8>),
    HangUp,
    /// Keeps the connection open, and says nothing.
    Silence,
}

impl Reply {
    pub fn status(code: u16) -> Self {
        Self::json(code, "{}")
    }

    pub fn json(code: u16, body: &str) -> Self {
        Self::Is(code, "content-type: application/json\r\n", body.into())
    }
}

#[derive(Clone)]
pub struct Received {
    pub path: String,
    pub headers: HashMap<String, String>,
    pub body: Vec<u8>,
    pub is_accepted: bool,
}

#[derive(Default)]
struct State {
    /// The last is repeated.
    replies: VecDeque<Reply>,
    received: Vec<Received>,
}

pub struct Collector {
    pub url: String,
    state: Arc<Mutex<State>>,
}

impl Collector {
    pub fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let collector =
            Self { url: format!("http://{}", listener.local_addr().unwrap()), state: Arc::default() };
        let state = Arc::clone(&collector.state);
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let state = Arc::clone(&state);
                std::thread::spawn(move || serve(stream, &state));
            }
        });
        collector
    }

    /// Starts afresh. The last reply is given to every later request.
    pub fn replies(&self, replies: impl IntoIterator<Item = Reply>) {
        *self.state.lock().unwrap() = State { replies: replies.into_iter().collect(), received: Vec::new() };
    }

    pub fn received(&self) -> Vec<Received> {
        self.state.lock().unwrap().received.clone()
    }

    /// Every span that it has accepted as JSON.
    pub fn spans(&self) -> Vec<Value> {
        let accepted = self.received().into_iter().filter(|request| request.is_accepted);
        accepted.flat_map(|request| super::spans(str::from_utf8(&request.body).unwrap())).collect()
    }
}

fn serve(stream: TcpStream, state: &Mutex<State>) -> io::Result<()> {
    let mut input = BufReader::new(&stream);
    let head: Vec<_> =
        input.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
    let Some(path) = head.first().and_then(|line| line.split(' ').nth(1)) else { return Ok(()) };
    let headers = head.iter().filter_map(|line| line.split_once(": "));
    let headers: HashMap<_, _> =
        headers.map(|(name, value)| (name.to_lowercase(), value.to_owned())).collect();
    let mut body = vec![0; headers["content-length"].parse().unwrap()];
    input.read_exact(&mut body)?;

    let mut state = state.lock().unwrap();
    let reply =
        if state.replies.len() > 1 { state.replies.pop_front() } else { state.replies.front().cloned() };
    let reply = reply.unwrap_or(Reply::status(200));
    let is_accepted = matches!(reply, Reply::Is(200, ..));
    state.received.push(Received { path: path.to_owned(), headers, body, is_accepted });
    drop(state);
    match reply {
        Reply::Is(code, headers, body) => {
            let head = format!(
                "HTTP/1.1 {code} X\r\n{headers}connection: close\r\ncontent-length: {}\r\n\r\n",
                body.len()
            );
            (&stream).write_all(&[head.as_bytes(), &body].concat())
        }
        Reply::HangUp => Ok(()),
        Reply::Silence => input.read_to_end(&mut Vec::new()).map(drop),
    }
}
