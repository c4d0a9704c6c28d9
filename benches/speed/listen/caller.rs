//! An HTTP client that does as little as it can, so that its own cost hides none of what is timed.

use std::io::{BufRead as _, BufReader, Read as _, Write as _};
use std::net::TcpStream;
use std::time::{Duration, Instant};

use crate::Outcome;

pub const TOKEN: &str = "benchmark";
const META: &str = r#","_meta":{"io.modelcontextprotocol/protocolVersion":"2026-07-28","io.modelcontextprotocol/clientCapabilities":{}}"#;
const MIRRORED: &str = "mcp-protocol-version: 2026-07-28\r\nmcp-method: tools/call\r\nmcp-name: read\r\n";

#[derive(Clone, Copy)]
pub enum Era {
    /// For a server that needs no handshake.
    Unchecked,
    Legacy,
    /// With the number of its conversation.
    Stateless(usize),
}

pub struct Caller {
    stream: BufReader<TcpStream>,
    headers: String,
    meta: &'static str,
    body: Vec<u8>,
    /// What makes its calls' marks its own.
    name: u16,
    calls: usize,
}

/// Every call has the id 1, so only the mark at the start of its result tells whose that is.
pub fn read_call(bytes: usize, mark: &str, meta: &str) -> String {
    let arguments = format!(r#"{{"path":"src/{mark}.rs","bytes":{bytes},"mark":"{mark}"}}"#);
    format!(
        r#"{{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{{"name":"read","arguments":{arguments}{meta}}}}}"#
    )
}

impl Caller {
    pub fn connect(address: &str, era: Era) -> Outcome<Self> {
        let stream = TcpStream::connect(address)?;
        stream.set_nodelay(true)?;
        stream.set_read_timeout(Some(Duration::from_secs(120)))?;
        let headers = format!(
            "host: {address}\r\nauthorization: Bearer {TOKEN}\r\ncontent-type: application/json\r\naccept: application/json, text/event-stream\r\n"
        );
        let (name, stream) = (stream.local_addr()?.port(), BufReader::new(stream));
        let mut caller = Self { stream, headers, meta: "", body: Vec::new(), name, calls: 0 };
        match era {
            Era::Unchecked => {}
            Era::Legacy => {
                let hello = r#"{"protocolVersion":"2025-11-25","capabilities":{}}"#;
                caller
                    .send(&format!(r#"{{"jsonrpc":"2.0","id":1,"method":"initialize","params":{hello}}}"#))?;
                let session = caller.receive()?.ok_or("no session")?;
                caller.headers +=
                    &format!("mcp-session-id: {session}\r\nmcp-protocol-version: 2025-11-25\r\n");
            }
            Era::Stateless(number) => {
                caller.headers += &format!("lodestar-session: c{number}\r\n{MIRRORED}");
                caller.meta = META;
            }
        }
        Ok(caller)
    }

    /// Times one call, and checks that the result is the server's, for this very call.
    pub fn read(&mut self, bytes: usize) -> Outcome<Duration> {
        let (mark, since) = self.ask(bytes)?;
        self.receive()?;
        let time = since.elapsed();
        let start = String::from_utf8_lossy(self.body.get(..300).unwrap_or(&self.body));
        if start.contains(&format!(r#""text":"{mark}"#)) && self.body.len() > bytes {
            return Ok(time);
        }
        Err(format!("not the result for {mark}: {start}").into())
    }

    /// Returns the call's mark, and when the writing began.
    pub fn ask(&mut self, bytes: usize) -> Outcome<(String, Instant)> {
        self.calls += 1;
        let mark = format!("{}-{}-", self.name, self.calls);
        let since = self.send(&read_call(bytes, &mark, self.meta))?;
        Ok((mark, since))
    }

    /// Any message's response.
    pub fn exchange(&mut self, message: &str) -> Outcome<&[u8]> {
        self.send(message)?;
        self.receive().map(|_| self.body.as_slice())
    }

    fn send(&mut self, body: &str) -> Outcome<Instant> {
        let request =
            format!("POST /mcp HTTP/1.1\r\n{}content-length: {}\r\n\r\n{body}", self.headers, body.len());
        let since = Instant::now();
        self.stream.get_mut().write_all(request.as_bytes())?;
        Ok(since)
    }

    /// Returns the response's session id.
    fn receive(&mut self) -> Outcome<Option<String>> {
        let (mut line, mut length, mut session) = (String::new(), None, None);
        while self.stream.read_line(&mut line)? > 0 && line != "\r\n" {
            match line.trim_end().split_once(": ") {
                Some(("content-length", value)) => length = Some(value.parse()?),
                Some(("mcp-session-id", value)) => session = Some(value.to_owned()),
                _ => {}
            }
            line.clear();
        }
        self.body.resize(length.ok_or("no response")?, 0);
        self.stream.read_exact(&mut self.body)?;
        Ok(session)
    }
}
