//! Scanning what is sent, piece by piece, so that its size does not count in memory.

use crate::core::model::Digest;

/// How much of one piece is scanned again with the next. A private key is shorter.
const OVERLAP: usize = 16 << 10;

/// The rule and the digest of each secret in some bytes.
pub type Scan<'a> = &'a dyn Fn(&[u8]) -> Vec<(String, Digest)>;

/// The end of what has been scanned of one file.
#[derive(Default)]
pub struct Window(Vec<u8>);

impl Window {
    /// The secrets in the file's next piece. One that is near the end of the last may come again.
    pub fn scan(&mut self, piece: &[u8], scan: Scan) -> Vec<(String, Digest)> {
        self.0.drain(..self.0.len().saturating_sub(OVERLAP));
        self.0.extend(piece);
        scan(&self.0)
    }
}
