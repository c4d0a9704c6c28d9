//! Carries the job of a stand-in for one of git's programs out of a sandbox, to the broker.

use std::os::fd::{BorrowedFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::{fmt, io};

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::Job;
use crate::sandbox::{self, BRIDGE_SOCKET};

type Serve = dyn Fn(&UnixStream, Value, Vec<OwnedFd>) -> io::Result<Value> + Send + Sync;

/// Is given the caller, its job and its streams, and returns the answer.
pub struct GitServer(pub Box<Serve>);

impl fmt::Debug for GitServer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("GitServer")
    }
}

/// Waits for the answer.
pub fn ask_git<Answer: DeserializeOwned>(job: &impl Serialize, streams: &[BorrowedFd]) -> io::Result<Answer> {
    let socket = UnixStream::connect(BRIDGE_SOCKET)?;
    sandbox::send(&socket, &Job::Git(serde_json::to_value(job)?), streams)?;
    Ok(sandbox::receive(&socket)?.0)
}
