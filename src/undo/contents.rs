//! The bytes of files, each kept once under its digest: small ones in the store's table, and large ones
//! as files beside it. What is read back is checked against its digest.

use std::fs::File;
use std::io::{self, Read, Write};
use std::path::PathBuf;

use sha2::{Digest as _, Sha256};

use super::tree::open_file;
use super::{Kind, Result, State, Store, UndoError};
use crate::core::model::Digest;
use crate::core::util::files::{self, At as _};

/// The folder of large contents, in the store's.
pub const FILES: &str = "files";
pub const SMALL: u64 = 256 << 10;
/// How much borrowed content is asked of git at a time.
const BATCH_BYTES: u64 = 64 << 20;

/// About what content of this size takes of the disk. A table's pages are half empty.
pub fn weight(size: u64) -> u64 {
    if size <= SMALL { 2 * size + 128 } else { size }
}

impl Store {
    pub(super) fn large_content(&self, digest: &Digest) -> PathBuf {
        self.tree.store.join(FILES).join(digest.to_string())
    }

    pub(super) fn has(&self, digest: &Digest, size: u64) -> Result<bool> {
        Ok(match size <= SMALL {
            true => self.small_content(digest, |_| ())?.is_some(),
            false => self.large_content(digest).exists(),
        })
    }

    /// Keeps bytes that Lodestar has made, as a file with this `mode`.
    pub(super) fn add_bytes(&mut self, bytes: &[u8], mode: u32) -> Result<State> {
        let (digest, size) = (Digest::of(bytes), bytes.len() as u64);
        if !self.has(&digest, size)? {
            self.add(digest, bytes.to_owned())?;
        }
        Ok(State { size, digest, ..State::bare(Kind::File, mode) })
    }

    pub(super) fn add(&mut self, digest: Digest, bytes: Vec<u8>) -> Result<()> {
        if bytes.len() as u64 > SMALL {
            return self.add_large(bytes.as_slice()).map(drop);
        }
        self.grown += weight(bytes.len() as u64);
        self.fresh.insert(digest, bytes);
        Ok(())
    }

    pub(super) fn add_large(&mut self, source: impl Read) -> Result<(Digest, u64)> {
        let folder = self.tree.store.join(FILES);
        files::create_folder(&folder)?;
        let mut staged = tempfile::NamedTempFile::new_in(&folder).at("write in", &folder)?;
        let (digest, size) = copy(source, &mut staged).at("write in", &folder)?;
        staged.as_file().sync_data().at("write in", &folder)?;
        staged.persist(self.large_content(&digest)).at("write in", &folder)?;
        (self.grown, self.has_new_files) = (self.grown + size, true);
        Ok((digest, size))
    }

    pub fn bytes(&self, state: &State) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        self.each_content(&[*state], |_, content| {
            content.write_to(&mut bytes).at("read", &self.tree.store).map_err(Into::into)
        })?;
        Ok(bytes)
    }

    /// Hands over the content of each state, in order and with its position.
    pub fn each_content(
        &self,
        states: &[State],
        mut take: impl FnMut(usize, Content) -> Result<()>,
    ) -> Result<()> {
        let mut borrowed = Vec::new().into_iter();
        for (at, state) in states.iter().enumerate() {
            let source: Box<dyn Read> = if state.blob.is_some() {
                if borrowed.len() == 0 {
                    let mut bytes = 0;
                    let next = states.iter().skip(at).filter_map(|it| Some((it.blob?, it.size)));
                    let batch = next.take_while(|(_, size)| {
                        let has_room = bytes < BATCH_BYTES;
                        bytes += size;
                        has_room
                    });
                    borrowed = self.borrowed(&batch.map(|(blob, _)| blob).collect::<Vec<_>>())?.into_iter();
                }
                Box::new(io::Cursor::new(borrowed.next().ok_or(UndoError::Lost)?))
            } else if let Some(bytes) = self.small_content(&state.digest, <[u8]>::to_vec)? {
                Box::new(io::Cursor::new(bytes))
            } else {
                let file: io::Result<File> = open_file(rustix::fs::CWD, &self.large_content(&state.digest));
                Box::new(file.map_err(|_| UndoError::Lost)?)
            };
            take(at, Content { state, source })?;
        }
        Ok(())
    }

    /// Only the `lodestar` command borrows, and only it restores.
    #[cfg(not(feature = "cli"))]
    fn borrowed(&self, _: &[[u8; 20]]) -> Result<Vec<Vec<u8>>> {
        Err(UndoError::Lost)
    }
}

pub struct Content<'a> {
    state: &'a State,
    source: Box<dyn Read>,
}

impl Content<'_> {
    /// Fails, after writing, if these are not the bytes that were kept.
    pub fn write_to(self, sink: impl Write) -> io::Result<()> {
        let (digest, size) = copy(self.source, sink)?;
        let is_whole =
            size == self.state.size && (digest == self.state.digest || self.state.kind == Kind::Object);
        if is_whole { Ok(()) } else { Err(io::Error::other(UndoError::Lost)) }
    }
}

/// The digest and size of what was copied.
pub fn copy(mut source: impl Read, mut sink: impl Write) -> io::Result<(Digest, u64)> {
    let (mut hasher, mut size, mut buffer) = (Sha256::new(), 0, Vec::new());
    while source.by_ref().take(SMALL).read_to_end(&mut buffer)? > 0 {
        hasher.update(&buffer);
        sink.write_all(&buffer)?;
        size += buffer.len() as u64;
        buffer.clear();
    }
    Ok((hasher.into(), size))
}
