//! What tools find inside: their settings, their caches, and nobody's secrets.

use std::os::unix::net::UnixListener;

use super::{User, as_each_user};
use crate::rig::{Ran, eventually};

#[test]
#[ignore = "needs user namespaces and Landlock"]
fn a_cache_lasts_for_its_project_alone_until_it_is_cleared() {
    as_each_user(|user| {
        user.outside("mkdir ~/.cargo ~/other; echo mine > ~/.cargo/old").ok();
        user.inside("", "echo a > ~/.cargo/new && mkdir ~/go/pkg/sumdb && echo b > ~/go/pkg/sumdb/new && chmod 500 ~/go/pkg/sumdb").ok();
        let read = "cat ~/.cargo/old ~/.cargo/new ~/go/pkg/sumdb/new";
        assert_eq!(user.inside("", read).ok(), "mine\na\nb\n");
        assert_eq!(user.outside("ls ~/.lodestar/caches/*/spent").ok(), "");
        assert_eq!(user.outside(&format!("{read}; test ! -e ~/go")).ok(), "mine\n");
        assert_eq!(user.outside(&format!("cd ~/other; lodestar guard run -s -- {read}")).out, "mine\n");

        let mut first = user
            .confined(
                "",
                "touch started; until test -e done; do sleep 0.01; done; ! test -s ~/.cargo/credentials.toml",
            )
            .spawn()
            .unwrap();
        eventually("the sandbox", || user.rig.dir.join("started").exists().then_some(()));
        user.inside("", "echo c > ~/.cargo/second").ok();
        assert!(user.outside("lodestar guard caches --clear").ok().contains("a running sandbox is using"));
        user.outside("echo secret > ~/.cargo/credentials.toml; touch done").ok();
        assert!(first.wait().unwrap().success());
        user.outside("lodestar guard caches --clear").ok();
        assert_eq!(user.inside("", read).out, "mine\n");
    });
}

#[test]
#[ignore = "needs user namespaces and Landlock"]
fn settings_are_shown_without_their_logins_and_clients_files_not_at_all() {
    let user = User::own();
    let own = user.rig.dir.to_str().unwrap().replace(|c: char| !c.is_ascii_alphanumeric(), "-");
    let files = format!(
        r#"cd ~; mkdir -p .config/pip .cargo .claude/projects/{own} .claude/projects/other .claude/shell-snapshots .codex/sessions
        printf '[global]\nindex-url = https://a:secret@pip.example/\n' > .config/pip/pip.conf
        printf '[registries.a]\ntoken = "secret"\nindex = "https://cargo.example/"\n' > .cargo/config.toml
        git config --global include.path more; git config -f more a.token secret; git config -f more user.name bob
        for file in .claude.json .claude/projects/other/chat .codex/sessions/chat; do echo secret > $file; done
        echo snapshot > .claude/shell-snapshots/a; echo result > .claude/projects/{own}/a"#
    );
    user.prepare().outside(&files).ok();
    user.rig.write("read", "cd ~; cat .config/pip/* .cargo/* .claude.json .claude/*/* .claude/projects/*/* .codex/*/*; git config --list");
    user.rig.write("own", format!("cat ~/.claude/projects/{own}/a"));
    let (inside, outside) = (user.runs("sh read; sh own").out, user.outside("sh read").out);
    assert_eq!((inside.matches("secret").count(), outside.matches("secret").count()), (0, 6), "{inside}");
    for kept in ["https://pip.example/", "https://cargo.example/", "user.name=bob", "snapshot", "result"] {
        assert!(inside.contains(kept), "{kept}: {inside}");
    }
}

#[test]
#[ignore = "needs user namespaces and Landlock"]
fn saved_settings_open_the_sandbox_once_they_are_accepted() {
    let user = User::own();
    user.outside("git init -q; mkdir ~/out").ok();
    user.rig.write(
        ".lodestar/config.json",
        r#"{"sandbox": {"allow_write": ["~/out", "~/missing"], "allow_env": ["API_*"]}}"#,
    );
    let run = || Ran::of(user.confined("", "echo $API_TOKEN; touch ~/out/a").env("API_TOKEN", "given"), "");
    assert_eq!((run().out.as_str(), run().code), ("\n", 1));
    user.outside("lodestar policy trust").ok();
    assert_eq!(run().ok(), "given\n");
}

