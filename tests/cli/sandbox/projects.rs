//! Small projects, with the real package managers that `.ci/toolchains` installs. Each package comes from a
//! file or a repository that the test makes.

use std::os::unix::net::UnixListener;
use std::path::Path;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use super::{User, as_each_user};

const TOOLS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/target/ci-tools/toolchains");

impl User {
    /// Makes a project by `script`, and commits it.
    fn with_project(script: &str) -> Self {
        let user = Self::own();
        user.prepare().outside(&with_tools(&format!("{script}\ngit add -A; git commit -qm one"))).ok();
        user
    }

    /// What a script prints as a conversation's command. Lodestar must add nothing.
    #[track_caller]
    fn works(&self, script: &str) -> String {
        self.rig.write(".git/script", with_tools(script));
        let ran = self.runs("sh .git/script");
        assert!(!ran.err.contains("Lodestar") && !ran.err.to_lowercase().contains("warn"), "{ran:#?}");
        ran.ok()
    }

    /// Returns once its sandbox has let go of the caches.
    fn ends_conversation(&self) {
        self.hook(&self.payload("SessionEnd", "")).ok();
        self.outside("flock ~/.lodestar/caches/*/0 true").ok();
    }
}

fn with_tools(script: &str) -> String {
    let node = std::env::split_paths(&std::env::var_os("PATH").unwrap()).find(|it| it.join("node").exists());
    format!(
        "set -e; export PATH=$PATH:{TOOLS}/bin:{TOOLS}/node/node_modules/.bin:{}\n{script}",
        node.unwrap().display()
    )
}

#[test]
#[ignore = "needs the sandbox, and .ci/toolchains"]
fn uv_installs_a_project_and_a_tool() {
    let user = User::with_project(
        r#"uv -q init --package --no-pin-python --vcs none ~/greet; uv -q build --wheel -o ~/wheels ~/greet; rm -r ~/.cache
           uv -q init --bare; echo .venv > .gitignore"#,
    );
    let install = "export UV_FIND_LINKS=~/wheels PATH=~/.local/bin:$PATH; uv add --no-index greet; uv tool install --no-index greet";
    user.works(&format!("{install}; git add -A; git commit -qm two"));
    assert_eq!(user.works("~/.local/bin/greet"), "Hello from greet!\n");
    assert_eq!(user.outside("test ! -e ~/.local/bin && .venv/bin/greet").ok(), "Hello from greet!\n");
}

#[test]
#[ignore = "needs the sandbox, and .ci/toolchains"]
fn pnpm_uses_one_store_inside_and_outside() {
    let user = User::with_project(
        r#"for name in one two; do mkdir -p ~/$name/package; echo "{\"name\": \"$name\", \"version\": \"1.0.0\"}" > ~/$name/package/package.json
           tar -C ~/$name -czf ~/$name.tgz package; done; mkdir web; echo {} > web/package.json; echo node_modules > .gitignore"#,
    );
    user.works("cd web; pnpm add --offline ~/one.tgz");
    user.outside(&with_tools("test ! -e ~/.local/share/pnpm; cd web; pnpm add --offline ~/two.tgz")).ok();
    user.works("cd web; pnpm remove one; test -e node_modules/two");
    assert_eq!(user.outside("git status -s").ok(), " M web/package.json\n?? web/pnpm-lock.yaml\n");
}

#[test]
#[ignore = "needs the sandbox, and .ci/toolchains"]
fn npm_installs_a_project_that_has_husky() {
    let user = User::with_project(
        r#"echo '{"scripts": {"prepare": "husky"}}' > package.json; mkdir .husky; echo 'touch checked' > .husky/pre-commit"#,
    );
    user.rig.write(
        ".git/script",
        with_tools("npm install --offline; git commit -q --allow-empty -m two; rm checked"),
    );
    user.runs("sh .git/script").exits(0, "run the hooks that a command installed: all in .husky/_");
    user.outside(&with_tools("test ! -e .husky/_/pre-commit; npm install --offline")).ok();
    user.works("npm install --offline; git commit -q --allow-empty -m three; rm checked");
}

