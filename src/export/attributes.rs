//! The attributes of a span or an event. Text that may quote a session has its own way in, which is
//! where the ceiling and the length limit are kept.

use super::otlp::{AnyValue, ArrayValue, KeyValue, Value};
use crate::core::log::{Content, ContentReader, LogError};
use crate::core::model::Digest;

pub(super) struct Attributes {
    pub list: Vec<KeyValue>,
    /// How many characters of each quotation may leave. None may, above the ceiling.
    allowance: Option<usize>,
}

impl Attributes {
    pub fn new(allowance: Option<usize>) -> Self {
        Self { list: Vec::new(), allowance }
    }

    /// A name, an id or one of Lodestar's own words, which leaves whatever the ceiling.
    pub fn word(&mut self, key: &str, word: impl ToString) -> &mut Self {
        self.put(key, Value::Text(word.to_string()))
    }

    /// Left out if there are none.
    pub fn words(&mut self, key: &str, words: impl IntoIterator<Item = impl ToString>) -> &mut Self {
        let any = |word: String| AnyValue { value: Some(Value::Text(word)) };
        let values: Vec<_> = words.into_iter().map(|word| any(word.to_string())).collect();
        if values.is_empty() { self } else { self.put(key, Value::List(ArrayValue { values })) }
    }

    pub fn optional(&mut self, key: &str, word: Option<impl ToString>) -> &mut Self {
        match word {
            Some(word) => self.word(key, word),
            None => self,
        }
    }

    pub fn number(&mut self, key: &str, number: u64) -> &mut Self {
        self.put(key, Value::Number(number.try_into().unwrap_or(i64::MAX)))
    }

    /// Left out unless it is set.
    pub fn flag(&mut self, key: &str, is_set: bool) -> &mut Self {
        if is_set { self.put(key, Value::Flag(true)) } else { self }
    }

    /// Text that may hold anything that the agent read or wrote. Left out if it is empty.
    pub fn quote(&mut self, key: &str, text: &str) -> &mut Self {
        if text.is_empty() { self } else { self.quote_hashed(key, text, || Digest::of(text)) }
    }

    /// Arguments or a result, as JSON text. Above the ceiling they are not even read.
    pub fn content(
        &mut self,
        key: &str,
        content: &Content,
        reader: &mut ContentReader,
    ) -> Result<(), LogError> {
        let bytes = if self.allowance.is_some() { reader.bytes(content)? } else { &[] };
        self.quote_hashed(key, &String::from_utf8_lossy(bytes), || content.digest());
        Ok(())
    }

    fn quote_hashed(&mut self, key: &str, text: &str, digest: impl FnOnce() -> Digest) -> &mut Self {
        let lack = match self.allowance.map(|limit| text.char_indices().nth(limit)) {
            Some(None) => return self.word(key, text),
            Some(Some((end, _))) => {
                self.word(key, text.split_at(end).0);
                "truncated"
            }
            None => "redacted",
        };
        self.flag(&format!("{key}.{lack}"), true).word(&format!("{key}.payload_hash"), digest())
    }

    fn put(&mut self, key: &str, value: Value) -> &mut Self {
        self.list.push(KeyValue { key: key.to_owned(), value: AnyValue { value: Some(value) } });
        self
    }
}
