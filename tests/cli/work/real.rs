//! Real toolchains as verification, and real Podman as a worker.

use super::{APPROVE, FIX, Site, script, text};
use crate::rig::Ran;

#[test]
#[ignore = "needs user namespaces and Landlock"]
fn cargo_test_verifies_with_the_users_toolchain_and_cache() {
    let site = Site::new();
    site.write(
        "Cargo.toml",
        "[package]\nname = 'app'\nedition = '2024'\n[lib]\ndoctest = false\n[dependencies]\nitoa = '1'\n",
    );
    site.write("src/lib.rs", "#[test]\nfn counts() {\n    assert_eq!(itoa::Buffer::new().format(include_str!(\"a.txt\").len()), \"5\");\n}\n");
    site.sh("git add .; git commit -qm Crate");
    let builder = "if grep -q 'test counts ... FAILED'; then echo good; else echo worse; fi > src/a.txt";
    let mut command =
        site.with(&script(builder), &script(APPROVE), &["--verify", "cargo", "--verify-arg", "test"]);
    for (name, usual) in [("CARGO_HOME", ".cargo"), ("RUSTUP_HOME", ".rustup")] {
        command.env(
            name,
            std::env::var_os(name).unwrap_or_else(|| std::env::home_dir().unwrap().join(usual).into()),
        );
    }
    let ran =
        Ran::of(command.envs(std::env::var_os("RUSTUP_TOOLCHAIN").map(|own| ("RUSTUP_TOOLCHAIN", own))), "");
    let shown = site.shown();
    assert!(
        ran.code == 0 && text(&shown["evidence"]["runs"][1]["output"]).contains("1 passed"),
        "{ran:#?}{shown:#}"
    );
}

#[test]
#[ignore = "needs Node and npm"]
fn npm_test_verifies_with_the_projects_installed_packages() {
    let site = Site::new();
    site.write("package.json", r#"{"name": "app", "scripts": {"test": "node --test"}}"#);
    site.write("node_modules/wanted/index.js", "module.exports = 'good\\n'");
    site.write("a.test.js", "require('node:test')('a', () => require('node:assert').equal(require('fs').readFileSync('src/a.txt', 'utf8'), require('wanted')))");
    site.sh("git add .; git commit -qm Package");
    site.task("echo worse > src/a.txt", APPROVE, &["--verify", "npm test", "--retries", "0"])
        .exits(1, "`npm test` exited with status 1");
    site.task(FIX, APPROVE, &["--verify", "npm test"]).ok();
    site.run("work show").exits(0, "pass 1");
}

#[test]
#[ignore = "needs Podman, runc and a static BusyBox: run .ci/debian"]
fn a_container_builds_and_reviews_with_no_network_and_is_removed() {
    let site = Site::new();
    let root = site.home.display();
    let podman =
        format!("podman --runtime runc --root {root}/images --runroot {root}/run --storage-driver vfs");
    site.sh("mkdir -p ~/image/bin; cd ~/image/bin; cp $(command -v busybox) .; for name in sh ls cat grep touch sleep; do ln -s busybox $name; done");
    let image = site.sh(&format!("tar -C ~/image -c . | {podman} import -q - localhost/worker"));
    let run = |builder: &str, more: &[&str]| {
        let worker = |text: &str| script(text).replace("cmd:", "container:localhost/worker ");
        let reviewer = format!("grep -qx +good && ! touch src/a.txt && {APPROVE}");
        Ran::of(
            site.with(&worker(builder), &worker(&reviewer), more).env("LODESTAR_CONTAINER_ENGINE", &podman),
            "",
        )
    };
    run(
        &format!("{FIX}; (cat; ls /sys/class/net; ls {root}; touch /bin/x && echo wrote) > src/seen; true"),
        &[],
    )
    .ok();
    assert_eq!(site.candidate("show HEAD:src/seen"), "Make it good\nlo");
    assert!(text(&site.shown()["builder"]).starts_with(&format!("container:{image} ")), "{image}");
    run("echo x > check.sh", &[]).exits(1, "outside the scope");
    run("sleep 600", &["--seconds", "3"]).exits(1, "ran out of time");
    assert_eq!(site.sh(&format!("{podman} ps --all --quiet")), "");
    let mut missing = site.with("container:localhost/none", &script(APPROVE), &[]);
    Ran::of(missing.env("LODESTAR_CONTAINER_ENGINE", &podman), "").exits(1, "pull it first");
}
