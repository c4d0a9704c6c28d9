//! A multipart form, written again with a boundary that follows from its parts. Clients pick theirs at random,
//! so no grant would fit a retry; and the host gets only the parts that were read.

use std::io::{self, Read as _, Write as _};
use std::ops::Range;
use std::pin::pin;
use std::task::{Context, Poll, Waker};

use sha2::{Digest as _, Sha256};

use super::spool::Spool;
use crate::core::model::Digest;

const PIECE: u64 = 16 << 10;
/// How many pieces a part's head, or what comes before the first, may take.
const MAX_PIECES: usize = 64;
const MAX_PARTS: usize = 1000;

pub struct Form {
    pub body: Spool,
    pub content_type: String,
    pub parts: Vec<Part>,
}

pub struct Part {
    pub name: String,
    pub file: Option<String>,
    /// Where its content is, in the new body.
    pub range: Range<u64>,
}

enum Item<'a, 'f> {
    Head(&'a multer::Field<'f>),
    Content(&'a [u8]),
}

impl Form {
    /// `None` if it is no form, or a malformed one.
    pub fn rewrite(old: &mut Spool, content_type: &str) -> io::Result<Option<Self>> {
        let Ok(boundary) = multer::parse_boundary(content_type) else { return Ok(None) };
        // A part cannot hold the hash of itself, so none can hold the new boundary.
        let mut hash = Sha256::new();
        let is_form = read(old, &boundary, &mut |item| {
            match item {
                Item::Head(field) => hash.update(head(field)),
                Item::Content(bytes) => hash.update(bytes),
            }
            Ok(())
        })?;
        if !is_form {
            return Ok(None);
        }
        let (own, mut body, mut parts) = (Digest::from(hash), Spool::new(), Vec::<Part>::new());
        let is_whole = read(old, &boundary, &mut |item| {
            match item {
                Item::Head(field) => {
                    write!(body, "{}--{own}\r\n", if parts.is_empty() { "" } else { "\r\n" })?;
                    body.write_all(&head(field))?;
                    let (name, file) =
                        (field.name().unwrap_or_default().into(), field.file_name().map(Into::into));
                    parts.push(Part { name, file, range: body.length()..0 });
                }
                Item::Content(bytes) => body.write_all(bytes)?,
            }
            parts.last_mut().into_iter().for_each(|part| part.range.end = body.length());
            Ok(())
        })?;
        write!(body, "\r\n--{own}--\r\n")?;
        Ok(is_whole.then(|| Self {
            body,
            content_type: format!("multipart/form-data; boundary={own}"),
            parts,
        }))
    }
}

/// Only what the approver is shown, and the kind of a file.
fn head(field: &multer::Field) -> Vec<u8> {
    let quoted = |text: &str| text.replace(['"', '\\', '\r', '\n'], "_");
    let name = quoted(field.name().unwrap_or_default());
    let file = field.file_name().map(|file| format!("; filename=\"{}\"", quoted(file))).unwrap_or_default();
    let kind = field.content_type().map(|kind| format!("Content-Type: {}\r\n", kind.essence_str()));
    format!("Content-Disposition: form-data; name=\"{name}\"{file}\r\n{}\r\n", kind.unwrap_or_default())
        .into()
}

/// Says whether it is well formed.
fn read(body: &mut Spool, boundary: &str, take: &mut dyn FnMut(Item) -> io::Result<()>) -> io::Result<bool> {
    let (mut source, mut pauses) = (body.part(0..u64::MAX)?, false);
    // multer keeps all that is ready, so it is given one piece a turn.
    let pieces = futures_util::stream::poll_fn(move |_| {
        pauses = !pauses;
        let mut piece = Vec::new();
        match (!pauses).then(|| (&mut source).take(PIECE).read_to_end(&mut piece)) {
            None => Poll::Pending,
            Some(Ok(0)) => Poll::Ready(None),
            Some(read) => Poll::Ready(Some(read.map(|_| piece))),
        }
    });
    let mut form = multer::Multipart::new(pieces, boundary);
    for count in 0..=MAX_PARTS {
        let mut field = match finished(form.next_field()) {
            Some(Some(field)) => field,
            end => return Ok(end.is_some() && count > 0),
        };
        take(Item::Head(&field))?;
        loop {
            match finished(field.chunk()) {
                Some(Some(bytes)) => take(Item::Content(&bytes))?,
                Some(None) => break,
                None => return Ok(false),
            }
        }
    }
    Ok(false)
}

fn finished<T>(step: impl Future<Output = multer::Result<T>>) -> Option<T> {
    let (mut step, mut context) = (pin!(step), Context::from_waker(Waker::noop()));
    let done = (0..MAX_PIECES).find_map(|_| match step.as_mut().poll(&mut context) {
        Poll::Ready(result) => Some(result),
        Poll::Pending => None,
    });
    done?.ok()
}
