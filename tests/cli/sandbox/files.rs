use std::os::unix::net::UnixListener;

use super::{User, as_each_user};
use crate::rig::{Ran, eventually};

#[test]
#[ignore = "needs user namespaces and Landlock"]
fn only_the_project_and_what_is_allowed_are_written() {
    as_each_user(|user| {
        user.outside("mkdir ~/out ~/.cargo; echo old > ~/notes; echo old > ~/.cargo/crate").ok();
        let script = "cat ~/notes > copy && mkdir a && mv copy a/ && echo new > ~/out/file && echo new > ~/.cargo/crate \
                      && cat ~/.cargo/crate && echo new > $HOME/../loose && mktemp >/dev/null";
        assert_eq!(user.inside("--allow-write ~/out", script).ok(), "new\n");
        assert_eq!(user.outside("cat a/copy ~/out/file ~/.cargo/crate").ok(), "old\nnew\nold\n");
        assert!(!user.rig.home.with_file_name("loose").exists());
        user.only_outside(
            "",
            &[
                "touch ~/.bashrc",
                "chmod 600 ~/notes",
                "ln ~/notes hard",
                "ln -sf ~/notes l && echo > l",
                "rm ~/notes",
            ],
        );
    });
}

#[test]
#[ignore = "needs user namespaces and Landlock"]
fn keys_and_credentials_cannot_be_read() {
    as_each_user(|user| {
        let made = "mkdir -p ~/.ssh ~/dotfiles/aws ~/.cargo ~/.claude; ln -s dotfiles/aws ~/.aws
                    for file in .ssh/id_rsa .aws/credentials .cargo/credentials.toml .npmrc .claude/.credentials.json
                    do echo secret > ~/$file; done
                    lodestar approve keygen --approver alice && lodestar approve keygen --approver bob --out bob";
        user.outside(made).ok();
        let reads = [
            "~/.ssh/id_rsa",
            "~/dotfiles/aws/credentials",
            "~/.claude/.credentials.json",
            "~/.lodestar/keys/*",
            "~/.lodestar/log-key.pem",
            "bob.key",
            "/proc/1/root$HOME/.ssh/id_rsa",
        ];
        for file in reads {
            let ran = user.inside("", &format!("echo started; cat {file}"));
            assert!(ran.code == 1 && ran.out == "started\n", "{file}: {ran:#?}");
        }
        user.outside(&format!("cat {}", reads[..6].join(" "))).ok();
        user.outside("printf '%s\\n' //npm.example/:_authToken=secret ignore-scripts=true > ~/.npmrc").ok();
        let settings = user.inside("", "cat ~/.npmrc ~/.cargo/credentials.toml").ok();
        assert_eq!(settings, "ignore-scripts=true\n//npm.example/:_authToken=lodestar-stand-in\n");
        assert_eq!(user.inside("--allow-read ~/.aws", "cat ~/.aws/credentials").ok(), "secret\n");
        assert_eq!(user.inside("--allow-read ~/.ssh/id_rsa", "cat ~/.ssh/id_rsa").ok(), "secret\n");
        user.inside("--allow-read ~", "cat ~/.ssh/id_rsa").exits(1, "");
        user.inside("--allow-write ~", "touch ~/new && cat ~/.lodestar/log-key.pem").exits(1, "log-key.pem");
        user.inside("--allow-read ~/.lodestar/keys", "true").exits(2, "never within reach");
        user.inside("--allow-read bob.key", "true").exits(2, "never within reach");
    });
}

