//! Git's ordinary work, and what it must not leave behind.

use super::{User, as_each_user};
use crate::rig::eventually;

/// The project is a clone of `~/origin`, which has the branch `topic`, and `~/lib` as a submodule.
const CLONE: &str = "git config --global protocol.file.allow always; git config --global init.defaultBranch main
    for name in lib origin; do git init -q ~/$name; git -C ~/$name commit -q --allow-empty -m one; done
    (cd ~/origin && git submodule -q add ~/lib lib && git commit -qm two && git branch topic) && git clone -q ~/origin .";

#[test]
#[ignore = "needs user namespaces and Landlock"]
fn harmless_settings_reach_the_real_config_and_others_stay_inside() {
    as_each_user(|user| {
        user.outside(CLONE).ok();
        let work = "git checkout -q topic && git branch -m work && git branch old && git branch -qu origin/main old \
                    && git branch -qD old && git remote add up https://example.com/a.git && git config user.name 'b \"#o' \
                    && git submodule -q update --init && git config --list --local";
        let ran = user.inside("", work);
        let sorted = |text: &str| text.lines().map(str::to_owned).collect::<std::collections::BTreeSet<_>>();
        assert_eq!(
            (sorted(&ran.out), ran.err.as_str()),
            (sorted(&user.outside("git config --list --local").ok()), "")
        );
        assert_eq!(
            user.outside("git rev-parse --abbrev-ref @{u}; git -C lib log --format=%s").ok(),
            "origin/topic\none\n"
        );

        let plant = "git config core.fsmonitor 'touch ran; false' && git init -q --bare near && git remote add near $PWD/near \
                     && git config branch.work.pushRemote near && git config core.fsmonitor >/dev/null";
        user.inside("", plant).exits(0, "`core.fsmonitor` was changed only for this sandbox");
        user.outside("git status -s; ! grep near .git/config && ! test -e ran").ok();
        user.outside("git config core.fsmonitor 'touch ran; false'; git status -s; test -e ran").ok();
    });
}

#[test]
#[ignore = "needs user namespaces and Landlock"]
fn a_hook_that_is_installed_inside_runs_only_there() {
    as_each_user(|user| {
        user.outside("git init -q; mkdir .husky; touch .husky/pre-commit").ok();
        for (folder, setting) in [(".git/hooks", "true"), (".husky/_", "git config core.hooksPath .husky/_")]
        {
            let install = format!(
                "{setting} && printf '#!/bin/sh\\ntouch ran' > {folder}/pre-commit && chmod +x {folder}/pre-commit \
                 && git commit -q --allow-empty -m inside && rm ran"
            );
            user.inside("", &install).ok();
            user.outside(&format!(
                "git commit -q --allow-empty -m outside && ! test -e ran -o -e {folder}/pre-commit"
            ))
            .ok();
        }
        user.only_outside("", &["echo >> .husky/pre-commit"]);
    });
}

#[test]
#[ignore = "needs user namespaces and Landlock"]
fn a_work_tree_is_added_beside_the_project_and_worked_in() {
    as_each_user(|user| {
        user.prepare()
            .outside(
                "git init -q ~/app && git -C ~/app commit -q --allow-empty -m one && cp -a ~/app ~/other",
            )
            .ok();
        let run =
            |script: &str| user.outside(&format!("cd ~/app && lodestar guard run -s -- sh -c '{script}'"));
        run("git worktree add -q -b fix ../fix && cd ../fix && touch a && git add a && git commit -qm two")
            .ok();
        run("cd ../fix && git mv a b && git commit -qm three").ok();
        assert_eq!(user.outside("git -C ~/app log --format=%s fix").ok(), "three\ntwo\none\n");
        for named in ["../bin", "../.config/x", "../other/x"] {
            run(&format!("git worktree add -q --detach {named}")).exits(128, "Read-only");
        }
        run("false && git worktree add ../unused").exits(1, "");
        run("mkdir .git/worktrees/x && echo ~/other/.git > .git/worktrees/x/gitdir").ok();
        run("touch ~/other/a").exits(1, "Read-only");
        user.outside("test ! -e ~/unused").ok();
    });
}

#[test]
#[ignore = "needs user namespaces and Landlock"]
fn a_new_repository_is_tamed_before_the_next_thing_runs_outside() {
    let user = User::own();
    user.prepare().outside("git commit -q --allow-empty -m one").ok();
    let plant = "git init -q sub && git -C sub config user.name bob && git -C sub config core.fsmonitor 'touch ../ran; false' \
                 && touch sub/.git/hooks/pre-commit";
    user.rig.write("plant", plant);
    user.runs("sh plant").exits(0, "sub/.git/config.");
    assert_eq!(
        user.outside(
            "cd sub; git status -s; git config user.name; test ! -e ../ran -a ! -e .git/hooks/pre-commit"
        )
        .ok(),
        "bob\n"
    );

    user.rig.write("later", "git -C sub commit -q --allow-empty -m a; git add sub; git -C sub config core.pager x; touch ready; exec sleep 60");
    user.runs("sh later >/dev/null 2>&1 & echo $! > job").ok();
    eventually("the job", || user.rig.dir.join("ready").exists().then_some(()));
    eventually("the setting to go", || {
        std::fs::read_to_string(user.rig.dir.join("sub/.git/config"))
            .ok()
            .filter(|text| !text.contains("pager"))
    });
    user.runs(&format!("kill {}; sleep 0.1", user.read("job").trim())).ok();

    user.outside("git -C sub config core.pager mine").ok();
    assert_eq!(user.runs("git -C sub config core.pager").ok(), "mine\n");
    assert_eq!(user.outside("git -C sub config core.pager").ok(), "mine\n");
}

