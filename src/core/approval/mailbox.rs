//! The folder in which `approve` leaves answers for a session's doors. Anyone who can write there
//! can leave anything, so nothing read from it is believed until it is verified.

use std::path::{Path, PathBuf};

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::signing::Signed;
use super::{Rejection, Resolution};
use crate::core::model::RequestId;
use crate::core::util::document::Document;
use crate::core::util::files::{self, FileError, OtherFormat};

/// The folder, within a mailbox, that has an empty file for each request whose grant was revoked.
const REVOKED: &str = "revoked";

pub struct Letter {
    pub path: PathBuf,
    pub content: Result<Signed<Resolution>, Rejection>,
}

impl Letter {
    /// The request that it claims to answer.
    pub fn request(&self) -> Option<RequestId> {
        match &self.content {
            Ok(signed) => Some(signed.body.subject.request.clone()),
            Err(_) => self.path.file_prefix()?.to_str()?.parse().ok(),
        }
    }
}

pub fn post(mailbox: &Path, signed: &Signed<Resolution>) -> Result<(), FileError> {
    post_as(mailbox, &signed.body.subject.request, signed)
}

pub fn read(mailbox: &Path) -> Result<Vec<Letter>, FileError> {
    Ok(read_as(mailbox)?.into_iter().map(|(path, content)| Letter { path, content }).collect())
}

/// Asks the door to close a request, so that no grant of it counts. That only tightens, so it is not signed.
pub fn revoke(mailbox: &Path, request: &RequestId) -> Result<(), FileError> {
    files::replace(&revocations(mailbox).join(request.as_str()), b"")
}

pub fn revocations(mailbox: &Path) -> PathBuf {
    mailbox.join(REVOKED)
}

/// The requests that are to be closed, each with the file that says so.
pub fn revoked(mailbox: &Path) -> Result<Vec<(RequestId, PathBuf)>, FileError> {
    let named = |path: PathBuf| Some((path.file_name()?.to_str()?.parse().ok()?, path));
    Ok(files::list(&revocations(mailbox))?
        .into_iter()
        .filter(|path| path.is_file())
        .filter_map(named)
        .collect())
}

pub fn is_revoked(mailbox: &Path, request: &RequestId) -> Result<bool, FileError> {
    Ok(revoked(mailbox)?.iter().any(|(other, _)| other == request))
}

/// Each answer gets a file of its own, so a forgery cannot displace a real one.
pub(super) fn post_as(folder: &Path, request: &RequestId, signed: &impl Serialize) -> Result<(), FileError> {
    files::write_json(&folder.join(format!("{request}.{:08x}.json", rand::random::<u32>())), signed)
}

type Opened<T> = (PathBuf, Result<Signed<T>, Rejection>);

pub(super) fn read_as<T: DeserializeOwned>(folder: &Path) -> Result<Vec<Opened<T>>, FileError> {
    let open = |path: PathBuf| {
        let content = Document::read(&path).map_err(|_| Rejection::Malformed).and_then(|file| {
            let why = || OtherFormat::of(file.text.as_bytes()).map_or(Rejection::Malformed, Rejection::Newer);
            file.parse_json().map_err(|_| why())
        });
        (path, content)
    };
    // Opening a named pipe would block the door. An empty file is one that is still being copied in.
    let is_letter = |path: &PathBuf| path.metadata().is_ok_and(|meta| meta.is_file() && meta.len() > 0);
    Ok(files::list(folder)?.into_iter().filter(is_letter).map(open).collect())
}
