//! Reads server-sent events. An event past the size limit is dropped in constant memory, with enough
//! kept to fail only the call that it answers.

use std::time::Duration;

use crate::proxy::wire::{Line, Lines};

/// The longest line that is not data.
const MAX_FIELD: usize = 4096;
const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

pub struct Event {
    pub name: String,
    pub data: Line,
}

/// How to take a stream up where it broke off.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Bookmark {
    pub last_id: Option<String>,
    pub retry: Option<Duration>,
}

pub struct Events {
    /// The current line, until it is known to be data.
    field: Vec<u8>,
    is_in_data: bool,
    after_return: bool,
    data: Lines,
    has_data: bool,
    name: String,
    /// It counts only once its event is whole.
    id: Option<String>,
    pub bookmark: Bookmark,
}

impl Events {
    pub fn new(limit: usize, bookmark: Bookmark) -> Self {
        Self {
            field: Vec::new(),
            is_in_data: false,
            after_return: false,
            data: Lines::new(limit),
            has_data: false,
            name: String::new(),
            id: None,
            bookmark,
        }
    }

    /// The next event that `bytes` completes. They are taken from the front.
    pub fn next(&mut self, bytes: &mut &[u8]) -> Option<Event> {
        while !bytes.is_empty() {
            if std::mem::take(&mut self.after_return) {
                *bytes = bytes.strip_prefix(b"\n").unwrap_or(bytes);
            }
            let (part, rest) = bytes.split_at(memchr::memchr2(b'\n', b'\r', bytes).unwrap_or(bytes.len()));
            self.extend_line(part);
            let (ending, rest) = rest.split_first().unzip();
            (*bytes, self.after_return) = (rest.unwrap_or_default(), ending == Some(&b'\r'));
            if let Some(event) = ending.and_then(|_| self.end_line()) {
                return Some(event);
            }
        }
        None
    }

    fn extend_line(&mut self, mut part: &[u8]) {
        while let Some((&byte, rest)) = part.split_first().filter(|_| !self.is_in_data) {
            if self.field.len() == MAX_FIELD {
                return;
            }
            self.field.push(byte);
            part = rest;
            if self.field == BYTE_ORDER_MARK {
                self.field.clear();
            } else if self.field == b"data:" {
                // JSON reads a tab as it reads a line break: as nothing, or in a string as an error.
                self.append(if self.has_data { b"\t" } else { b"" });
                (self.is_in_data, self.has_data) = (true, true);
            }
        }
        self.append(part);
    }

    fn append(&mut self, data: &[u8]) {
        if !data.is_empty() {
            self.data.room().extend_from_slice(data);
            // There is no line yet: this lets go of one that has grown too long.
            self.data.next_line();
        }
    }

    fn end_line(&mut self) -> Option<Event> {
        let line = std::mem::take(&mut self.field);
        if std::mem::take(&mut self.is_in_data) {
            return None;
        }
        if line.is_empty() {
            return self.end_event();
        }
        let line = String::from_utf8_lossy(&line);
        let (name, value) = line.split_once(':').unwrap_or((&line, ""));
        let value = value.strip_prefix(' ').unwrap_or(value);
        match name {
            "event" => self.name = value.to_owned(),
            "id" => self.id = Some(value.to_owned()),
            "retry" => {
                self.bookmark.retry = value.parse().ok().map(Duration::from_millis).or(self.bookmark.retry)
            }
            _ => {}
        }
        None
    }

    fn end_event(&mut self) -> Option<Event> {
        if let Some(id) = self.id.take() {
            self.bookmark.last_id = Some(id).filter(|id| !id.is_empty());
        }
        let name = std::mem::take(&mut self.name);
        self.has_data = false;
        self.data.finish();
        let is_blank = |line: &Line| matches!(line, Line::Whole(bytes) if bytes.trim_ascii().is_empty());
        Some(Event { name, data: self.data.next_line().filter(|line| !is_blank(line))? })
    }
}

impl Event {
    pub fn is_message(&self) -> bool {
        matches!(self.name.as_str(), "" | "message")
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::core::testing::seeded;

    fn read(stream: &[u8], size: usize) -> (Vec<String>, Bookmark) {
        let (mut events, mut seen) = (Events::new(40, Bookmark::default()), Vec::new());
        for mut chunk in stream.chunks(size) {
            while let Some(Event { name, data }) = events.next(&mut chunk) {
                seen.push(match data {
                    Line::Whole(bytes) => format!("{name}|{}", String::from_utf8_lossy(&bytes).trim()),
                    Line::Oversize(salvage) => {
                        format!("too long for {:?}", salvage.id().map(ToString::to_string))
                    }
                });
            }
        }
        (seen, events.bookmark)
    }

    #[test]
    fn events_are_read_whatever_ends_their_lines() {
        let stream = "\u{feff}id: 1\nretry: 500\ndata: \n\n: hello\n\nevent: endpoint\ndata:/a\n\ndata: [1,\ndata: 2]\nid: 2\n\nid: 3\ndata: cut";
        for ending in ["\n", "\r\n", "\r"] {
            let (events, bookmark) = read(stream.replace('\n', ending).as_bytes(), 1);
            assert_eq!(events, ["endpoint|/a", "|[1,\t 2]"]);
            assert_eq!(
                bookmark,
                Bookmark { last_id: Some("2".into()), retry: Some(Duration::from_millis(500)) }
            );
        }
    }

    #[test]
    fn an_event_past_the_limit_names_its_call_and_spares_the_next() {
        let stream = format!("data: {{\"result\":\"{}\",\"id\":7}}\n\ndata: 1\n\n", "x".repeat(100));
        assert_eq!(read(stream.as_bytes(), 9).0, [r#"too long for Some("7")"#, "|1"]);
    }

    proptest! {
        #![proptest_config(seeded(256))]
        #[test]
        fn how_a_stream_is_cut_changes_nothing(stream in "(data:|id:|event:|retry:|[ x1:]|\n|\r|\u{feff}){0,40}", size in 1..9usize) {
            prop_assert_eq!(read(stream.as_bytes(), size), read(stream.as_bytes(), 1000));
        }
    }
}
