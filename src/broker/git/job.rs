//! What a stand-in inside asks for. Any code inside can send the same, so each part is checked outside.

use std::ffi::OsString;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::core::util::remote::SshAddress;
use crate::core::util::words;

/// With it come the stand-in's three standard streams.
#[derive(Debug, Serialize, Deserialize)]
pub struct Job {
    pub task: Task,
    /// Where it runs.
    pub folder: PathBuf,
    /// Whether git asks for version 2 of its protocol.
    pub is_version_2: bool,
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub enum Task {
    Ssh(SshAddress, Service),
    Folder(OsString, Service),
    Sign { format: Format, key: String, payload: Vec<u8> },
    Verify { format: Format, check: Check, signature: Vec<u8>, payload: Vec<u8> },
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Service {
    Fetch,
    Push,
    LfsDownload,
    LfsUpload,
}

words!(
    /// Git's `gpg.format`.
    Format { OpenPgp = "openpgp", X509 = "x509", Ssh = "ssh" }
);

/// What git asks of `ssh-keygen`. The other formats have one question.
#[derive(Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Check {
    pub finds_signers: bool,
    /// With none, any key will do.
    pub signer: Option<String>,
    pub time: Option<u64>,
}

/// What the stand-in prints and exits with.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Ended {
    pub code: u8,
    pub output: Vec<u8>,
    pub errors: Vec<u8>,
}

impl Format {
    pub const ALL: [Self; 3] = [Self::OpenPgp, Self::X509, Self::Ssh];

    pub fn usual_program(self) -> &'static str {
        match self {
            Self::OpenPgp => "gpg",
            Self::X509 => "gpgsm",
            Self::Ssh => "ssh-keygen",
        }
    }
}
