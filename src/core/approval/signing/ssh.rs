//! Keys that never leave the SSH agent or a hardware token. OpenSSH signs; verifying needs nothing
//! installed.

use std::io::{self, Write as _};
use std::path::Path;
use std::process::{Command, Stdio};

use ssh_key::SshSig;

use super::KeyError;

/// Keeps a signature made for a commit or a login from counting here, and the other way round.
pub(super) const NAMESPACE: &str = "lodestar";

/// An armoured SSHSIG signature. OpenSSH asks for a PIN or a touch on the user's terminal by itself.
pub(super) fn sign(key_file: &Path, message: &[u8]) -> Result<Vec<u8>, KeyError> {
    let run = || -> io::Result<_> {
        let mut command = Command::new("ssh-keygen");
        command.args(["-q", "-Y", "sign", "-n", NAMESPACE, "-f"]).arg(key_file);
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
        child.stdin.take().map_or(Ok(()), |mut input| input.write_all(message))?;
        child.wait_with_output()
    };
    let output = run().map_err(|error| KeyError::Ssh(error.to_string()))?;
    if output.status.success() { Ok(output.stdout) } else { Err(KeyError::Ssh(output.status.to_string())) }
}

pub(super) fn verifies(key: &ssh_key::PublicKey, message: &[u8], armoured: &[u8]) -> bool {
    SshSig::from_pem(armoured).is_ok_and(|signature| key.verify(NAMESPACE, message, &signature).is_ok())
}
