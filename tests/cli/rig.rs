//! A scratch home and project in which to run the real binary.

use std::fs;
use std::io::Write as _;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use lodestar::guard::{Grade, SessionId};
use lodestar::internals::{Call, Door, Home, Json, Project, Session, Setup};
use serde_json::Value;

pub const LODESTAR: &str = env!("CARGO_BIN_EXE_lodestar");

/// With this, a debug build asks for no newer version of Landlock, as on an older kernel.
pub const LANDLOCK_CAP: &str = "LODESTAR_TEST_LANDLOCK";

pub struct Rig {
    _folder: tempfile::TempDir,
    /// The user's home.
    pub home: PathBuf,
    /// The project, in which commands run.
    pub dir: PathBuf,
}

/// A finished command.
#[derive(Debug)]
pub struct Ran {
    pub code: i32,
    pub out: String,
    pub err: String,
}

impl Rig {
    pub fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let root = folder.path().canonicalize().unwrap();
        let (home, dir) = (root.join("home"), root.join("app"));
        fs::create_dir_all(&home).unwrap();
        fs::create_dir_all(&dir).unwrap();
        Self { _folder: folder, home, dir }
    }

    /// Writes a file, relative to the project.
    pub fn write(&self, path: impl AsRef<Path>, text: impl ToString) -> PathBuf {
        let path = self.dir.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, text.to_string()).unwrap();
        path
    }

    /// Any program, in the project, with nothing of the real user's environment but `PATH`.
    pub fn program(&self, program: impl AsRef<std::ffi::OsStr>) -> Command {
        let mut command = Command::new(program);
        command
            .current_dir(&self.dir)
            .env_clear()
            .env("HOME", &self.home)
            .env("PATH", std::env::var_os("PATH").unwrap())
            .envs(std::env::var_os(LANDLOCK_CAP).map(|cap| (LANDLOCK_CAP, cap)));
        command
    }

    pub fn command(&self, args: &[&str]) -> Command {
        let mut command = self.program(LODESTAR);
        command.args(args);
        command
    }

    /// Runs `lodestar` with the words of `line`.
    pub fn run(&self, line: &str) -> Ran {
        Ran::of(&mut self.command(&line.split_whitespace().collect::<Vec<_>>()), "")
    }

    /// Pins a key for alice unless one is pinned, and runs an `init` that does the same on every machine.
    pub fn init(&self, flags: &str) -> Ran {
        if !self.home.join(".lodestar/approvers.json").exists() {
            self.run("approve keygen --approver alice");
        }
        self.run(&format!("init --no-sandbox {flags}"))
    }

    /// Makes `~/NAME.key`, and returns the entry that pins it.
    pub fn keygen(&self, name: &str) -> Value {
        self.run(&format!("approve keygen --approver {name} --out {}/{name}", self.home.display())).json()
    }

    /// Answers a request with a key made by [`Rig::keygen`]. `verb` is `grant` or `deny`.
    pub fn answer(&self, verb: &str, request: &str, name: &str) -> Ran {
        self.run(&format!(
            "approve {verb} {request} --approver {name} --key {}/{name}.key",
            self.home.display()
        ))
    }

    /// Waits for a call to be held, and returns the oldest request's id.
    pub fn request(&self) -> String {
        eventually("a held call", || {
            Some(self.run("approve list --json").json().get(0)?["request_id"].as_str()?.to_owned())
        })
    }

    /// A session in this process, for tests that need a log but no particular door.
    pub fn session(&self, id: &str, config: Value) -> Session {
        let home = Home::new(&self.home.join(".lodestar"), &self.home);
        let project = Project::around(&self.dir, &home);
        let setup = Setup::named(home, project, &self.write("proxy.config.json", config)).unwrap();
        Session::open(setup, SessionId::lossy(id), Door::Probe).unwrap()
    }

    /// The latest session's records.
    pub fn records(&self) -> Vec<Value> {
        serde_json::from_value(self.run("log show --json").json()).unwrap()
    }
}

impl Ran {
    pub fn of(command: &mut Command, stdin: &str) -> Self {
        let mut child =
            command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        let mut input = child.stdin.take().unwrap();
        let output = std::thread::scope(|scope| {
            scope.spawn(move || input.write_all(stdin.as_bytes()));
            child.wait_with_output().unwrap()
        });
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Self { code: output.status.code().unwrap_or(-1), out: text(output.stdout), err: text(output.stderr) }
    }

    /// Its stdout, if it exited 0.
    #[track_caller]
    pub fn ok(self) -> String {
        assert_eq!(self.code, 0, "{self:#?}");
        self.out
    }

    #[track_caller]
    pub fn json(self) -> Value {
        serde_json::from_str(&self.ok()).unwrap()
    }

    /// Checks its exit code, and that it said `words`.
    #[track_caller]
    pub fn exits(&self, code: i32, words: &str) {
        assert!(self.code == code && (self.err.contains(words) || self.out.contains(words)), "{self:#?}");
    }
}

/// A `tool_defaults` entry.
pub fn grade(level: i64) -> Value {
    serde_json::to_value(Grade::usual(level.try_into().unwrap())).unwrap()
}

pub fn call(tool: &str, arguments: Value) -> Call {
    Call::new(tool.into(), Json::of(&arguments).unwrap())
}

/// Polls until `look` finds something. The limit is far beyond what a loaded machine needs.
#[track_caller]
pub fn eventually<T>(what: &str, mut look: impl FnMut() -> Option<T>) -> T {
    let start = Instant::now();
    loop {
        if let Some(found) = look() {
            return found;
        }
        assert!(start.elapsed() < Duration::from_secs(60), "timed out waiting for {what}");
        std::thread::sleep(Duration::from_millis(5));
    }
}

const UNSHARED: &str = "LODESTAR_TEST_UNSHARED";

pub fn is_unshared(namespace: &str) -> bool {
    std::env::var(UNSHARED).is_ok_and(|own| own.contains(namespace))
}

/// Runs the calling test, an ignored one, again in a `namespace` of its own, where the shell line
/// `prelude` is run and then `test` is called.
pub fn unshared(namespace: &str, prelude: &str, test: impl FnOnce()) {
    if is_unshared(namespace) {
        return test();
    }
    let output = Command::new("unshare")
        .args((!rustix::process::geteuid().is_root()).then_some("--map-root-user"))
        .args(namespace.split(' '))
        .args(["sh", "-c", &format!(r#"{prelude} && exec "$@""#), "sh"])
        .arg(std::env::current_exe().unwrap())
        .args(["--ignored", "--exact", std::thread::current().name().unwrap()])
        .env(UNSHARED, namespace)
        .output()
        .expect("this test needs `unshare`");
    let said = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    assert!(output.status.success() && said.contains(" 1 passed"), "{said}");
}
