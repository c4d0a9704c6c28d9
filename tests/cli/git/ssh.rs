//! A real `sshd`, which the user reaches by an alias and a key that only their own config names.

use std::net::TcpListener;
use std::os::fd::OwnedFd;
use std::process::{Command, Stdio};

use serde_json::json;

use super::{Desk, pushes};

/// `ssh` finds its config through the account and not through `HOME`, so it is told where the test's is.
const KEYS: &str = r#"
    mkdir ~/.ssh $SERVED/bin; ssh-keygen -q -t ed25519 -N '' -f ~/.ssh/id; ssh-keygen -q -t ed25519 -N '' -f $SERVED/host
    cp ~/.ssh/id.pub $SERVED/authorized; echo "[127.0.0.1]:$PORT $(cat $SERVED/host.pub)" > ~/.ssh/known
    printf '%s\n' 'Host forge' 'HostName 127.0.0.1' "Port $PORT" 'Host *' "IdentityFile $HOME/.ssh/id" 'IdentitiesOnly yes' \
        'IdentityAgent none' "UserKnownHostsFile $HOME/.ssh/known" 'KexAlgorithms curve25519-sha256' > ~/.ssh/config
    printf '%s\n' "HostKey $SERVED/host" "AuthorizedKeysFile $SERVED/authorized" 'StrictModes no' 'UsePAM no' \
        'AcceptEnv GIT_PROTOCOL' "SetEnv HOME=$SERVED PATH=$SERVED/bin:/usr/bin:/bin" > $SERVED/sshd
    git config --global core.sshCommand "ssh -F $HOME/.ssh/config"; git remote add origin forge:$SERVED/app.git
    [ "$(id -u)" != 0 ] || mkdir -p /run/sshd"#;

pub fn desk() -> Desk {
    let (desk, listener) = (Desk::new(), TcpListener::bind("127.0.0.1:0").unwrap());
    desk.outside(&format!("PORT={}; {KEYS}", listener.local_addr().unwrap().port())).ok();
    let config = desk.served.join("sshd");
    std::thread::spawn(move || {
        for client in listener.incoming().map(|client| OwnedFd::from(client.unwrap())) {
            let mut sshd = Command::new("/usr/sbin/sshd");
            sshd.args(["-i", "-e", "-f"]).arg(&config).stderr(Stdio::null());
            let mut sshd = sshd.stdin(client.try_clone().unwrap()).stdout(client).spawn().unwrap();
            std::thread::spawn(move || sshd.wait());
        }
    });
    desk
}

#[test]
#[ignore = "needs sshd and the sandbox: run .ci/debian"]
fn a_hidden_push_waits_for_its_signature() {
    pushes::a_hidden_push_waits_for_its_signature(&desk());
}

#[test]
#[ignore = "needs sshd and the sandbox: run .ci/debian"]
fn each_kind_of_change_is_named() {
    pushes::each_kind_of_change_is_named(&desk());
}

#[test]
#[ignore = "needs sshd and the sandbox: run .ci/debian"]
fn the_project_and_its_submodules_are_read_with_no_key_inside() {
    let desk = desk();
    desk.outside("git submodule -q add ../other.git lib; git commit -qm Lib; git push -q origin main; git submodule -q deinit lib; rm -rf .git/modules").ok();
    let script = "! cat ~/.ssh/id; env -i HOME=$HOME git clone -q --recursive forge:$SERVED/app.git /tmp/c; cat /tmp/c/lib/a.txt";
    desk.inside(script).exits(0, "9");
    let reads = desk.recorded("action.decided").into_iter().filter(|call| call["tool"] == "effect.read");
    assert_eq!(reads.count(), 2);
    desk.outside("lodestar guard run -s --network none git fetch").exits(128, "Lodestar stopped");
    desk.outside("lodestar guard stop").ok();
    desk.inside("git fetch").exits(128, "kill_switch");
}

#[test]
#[ignore = "needs sshd and the sandbox: run .ci/debian"]
fn a_client_that_blanks_the_users_ssh_for_its_commands_stops_no_fetch() {
    let blanked = "GIT_CONFIG_COUNT=1 GIT_CONFIG_KEY_0=core.sshCommand GIT_CONFIG_VALUE_0= SSH_ASKPASS=";
    desk()
        .outside(&format!("{blanked} lodestar guard run -s git ls-remote origin"))
        .exits(0, "refs/heads/main");
}

#[test]
#[ignore = "needs sshd and the sandbox: run .ci/debian"]
fn another_repository_is_read_only_on_a_signature() {
    let (desk, clone) = (desk(), "git clone -q forge:$SERVED/other.git other; git -C other fetch -q");
    let held = desk.held(clone);
    assert_eq!(held.request["tool"], "effect.borrow");
    desk.answer(held, "deny").exits(128, "alice denied it");
    assert!(!desk.rig.dir.join("other/a.txt").exists());
    desk.answer(desk.held(clone), "grant").ok();
    assert!(desk.rig.dir.join("other/a.txt").exists());
}

#[test]
#[ignore = "needs sshd and the sandbox: run .ci/debian"]
fn nothing_that_the_sandbox_or_the_project_says_runs_outside() {
    let desk = desk();
    desk.configure(json!({"approval_timeout_ms": 0}));
    desk.outside("git config core.sshCommand \"ssh -o 'ProxyCommand=touch $SERVED/ran'\"").ok();
    desk.inside("git fetch").ok();
    desk.inside("git ls-remote \"forge:a';touch $SERVED/ran'\"")
        .exits(128, "the repository's path is malformed");
    desk.inside("ssh -l -x forge git-upload-pack a").exits(128, "the user's name is malformed");
    assert!(!desk.served.join("ran").exists());
    desk.outside("git fetch").exits(128, "");
    assert!(desk.served.join("ran").exists());
}

#[test]
#[ignore = "needs sshd and the sandbox: run .ci/debian"]
fn a_question_from_ssh_is_an_error_and_not_a_wait() {
    let desk = desk();
    desk.outside("ssh-keygen -q -p -N a-made-up-passphrase -f ~/.ssh/id").ok();
    desk.inside("git fetch").exits(128, "Permission denied");
    desk.outside("rm ~/.ssh/known").ok();
    desk.inside("git fetch").exits(128, "Host key verification failed");
}
