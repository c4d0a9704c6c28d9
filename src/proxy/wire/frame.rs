//! An outgoing message: a fresh envelope around stretches of what came in. Large stretches are
//! shared, not copied, and written with one vectored call.

use std::fmt::{self, Write as _};
use std::ops::Range;

use super::{Answer, Id};
use crate::core::util::json::{Edit, Json, Node, quote};

/// Below this, copying a stretch costs less than another buffer in the write.
const SHARE_FROM: usize = 8 << 10;

#[derive(Clone, Debug, Default)]
pub struct Frame {
    /// Each shared stretch, after the text that leads up to it.
    shared: Vec<(String, Json, Range<usize>)>,
    tail: String,
    /// The HTTP status, where it is not 200.
    status: Option<u16>,
    /// It is known to be an answer, or a message that neither acts nor brings content.
    pub(super) needs_no_permit: bool,
}

impl Frame {
    /// A request, or without an id a notification, open for members to be added to it.
    pub fn call(id: Option<&Id>, method: &str) -> Self {
        let mut frame = Self::envelope(id);
        frame.needs_no_permit = !matches!(method, "tools/call" | "prompts/get" | "resources/read");
        frame.text(r#","method":"#).text(&quote(method));
        frame
    }

    /// A request or a notification with these `params`, but for `edits`.
    pub fn relayed(id: Option<&Id>, method: &str, params: Option<&Json>, edits: &[Edit]) -> Self {
        let mut frame = Self::call(id, method);
        if let Some(params) = params {
            frame.text(r#","params":"#).edited(params.node(), edits);
        }
        frame.closed()
    }

    /// A request or a notification whose `params` are JSON that the proxy wrote.
    pub fn own(id: Option<&Id>, method: &str, params: impl fmt::Display) -> Self {
        let mut frame = Self::call(id, method);
        frame.written(format_args!(r#","params":{params}"#));
        frame.closed()
    }

    pub fn answer(id: &Id, answer: &Answer, edits: &[Edit]) -> Self {
        let mut frame = Self::envelope(Some(id));
        frame.text(match answer {
            Answer::Result(_) => r#","result":"#,
            Answer::Error(_) => r#","error":"#,
        });
        frame.edited(answer.body().node(), edits);
        frame.closed()
    }

    /// A response whose `result` is JSON that the proxy wrote.
    pub fn result(id: &Id, result: impl fmt::Display) -> Self {
        let mut frame = Self::envelope(Some(id));
        frame.written(format_args!(r#","result":{result}"#));
        frame.closed()
    }

    pub fn error(id: Option<&Id>, code: i32, message: &str, data: Option<serde_json::Value>) -> Self {
        let mut frame = Self::envelope(id);
        frame.text(if id.is_none() { r#","id":null"# } else { "" });
        frame.written(format_args!(r#","error":{{"code":{code},"message":{}"#, quote(message)));
        if let Some(data) = data {
            frame.written(format_args!(r#","data":{data}"#));
        }
        frame.text("}");
        frame.closed()
    }

    /// The answers to a batch, as one array.
    pub fn batch(answers: impl IntoIterator<Item = Self>) -> Self {
        let mut frame = Self::default();
        for (index, answer) in answers.into_iter().enumerate() {
            frame.text(if index == 0 { "[" } else { "," }).tail.extend(answer.parts());
        }
        frame.text("]");
        frame
    }

    fn envelope(id: Option<&Id>) -> Self {
        let mut frame = Self { tail: String::with_capacity(512), needs_no_permit: true, ..Self::default() };
        frame.text(r#"{"jsonrpc":"2.0""#);
        if let Some(id) = id {
            frame.text(r#","id":"#).text(id.spelling());
        }
        frame
    }

    /// Ends the envelope.
    pub fn closed(mut self) -> Self {
        self.text("}");
        self
    }

    pub fn text(&mut self, text: &str) -> &mut Self {
        self.tail.push_str(text);
        self
    }

    fn written(&mut self, text: fmt::Arguments) {
        // Writing to a `String` cannot fail.
        let _ = self.tail.write_fmt(text);
    }

    /// Appends a value as it was spelt, but for `edits`, which are in order and do not overlap.
    pub fn edited(&mut self, value: Node, edits: &[Edit]) -> &mut Self {
        let Range { start, end } = value.span();
        let mut at = 0;
        for edit in edits {
            self.stretch(value, at..edit.span.start.saturating_sub(start));
            self.text(&edit.text);
            at = edit.span.end.saturating_sub(start);
        }
        self.stretch(value, at..end - start);
        self
    }

    fn stretch(&mut self, value: Node, range: Range<usize>) {
        if range.len() < SHARE_FROM {
            self.text(value.raw().get(range).unwrap_or_default());
        } else {
            self.shared.push((std::mem::take(&mut self.tail), value.to_json(), range));
        }
    }

    /// The message's text, in order.
    pub fn parts(&self) -> impl Iterator<Item = &str> {
        let shared = self.shared.iter();
        let pairs =
            shared.map(|(lead, json, range)| [lead, json.raw().get(range.clone()).unwrap_or_default()]);
        pairs.flatten().chain([self.tail.as_str()])
    }

    /// The whole text, if it is in one piece.
    pub fn as_str(&self) -> Option<&str> {
        self.shared.is_empty().then_some(&self.tail)
    }

    pub fn to_json(&self) -> Json {
        Json::parse_tolerant(self.parts().collect::<String>()).map(|(json, _)| json).unwrap_or_default()
    }

    /// The status of an HTTP response that holds only this answer.
    pub fn status(&self) -> u16 {
        self.status.unwrap_or(200)
    }

    pub fn with_status(self, status: u16) -> Self {
        Self { status: Some(status), ..self }
    }

    pub fn size(&self) -> usize {
        self.shared.iter().map(|(lead, _, range)| lead.len() + range.len()).sum::<usize>() + self.tail.len()
    }
}
