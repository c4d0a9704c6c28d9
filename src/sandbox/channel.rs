//! Messages between processes: a length, JSON, and perhaps some open files.

use std::io::{self, IoSlice, IoSliceMut, Read as _, Write as _};
use std::mem::MaybeUninit;
use std::os::fd::{BorrowedFd, OwnedFd};
use std::os::unix::net::UnixStream;

use rustix::io::retry_on_intr;
use rustix::net::{
    RecvAncillaryBuffer, RecvAncillaryMessage, SendAncillaryBuffer, SendAncillaryMessage, SendFlags, recvmsg,
    sendmsg,
};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::core::util::json::MAX_BYTES;

pub(super) const MAX_FILES: usize = 64;
/// Room for a hook's reply that quotes the largest result.
const MAX_MESSAGE: usize = 4 * MAX_BYTES;

pub fn send(stream: &UnixStream, message: &impl Serialize, files: &[BorrowedFd]) -> io::Result<()> {
    send_bytes(stream, &serde_json::to_vec(message)?, files)
}

pub(super) fn send_bytes(mut stream: &UnixStream, text: &[u8], files: &[BorrowedFd]) -> io::Result<()> {
    let length = u32::try_from(text.len()).map_err(io::Error::other)?.to_le_bytes();
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(MAX_FILES))];
    let mut attached = SendAncillaryBuffer::new(&mut space);
    if !files.is_empty() && !attached.push(SendAncillaryMessage::ScmRights(files)) {
        return Err(io::Error::other("too many files for one message"));
    }
    let parts = [IoSlice::new(&length), IoSlice::new(text)];
    let sent = retry_on_intr(|| sendmsg(stream, &parts, &mut attached, SendFlags::empty()))?;
    stream.write_all(length.get(sent..).unwrap_or_default())?;
    stream.write_all(text.get(sent.saturating_sub(length.len())..).unwrap_or_default())
}

/// Fails with `UnexpectedEof` once the other end has closed.
pub fn receive<T: DeserializeOwned>(stream: &UnixStream) -> io::Result<(T, Vec<OwnedFd>)> {
    let (text, files) = receive_bytes(stream)?;
    Ok((serde_json::from_slice(&text)?, files))
}

pub(super) fn receive_bytes(mut stream: &UnixStream) -> io::Result<(Vec<u8>, Vec<OwnedFd>)> {
    let mut length = [0; 4];
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(MAX_FILES))];
    let mut attached = RecvAncillaryBuffer::new(&mut space);
    let flags = super::system::RECEIVING;
    let read = retry_on_intr(|| recvmsg(stream, &mut [IoSliceMut::new(&mut length)], &mut attached, flags))?;
    let mut files = Vec::new();
    for message in attached.drain() {
        if let RecvAncillaryMessage::ScmRights(sent) = message {
            files.extend(sent);
        }
    }
    stream.read_exact(length.get_mut(read.bytes..).unwrap_or_default())?;
    let length = u32::from_le_bytes(length) as usize;
    if length > MAX_MESSAGE {
        return Err(io::Error::other(format!("a message is past the limit of {} MiB", MAX_MESSAGE >> 20)));
    }
    let mut text = Vec::with_capacity(length.min(1 << 20));
    let is_whole = stream.take(length as u64).read_to_end(&mut text)? == length;
    if is_whole { Ok((text, files)) } else { Err(io::ErrorKind::UnexpectedEof.into()) }
}