#[test]
#[ignore = "needs the sandbox, and .ci/toolchains"]
fn go_gets_a_module_once() {
    let user = User::with_project(
        r#"at=~/proxy/example.com/lib/@v; mkdir -p $at ~/lib; echo v1.0.0 > $at/list; echo '{"Version": "v1.0.0"}' > $at/v1.0.0.info
           (cd ~/lib; echo 'module example.com/lib' | tee go.mod > $at/v1.0.0.mod; echo 'package lib' > lib.go
            git init -q; git add .; git archive --prefix example.com/lib@v1.0.0/ -o ~/lib.zip $(git write-tree))
           python3 -c 'import sys, zipfile as z
old, new = z.ZipFile(sys.argv[1]), z.ZipFile(sys.argv[2], "w")
[new.writestr(name, old.read(name)) for name in old.namelist() if name[-1] != "/"]; new.close()' ~/lib.zip $at/v1.0.0.zip
           go env -w GOPROXY=file://$HOME/proxy GOSUMDB=off GOTOOLCHAIN=local; go mod init app"#,
    );
    user.works("go get example.com/lib");
    user.ends_conversation();
    user.outside("rm -r ~/proxy; test ! -e ~/go/pkg/mod/example.com").ok();
    assert_eq!(user.inside("", &with_tools("go list example.com/lib")).ok(), "example.com/lib\n");
}

#[test]
#[ignore = "needs the sandbox, and rustup"]
fn cargo_fetches_a_crate_once() {
    let toolchain = Path::new(env!("CARGO")).parent().unwrap().display();
    let cargo = |script: &str| format!("export PATH={toolchain}:$PATH; {script}");
    let user = User::with_project(&cargo(
        r#"cargo -q new --lib ~/dep; git -C ~/dep add .; git -C ~/dep commit -qm one
           cargo -q init --vcs none; echo "dep = { git = 'file://$HOME/dep' }" >> Cargo.toml; rm -rf ~/.cargo"#,
    ));
    user.works(&cargo("cargo fetch"));
    user.ends_conversation();
    user.outside("rm -rf ~/dep; test ! -e ~/.cargo").ok();
    assert_eq!(user.inside("", &cargo("cargo -q run --offline")).ok(), "Hello, world!\n");
}

#[test]
#[ignore = "needs the sandbox, and gdb"]
fn a_debugger_traces_a_command_and_not_the_sandbox() {
    as_each_user(|user| {
        user.prepare()
            .rig
            .write("debug", "gdb -q -batch -ex starti -ex continue /bin/true; gdb -q -batch -p 1");
        let ran = user.runs("sh debug");
        assert!(
            ran.out.contains("exited normally") && ran.err.contains("Operation not permitted"),
            "{ran:#?}"
        );
    });
}

#[test]
#[ignore = "needs user namespaces and Landlock"]
fn a_databases_socket_is_reached_as_its_port_is() {
    let user = User::own();
    let named =
        tempfile::Builder::new().prefix(".s.PGSQL.").make_in("/tmp", |at| UnixListener::bind(at)).unwrap();
    let listener = named.as_file();
    listener.set_nonblocking(true).unwrap();
    // Git sends its trace to a socket, and so stands in for any client.
    user.prepare()
        .rig
        .write("connect", format!("GIT_TRACE2=af_unix:stream:{} git --version", named.path().display()));
    user.runs("sh connect").ok();
    assert!(listener.accept().is_ok());
    for (flags, is_reached) in [("", true), ("--network none", false)] {
        user.inside(flags, "sh connect").ok();
        assert_eq!(listener.accept().is_ok(), is_reached, "{flags}");
    }
}

#[test]
#[ignore = "needs user namespaces and Landlock"]
fn sockets_that_come_and_go_keep_no_sandbox_from_starting() {
    let (user, is_over) = (User::own(), AtomicBool::new(false));
    user.prepare();
    let open = |name| tempfile::Builder::new().prefix(name).make_in("/tmp", |at| UnixListener::bind(at));
    let runs: Vec<_> = std::thread::scope(|scope| {
        scope.spawn(|| {
            while !is_over.load(Relaxed) {
                let _sockets = [".s.PGSQL.", "other."].map(|name| open(name).unwrap());
                std::thread::sleep(std::time::Duration::from_millis(30));
            }
        });
        let runs = (0..30).flat_map(|_| [user.inside("", "true"), user.runs("true")]).collect();
        is_over.store(true, Relaxed);
        runs
    });
    runs.into_iter().for_each(|ran| drop(ran.ok()));
}
