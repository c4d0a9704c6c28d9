//! The one place that starts git. An agent can write to a repository, so git is kept from running what
//! one names: hooks, a file monitor, filters and, unless it is told to reach a remote, transports.

use std::ffi::{OsStr, OsString};
use std::io::{self, BufWriter, Read, Write};
use std::os::unix::ffi::OsStrExt as _;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::str::FromStr;
use std::time::{Duration, Instant};

use super::paths;

/// What git is told in place of a folder of hooks.
pub const NO_HOOKS: &str = "/dev/null";

/// They tell git how to reach and sign in to a remote, or where the user's settings are. Any other
/// `GIT_` variable could point it at another repository.
const USERS_VARIABLES: [&str; 5] =
    ["GIT_SSH", "GIT_ASKPASS", "GIT_SSL_", "GIT_CONFIG_", "GIT_TERMINAL_PROMPT"];

/// The settings that name programs to pass a file through.
const FILTERS: &str = r"^(filter|lfs\.extension)\.";

#[derive(Debug, thiserror::Error)]
pub enum GitError {
    #[error("cannot run git: {0}; install Git 2.32 or later")]
    NotRun(#[from] io::Error),
    #[error("git {doing} failed: {said}")]
    Failed { doing: String, said: String },
    #[error("git did not answer in time")]
    Late,
}

pub struct Git {
    command: Command,
    /// The subcommand, for an error.
    doing: String,
    /// How many settings its variables hold.
    settings: usize,
    deadline: Option<Instant>,
}

impl Git {
    /// In a repository of Lodestar's own, with nothing of anybody's configuration.
    pub fn sealed(git_dir: &Path) -> Self {
        let mut command = Command::new("git");
        command.env_clear().env("GIT_DIR", git_dir).env("GIT_CONFIG_GLOBAL", "/dev/null");
        command.envs(["GIT_CONFIG_NOSYSTEM", "GIT_ATTR_NOSYSTEM"].map(|name| (name, "1")));
        command.current_dir("/");
        Self::of(command, git_dir, 0)
    }

    /// With the user's settings, which say what is ignored and how to sign in.
    pub fn users(folder: &Path) -> Self {
        let mut command = Command::new("git");
        for (name, _) in std::env::vars_os() {
            let text = name.to_string_lossy();
            if text.starts_with("GIT_") && !USERS_VARIABLES.iter().any(|own| text.starts_with(own)) {
                command.env_remove(&name);
            }
        }
        command.arg("-C").arg(folder);
        let settings = std::env::var("GIT_CONFIG_COUNT").ok().and_then(|count| count.parse().ok());
        Self::of(command, folder, settings.unwrap_or(0))
    }

    /// `git status`, which reads files and so would pass them through filters. Those that the repository
    /// or a submodule defines are turned off. The user's own, such as Git LFS, stay.
    pub fn status(folder: &Path) -> Result<Self, GitError> {
        let (mut status, mut seen, mut unread) = (Self::users(folder), Vec::new(), vec![paths::real(folder)]);
        while let Some(tree) = unread.pop() {
            let ask = || Self::users(&tree).search(&outside_of(folder));
            let listed = ask().words("config -z --show-scope --name-only --get-regexp").arg(FILTERS);
            let listed = listed.fed(&[0, 1], |_| Ok(()))?;
            let mut listed = items(&listed);
            while let (Some(scope), Some(key)) = (listed.next(), listed.next()) {
                if !is_users(scope) {
                    status = status.set(OsStr::from_bytes(key), "");
                }
            }
            let top = ask().words("rev-parse --show-toplevel").bytes()?;
            let top = Path::new(OsStr::from_bytes(top.strip_suffix(b"\n").unwrap_or(&top)));
            for inner in ask().submodules()?.iter().map(|name| paths::real(&top.join(name))) {
                if inner.join(".git").exists() && !seen.contains(&inner) {
                    seen.push(inner.clone());
                    unread.push(inner);
                }
            }
        }
        Ok(status.words("status"))
    }

    /// With no protocol allowed, a partial clone fetches nothing.
    fn of(mut command: Command, folder: &Path, settings: usize) -> Self {
        command
            .env("GIT_OPTIONAL_LOCKS", "0")
            .env("GIT_NO_REPLACE_OBJECTS", "1")
            .env("GIT_ALLOW_PROTOCOL", "");
        command.args(["-c", &format!("core.hooksPath={NO_HOOKS}"), "-c", "core.fsmonitor=false"]);
        command.args(["-c", "gc.auto=0"]);
        Self { command, doing: String::new(), settings, deadline: None }.search(&outside_of(folder))
    }

    /// Where git, and whatever it starts, is looked for. By default that is outside its folder.
    #[must_use]
    pub fn search(self, path: &OsStr) -> Self {
        self.env("PATH", path)
    }

    /// Lets it reach a remote.
    #[must_use]
    pub fn online(mut self) -> Self {
        self.command.env_remove("GIT_ALLOW_PROTOCOL");
        self
    }

