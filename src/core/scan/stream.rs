//! Text that arrives a few lines at a time, such as a server's stderr.

use super::words::is_base64_byte;
use super::{Scanner, pem};

/// What must be remembered between pieces: only a private key spans lines.
#[derive(Default)]
pub struct Stream {
    inside_key: bool,
}

impl Scanner {
    /// As [`Scanner::redact_text`], for the next whole lines of a stream.
    pub fn redact_lines(&self, stream: &mut Stream, lines: &str) -> String {
        let (mut out, mut rest) = (String::new(), lines);
        for line in lines.split_inclusive('\n').take_while(|_| stream.inside_key) {
            let last_word = line.split_whitespace().next_back().unwrap_or_default();
            if !last_word.is_empty() && last_word.bytes().all(|byte| is_base64_byte(byte) || byte == b'=') {
                out.push_str(&line.replace(last_word, &self.key.mask(pem::RULE, last_word.as_bytes())));
            } else if last_word.is_empty() || line.contains("Proc-Type:") || line.contains("DEK-Info:") {
                out.push_str(&self.redact_text(line));
            } else {
                break;
            }
            rest = rest.split_at(line.len()).1;
        }
        if !rest.is_empty() {
            let last_armour = rest.rsplit_once("-----BEGIN").map(|(_, after)| after);
            stream.inside_key =
                last_armour.is_some_and(|after| after.contains("PRIVATE KEY") && !after.contains("-----END"));
        }
        out + &self.redact_text(rest)
    }
}
