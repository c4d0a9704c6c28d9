//! Small projects with installed packages, and the set-up that installs more.

use std::sync::{Arc, OnceLock};

use serde_json::json;

use super::{APPROVE, FIX, Site, script, serve, text};
use crate::rig::Ran;

fn shell(line: &str) -> String {
    format!("sh -c {}", shlex::try_quote(line).unwrap())
}

#[test]
#[ignore = "needs the sandbox and Python"]
fn an_editable_install_leads_to_the_candidate_and_never_to_the_users_tree() {
    let site = Site::new();
    site.write("src/app.py", "WORKS = True\n");
    site.write(".gitignore", "*.tmp\n__pycache__\n");
    site.sh(r#"git add .; git commit -qm App; python3 -m venv --without-pip .venv; echo kept > local.tmp
        echo "$PWD/src" > "$(echo .venv/lib/*/site-packages)/app.pth"
        printf '#!%s/.venv/bin/python\nimport app\nassert app.WORKS\n' "$PWD" > .venv/bin/check; chmod +x .venv/bin/check
        .venv/bin/check"#);
    let root = site.dir.to_str().unwrap();
    for more in [&["--verify", "check"][..], &["--verify", ".venv/bin/check", "--allow-read", root]] {
        let more = [more, &["--retries", "0"]].concat();
        // The builder's own packages are not the ones that verify.
        let wrong = "echo 'WORKS = False' > src/app.py; ! check && echo '#!/bin/true' > .venv/bin/check";
        site.task(wrong, APPROVE, &more).exits(1, "verification failed");
        site.run("work show").exits(0, "AssertionError");
        site.task("echo 'MORE = 1' >> src/app.py; check && git log --oneline > src/log", APPROVE, &more).ok();
    }
    site.task(FIX, APPROVE, &["--verify", "grep -x kept local.tmp", "--allow-read", "local.tmp"]).ok();
    assert_eq!(site.sh("git diff; tail -1 .venv/bin/check"), "assert app.WORKS");
}

#[test]
#[ignore = "needs user namespaces and Landlock"]
fn no_folder_above_the_copy_is_hidden_and_its_plain_path_goes_with_it() {
    let site = Site::new();
    let is_plain = "pwd -P | grep -v '/[.]'";
    site.task(&format!("{is_plain} > src/where"), APPROVE, &["--verify", &shell(is_plain)]).ok();
    assert!(!std::path::Path::new(&site.candidate("show HEAD:src/where")).parent().unwrap().exists());
}

#[test]
#[ignore = "needs the sandbox, Node and npm"]
fn a_dependency_that_the_builder_adds_is_installed_for_verification() {
    let site = Site::new();
    site.write(site.home.join("package/package.json"), json!({"name": "wanted", "version": "1.0.0"}));
    site.write(site.home.join("package/index.js"), "module.exports = 'good'");
    site.sh("cd; tar -czf wanted.tgz package");
    let (tarball, own) =
        (std::fs::read(site.home.join("wanted.tgz")).unwrap(), Arc::new(OnceLock::<String>::new()));
    let address = Arc::clone(&own);
    let registry = serve(move |target, _| {
        let version = json!({"name": "wanted", "version": "1.0.0", "dist": {"tarball": format!("{}/wanted.tgz", address.get()?)}});
        let listing =
            json!({"name": "wanted", "dist-tags": {"latest": "1.0.0"}, "versions": {"1.0.0": version}});
        [("/wanted", listing.to_string().into_bytes()), ("/wanted.tgz", tarball.clone())]
            .into_iter()
            .find_map(|(path, body)| (target == path).then_some(body))
    });
    site.write(
        site.home.join(".npmrc"),
        format!("registry={}\nupdate-notifier=false\n", own.get_or_init(|| registry)),
    );
    site.write("package.json", json!({"name": "app", "scripts": {"test": "node src/index.js"}}));
    site.sh("git add .; git commit -qm Package");
    let more =
        ["--allow", "src", "package.json", "package-lock.json", "--verify", "npm test", "--retries", "0"];
    let builds = |adding: &str| {
        site.task(&format!("{adding} && echo 'require(`wanted`)' > src/index.js"), APPROVE, &more)
    };
    builds("npm install --no-audit wanted").ok();
    builds("npm pkg set dependencies.wanted=1").ok();
    assert_eq!(site.candidate("diff --name-only HEAD^ HEAD"), "package.json\nsrc/index.js");
    builds("npm install --no-audit --no-save wanted").exits(1, "`npm test` exited");
    builds("npm pkg set dependencies.misspelt=1").exits(1, "verification failed: `npm install");
    assert!(!site.dir.join("node_modules").exists());
}

#[test]
#[ignore = "needs user namespaces and Landlock"]
fn what_set_up_leaves_serves_its_step_and_is_no_part_of_the_candidate() {
    let site = Site::new();
    let set_up = shell(
        "test ! -e ~/.cache/got && cp src/a.txt ~/.cache/got && echo '# touched' >> check.sh && echo x > made.txt \
         && git config core.hooksPath hooks",
    );
    let builder = format!("grep -qx bad ~/.cache/got && echo y > made.txt && {FIX}");
    let check = shell("grep -qx good ~/.cache/got && grep -qx x made.txt");
    site.task(&builder, APPROVE, &["--setup", &set_up, "--verify", &check]).ok();
    assert_eq!(site.candidate("diff --name-only HEAD^ HEAD"), "src/a.txt");
    assert_eq!(site.shown()["used"]["calls"], 2);
    site.run("work show").exits(0, "verification changed check.sh");
    site.task(&format!("{FIX}; echo >> check.sh"), APPROVE, &["--setup", &set_up])
        .exits(1, "outside the scope");
}

#[test]
#[ignore = "needs user namespaces and Landlock"]
fn a_set_up_that_fails_on_the_base_stops_the_task_unless_it_was_only_proposed() {
    let site = Site::new();
    site.task(FIX, APPROVE, &["--setup", "false"]).exits(1, "failed before anything was changed");
    assert_eq!(site.shown()["used"]["calls"], 0);

    site.write("go.mod", "module app\n");
    site.write(site.home.join("bin/go"), "#!/bin/sh\necho offline; exit 1\n");
    site.sh("chmod +x ~/bin/go; git add .; git commit -qm Module");
    let run = |more: &[&str]| {
        let search = format!("{}/bin:{}", site.home.display(), std::env::var("PATH").unwrap());
        Ran::of(site.with(&script(FIX), &script(APPROVE), more).env("PATH", search), "")
    };
    run(&["--dry-run"]).exits(0, "go mod download (proposed)");
    assert_eq!(run(&["--dry-run", "--json", "--no-setup"]).json().get("setup"), None);
    run(&["--retries", "0"]).ok();
    let evidence = &site.shown()["evidence"];
    assert!(
        text(&evidence["cautions"][0]).contains("was left out")
            && evidence["setup"][0]["output"] == "offline\n"
    );
}

#[test]
#[ignore = "needs user namespaces and Landlock"]
fn set_up_reaches_its_hosts_and_the_checks_do_not() {
    let (site, url) = (Site::new(), serve(|_, _| Some(Vec::new())));
    let reach = format!("bash -c ': < /dev/tcp/{}'", url.trim_start_matches("http://").replace(':', "/"));
    let task =
        json!({"setup": {"commands": [{"command": reach}], "hosts": [url.trim_start_matches("http://")]}});
    site.write("../task.json", task);
    site.task(FIX, APPROVE, &["--task", "../task.json", "--verify", &shell(&format!("! {reach}"))]).ok();
    site.write(".npmrc", format!("registry={url}\n"));
    site.sh("git add .; git commit -qm Registry");
    site.task(FIX, APPROVE, &["--setup", &reach]).exits(1, "that your own settings do not");
}

#[test]
#[ignore = "needs user namespaces and Landlock"]
fn submodules_have_their_files_and_cannot_be_changed() {
    let site = Site::new();
    site.sh("git config --global protocol.file.allow always; git clone -q . ~/inner; git clone -q . ~/outer
        add() { git submodule -q add $1 lib; git commit -qm Submodule; }; (cd ~/outer; add ~/inner); add ~/outer
        git submodule -q update --init --recursive; echo secret > lib/own.tmp");
    let check =
        shell("grep -x bad lib/src/a.txt lib/lib/src/a.txt && test ! -e lib/own.tmp -a -e lib/lib/check.sh");
    site.task(&format!("{FIX}; touch lib/own.tmp; git status"), APPROVE, &["--verify", &check]).ok();
    site.task("echo x > lib/src/a.txt", APPROVE, &["--allow", "."]).exits(1, "a submodule");
    site.sh("git submodule -q deinit -f lib");
    site.build(FIX).exits(0, "the submodule lib is empty");
}

#[test]
#[ignore = "needs user namespaces and Landlock"]
fn a_link_among_the_installed_packages_opens_nothing() {
    let site = Site::new();
    site.sh("ln -s ~/.lodestar/keys node_modules; mkdir .venv; touch .venv/pyvenv.cfg; ln -s ~/.lodestar/keys .venv/keys");
    let look = "ls .venv/pyvenv.cfg node_modules/alice.key .venv/keys/alice.key 2>/dev/null || true";
    site.build(&format!("({look}) > src/seen; {FIX}")).ok();
    assert_eq!(
        (site.candidate("show HEAD:src/seen").as_str(), site.sh(look).lines().count()),
        (".venv/pyvenv.cfg", 3)
    );
}
