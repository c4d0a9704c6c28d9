//! What a builder's files may and may not become.

use serde_json::json;

use super::{APPROVE, FIX, Site, text};

fn fails(site: &Site, cases: &[(&str, &str)]) {
    for (trick, words) in cases {
        let ran = site.build(&format!("{FIX}; {trick}"));
        assert!(ran.code == 1 && ran.err.contains(words), "{trick}: {ran:#?}");
        assert_eq!(site.shown()["used"]["calls"], 1, "{trick}");
    }
    assert_eq!(site.run("approve list --json").json(), json!([]));
}

#[test]
#[ignore = "needs user namespaces and Landlock"]
fn any_change_outside_the_scope_fails_the_task() {
    let same_size_and_time =
        "cp -p check.sh /tmp/old; sed s/3/0/ /tmp/old > check.sh; touch -r /tmp/old check.sh";
    fails(
        &Site::new(),
        &[
            ("echo x > other.txt", "outside the scope (src): other.txt"),
            ("mkdir src2; echo x > src2/a", "src2/a"),
            ("mkdir SRC; echo x > SRC/a.txt", "SRC/a.txt"),
            ("mv check.sh src/", "outside the scope (src): check.sh"),
            ("chmod +x check.sh", "check.sh"),
            (same_size_and_time, "check.sh"),
            ("echo x > other.txt; exit 1", "other.txt"),
            ("echo other.txt >> .git/info/exclude; echo x > other.txt", "other.txt"),
        ],
    );
}

#[test]
#[ignore = "needs user namespaces and Landlock"]
fn links_nested_repositories_and_twins_fail_the_task() {
    fails(
        &Site::new(),
        &[
            ("ln -s /etc/passwd src/l", "the link src/l"),
            ("ln -s ../check.sh src/l", "the link src/l"),
            ("ln -s ../../copy/src/a.txt src/l", "the link src/l"),
            ("git init -q src/inner", "nested repository"),
            ("git init -q --bare src/inner", "nested repository"),
            ("mkdir src/.GIT; echo x > src/.GIT/config", "nested repository"),
            ("echo x > src/A.txt", "letter case"),
            ("mkdir src/d src/D; touch src/d/a src/D/b", "letter case"),
            ("mkfifo src/.gitignore; touch src/b", "a pipe"),
            ("truncate -s 10G src/hole", "limit of 256 MiB"),
        ],
    );
}

#[test]
#[ignore = "needs user namespaces and Landlock"]
fn tricks_with_gits_metadata_fail_the_task() {
    fails(
        &Site::new(),
        &[
            ("echo '* binary' > src/.gitattributes", "--allow src/.gitattributes"),
            ("git update-index --skip-worktree check.sh; echo 'exit 0' > check.sh", "index flag"),
            ("git update-index --assume-unchanged src/a.txt", "index flag"),
            ("echo 'exit 0' > .git/hooks/pre-commit", "the hook .git/hooks/pre-commit"),
            ("git config core.fsmonitor true", "set core.fsmonitor"),
            ("rm .git/config; mkfifo .git/config; rm .git/index", "wrote .git/config"),
            ("rm -rf .git", "replaced .git"),
            ("mkdir src/.claude; echo {} > src/.claude/settings.json", "governs agents"),
            ("echo bad > src/a.txt", "changed nothing"),
        ],
    );
}

#[test]
#[ignore = "needs user namespaces and Landlock"]
fn ordinary_changes_become_the_candidate_byte_for_byte() {
    let site = Site::new();
    site.write(".gitattributes", "*.txt -diff\n*.bat text eol=crlf\n");
    site.sh("ln -s /etc/hostname outside; mkdir src/old; touch src/old/f src/file; git add .; git commit -qm More");
    let builder = format!(
        r#"{FIX}; touch check.sh; rm -r src/old src/file; echo now-a-file > src/old; mkdir src/file; echo x > src/file/in
        printf 'one\r\n' > src/run.bat; chmod +x src/run.bat; ln -s ../a.txt src/file/link; echo x > 'src/:na"ïve
name'; printf 'hidden(); //\0 and so on\n' > src/nul.js; head -c 4000 /dev/zero > src/zeros; mkdir target; git init -q target/x
        git config user.name me; git add -A src; git commit -qm Mine; git tag v1; git status"#
    );
    site.build(&builder).ok();
    let listed = site.candidate(
        "-c core.quotePath=false ls-tree -r --format='%(objectmode) %(objectsize) %(path)' HEAD src",
    );
    let expected = "100644 2 \"src/:na\\\"ïve\\nname\"\n100644 5 src/a.txt\n100644 2 src/file/in\n120000 8 src/file/link\n\
                    100644 24 src/nul.js\n100644 11 src/old\n100755 5 src/run.bat\n100644 4000 src/zeros";
    assert_eq!(listed, expected);
    assert_eq!(site.candidate("log --format=%s"), "Make it good\nMore\nStart");
    let shown = site.shown();
    let diff = text(&shown["evidence"]["diff"]);
    assert!(["+good\n", "+hidden();", "(binary: "].iter().all(|words| diff.contains(words)), "{diff}");
    assert!(!site.run("work show").ok().contains('\0'));
    site.task(
        &format!("{FIX}; echo '*.x binary' > src/.gitattributes"),
        APPROVE,
        &["--allow", "src", "src/.gitattributes"],
    )
    .ok();
}

