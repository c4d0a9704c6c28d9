//! The shape of a JSON text that is past a limit, for finding out what it is and whom to answer.

use std::io::{self, BufRead};

/// Containers below this depth are emptied.
const DEPTH: usize = 16;
const STRING_BYTES: usize = 64 << 10;
const KEY_BYTES: usize = 128;
/// For each member of the outermost object, so that a large one leaves room for those after it.
const MEMBER_BYTES: usize = 1 << 20;
/// For all of them. Nothing more is read then.
const ALL_BYTES: usize = 16 << 20;

/// `input` from its first `{`, with deep containers emptied, and long strings and containers cut
/// short. It takes constant memory. What is not JSON stays so.
pub fn abridge(mut input: impl BufRead) -> io::Result<Vec<u8>> {
    input.skip_until(b'{')?;
    let mut text = Abridged { out: vec![b'{'], open: vec![b'{'], is_key: true, ..Abridged::default() };
    while !text.open.is_empty() && text.out.len() < ALL_BYTES {
        let bytes = input.fill_buf()?;
        let length = bytes.len();
        if length == 0 {
            break;
        }
        bytes.iter().for_each(|&byte| text.take(byte));
        input.consume(length);
    }
    Ok(text.out)
}

#[derive(Default)]
struct Abridged {
    out: Vec<u8>,
    /// The opening bracket of each container that is being copied.
    open: Vec<u8>,
    /// While the rest of the innermost of those is left out, how many are open within it.
    skipped: Option<usize>,
    /// How much more may be copied of the string that is open, if one is.
    string: Option<usize>,
    is_escaped: bool,
    is_key: bool,
    member_start: usize,
}

impl Abridged {
    fn take(&mut self, byte: u8) {
        if let Some(room) = self.string {
            return self.in_string(byte, room);
        }
        match (byte, self.skipped) {
            (b' ' | b'\t' | b'\r' | b'\n', _) => return,
            (b'"', Some(_)) => self.string = Some(0),
            (b'"', None) => self.string = Some(if self.is_key { KEY_BYTES } else { STRING_BYTES }),
            (b'{' | b'[', Some(within)) => self.skipped = Some(within + 1),
            (b'}' | b']', Some(within @ 1..)) => self.skipped = Some(within - 1),
            (b'}' | b']', _) => (_, self.skipped) = (self.open.pop(), None),
            (b'{' | b'[', None) => {
                self.out.push(byte);
                self.open.push(byte);
                (self.is_key, self.skipped) = (byte == b'{', (self.open.len() > DEPTH).then_some(0));
                return;
            }
            (b',', None) => {
                self.is_key = self.open.last() == Some(&b'{');
                if self.open.len() == 1 {
                    self.member_start = self.out.len();
                }
                self.skipped = (self.out.len() - self.member_start > MEMBER_BYTES).then_some(0);
            }
            (b':', None) => self.is_key = false,
            _ => {}
        }
        self.out.extend(self.skipped.is_none().then_some(byte));
    }

    /// A string that is too long is emptied, since a cut could fall inside an escape.
    fn in_string(&mut self, byte: u8, room: usize) {
        let ends = byte == b'"' && !self.is_escaped;
        self.is_escaped = byte == b'\\' && !self.is_escaped;
        self.string = (!ends).then_some(room.saturating_sub(1));
        match room {
            _ if self.skipped.is_some() => {}
            _ if ends => self.out.push(byte),
            0 => {}
            1 => self.out.truncate(self.out.len() + 1 - if self.is_key { KEY_BYTES } else { STRING_BYTES }),
            _ => self.out.push(byte),
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn abridged(text: &str) -> Value {
        serde_json::from_slice(&abridge(text.as_bytes()).unwrap()).unwrap()
    }

    #[test]
    fn what_is_small_stays_and_what_follows_a_large_member_is_still_there() {
        let small = json!({"a": [1, {"b\"": "c\\"}, []], "d": null});
        assert_eq!(abridged(&format!("{small:#}")), small);
        let deep = format!("{}\"]}}\"{}", "[".repeat(500), "]".repeat(500));
        let (long, many) = (json!("\\\"é".repeat(STRING_BYTES)), json!(vec![[1, 2]; MEMBER_BYTES]));
        let long_key = json!({"k".repeat(1000): 1});
        for large in [deep, long.to_string(), many.to_string(), long_key.to_string()] {
            let seen = abridged(&format!(r#"{{"first":1,"large":{{"in":{large}}},"last":"z"}}"#));
            assert_eq!((&seen["first"], &seen["last"]), (&json!(1), &json!("z")));
            assert!(seen["large"]["in"].to_string().len() < large.len() / 2);
        }
    }
}
