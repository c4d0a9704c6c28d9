//! Masking what is passed on without being recorded.

use std::borrow::Cow;

use super::Delivery;
use crate::core::model::Digest;
use crate::core::scan::{Scanner, Screened, Stream};
use crate::core::util::json::Node;

#[derive(Clone, Copy)]
pub struct Screen<'a>(pub(super) &'a Scanner);

impl Screen<'_> {
    /// Passing content, such as a progress message.
    pub fn content(self, content: Node) -> Delivery {
        delivery(self.0.screen(content))
    }

    /// A result that has been recorded before.
    pub fn result(self, content: Node) -> Delivery {
        delivery(self.0.screen_result(content))
    }

    /// Plain text, such as a server's stderr.
    pub fn text(self, text: &str) -> Cow<'_, str> {
        self.0.redact_text(text)
    }

    /// See [`Scanner::secrets_in`].
    pub fn secrets_in(self, file: &[u8]) -> Vec<(String, Digest)> {
        self.0.secrets_in(file)
    }

    /// The next whole lines of a stream.
    pub fn lines(self, stream: &mut Stream, lines: &str) -> String {
        self.0.redact_lines(stream, lines)
    }
}

fn delivery(screened: Screened) -> Delivery {
    Delivery::after(screened.edits, &screened.scanned, |refusal| refusal)
}