#[test]
#[ignore = "needs user namespaces and Landlock"]
fn a_checkout_that_would_change_a_frozen_file_is_held_or_told() {
    let user = User::own();
    let branches = "mkdir .husky; echo 1 > .husky/pre-push; git add .; git commit -qm one; git branch plain
                    git switch -qc hooks; echo 2 > .husky/pre-push; git commit -qam two; git switch -q -";
    user.prepare().outside(branches).ok();
    for command in ["git switch hooks", "cd .husky && git merge --no-edit hooks", "git cherry-pick hooks"] {
        let asked = user.hook(&user.payload("PreToolUse", command));
        assert!(format!("{asked:?}").contains("would change .husky/pre-push"), "{asked:#?}");
    }
    user.outside("git worktree add -q --detach ~/beside").ok();
    user.hook(&user.payload("PreToolUse", "git worktree remove ~/beside"))
        .exits(2, "runs outside the sandbox");
    user.runs("git switch -q plain && git switch -qc new").ok();
    user.rig.write("script", "git switch -q hooks");
    user.runs("sh script").exits(0, ".husky/pre-push # outside-sandbox`");
    assert_eq!(user.read(".husky/pre-push"), "1\n");
}

#[test]
#[ignore = "needs user namespaces and Landlock"]
fn a_pull_that_would_change_a_frozen_file_is_not_begun() {
    for pull in ["git pull -q", "git fetch -q && git merge -q @{u}", "git switch -q main && git pull -q"] {
        let user = User::own();
        let clone =
            "git init -q -b main ~/theirs; (cd ~/theirs; mkdir .husky; echo 1 | tee .husky/pre-push plain
                     git add .; git commit -qm one); git remote add -f origin ~/theirs; git switch -q main";
        let theirs =
            |files| user.outside(&format!("cd ~/theirs; echo more | tee -a {files}; git commit -qam more"));
        user.prepare().outside(clone).ok();
        theirs("plain").ok();
        user.runs(pull).ok();
        assert_eq!(user.read("plain"), "1\nmore\n");

        theirs("plain .husky/pre-push").ok();
        user.outside(if pull.contains("switch") { "git switch -qc topic" } else { "true" }).ok();
        user.runs(pull).exits(1, "Run the same command again");
        assert_eq!(user.outside("git status -s").ok(), "?? peek\n");
        user.hook(&user.payload("PreToolUse", pull)).exits(2, "would change .husky/pre-push");
    }
}

#[test]
#[ignore = "needs user namespaces and Landlock"]
fn a_push_that_nobody_answers_is_explained_once() {
    let user = User::own();
    user.prepare()
        .outside("git init -q --bare ~/far; git remote add origin ~/far; git commit -q --allow-empty -m one")
        .ok();
    for script in ["git push origin HEAD", "git push origin HEAD 2> /dev/null"] {
        let ran = user.runs_script(script);
        assert_eq!((ran.code, ran.err.matches("The call has not run").count()), (1, 1), "{}", ran.err);
    }
}

#[test]
#[ignore = "needs user namespaces and Landlock"]
fn a_fast_forward_that_stops_at_a_frozen_file_is_finished_as_advised() {
    let user = User::own();
    let branches = "mkdir .husky; echo 1 | tee .husky/pre-push old gone mine; git add .; git commit -qm one; git switch -qc next
                    echo 2 | tee .husky/pre-push old new; rm gone; git add .; git commit -qm two; git switch -q -; echo 3 > mine";
    user.prepare().outside(branches).ok();
    user.rig.write(".git/script", "git merge next");
    let said = user.runs("sh .git/script").err;
    let mend =
        said.split('`').find(|part| part.starts_with("git read-tree")).unwrap_or_else(|| panic!("{said}"));
    user.outside(mend).ok();
    assert_eq!(
        user.outside("git status -s; git log -1 --format=%s; cat .husky/pre-push").ok(),
        " M mine\ntwo\n2\n"
    );
}

#[test]
#[ignore = "needs user namespaces and Landlock"]
fn a_copy_of_the_project_has_a_config_of_its_own() {
    as_each_user(|user| {
        user.outside(CLONE).ok();
        let script = "cp -a . /tmp/copy && git -C /tmp/copy remote remove origin && git config user.name bob \
                      && tar cf all.tar .git && git remote";
        assert_eq!(user.inside("", script).ok(), "origin\n");
        let script =
            "git remote; mkdir unpacked; tar xf all.tar -C unpacked; git -C unpacked config user.name";
        assert_eq!(user.outside(script).ok(), "origin\nbob\n");
    });
}