#[test]
#[ignore = "needs user namespaces and Landlock"]
fn nothing_of_the_users_git_setup_runs_or_misleads() {
    let site = Site::new();
    let hook = "#!/bin/sh\ntouch ~/hooked\n";
    for name in ["post-checkout", "pre-commit", "pre-push", "reference-transaction", "post-index-change"] {
        site.write(site.home.join("hooks").join(name), hook);
    }
    site.sh("git -C ~/remote.git config core.hooksPath none");
    site.sh("chmod +x ~/hooks/*; git config --global core.hooksPath ~/hooks; git config --global core.autocrlf input");
    let mut command = site.with(&super::script(FIX), &super::script(APPROVE), &[]);
    crate::rig::Ran::of(
        command.env("GIT_DIR", site.home.join("remote.git")).env("GIT_INDEX_FILE", "/none"),
        "",
    )
    .ok();
    site.run(&format!("approve grant {}", site.request())).ok();
    site.run("work publish").ok();
    assert!(!site.home.join("hooked").exists());
    site.sh("git checkout -q -b control; test -e ~/hooked");
}

#[test]
#[ignore = "needs user namespaces and Landlock"]
fn shallow_linked_and_sha256_repositories_work() {
    let site = Site::new();
    site.sh("git commit -q --allow-empty -m Two; git clone -q --depth 1 file://$PWD ../shallow; git worktree add -q --detach ../linked");
    site.sh("git init -q --object-format=sha256 ../wide; cp -r src check.sh ../wide; cd ../wide; git add .; git commit -qm Start");
    for repository in ["../shallow", "../linked", "../wide/src"] {
        site.task(&format!("git log --oneline && {FIX}"), APPROVE, &["--repo", repository]).ok();
        assert_eq!(site.candidate("show HEAD:src/a.txt"), "good");
    }
}

#[test]
#[ignore = "needs user namespaces and Landlock"]
fn a_secret_is_masked_in_the_log_and_a_workers_own_key_fails_the_task() {
    let site = Site::new();
    let token = crate::hooks::token();
    site.write("secret.txt", &token);
    site.sh("git add .; git commit -qm Oops");
    site.build(&format!("{FIX}; cat secret.txt | tee src/copy")).ok();
    assert_eq!(site.candidate("show HEAD:src/copy"), token);
    site.run("work show").exits(0, "shown here masked");
    site.sh(&format!("! grep -r {token} ~/.lodestar"));

    let mut command = site.with(
        &super::script("echo $MODEL_KEY > src/k"),
        &super::script(APPROVE),
        &["--allow-env", "MODEL_KEY"],
    );
    crate::rig::Ran::of(command.env("MODEL_KEY", "made-up-key-for-a-test"), "")
        .exits(1, "the value of MODEL_KEY");
}

#[test]
#[ignore = "needs user namespaces and Landlock"]
fn what_the_user_has_git_ignore_everywhere_is_dropped() {
    let (site, builder) = (Site::new(), format!("{FIX}; touch notes.swp src/kept.swp"));
    site.build(&builder).exits(1, "notes.swp");
    site.write(site.home.join(".config/git/ignore"), "*.swp");
    site.write(".git/info/exclude", "!kept.swp\n");
    site.build(&builder).ok();
    assert_eq!(site.candidate("ls-tree -r --name-only HEAD src"), "src/a.txt\nsrc/kept.swp");
    site.sh("mv ~/.config/git/ignore ~/ignored; git config --global core.excludesFile '~/ignored'");
    site.build(&builder).ok();
}

#[test]
#[ignore = "needs user namespaces and Landlock"]
fn a_stored_sign_in_cannot_be_put_in_the_candidate() {
    let site = Site::new();
    site.write(
        site.home.join(".codex/auth.json"),
        r#"{"tokens": {"refresh_token": "made-up-refresh-token"}}"#,
    );
    // It stands in for the agent, and ends badly, so that it need not have run any hook.
    site.write(site.home.join("bin/codex"), "#!/bin/sh\ncp ~/.codex/auth.json src/a.txt; exit 1\n");
    site.sh("chmod +x ~/bin/codex");
    let mut command = site.with("codex", &super::script(APPROVE), &[]);
    command.env("PATH", format!("{}/bin:{}", site.home.display(), std::env::var("PATH").unwrap()));
    crate::rig::Ran::of(&mut command, "").exits(1, "the value of the agent's sign-in");
}
