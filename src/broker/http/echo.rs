//! Keeps a lent credential out of replies. A host may repeat it in an error, a debugging page or a redirect.
//! Each byte of it becomes `*`, so lengths hold.

use std::collections::BTreeSet;
use std::io::{self, Write as _};
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};

use base64::Engine as _;
use base64::engine::general_purpose::{STANDARD_NO_PAD, URL_SAFE_NO_PAD};
use flate2::write::MultiGzDecoder;
use http_body_util::BodyExt as _;
use hyper::Response;
use hyper::body::{Body as _, Bytes, Frame};
use hyper::header::{self, HeaderValue};
use regex::bytes::{Regex, RegexBuilder};

use super::body::Body;

/// A shorter text occurs by chance, and masking it would damage downloads.
const SHORTEST: usize = 8;
const NOTHING: &str = "[a&&b]";
/// Deflate expands about a thousandfold at most, so this bounds memory.
const INFLATE_AT_ONCE: usize = 4 << 10;

/// The spellings of what one host has been lent.
pub struct Mask {
    spellings: Vec<String>,
    /// Finds a spelling, or the start of a field whose value is a credential.
    finder: Regex,
    /// Those starts, up to the value's opening quote.
    fields: Vec<String>,
}

impl Mask {
    /// The values of `fields` are masked too, in JSON.
    pub fn new(secrets: &[String], fields: &[&str]) -> io::Result<Self> {
        let spellings: BTreeSet<_> = secrets.iter().flat_map(|secret| spellings(secret)).collect();
        let mut spellings: Vec<_> = spellings.into_iter().filter(|it| it.len() >= SHORTEST).collect();
        spellings.sort_by_key(|spelling| std::cmp::Reverse(spelling.len()));
        let starts = |field| [format!("\"{field}\":\""), format!("\"{field}\": \"")];
        let fields: Vec<_> = fields.iter().flat_map(starts).collect();
        let literals: Vec<_> = spellings.iter().chain(&fields).map(|text| regex::escape(text)).collect();
        let pattern = if literals.is_empty() { NOTHING.to_owned() } else { literals.join("|") };
        // The error would quote the pattern.
        let finder = RegexBuilder::new(&pattern).size_limit(1 << 28).build();
        let finder =
            finder.map_err(|_| io::Error::other("its credential is too long to keep out of replies"))?;
        Ok(Self { spellings, finder, fields })
    }

    /// The same reply, uncompressed, with no spelling in its headers or its body.
    pub fn apply(self: &Arc<Self>, response: Response<Body>) -> io::Result<Response<Body>> {
        let (mut head, body) = response.into_parts();
        // The status line's own words are kept there.
        let phrase = head.extensions.remove::<hyper::ext::ReasonPhrase>();
        head.extensions.clear();
        if let Some(phrase) = phrase.filter(|phrase| !self.finder.is_match(phrase.as_bytes())) {
            head.extensions.insert(phrase);
        }
        let is_named = |name: &&header::HeaderName| {
            self.spellings.iter().any(|it| name.as_str().contains(&it.to_ascii_lowercase()))
        };
        let named: Vec<_> = head.headers.keys().filter(is_named).cloned().collect();
        // A session cookie is a credential too, and a part of a reply could be a part of one.
        for name in named.into_iter().chain([header::SET_COOKIE, header::ACCEPT_RANGES]) {
            head.headers.remove(name);
        }
        for value in head.headers.values_mut().filter(|value| self.finder.is_match(value.as_bytes())) {
            let masked = Masking::new(self, false).pass(Bytes::copy_from_slice(value.as_bytes()), true);
            *value = HeaderValue::from_maybe_shared(masked).map_err(io::Error::other)?;
        }
        let codings: Vec<_> = head.headers.get_all(header::CONTENT_ENCODING).iter().collect();
        let inflater = match codings[..] {
            _ if body.is_end_stream() => return Ok(Response::from_parts(head, body)),
            [] => None,
            [coding] if coding == "identity" => None,
            [coding] if coding == "gzip" || coding == "x-gzip" => Some(MultiGzDecoder::new(Vec::new())),
            _ => return Err(io::Error::other("its reply is compressed in a way that was not asked for")),
        };
        if inflater.is_some() {
            head.headers.remove(header::CONTENT_ENCODING);
            head.headers.remove(header::CONTENT_LENGTH);
        }
        let kind = head.headers.get(header::CONTENT_TYPE).map_or(&[][..], HeaderValue::as_bytes);
        let masking = Masking::new(self, kind.starts_with(b"application/json"));
        let masked = Masked { body: Some(body), inflater, compressed: Bytes::new(), masking };
        Ok(Response::from_parts(head, masked.boxed_unsync()))
    }
}

