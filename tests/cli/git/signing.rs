//! Signing with keys that are made for the test, and hidden from the sandbox as the user's are.

use super::Desk;

const SIGN: &str = "git commit -qm Signed --allow-empty; git tag -m One v1";
const VERIFY: &str = "git verify-tag v1; git log -1 --format='%G? %GS'";

fn with_ssh_key() -> Desk {
    let desk = Desk::new();
    desk.outside(
        r#"mkdir ~/.ssh; ssh-keygen -q -t ed25519 -N '' -f ~/.ssh/id; ssh-keygen -q -t ed25519 -N '' -f ~/.ssh/other
           echo "alice@example.com $(cat ~/.ssh/id.pub)" > ~/.ssh/signers
           keep() { git config --global "$@"; }; keep gpg.format ssh; keep user.signingKey '~/.ssh/id.pub'
           keep commit.gpgSign true; keep tag.gpgSign true; keep gpg.ssh.allowedSignersFile '~/.ssh/signers'"#,
    )
    .ok();
    desk
}

fn signs_and_verifies(desk: &Desk) {
    desk.inside(&format!("{SIGN}; {VERIFY}")).exits(0, "G ");
    let signed: Vec<_> = desk.recorded("action.decided").into_iter().map(|call| call.to_string()).collect();
    assert!(
        signed.len() == 2 && signed[0].contains("Signed") && signed[1].contains("the tag v1"),
        "{signed:?}"
    );
    assert!(desk.outside(VERIFY).ok().starts_with("G "));
    let forged = "git cat-file commit HEAD | sed s/Signed/Forged/ | git hash-object -t commit -w --stdin";
    desk.inside(&format!("git log -1 --format=%G? $({forged})")).exits(0, "B");
}

#[test]
#[ignore = "needs OpenSSH and the sandbox: run .ci/debian"]
fn commits_and_tags_are_signed_with_the_users_ssh_key() {
    signs_and_verifies(&with_ssh_key());
}

#[test]
#[ignore = "needs OpenSSH and the sandbox: run .ci/debian"]
fn a_key_that_only_the_agent_has_signs_too() {
    let desk = with_ssh_key();
    let script = r#"ssh-add -q ~/.ssh/id; rm ~/.ssh/id; commit='git commit -qm Signed --allow-empty'
        git config --global user.signingKey "key::$(cat ~/.ssh/id.pub)"; lodestar guard run -s $commit
        git config --global --unset user.signingKey; git config --global gpg.ssh.defaultKeyCommand 'ssh-add -L'
        lodestar guard run -s $commit; git log -2 --format=%G?"#;
    desk.rig.write("sign.sh", script);
    assert_eq!(desk.outside("ssh-agent sh -e sign.sh").ok(), "G\nG\n");
}

#[test]
#[ignore = "needs GnuPG and the sandbox: run .ci/debian"]
fn commits_and_tags_are_signed_with_the_users_gpg_key() {
    struct Agent(Desk);
    impl Drop for Agent {
        fn drop(&mut self) {
            self.0.outside("gpgconf --kill all");
        }
    }
    let Agent(desk) = &Agent(Desk::new());
    desk.outside(
        "gpg -q --batch --passphrase '' --quick-generate-key 'Alice <alice@example.com>' ed25519
         git config --global commit.gpgSign true; git config --global tag.gpgSign true",
    )
    .ok();
    signs_and_verifies(desk);
    desk.inside("echo text | $(git config gpg.openpgp.program) -bsau 'Alice <alice@example.com>'")
        .exits(128, "anything but a commit");
}

#[test]
#[ignore = "needs OpenSSH and the sandbox: run .ci/debian"]
fn nothing_else_is_signed_and_with_no_other_key_program_or_namespace() {
    let desk = with_ssh_key();
    desk.outside(
        "printf '#!/bin/sh\\ntouch $HOME/ran' > own; chmod +x own; git config gpg.ssh.program $PWD/own",
    )
    .ok();
    let sign = "$(git config gpg.ssh.program) -Y sign -n login -f ~/.ssh/id.pub text";
    desk.inside(&format!("echo anything > text; {sign}")).exits(128, "anything but a commit or a tag");
    desk.inside("git -c user.signingKey=$HOME/.ssh/other commit -m No --allow-empty")
        .exits(128, "any key but");
    assert!(!desk.rig.dir.join("text.sig").exists());
    desk.inside(&format!("git cat-file commit HEAD > text; {sign}")).ok();
    let check = |namespace| {
        desk.outside(&format!("ssh-keygen -Y check-novalidate -n {namespace} -s text.sig < text")).code
    };
    assert!(check("git") == 0 && check("login") != 0 && !desk.rig.home.join("ran").exists());
    // A key of the command's own needs nothing from outside.
    desk.inside("ssh-keygen -q -N '' -t ed25519 -f /tmp/k; git -c user.signingKey=/tmp/k commit -qm Own --allow-empty").ok();
    assert!(desk.recorded("action.decided").is_empty());
}
