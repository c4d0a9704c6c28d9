use std::os::unix::fs::PermissionsExt as _;

use ed25519_dalek::{Signer as _, SigningKey, VerifyingKey};
use ssh_key::public::{KeyData, SkEd25519};
use ssh_key::{HashAlg, SshSig};

use super::*;
use crate::core::model::Digest;

#[test]
fn a_saved_key_is_private_and_is_never_overwritten() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("new/alice.key");
    let key = PrivateKey::generate();
    key.save(&path, None).unwrap();
    assert_eq!(path.metadata().unwrap().permissions().mode() & 0o777, 0o600);
    assert!(PrivateKey::generate().save(&path, None).is_err());
    assert_eq!(PrivateKey::read(&path).unwrap().public(), key.public());
}

#[test]
fn a_key_with_a_passphrase_signs_only_once_it_is_unlocked() {
    let folder = tempfile::tempdir().unwrap();
    let (path, key) = (folder.path().join("alice.key"), PrivateKey::generate());
    key.save(&path, Some("open sesame")).unwrap();
    assert!(matches!(PrivateKey::read(&path), Err(KeyError::Locked(_))));
    let KeyFile::Locked(locked) = KeyFile::read(&path).unwrap() else { panic!("not locked") };
    assert!(matches!(locked.unlock("guess"), Err(KeyError::WrongPassphrase)));
    assert_eq!(locked.unlock("open sesame").unwrap().public(), key.public());
}

#[test]
fn a_pasted_public_key_may_have_windows_line_ends_spaces_and_blank_lines() {
    let key = PrivateKey::generate().public();
    let pasted = format!("\r\n{}\r\n", key.to_string().replace('\n', " \r\n  "));
    assert_eq!(PublicKey::try_from(pasted).unwrap(), key);
}

#[test]
fn a_key_that_anyone_could_sign_for_is_refused() {
    let mut identity = [0; 32];
    identity[0] = 1;
    let pem = PublicKey::from(VerifyingKey::from_bytes(&identity).unwrap()).to_string();
    assert!(matches!(PublicKey::try_from(pem), Err(KeyError::Weak)));
}

/// A token signs the hash of its application, its flags and counter, and the hash of the message.
#[test]
fn a_hardware_tokens_signature_verifies_in_lodestars_namespace_only() {
    let token = SigningKey::from_bytes(&[7; 32]);
    let data = KeyData::SkEd25519(SkEd25519::new(token.verifying_key().into(), "ssh:"));
    let pinned = PublicKey::try_from(ssh_key::PublicKey::from(data.clone()).to_openssh().unwrap()).unwrap();
    assert_eq!(PublicKey::try_from(pinned.to_string()).unwrap(), pinned);

    let sign = |namespace: &str| {
        let (message, touched) =
            (SshSig::signed_data(namespace, HashAlg::Sha512, b"hash").unwrap(), [1, 0, 0, 0, 9]);
        let signed = [&Digest::of("ssh:").bytes()[..], &touched, Digest::of(message).bytes()].concat();
        let bytes = [&token.sign(&signed).to_bytes()[..], &touched].concat();
        let signature = ssh_key::Signature::new(ssh_key::Algorithm::SkEd25519, bytes).unwrap();
        SshSig::new(data.clone(), namespace, HashAlg::Sha512, signature)
            .unwrap()
            .to_pem(ssh_key::LineEnding::LF)
            .unwrap()
            .into_bytes()
    };
    assert!(pinned.verify(Algorithm::SshSig, b"hash", &sign(ssh::NAMESPACE)).is_ok());
    assert!(pinned.verify(Algorithm::SshSig, b"other", &sign(ssh::NAMESPACE)).is_err());
    assert!(pinned.verify(Algorithm::SshSig, b"hash", &sign("git")).is_err());
}

#[test]
fn a_public_key_given_for_a_private_one_is_called_that() {
    let public = PrivateKey::generate().public().to_string();
    assert!(matches!(KeyFile::parse(&public, "alice.pub"), Err(KeyError::PublicHalf(_))));
}