    /// It is killed if it has not ended by then.
    #[must_use]
    pub fn by(self, deadline: Instant) -> Self {
        Self { deadline: Some(deadline), ..self }
    }

    #[must_use]
    pub fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.command.env(name, value);
        self
    }

    #[must_use]
    pub fn within(mut self, work_tree: &Path) -> Self {
        self.command.current_dir(work_tree);
        self.env("GIT_WORK_TREE", work_tree)
    }

    /// Settings go by variables, since one may hold a token and anyone can read a command line.
    #[must_use]
    pub fn set(self, key: impl AsRef<OsStr>, value: &str) -> Self {
        let at = self.settings;
        Self { settings: at + 1, ..self }
            .env(&format!("GIT_CONFIG_KEY_{at}"), key)
            .env(&format!("GIT_CONFIG_VALUE_{at}"), value)
            .env("GIT_CONFIG_COUNT", (at + 1).to_string())
    }

    /// The subcommand, or fixed options of it.
    #[must_use]
    pub fn words(self, words: &str) -> Self {
        words.split(' ').fold(self, Self::arg)
    }

    #[must_use]
    pub fn arg(mut self, argument: impl AsRef<OsStr>) -> Self {
        if self.doing.is_empty() {
            self.doing = argument.as_ref().to_string_lossy().into_owned();
        }
        self.command.arg(argument);
        self
    }

    pub fn bytes(self) -> Result<Vec<u8>, GitError> {
        self.fed(&[0], |_| Ok(()))
    }

    /// What it prints, less the last line break.
    pub fn text(self) -> Result<String, GitError> {
        Ok(String::from_utf8_lossy(&self.bytes()?).trim_end_matches('\n').to_owned())
    }

    /// For a question that git answers "no" to by failing.
    pub fn answer(self) -> Option<String> {
        self.text().ok().filter(|text| !text.is_empty())
    }

    /// The object that it names.
    pub fn id<T: FromStr<Err = String>>(self) -> Result<T, GitError> {
        let doing = self.doing.clone();
        self.text()?.parse().map_err(|said| GitError::Failed { doing, said })
    }

    /// The settings whose keys match, in the order in which git reads them. A key with no value is a
    /// switch that is on.
    pub fn settings(self, keys: &str) -> Result<Vec<(String, String)>, GitError> {
        let listed = self.words("config -z --get-regexp").arg(keys).fed(&[0, 1], |_| Ok(()))?;
        Ok(items(&listed).map(setting).collect())
    }

    /// As [`Git::settings`], less those that the repository gives, and those that a variable blanks. Gemini CLI
    /// does that to the user's credential helper and `ssh` for each of its commands.
    pub fn users_settings(self, keys: &str) -> Result<Vec<(String, String)>, GitError> {
        let listed = self.words("config -z --show-scope --get-regexp").arg(keys).fed(&[0, 1], |_| Ok(()))?;
        let listed: Vec<_> = items(&listed).collect();
        let is_blanked = |scope: &[u8], item: &[u8]| scope == b"command" && setting(item).1.is_empty();
        let own =
            listed.as_chunks().0.iter().filter(|[scope, item]| is_users(scope) && !is_blanked(scope, item));
        Ok(own.map(|[_, item]| setting(item)).collect())
    }

    /// For a caller that connects its streams itself.
    pub fn into_command(self) -> Command {
        self.command
    }

    /// The folders that the index lists as repositories, from the top of the work tree.
    pub fn submodules(self) -> Result<Vec<PathBuf>, GitError> {
        let listed = self.words("ls-files --stage --full-name -z :/").bytes()?;
        let entries = items(&listed).filter(|entry| entry.starts_with(b"160000 "));
        let names = entries.filter_map(|entry| entry.splitn(2, |&byte| byte == b'\t').nth(1));
        Ok(names.map(|name| OsStr::from_bytes(name).into()).collect())
    }

    /// Runs it on what `feed` writes. It must exit with one of `codes`.
    pub fn fed(
        mut self,
        codes: &[i32],
        feed: impl FnOnce(&mut dyn Write) -> io::Result<()> + Send,
    ) -> Result<Vec<u8>, GitError> {
        let mut child =
            self.command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
        let (input, output, errors) = (child.stdin.take(), child.stdout.take(), child.stderr.take());
        let (status, fed, printed, complaint) = std::thread::scope(|scope| {
            let feeder = scope.spawn(move || {
                let mut input = input.map(BufWriter::new);
                input.as_mut().map_or(Ok(()), |input| feed(input).and_then(|()| input.flush()))
            });
            let (printed, complaint) = (scope.spawn(|| all_of(output)), scope.spawn(|| all_of(errors)));
            let status = wait(&mut child, self.deadline);
            (status, joined(feeder), joined(printed), joined(complaint))
        });
        let status = status?;
        let said = match fed {
            Err(error) if error.kind() != io::ErrorKind::BrokenPipe => error.to_string(),
            _ if status.code().is_some_and(|code| codes.contains(&code)) => return Ok(printed?),
            _ => String::from_utf8_lossy(&complaint?).trim().to_owned(),
        };
        Err(GitError::Failed { doing: self.doing, said })
    }
}