/// As it is, escaped for JSON, a URL or HTML, in hex, and in base64 wherever it starts in what is encoded.
fn spellings(secret: &str) -> Vec<String> {
    let json = serde_json::Value::from(secret).to_string();
    let json = json.get(1..json.len() - 1).unwrap_or_default();
    let html = secret.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('"', "&quot;");
    let in_url = url::form_urlencoded::byte_serialize(secret.as_bytes()).collect();
    let mut all = vec![secret.to_owned(), json.to_owned(), json.replace('/', "\\/"), html, in_url];
    all.extend([hex::encode(secret), hex::encode_upper(secret)]);
    for (before, engine) in (0..3).flat_map(|before| [(before, STANDARD_NO_PAD), (before, URL_SAFE_NO_PAD)]) {
        let digits = engine.encode([&vec![0; before], secret.as_bytes()].concat());
        // The digits at either end depend on the bytes around it too.
        let own = (before * 8).div_ceil(6)..(before + secret.len()) * 8 / 6;
        all.extend(digits.get(own).map(str::to_owned));
    }
    all
}

/// For a fuzz target: what is passed on of a JSON reply that arrives in pieces of `size`.
#[cfg(not(public_only))]
pub fn masked_in_pieces(mask: &Arc<Mask>, reply: &[u8], size: usize) -> Vec<u8> {
    let mut masking = Masking::new(mask, true);
    let pieces = reply.chunks(size.max(1)).map(|piece| (piece, false)).chain([(&[][..], true)]);
    pieces.flat_map(|(piece, is_last)| masking.pass(Bytes::copy_from_slice(piece), is_last)).collect()
}

/// One text, as it arrives in pieces.
struct Masking {
    mask: Arc<Mask>,
    is_json: bool,
    /// The end of what has come, if the next piece could make a match of it.
    held: Vec<u8>,
    is_in_value: bool,
}

impl Masking {
    fn new(mask: &Arc<Mask>, is_json: bool) -> Self {
        Self { mask: Arc::clone(mask), is_json, held: Vec::new(), is_in_value: false }
    }

    /// What may be passed on now.
    fn pass(&mut self, piece: Bytes, is_last: bool) -> Bytes {
        let mut text = if self.held.is_empty() { piece } else { [&self.held, &piece[..]].concat().into() };
        let (mut secret, mut at) = (Vec::new(), 0);
        let mut unsure = if is_last { text.len() } else { self.start_of_unsure(&text, 0) };
        loop {
            if self.is_in_value {
                let end = memchr::memchr(b'"', text.get(at..).unwrap_or_default()).map(|length| at + length);
                self.is_in_value = end.is_none();
                secret.push(at..end.unwrap_or(text.len()));
                at = end.unwrap_or(text.len());
            }
            if unsure < at {
                unsure = self.start_of_unsure(&text, at);
            }
            let found = self.mask.finder.find_at(&text, at).filter(|found| found.start() < unsure);
            let Some(found) = found else { break };
            let is_field = self.mask.fields.iter().any(|field| field.as_bytes() == found.as_bytes());
            self.is_in_value = is_field && self.is_json;
            secret.extend((!is_field).then(|| found.range()));
            at = found.end();
        }
        self.held = text.split_off(unsure).to_vec();
        if secret.is_empty() {
            return text;
        }
        let mut masked = text.to_vec();
        secret.into_iter().for_each(|range| masked.get_mut(range).unwrap_or_default().fill(b'*'));
        masked.into()
    }

    /// Where the longest end of `text` starts that a longer text could complete. Holding back no more than
    /// that keeps a stream of events prompt.
    fn start_of_unsure(&self, text: &[u8], from: usize) -> usize {
        let start_of = |wanted: &String| {
            let (wanted, first) = (wanted.as_bytes(), wanted.bytes().next()?);
            let from = from.max((text.len() + 1).saturating_sub(wanted.len()));
            let mut starts = memchr::memchr_iter(first, text.get(from..)?).map(|at| from + at);
            starts.find(|at| text.get(*at..).is_some_and(|end| wanted.starts_with(end)))
        };
        self.mask.spellings.iter().chain(&self.mask.fields).filter_map(start_of).min().unwrap_or(text.len())
    }
}

struct Masked {
    /// `None` once it has ended.
    body: Option<Body>,
    inflater: Option<MultiGzDecoder<Vec<u8>>>,
    compressed: Bytes,
    masking: Masking,
}

impl hyper::body::Body for Masked {
    type Data = Bytes;
    type Error = io::Error;

