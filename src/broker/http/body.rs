//! Bodies, between the thread that moves bytes and those that may block.

use std::io::{self, Read};

use http_body_util::combinators::UnsyncBoxBody;
use http_body_util::{BodyExt as _, Full, StreamBody};
use hyper::body::{Bytes, Frame};
use tokio::runtime::Handle;
use tokio::sync::mpsc;

const PIECE: usize = 64 << 10;

pub type Body = UnsyncBoxBody<Bytes, io::Error>;

pub fn whole(bytes: impl Into<Bytes>) -> Body {
    Full::new(bytes.into()).map_err(|never| match never {}).boxed_unsync()
}

pub fn arriving(body: hyper::body::Incoming) -> Body {
    body.map_err(io::Error::other).boxed_unsync()
}

/// Reads `source` on a thread of its own, no faster than the body is taken.
pub fn from_reader(mut source: impl Read + Send + 'static) -> Body {
    let (pieces, mut taken) = mpsc::channel(2);
    tokio::task::spawn_blocking(move || {
        loop {
            let mut piece = vec![0; PIECE];
            let sent = match source.read(&mut piece) {
                Ok(0) => return,
                Ok(count) => pieces.blocking_send(Ok(Frame::data(Bytes::from(piece).split_to(count)))),
                Err(error) if error.kind() == io::ErrorKind::Interrupted => continue,
                Err(error) => return drop(pieces.blocking_send(Err(error))),
            };
            if sent.is_err() {
                return;
            }
        }
    });
    StreamBody::new(futures_util::stream::poll_fn(move |context| taken.poll_recv(context))).boxed_unsync()
}

/// A body, for a thread that may block.
pub struct Reader {
    body: Body,
    piece: Bytes,
    runtime: Handle,
}

impl Reader {
    pub fn new(body: Body) -> Self {
        Self { body, piece: Bytes::new(), runtime: Handle::current() }
    }
}

impl Read for Reader {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.piece.is_empty() {
            let Some(frame) = self.runtime.block_on(self.body.frame()) else { return Ok(0) };
            self.piece = frame?.into_data().unwrap_or_default();
        }
        self.piece.split_to(buffer.len().min(self.piece.len())).as_ref().read(buffer)
    }
}
