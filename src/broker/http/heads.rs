//! Checks each request's head before hyper reads it. hyper would answer a malformed one with no reason, and
//! would settle an ambiguous length in silence.

use std::io;
use std::pin::Pin;
use std::sync::{Arc, OnceLock};
use std::task::{Context, Poll, ready};

use hyper::{StatusCode, Uri};
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};

pub const MAX_HEAD: usize = 64 << 10;
const MAX_HEADERS: usize = 100;
/// What hyper is handed in place of a faulty head, so that it asks for an answer and then closes.
const PLACEHOLDER: &[u8] = b"GET / HTTP/1.1\r\nconnection: close\r\n\r\n";

/// Why a request cannot be judged.
#[derive(Clone, Debug, PartialEq)]
pub struct Fault {
    pub status: StatusCode,
    pub reason: String,
}

impl Fault {
    pub fn bad(reason: impl Into<String>) -> Self {
        Self { status: StatusCode::BAD_REQUEST, reason: reason.into() }
    }
}

/// A client's stream, which hands on a head only once it is whole and sound.
pub struct Heads<S> {
    stream: S,
    unread: Vec<u8>,
    /// How many bytes are left of the request that is being read.
    left: u64,
    fault: Arc<OnceLock<Fault>>,
}

impl<S> Heads<S> {
    /// Once `fault` is set, the request that hyper has is a placeholder.
    pub fn new(stream: S, fault: Arc<OnceLock<Fault>>) -> Self {
        Self { stream, unread: Vec::new(), left: 0, fault }
    }
}

/// The length of the request that `bytes` start with, or `None` while its head is not whole. A chunked one
/// has no known end, so it takes the rest of its connection.
pub fn check(bytes: &[u8]) -> Result<Option<u64>, Fault> {
    let too_large = |reason| Fault { status: StatusCode::REQUEST_HEADER_FIELDS_TOO_LARGE, reason };
    let mut headers = [httparse::EMPTY_HEADER; MAX_HEADERS];
    let mut head = httparse::Request::new(&mut headers);
    let end = match head.parse(bytes.get(..MAX_HEAD).unwrap_or(bytes)) {
        Ok(httparse::Status::Complete(end)) => end as u64,
        Ok(httparse::Status::Partial) if bytes.len() < MAX_HEAD => return Ok(None),
        Ok(_) => return Err(too_large(format!("its head is over the limit of {} KiB", MAX_HEAD >> 10))),
        Err(httparse::Error::TooManyHeaders) => {
            return Err(too_large(format!("it has more than {MAX_HEADERS} headers")));
        }
        Err(error) => return Err(Fault::bad(format!("it is not HTTP/1.1 ({error})"))),
    };
    if let Err(error) = head.path.unwrap_or_default().parse::<Uri>() {
        return Err(Fault::bad(format!("its target is malformed ({error})")));
    }
    let values = |name: &str| -> Vec<_> {
        head.headers.iter().filter(|it| it.name.eq_ignore_ascii_case(name)).map(|it| it.value).collect()
    };
    match (&values("content-length")[..], &values("transfer-encoding")[..]) {
        ([], []) => Ok(Some(end)),
        ([digits], []) => {
            let digits = str::from_utf8(digits).ok().filter(|it| it.bytes().all(|it| it.is_ascii_digit()));
            let length = digits.and_then(|digits| digits.parse::<i64>().ok());
            let length = length.ok_or_else(|| Fault::bad("its Content-Length is not a number"))?;
            Ok(Some(end + length.unsigned_abs()))
        }
        ([], [coding]) if coding.eq_ignore_ascii_case(b"chunked") && head.version == Some(1) => {
            Ok(Some(u64::MAX))
        }
        ([], _) => Err(Fault::bad("its Transfer-Encoding is not just `chunked`, in HTTP/1.1")),
        (_, []) => Err(Fault::bad("it has more than one Content-Length")),
        _ => Err(Fault::bad("it has both a Content-Length and a Transfer-Encoding")),
    }
}