    /// Trailers are dropped.
    fn poll_frame(mut self: Pin<&mut Self>, context: &mut Context) -> Poll<Option<io::Result<Frame<Bytes>>>> {
        let this = &mut *self;
        while let Some(body) = &mut this.body {
            let piece = match this.inflater.as_mut().filter(|_| !this.compressed.is_empty()) {
                Some(inflater) => {
                    inflater
                        .write_all(&this.compressed.split_to(INFLATE_AT_ONCE.min(this.compressed.len())))?;
                    inflater.flush()?;
                    std::mem::take(inflater.get_mut()).into()
                }
                None => match ready!(Pin::new(body).poll_frame(context)).transpose()? {
                    Some(frame) if this.inflater.is_some() => {
                        this.compressed = frame.into_data().unwrap_or_default();
                        continue;
                    }
                    Some(frame) => frame.into_data().unwrap_or_default(),
                    None => {
                        this.body = None;
                        this.inflater
                            .take()
                            .map(MultiGzDecoder::finish)
                            .transpose()?
                            .unwrap_or_default()
                            .into()
                    }
                },
            };
            let piece = this.masking.pass(piece, this.body.is_none());
            if !piece.is_empty() {
                return Poll::Ready(Some(Ok(Frame::data(piece))));
            }
        }
        Poll::Ready(None)
    }
}

#[cfg(test)]
mod tests {
    use base64::engine::general_purpose::STANDARD;
    use futures_util::{FutureExt as _, stream};
    use http_body_util::StreamBody;
    use proptest::prelude::*;

    use super::*;
    use crate::core::testing::seeded;

    const SECRET: &str = "made/up+secret-0123456789";

    fn passed(bytes: &[u8], size: usize, headers: &[(&str, &str)]) -> io::Result<Response<String>> {
        static MASK: std::sync::LazyLock<Arc<Mask>> =
            std::sync::LazyLock::new(|| Mask::new(&[SECRET.to_owned()], &["clone_token"]).unwrap().into());
        let pieces: Vec<_> =
            bytes.chunks(size).map(|it| Ok(Frame::data(Bytes::copy_from_slice(it)))).collect();
        let response = headers.iter().fold(Response::builder(), |it, (name, value)| it.header(*name, *value));
        let response = response.body(StreamBody::new(stream::iter(pieces)).boxed_unsync()).unwrap();
        let (head, body) = MASK.apply(response)?.into_parts();
        let body = body.collect().now_or_never().unwrap()?.to_bytes();
        Ok(Response::from_parts(head, String::from_utf8(body.into()).unwrap()))
    }

    fn gzip(text: &str) -> Vec<u8> {
        let mut packer = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
        packer.write_all(text.as_bytes()).and_then(|()| packer.finish()).unwrap()
    }

    #[test]
    fn a_header_is_masked_and_a_reply_that_cannot_be_read_is_not_passed_on() {
        let headers = [("location", "/?t=made%2Fup%2Bsecret-0123456789"), ("set-cookie", "session=1")];
        let head = passed(b"", 1, &headers).unwrap().into_parts().0;
        assert_eq!(head.headers["location"], format!("/?t={}", "*".repeat(29)));
        assert_eq!(head.headers.len(), 1);
        assert!(passed(b"x", 1, &[("content-encoding", "br")]).is_err());
        assert!(passed(&gzip("cut short")[..15], 1, &[("content-encoding", "gzip")]).is_err());
    }

    #[test]
    fn a_field_that_holds_a_credential_is_masked_in_json_only() {
        let text = r#"{"clone_token": "ABC","a":"clone_token"}"#;
        for size in 1..text.len() {
            let json = passed(text.as_bytes(), size, &[("content-type", "application/json")]).unwrap();
            assert_eq!(*json.body(), text.replace("ABC", "***"));
            assert_eq!(passed(text.as_bytes(), size, &[]).unwrap().body(), text);
        }
    }

    proptest! {
        #![proptest_config(seeded(128))]

        #[test]
        fn only_the_secret_changes_however_it_is_cut_or_packed(
            around in prop::collection::vec("(made/|up|[ -~]){0,8}", 1..4),
            size in 1..40_usize,
        ) {
            let (text, expected) = (around.join(SECRET), around.join(&"*".repeat(SECRET.len())));
            prop_assert_eq!(&passed(text.as_bytes(), size, &[])?.into_body(), &expected);
            prop_assert_eq!(passed(&gzip(&text), size, &[("content-encoding", "gzip")])?.into_body(), expected);
            let digits = passed(STANDARD.encode(&text).as_bytes(), size, &[])?.into_body();
            prop_assert!(digits.matches('*').count() >= (around.len() - 1) * (SECRET.len() * 8 / 6 - 1));
        }
    }
}
