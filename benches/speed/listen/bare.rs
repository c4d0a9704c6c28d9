//! The floors: servers on the proxy's own HTTP libraries that read no message and check nothing.
//! Each is this benchmark, started with one of the modes.

use std::env;
use std::io::{self, Write as _};
use std::process::{Command, Stdio};

use http_body_util::{BodyExt as _, Full};
use hyper::body::{Bytes, Incoming};
use hyper::header::CONTENT_TYPE;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper::{Request, Response};
use hyper_util::rt::TokioIo;
use tokio::io::{AsyncBufReadExt as _, AsyncWriteExt as _, BufReader};
use tokio::net::TcpListener;
use tokio::net::unix::pipe;
use tokio::sync::Mutex;
use tokio::task::{LocalSet, spawn_local};

use crate::{Outcome, echo};

/// The echo server, on HTTP.
pub const ECHO: &str = "http-echo-server";
/// A relay to an echo server on stdio.
pub const TO_PIPE: &str = "http-relay-to-pipe";
/// A relay to the URL that follows.
pub const TO_HTTP: &str = "http-relay-to-http";

enum Behind {
    Echo(echo::Echo),
    Pipe(pipe::Sender, BufReader<pipe::Receiver>),
    Http(reqwest::Client, url::Url),
}

pub fn serve(mode: &str) -> Outcome {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    LocalSet::new().block_on(&runtime, async {
        let behind: &Mutex<_> = Box::leak(Box::new(Mutex::new(Behind::new(mode)?)));
        let socket = TcpListener::bind("127.0.0.1:0").await?;
        writeln!(io::stdout(), "http://{}/mcp", socket.local_addr()?)?;
        loop {
            let (stream, _) = socket.accept().await?;
            stream.set_nodelay(true)?;
            let service = service_fn(async move |request| {
                respond(request, behind).await.map_err(|error| error.to_string())
            });
            spawn_local(http1::Builder::new().serve_connection(TokioIo::new(stream), service));
        }
    })
}

async fn respond(request: Request<Incoming>, behind: &Mutex<Behind>) -> Outcome<Response<Full<Bytes>>> {
    if request.method() != hyper::Method::POST {
        return Ok(Response::builder().status(405).body(Full::default())?);
    }
    let body = request.into_body().collect().await?.to_bytes();
    let reply = behind.lock().await.answer(body).await?;
    let response = Response::builder().status(if reply.is_empty() { 202 } else { 200 });
    Ok(response.header(CONTENT_TYPE, "application/json").body(Full::new(reply))?)
}

impl Behind {
    fn new(mode: &str) -> Outcome<Self> {
        Ok(match mode {
            TO_PIPE => {
                let mut server = Command::new(env::current_exe()?);
                let server = server.arg(echo::MODE).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
                let (input, output) = server.stdin.zip(server.stdout).ok_or("no pipe")?;
                let output = BufReader::with_capacity(1 << 16, pipe::Receiver::from_owned_fd(output.into())?);
                Self::Pipe(pipe::Sender::from_owned_fd(input.into())?, output)
            }
            TO_HTTP => {
                let url = env::args().nth(2).ok_or("no URL")?.parse()?;
                Self::Http(lodestar::internals::http_client(&url)?, url)
            }
            _ => Self::Echo(echo::Echo::default()),
        })
    }

    async fn answer(&mut self, body: Bytes) -> Outcome<Bytes> {
        let mut reply = Vec::new();
        match self {
            Self::Echo(echo) => echo.answer(String::from_utf8(body.into())?, &mut reply)?,
            Self::Pipe(input, output) => {
                input.write_all(&[&body, &b"\n"[..]].concat()).await?;
                output.read_until(b'\n', &mut reply).await?;
            }
            Self::Http(client, url) => {
                return Ok(client.post(url.clone()).body(body).send().await?.bytes().await?);
            }
        }
        Ok(reply.into())
    }
}