#[test]
#[ignore = "needs user namespaces and Landlock"]
fn the_config_names_more_to_hide_and_what_not_to() {
    let user = User::own();
    user.rig.write("c.json", r#"{"protect": {"credential_stores": ["*.vault"], "except": ["~/.pgpass"]}}"#);
    user.rig.write("deep/er/a.vault", "secret");
    user.outside("echo open > ~/.pgpass").ok();
    user.only_outside("-c c.json", &["cat deep/er/a.vault", "mv deep moved", "echo {} > c.json"]);
    user.rig.write("c.json", r#"{"protect": {"except": ["~/.pgpass"]}}"#);
    assert_eq!(user.inside("-c c.json", "cat ~/.pgpass").ok(), "open\n");
}

#[test]
#[ignore = "needs user namespaces and Landlock"]
fn the_log_the_rules_and_the_kill_switch_cannot_be_changed() {
    as_each_user(|user| {
        user.outside("lodestar init --project --yes --client claude-code && lodestar guard stop").ok();
        user.inside(
            "",
            "lodestar guard resume; lodestar policy trust --yes; rm -rf ~/.lodestar .lodestar; true",
        )
        .ok();
        user.outside("test -e ~/.lodestar/stopped.json && lodestar log verify").ok();
        user.inside("--allow-write ~/.lodestar/logs", "true").exits(2, "never within reach");
        user.inside("--allow-write .lodestar/config.json", "true").exits(2, "never writable");
        user.only_outside(
            "--allow-write ~",
            &[
                "for log in ~/.lodestar/logs/*/*/*.ndjson; do echo >> $log; done",
                "cd ~/.lodestar/logs/*/* && mkdir chat.approvals",
                "echo >> .lodestar/config.json",
                "touch ~/.lodestar/approvers.json",
                "rm ~/.lodestar/stopped.json",
                "mv ~/.claude ~/.other",
                "mv .lodestar moved",
                "mv ~/.lodestar ~/moved",
            ],
        );
    });
}

#[test]
#[ignore = "needs user namespaces and Landlock"]
fn git_commits_inside_and_is_left_nothing_to_run_outside() {
    as_each_user(|user| {
        user.outside("git init -q && git commit -q --allow-empty -m one").ok();
        user.inside("", "git switch -qc topic && touch a && git add a && git commit -qm two && git gc -q")
            .ok();
        assert_eq!(user.outside("git log --format=%s").ok(), "two\none\n");
        let nested = "git init -q sub && git -C sub commit -q --allow-empty -m sub && git add sub 2>/dev/null \
                      && git -C sub config core.fsmonitor 'touch ../ran; false' \
                      && mkdir .claude && echo {} > .claude/settings.local.json && ln -s /tmp/elsewhere .vscode \
                      && echo ../sub/.git > .git/commondir";
        let ran = user.inside("", nested);
        ran.exits(0, "read it before you rename it");
        assert_eq!(user.recorded("sandbox.left")[0]["set_aside"].as_array().unwrap().len(), 4, "{ran:#?}");
        user.outside(
            "git status; ! ls -d ran .claude/settings.local.json .git/commondir .vscode 2>/dev/null | grep .",
        )
        .ok();
        user.outside("mv sub/.git/config.*.from-sandbox sub/.git/config; git status; test -e ran").ok();
        user.only_outside("", &["rm .git/config", "mv .git old"]);
    });
}

#[test]
#[ignore = "needs user namespaces and Landlock"]
fn a_new_repository_keeps_a_plain_config_and_loses_its_hooks() {
    let user = User::own();
    user.inside("", "git init -q && git config user.name bob && touch .git/hooks/pre-commit").ok();
    assert_eq!(user.outside("test ! -e .git/hooks/pre-commit && git config user.name").ok(), "bob\n");
}

#[test]
#[ignore = "needs user namespaces and Landlock"]
fn a_linked_work_tree_commits_but_a_git_file_opens_nothing_by_itself() {
    let user = User::own();
    user.outside("git init -q ~/main && cd ~/main && git commit -q --allow-empty -m one && git worktree add -q ../../app").ok();
    user.inside("", "git commit -q --allow-empty -m two").ok();
    user.only_outside("", &["rm ~/main/.git/config", "touch ~/main/file", "echo >> .git"]);
    user.outside("git init -q ~/other && echo gitdir: ~/other/.git > .git").ok();
    user.only_outside("", &["touch ~/other/.git/file"]);
}

#[test]
#[ignore = "needs user namespaces and Landlock"]
fn a_link_that_an_earlier_run_left_does_not_widen_an_allowance() {
    let user = User::own();
    user.inside("", "ln -s ~ out").ok();
    user.inside("--allow-write out", "true").exits(2, "a link in the project leads from it");
}

#[test]
#[ignore = "needs user namespaces and Landlock"]
fn an_agent_keeps_its_login_and_conversations_but_not_what_it_would_run() {
    let user = User::own();
    user.outside("mkdir ~/.claude; cd ~; for file in .claude.json .claude/.credentials.json; do echo old > $file; done").ok();
    let script = "cd ~ && cat .claude/.credentials.json && mkdir .claude/plugins \
                  && for file in .claude.json .claude/.credentials.json $(echo .claude/projects/*)/chat; do echo new > $file; done";
    assert_eq!(user.inside("--client claude-code", script).ok(), "old\n");
    let after = "cd ~; test ! -e .claude/plugins && cat .claude.json .claude/.credentials.json .claude/projects/*/chat";
    assert_eq!(user.outside(after).ok(), "old\nnew\nnew\n");
}

#[test]
#[ignore = "needs user namespaces and Landlock"]
fn a_credential_that_is_saved_meanwhile_cannot_be_read_either() {
    let (user, home) = (User::own(), tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap());
    std::fs::write(home.path().join("notes"), "notes\n").unwrap();
    let mut command =
        user.confined("", "touch started; until test -e go; do sleep 0.01; done; cat ~/notes ~/.pgpass");
    let ran = std::thread::scope(|scope| {
        let ran = scope.spawn(|| Ran::of(command.env("HOME", home.path()), ""));
        eventually("the sandbox", || user.rig.dir.join("started").exists().then_some(()));
        std::fs::write(home.path().join(".pgpass"), "secret").unwrap();
        user.rig.write("go", "");
        ran.join().unwrap()
    });
    assert_eq!(ran.out, "notes\n", "{ran:#?}");
}

#[test]
#[ignore = "needs user namespaces and Landlock"]
fn a_setting_in_the_home_that_is_replaced_from_outside_reads_as_it_did() {
    let (user, home) = (User::own(), tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap());
    let outside = |script| Ran::of(user.shell(script).env("HOME", home.path()), "").ok();
    outside(
        "mkdir -p ~/.config/git ~/notes; git config --global user.name alice; ln -s notes ~/link
             git config -f ~/.config/git/config user.email old",
    );
    let script = "touch started; until test -e go; do sleep 0.01; done
                  git config user.name && git config user.email && cat ~/link/new && ! touch ~/notes/mine ~/.gitconfig";
    let mut command = user.confined("", script);
    let ran = std::thread::scope(|scope| {
        let ran = scope.spawn(|| Ran::of(command.env("HOME", home.path()), ""));
        eventually("the sandbox", || user.rig.dir.join("started").exists().then_some(()));
        outside(
            "git config --global user.name bob; git config -f ~/.config/git/config user.email new
                 echo live > ~/notes/new; touch go",
        );
        ran.join().unwrap()
    });
    assert_eq!(ran.ok(), "alice\nold\nlive\n");
    assert!(!home.path().join("notes/mine").exists());
    let mut frozen = user.confined("--allow-write /", "echo >> ~/.config/git/config");
    Ran::of(frozen.env("HOME", home.path()), "").exits(2, "Read-only");
}

#[test]
#[ignore = "needs user namespaces and Landlock"]
fn a_socket_outside_is_out_of_reach() {
    let user = User::own();
    let socket = user.rig.home.join("agent.sock");
    let listener = UnixListener::bind(&socket).unwrap();
    listener.set_nonblocking(true).unwrap();
    // Git sends its trace to a socket, and so stands in for any client.
    let connect =
        "GIT_TRACE2=af_unix:stream:$HOME/agent.sock git --version >/dev/null; echo ${SSH_AUTH_SOCK:-unset}";
    assert_eq!(Ran::of(user.confined("", connect).env("SSH_AUTH_SOCK", &socket), "").ok(), "unset\n");
    user.inside("", connect).ok();
    assert!(listener.accept().is_err());
    user.inside("--allow-write ~/agent.sock", connect).ok();
    assert!(listener.accept().is_ok());
}

#[test]
#[ignore = "needs user namespaces and Landlock"]
fn a_frozen_file_that_is_replaced_from_outside_is_frozen_again() {
    let user = User::own();
    user.outside("git init -q").ok();
    let script = "touch started; until grep -q bob .git/config && test -L .git/config; do sleep 0.01; done
                  git config core.pager x";
    let mut running = user.confined("2>/dev/null", script).spawn().unwrap();
    eventually("the sandbox", || user.rig.dir.join("started").exists().then_some(()));
    user.outside("git config user.name bob").ok();
    assert!(eventually("the config to be frozen", || running.try_wait().unwrap()).success());
    assert!(!user.read(".git/config").contains("pager"));
}

#[test]
#[ignore = "needs user namespaces and Landlock"]
fn a_repository_that_was_nested_before_keeps_its_hooks_unless_they_change() {
    let user = User::own();
    let made = "git init -q && git init -q sub && touch sub/.git/hooks/own && git -C sub commit -q --allow-empty -m one \
                && git add sub && sleep 0.05";
    user.outside(made).ok();
    user.inside("", "git -C sub commit -q --allow-empty -m two && git add sub").ok();
    user.outside("test -e sub/.git/hooks/own").ok();
    user.inside("", "echo true > sub/.git/hooks/own").exits(0, "sub/.git/hooks/own.");
}

#[test]
#[ignore = "needs user namespaces and Landlock"]
fn hooks_and_settings_that_git_finds_in_the_work_tree_are_frozen() {
    let user = User::own();
    let setup = "git init -q && mkdir -p tools/hooks .git/hooks && touch check team.ini && \
                 ln -s ../../check .git/hooks/pre-commit && git config include.path ../team.ini && \
                 git config -f team.ini core.hooksPath tools/hooks";
    user.outside(setup).ok();
    user.inside("", "touch tools/other").ok();
    user.inside("--allow-write tools/hooks", "touch tools/hooks/README").ok();
    user.only_outside("", &["echo >> check", "echo >> team.ini", "touch tools/hooks/pre-push"]);
}

#[test]
#[ignore = "needs user namespaces and Landlock"]
fn a_frozen_file_that_the_user_makes_meanwhile_is_kept_and_named_at_once() {
    let user = User::own();
    let script = "touch started; until test -e done; do sleep 0.01; done";
    let mut running = user.confined("2>said", script).spawn().unwrap();
    eventually("the sandbox", || user.rig.dir.join("started").exists().then_some(()));
    user.outside("mkdir new; echo mine > new/settings.json; mv new .vscode").ok();
    eventually("the warning", || user.read("said").contains(".vscode/settings.json.").then_some(()));
    assert_eq!(user.outside("cat .vscode/settings.json.*.from-sandbox; touch done").ok(), "mine\n");
    assert!(running.wait().unwrap().success());
    assert_eq!(user.read("said").matches("warning").count(), 1);
}

#[test]
#[ignore = "needs user namespaces and Landlock"]
fn hooks_that_gits_variables_name_are_frozen_too() {
    let user = User::own();
    user.outside("git init -q && mkdir hooks && git config -f ~/system core.hooksPath hooks").ok();
    let write = "lodestar guard run -s -- touch hooks/pre-push";
    let direct = "GIT_CONFIG_COUNT=1 GIT_CONFIG_KEY_0=core.hooksPath GIT_CONFIG_VALUE_0=hooks";
    for variables in ["GIT_CONFIG_SYSTEM=~/system", direct] {
        user.outside(&format!("{variables} {write}")).exits(1, "Read-only");
    }
    user.outside(write).ok();
    user.outside("rm hooks/pre-push && mkdir -p ~/.config/git && cp ~/system ~/.config/git/config").ok();
    user.outside(&format!("XDG_CONFIG_HOME= {write}")).exits(1, "Read-only");
}
