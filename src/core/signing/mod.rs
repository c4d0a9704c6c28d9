//! Ed25519 keys, and the one signature envelope.

mod envelope;
mod keys;

pub use envelope::{BadSignature, Signature, Signed, Signer, Statement};
pub use keys::{KeyError, PrivateKey, PublicKey};