impl<S: AsyncRead + Unpin> AsyncRead for Heads<S> {
    fn poll_read(mut self: Pin<&mut Self>, context: &mut Context, out: &mut ReadBuf) -> Poll<io::Result<()>> {
        let this = &mut *self;
        while this.left == 0 || this.unread.is_empty() {
            if this.left == 0 {
                this.left = check(&this.unread).map(Option::unwrap_or_default).unwrap_or_else(|fault| {
                    let _ = this.fault.set(fault);
                    this.unread = PLACEHOLDER.to_vec();
                    u64::MAX
                });
                if this.left > 0 {
                    break;
                }
            }
            let mut space = [std::mem::MaybeUninit::uninit(); 16 << 10];
            let mut read = ReadBuf::uninit(&mut space);
            ready!(Pin::new(&mut this.stream).poll_read(context, &mut read))?;
            if read.filled().is_empty() {
                return Poll::Ready(Ok(()));
            }
            this.unread.extend_from_slice(read.filled());
        }
        let count = out.remaining().min(this.unread.len()).min(this.left.try_into().unwrap_or(usize::MAX));
        out.put_slice(this.unread.drain(..count).as_slice());
        this.left -= count as u64;
        Poll::Ready(Ok(()))
    }
}

impl<S: AsyncWrite + Unpin> AsyncWrite for Heads<S> {
    fn poll_write(mut self: Pin<&mut Self>, context: &mut Context, bytes: &[u8]) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.stream).poll_write(context, bytes)
    }

    /// With this, hyper does not copy a reply's body into a buffer of its own.
    fn poll_write_vectored(
        mut self: Pin<&mut Self>,
        context: &mut Context,
        pieces: &[io::IoSlice],
    ) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.stream).poll_write_vectored(context, pieces)
    }

    fn is_write_vectored(&self) -> bool {
        self.stream.is_write_vectored()
    }

    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_flush(context)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_shutdown(context)
    }
}

#[cfg(test)]
mod tests {
    use futures_util::FutureExt as _;
    use proptest::prelude::*;
    use tokio::io::AsyncReadExt as _;

    use super::*;
    use crate::core::testing::seeded;

    #[test]
    fn a_length_that_could_be_read_in_two_ways_is_refused_by_name() {
        let with = |headers: &str| check(format!("POST / HTTP/1.1\r\n{headers}\r\n\r\n").as_bytes());
        assert_eq!(with("Content-Length: 2"), Ok(Some(40)));
        for (headers, named) in [
            ("Content-Length: 2\r\nTransfer-Encoding: chunked", "both"),
            ("Content-Length: 2\r\ncontent-length: 2", "more than one"),
            ("Content-Length: +2", "not a number"),
            ("Transfer-Encoding: gzip, chunked", "not just"),
            ("Content-Length : 2", "not HTTP/1.1"),
            ("A: b\r\n c", "not HTTP/1.1"),
            (&format!("A: {}", "a".repeat(MAX_HEAD)), "64 KiB"),
            (&["A: b"; MAX_HEADERS + 1].join("\r\n"), "100 headers"),
        ] {
            assert!(with(headers).unwrap_err().reason.contains(named), "{named}");
        }
    }

    proptest! {
        #![proptest_config(seeded(128))]

        #[test]
        fn sound_requests_pass_whole_and_nothing_of_a_faulty_one_does(
            bodies in prop::collection::vec("[ -~\r\n]{0,40}", 0..4),
            cut: prop::sample::Index,
        ) {
            let request = |body: &String| format!("PUT / HTTP/1.1\r\nContent-Length: {}\r\n\r\n{body}", body.len());
            let sound: String = bodies.iter().map(request).collect();
            let sent = format!("{sound}PUT / HTTP/1.1\r\nContent-Length: x\r\n\r\n");
            let (first, second) = sent.as_bytes().split_at(cut.index(sent.len()));
            let (fault, mut read) = (Arc::default(), Vec::new());
            Heads::new(first.chain(second), Arc::clone(&fault)).read_to_end(&mut read).now_or_never().unwrap()?;
            prop_assert_eq!(read, [sound.as_bytes(), PLACEHOLDER].concat());
            prop_assert!(fault.get().is_some());
        }
    }
}