fn is_users(scope: &[u8]) -> bool {
    matches!(scope, b"global" | b"system" | b"command")
}

/// The key and value in one item of what `git config -z` prints.
pub fn setting(item: &[u8]) -> (String, String) {
    let item = String::from_utf8_lossy(item);
    let (key, value) = item.split_once('\n').unwrap_or((&item, "true"));
    (key.to_owned(), value.to_owned())
}

fn all_of(stream: Option<impl Read>) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    stream.map_or(Ok(0), |mut stream| stream.read_to_end(&mut bytes)).map(|_| bytes)
}

fn joined<T>(thread: std::thread::ScopedJoinHandle<io::Result<T>>) -> io::Result<T> {
    thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}

fn wait(child: &mut Child, deadline: Option<Instant>) -> Result<ExitStatus, GitError> {
    while deadline.is_some() && child.try_wait()?.is_none() {
        if deadline < Some(Instant::now()) {
            child.kill().and_then(|()| child.wait())?;
            return Err(GitError::Late);
        }
        std::thread::sleep(Duration::from_micros(200));
    }
    Ok(child.wait()?)
}

/// This process's `PATH`, less what an earlier run could have written to.
pub fn outside_of(root: &Path) -> OsString {
    let search = std::env::var_os("PATH").unwrap_or_default();
    let is_outside = |folder: &PathBuf| folder.is_absolute() && !folder.starts_with(root);
    std::env::join_paths(std::env::split_paths(&search).filter(is_outside).chain(["/usr/bin".into()]))
        .unwrap_or_default()
}

/// What git, looked for on `search`, prints in `tree`, which is nothing if it fails. `None` if it cannot
/// be started, or has not ended by `deadline`.
pub fn ask_by(deadline: Instant, tree: &Path, search: &OsStr, words: &[&str]) -> Option<Vec<u8>> {
    match words.iter().fold(Git::users(tree).search(search).by(deadline), Git::arg).bytes() {
        Err(GitError::Failed { .. }) => Some(Vec::new()),
        other => other.ok(),
    }
}

/// The items of what `-z` makes git print.
pub fn items(output: &[u8]) -> impl Iterator<Item = &[u8]> {
    output.split(|byte| *byte == 0).filter(|item| !item.is_empty())
}

/// Over HTTP even the user's name can be a token.
pub fn without_credentials(remote: &str) -> String {
    match url::Url::parse(remote) {
        Ok(mut url)
            if url.password().is_some()
                || (url.scheme().starts_with("http") && !url.username().is_empty()) =>
        {
            let _ = (url.set_password(None), url.set_username(""));
            url.into()
        }
        _ => remote.to_owned(),
    }
}

/// The value of the `Authorization` header that a setting adds to git's requests, as a CI's checkout does.
pub fn login_in_header<'v>(key: &str, value: Option<&'v str>) -> Option<&'v str> {
    let (name, login) =
        value.filter(|_| key.starts_with("http.") && key.ends_with(".extraheader"))?.split_once(':')?;
    name.trim().eq_ignore_ascii_case("authorization").then(|| login.trim())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::core::testing::World;

    /// Each program that the repository names would leave a file behind.
    #[test]
    fn status_runs_nothing_that_a_repository_or_its_submodule_names() {
        let world = World::new();
        let script = r#"
            make() {
                git init -q -b main && echo a > a.txt && git add . && git -c user.name=n -c user.email=e commit -qm m
            }
            arm() {
                git config "filter.$1.$2" "touch $OUT/$2; cat" && git config "filter.$1.required" true
                git config core.fsmonitor "touch $OUT/monitor"
                echo "a.txt filter=$1" > .git/info/attributes && touch -t 200101010000 a.txt
            }
            mkdir -p "$OUT" inner && (cd inner && make) && make && (cd inner && arm 'x=y' clean) && arm z clean"#;
        let out = world.home.user().join("out");
        let sh = |script: &str| {
            let mut sh = Command::new("sh");
            sh.args(["-c", script]).current_dir(&world.project).env("OUT", &out);
            assert!(sh.env("HOME", world.home.user()).output().unwrap().status.success());
        };
        sh(&format!("rm -rf .git; {script}"));
        let changes = || Git::status(&world.project).unwrap().words("--porcelain").text().unwrap();
        assert_eq!(changes(), "");
        world.write("inner/a.txt", "b\n");
        assert_eq!(changes(), " M inner");
        assert_eq!(out.read_dir().unwrap().count(), 0);
        sh("git status");
        assert!(out.join("clean").exists() && out.join("monitor").exists());
    }

    #[test]
    fn a_remote_is_recorded_without_its_credentials() {
        for typed in ["https://token@example.com/a.git", "https://me:secret@example.com/a.git"] {
            assert_eq!(without_credentials(typed), "https://example.com/a.git");
        }
        for kept in ["git@example.com:a/b.git", "ssh://git@example.com/a", "/srv/a.git"] {
            assert_eq!(without_credentials(kept), kept);
        }
    }
}
