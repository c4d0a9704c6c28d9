//! A body that waits to be judged. It is in memory if it is small, and otherwise in a file with no name, so
//! what is sent is what was hashed.

use std::io::{self, Read, Seek as _, SeekFrom, Write};
use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering};

use sha2::{Digest as _, Sha256};
use tempfile::SpooledTempFile;

use crate::core::model::Digest;
use crate::core::util::files::At as _;

/// The largest file that GitHub takes in a release.
pub const MAX_BODY: u64 = 2 << 30;
pub const IN_MEMORY: u64 = 1 << 20;
/// For all the bodies that wait at once. A form is there twice while it is rewritten.
const MAX_WAITING: u64 = 3 * MAX_BODY;

static WAITING: AtomicU64 = AtomicU64::new(0);

pub struct Spool {
    file: SpooledTempFile,
    length: u64,
    hash: Sha256,
}

impl Spool {
    pub fn new() -> Self {
        Self { file: SpooledTempFile::new(IN_MEMORY as usize), length: 0, hash: Sha256::new() }
    }

    pub fn of(mut body: impl Read) -> io::Result<Self> {
        let mut spool = Self::new();
        io::copy(&mut body, &mut spool).map(|_| spool)
    }

    pub fn length(&self) -> u64 {
        self.length
    }

    pub fn digest(&self) -> Digest {
        self.hash.clone().into()
    }

    pub fn part(&mut self, range: Range<u64>) -> io::Result<io::Take<&mut SpooledTempFile>> {
        self.file.seek(SeekFrom::Start(range.start))?;
        Ok((&mut self.file).take(range.end.min(self.length).saturating_sub(range.start)))
    }

    pub fn bytes(&mut self, range: Range<u64>) -> io::Result<Vec<u8>> {
        let mut bytes = Vec::new();
        self.part(range)?.read_to_end(&mut bytes).map(|_| bytes)
    }

    /// To be read from its start.
    pub fn rewound(mut self) -> io::Result<Self> {
        self.file.rewind().map(|()| self)
    }
}

pub fn too_large() -> io::Error {
    io::Error::new(
        io::ErrorKind::FileTooLarge,
        format!("its body is over the limit of {} GiB", MAX_BODY >> 30),
    )
}

impl Write for Spool {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let more = bytes.len() as u64;
        self.length += more;
        if WAITING.fetch_add(more, Ordering::Relaxed) + more > MAX_WAITING {
            return Err(io::Error::other(format!("{} GiB of bodies are waiting already", MAX_WAITING >> 30)));
        }
        if self.length > MAX_BODY {
            return Err(too_large());
        }
        self.hash.update(bytes);
        let written = self.file.write_all(bytes).at("keep its body in", &std::env::temp_dir());
        written.map(|()| bytes.len()).map_err(io::Error::other)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Read for Spool {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.file.read(buffer)
    }
}

impl Drop for Spool {
    fn drop(&mut self) {
        WAITING.fetch_sub(self.length, Ordering::Relaxed);
    }
}