#[test]
#[ignore = "needs user namespaces and Landlock"]
fn a_variable_that_leads_outside_works_or_is_refused_with_the_reason() {
    let user = User::own();
    user.outside("mkdir ~/.ssh").ok();
    let socket = user.rig.home.join(".ssh/agent.sock");
    let listener = UnixListener::bind(&socket).unwrap();
    listener.set_nonblocking(true).unwrap();
    for (flags, is_reached) in [("--allow-env '*'", false), ("--allow-env SSH_AUTH_SOCK", true)] {
        let mut connect = user.confined(flags, "GIT_TRACE2=af_unix:stream:$SSH_AUTH_SOCK git --version");
        Ran::of(connect.env("SSH_AUTH_SOCK", &socket), "").ok();
        assert_eq!(listener.accept().is_ok(), is_reached, "{flags}");
    }
    user.inside("--allow-env DISPLAY", "true").exits(2, "can type into your other windows");
}

#[test]
#[ignore = "needs user namespaces and Landlock"]
fn another_projects_dotenv_cannot_be_read_unless_it_is_named_or_linked() {
    let user = User::own();
    let script = "git init -q ~/far && mkdir ../near ../shared && (cd ~/far && lodestar init --client claude-code --yes >/dev/null && lodestar guard run -s true) &&
                  for file in .env ~/far/.env.local ../near/.env ../near/.env.example ../shared/.env.test; do echo A=1 > $file; done &&
                  ln -s ../shared/.env.test .";
    user.prepare().outside(script).ok();
    user.only_outside("", &["grep A= ~/far/.env.local"]);
    let (beside, read) = (
        user.rig.dir.join(".."),
        "cat .env .env.test ../near/.env.example; cat ../near/.env 2>&1 | grep -c A=",
    );
    user.rig.write("read", format!("{read}; true"));
    let inside = |more: &str| {
        user.outside(&format!("lodestar guard run -s --allow-read {} {more} sh read", beside.display())).ok()
    };
    assert_eq!(inside(""), "A=1\nA=1\nA=1\n0\n");
    assert_eq!(inside("--allow-read ../near/.env"), "A=1\nA=1\nA=1\n1\n");
}

#[test]
#[ignore = "needs user namespaces and Landlock"]
fn another_projects_logs_cannot_be_read() {
    let user = User::own();
    user.outside("git init -q ~/other && cd ~/other && lodestar guard run -s true").ok();
    user.only_outside("", &["cat ~/other/.lodestar/events/*/*.ndjson"]);
}

#[test]
#[ignore = "needs user namespaces and Landlock"]
fn a_shells_start_up_files_set_no_credential_inside() {
    let user = User::own();
    let files = "echo 'export GH_PAT=made-up-one EDITOR=ed; . ~/.more' > ~/.profile; echo 'export API_KEY=\"made-up-two\"' > ~/.more";
    user.prepare().outside(files).ok();
    user.rig.write(
        "read",
        "cat ~/.profile ~/.more | grep -c made-up; . ~/.profile; echo $EDITOR ${#GH_PAT} ${#API_KEY}",
    );
    assert_eq!(user.runs("sh read").ok(), "0\ned 0 0\n");
    assert_eq!(user.outside("sh read").ok(), "2\ned 11 11\n");
}

#[test]
#[ignore = "needs user namespaces and Landlock"]
fn a_file_that_a_shell_reads_stays_out_of_sight_if_it_was() {
    let (user, private) = (User::own(), tempfile::tempdir_in("/var/tmp").unwrap());
    let files = format!("{}/more ~/.ssh/more", private.path().display());
    let script = format!(
        "mkdir -p ~/.ssh; for file in {files}; do echo 'API_KEY=made-up-key OTHER=unnamed' > $file; echo \". $file\" >> ~/.profile; done"
    );
    user.prepare().outside(&script).ok();
    let read = format!("cat {files} | grep -c unnamed");
    assert_eq!((user.inside("", &read).out, user.outside(&read).out), ("0\n".into(), "2\n".into()));
}

#[test]
#[ignore = "needs user namespaces and Landlock"]
fn a_setting_is_passed_on_and_an_address_loses_only_its_login() {
    let user = User::own();
    let set = "AUTH_MODE=oidc SORT_KEY=name DB_PASSWORD_RO=word DATABASE_URL=postgres://app:word@localhost/app_test";
    let shown = "echo $AUTH_MODE $SORT_KEY $DB_PASSWORD_RO $DATABASE_URL";
    let ran = user.prepare().outside(&format!("{set} lodestar guard run -s -- sh -c '{shown}'"));
    assert_eq!(ran.ok(), "oidc name postgres://localhost/app_test\n");
}
