//! Ed25519 keys, passkeys, and the one signature envelope.

mod envelope;
mod passkey;
mod private;
mod public;
mod ssh;
#[cfg(test)]
mod tests;

pub use envelope::{Algorithm, BadSignature, Signature, Signed, Signer, Statement};
pub use passkey::{Assertion, Origin, Passkey};
pub use private::{KeyFile, PrivateKey};
pub use public::PublicKey;

use crate::core::util::document::DocumentError;
use crate::core::util::files::FileError;

#[derive(Debug, thiserror::Error)]
pub enum KeyError {
    #[error("{0} is not an Ed25519 key in PKCS#8 PEM or OpenSSH form; `lodestar approve keygen` makes one")]
    NotPrivate(String),
    #[error("{0} is the public half of a key; give the private half, whose file ends in .key")]
    PublicHalf(String),
    #[error(
        "this is not an Ed25519 public key; paste the whole text of the .pub file, in PEM or OpenSSH form"
    )]
    NotPublic,
    #[error(
        "this is an OpenSSH key of type {0}; use one made with `ssh-keygen -t ed25519` or `-t ed25519-sk`"
    )]
    OtherAlgorithm(String),
    #[error("this public key is weak: anyone could sign for it")]
    Weak,
    #[error("{0} needs its passphrase; run this at a terminal")]
    Locked(String),
    #[error("the passphrase is wrong")]
    WrongPassphrase,
    #[error(
        "ssh-keygen could not sign: {0}; check that OpenSSH is installed, and `ssh-add -l` lists the key"
    )]
    Ssh(String),
    #[error("this is not a P-256 or RSA passkey as `lodestar approve keygen --passkey` prints one")]
    NotPasskey,
    #[error("passkeys cannot be used at this address: {0}; give one like https://lodestar.example.com")]
    Origin(&'static str),
    #[error("the passkey was not enrolled: {0}")]
    NotEnrolled(BadSignature),
    #[error("the passkey did not sign: {0}")]
    Browser(String),
    #[error("the key could not be encoded")]
    Encoding,
    #[error(transparent)]
    Read(#[from] DocumentError),
    #[error(transparent)]
    Write(#[from] FileError),
}

/// A key's text without the blank lines and the spaces that pasting adds.
fn tidied(text: &str) -> String {
    text.lines().map(str::trim).filter(|line| !line.is_empty()).collect::<Vec<_>>().join("\n")
}
