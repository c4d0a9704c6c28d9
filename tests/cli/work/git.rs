//! Repositories and settings as people have them.

use super::{APPROVE, FIX, Site};

#[test]
#[ignore = "needs user namespaces and Landlock"]
fn commits_that_were_never_pushed_do_not_go_with_a_candidate_unasked() {
    let site = Site::new();
    site.sh("echo private > notes && git add notes && git commit -qm Notes");
    let before = site.remote();
    site.approved();
    site.run("work publish").exits(1, "rests on 1 commit");
    assert_eq!(site.remote(), before);
    site.run("work publish --with-unpushed").exits(0, "Published");

    // The remote has moved on to a commit that was never fetched.
    site.sh(
        "git commit -q --allow-empty -m More && git push -q origin main && git clone -q ~/remote.git ~/other",
    );
    site.sh("cd ~/other && git commit -q --allow-empty -m Theirs && git push -q");
    site.approved();
    site.run("work publish").exits(0, "Published");
}

#[test]
#[ignore = "needs user namespaces and Landlock"]
fn a_candidate_goes_to_the_address_that_was_approved() {
    let site = Site::new();
    // Git leaves a `pushurl` alone, and would rewrite the same text on a command line.
    site.sh("git clone -q --bare . ~/other-remote.git && git config remote.origin.pushurl ~/remote.git");
    site.sh(r#"git config --global "url.$HOME/other-.pushInsteadOf" "$HOME/""#);
    site.approved();
    site.run("work publish").ok();
    assert!(site.remote().contains("lodestar/"));
    assert_eq!(site.sh("git -C ~/other-remote.git for-each-ref refs/heads/lodestar"), "");
}

#[test]
#[ignore = "needs user namespaces and Landlock"]
fn publishing_signs_in_by_the_settings_that_are_included_for_the_repository() {
    let site = Site::new();
    // It stands in for ssh, and runs the command here.
    site.write(site.home.join("ssh"), "echo $1 >> ~/identities; exec sh -c \"$3\"\n");
    site.sh(r#"git remote set-url origin "forge.invalid:$HOME/remote.git"; git config --global ssh.variant simple
               git config --global core.sshCommand 'sh ~/ssh personal'; git config -f ~/work core.sshCommand 'sh ~/ssh work'
               git config --global "includeIf.gitdir:$PWD/.path" ~/work"#);
    site.approved();
    site.run("work publish").ok();
    assert_eq!(site.sh("sort -u ~/identities"), "work");
}

#[test]
#[ignore = "needs user namespaces and Landlock"]
fn history_that_is_borrowed_at_second_hand_can_be_read() {
    let site = Site::new();
    site.sh("git clone -q --shared . ~/first && git clone -q --shared ~/first ~/second");
    let repository = format!("{}/second", site.home.display());
    site.task(FIX, APPROVE, &["--repo", &repository, "--verify", "git log -p"]).ok();
}

#[test]
#[ignore = "needs user namespaces and Landlock"]
fn a_partial_clone_that_lacks_files_is_told_how_to_get_them() {
    let site = Site::new();
    site.sh("git config uploadpack.allowFilter true && git clone -q --filter=blob:none --sparse file://$PWD ~/part");
    let repository = format!("{}/part", site.home.display());
    let refused = site.task(FIX, APPROVE, &["--repo", &repository]);
    refused.exits(1, "partial clone that lacks 1 object");
    site.sh(&format!("cd ~/part && {}", refused.err.split('`').nth(1).unwrap()));
    site.task(FIX, APPROVE, &["--repo", &repository]).ok();
}
