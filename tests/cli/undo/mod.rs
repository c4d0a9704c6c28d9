//! `undo` and `changes`, and the snapshots behind them. The test plays the client: it asks the hook, runs
//! the command itself, and reports its end.

#[cfg(target_os = "linux")]
mod agents;
#[cfg(target_os = "linux")]
mod confined;
mod faults;
mod gate;
mod history;
mod property;
mod repositories;
mod story;

use std::cell::Cell;
use std::collections::BTreeMap;
use std::fs;
use std::os::unix::ffi::OsStrExt as _;
use std::os::unix::fs::PermissionsExt as _;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use sha2::{Digest as _, Sha256};

use crate::hooks::{after, before, of_type, send, shell, token};
use crate::rig::{Ran, Rig};

/// An MCP server whose tool `tidy` removes the folder `src`.
const SERVER: &str = r#"while read -r line; do
    id=$(printf %s "$line" | sed -n 's/.*"id":\("[^"]*"\|[0-9]*\).*/\1/p')
    case $line in
        *'"initialize"'*) result='{"protocolVersion":"2025-06-18","capabilities":{"tools":{}},"serverInfo":{"name":"s","version":"1"}}';;
        *tools/list*) result='{"tools":[{"name":"tidy","inputSchema":{"type":"object"}}]}';;
        *tools/call*) if [ -e ../next ]; then . ../next; else rm -r src; fi; result='{"content":[]}';;
        *) continue;;
    esac
    echo "{\"jsonrpc\":\"2.0\",\"id\":$id,\"result\":$result}"
done"#;

/// Every path with its mode and a digest of its bytes, and what git says of each repository.
type Contents = BTreeMap<PathBuf, String>;

pub struct Project {
    rig: Rig,
    calls: Cell<u32>,
}

impl std::ops::Deref for Project {
    type Target = Rig;

    fn deref(&self) -> &Rig {
        &self.rig
    }
}

impl Project {
    /// A folder that is no repository. Logs go to the home, as after `init`.
    fn plain() -> Self {
        let rig = Rig::new();
        fs::create_dir_all(rig.home.join(".lodestar/logs")).unwrap();
        let settings = "[user]\nname = a\nemail = a@example.com\n[init]\ndefaultBranch = main\n[gc]\nauto = 0\n\
                        [maintenance]\nauto = false\n[protocol \"file\"]\nallow = always\n";
        fs::write(rig.home.join(".gitconfig"), settings).unwrap();
        let project = Self { rig, calls: Cell::new(0) };
        project.configure(json!({}));
        project
    }

    /// A repository with one commit.
    pub fn new() -> Self {
        let project = Self::plain();
        project.sh("git init -q && mkdir src && seq 20 > src/a.txt && echo b > src/b.txt && echo '*.log' > .gitignore &&
                    git add . && git commit -qm first");
        project
    }

    /// Changes, removes and adds files, and commits that.
    pub const UPHEAVAL: &str =
        "for file in work/*; do echo new > $file; done; rm -r src kept; mkdir -p made/deep
                                touch made/deep/a; git add -A; git commit -qm Upheaval";

    /// With files for [`Project::UPHEAVAL`] to change, of which git has only some.
    pub fn with_work() -> Self {
        let project = Self::new();
        (0..12).for_each(|n| drop(project.write(format!("work/{n}"), format!("old {n}"))));
        project.write("kept/large", "a large file\n".repeat(30_000));
        project
    }

    /// With enough files for a first snapshot to borrow from git, and for a watcher.
    fn large() -> Self {
        let project = Self::new();
        (0..320).for_each(|n| drop(project.write(format!("many/{}/{n}.txt", n % 8), format!("file {n}\n"))));
        project.sh("git add . && git commit -qm many");
        project
    }

    /// Sets the key `undo` of the user's config.
    fn configure(&self, undo: Value) {
        self.write(
            self.home.join(".lodestar/config.json"),
            json!({"policy": {"builtin": true}, "undo": undo}),
        );
        self.run("policy trust --yes").ok();
    }

    /// What the user does, with no hook around it.
    #[track_caller]
    pub fn sh(&self, script: &str) -> String {
        Ran::of(self.program("sh").args(["-c", script]), "").ok()
    }

    pub fn call(&self, command: &str) -> Value {
        self.calls.set(self.calls.get() + 1);
        shell(&self.calls.get().to_string(), command)
    }

    /// One event of a command, for a hook with these `flags`.
    fn hook(&self, flags: &[&str], session: &str, event: &str, command: &str) -> Ran {
        let mut payload = shell(command, command);
        (payload["hook_event_name"], payload["session_id"]) = (event.into(), session.into());
        (payload["cwd"], payload["tool_response"]) = (json!(self.dir), json!({}));
        Ran::of(self.command(&["guard", "hook", "claude-code"]).args(flags), &payload.to_string())
    }

    /// Has the hook judge `command`, and if it may run, runs `script`.
    pub fn attempt(&self, command: &str, script: &str) -> Ran {
        let call = self.call(command);
        let judged = before(self, &call);
        if judged.code == 0 {
            self.program("sh").args(["-c", script]).output().unwrap();
            after(self, &call, json!({"stdout": ""})).ok();
        }
        judged
    }

    /// A command of the agent's, which must run unasked. Returns its action.
    #[track_caller]
    fn agent(&self, command: &str) -> String {
        self.attempt(command, command).ok();
        self.last_action()
    }

    /// The same, for what the gate cannot see into.
    #[track_caller]
    pub fn script(&self, script: &str) -> String {
        self.attempt("./task", script).ok();
        self.last_action()
    }

    fn last_action(&self) -> String {
        self.recorded("action.decided").pop().unwrap()["action"].as_str().unwrap().to_owned()
    }

    fn recorded(&self, kind: &str) -> Vec<Value> {
        of_type(&self.records(), kind)
    }

    /// Returns the undo's own id.
    #[track_caller]
    fn undo(&self, words: &str) -> String {
        self.run(&format!("undo --yes --json {words}")).json()["undo"].as_str().unwrap().to_owned()
    }

    /// After one that was cut short, which may have been just after its last step.
    #[track_caller]
    pub fn finish_undo(&self) {
        let ran = self.run("undo --yes");
        assert!(ran.code == 0 || ran.err.contains("no agent's change is left"), "{ran:#?}");
    }

    fn changes(&self) -> Vec<Value> {
        serde_json::from_value(self.run("changes --json").json()).unwrap()
    }

    fn read(&self, path: &str) -> String {
        fs::read_to_string(self.dir.join(path)).unwrap()
    }

    pub fn store(&self) -> PathBuf {
        let all = fs::read_dir(self.home.join(".lodestar/snapshots")).unwrap().map(|it| it.unwrap().path());
        all.into_iter().find(|path| !path.is_symlink()).unwrap()
    }

    /// As if each call that is open had been judged five minutes ago.
    fn let_time_pass(&self) {
        for path in fs::read_dir(self.store().join("open")).unwrap().map(|entry| entry.unwrap().path()) {
            let mut call: Value = serde_json::from_slice(&fs::read(&path).unwrap()).unwrap();
            let then = jiff::Timestamp::now() - std::time::Duration::from_secs(300);
            call["author"]["started"] = format!("{then:.3}").into();
            fs::write(path, call.to_string()).unwrap();
        }
    }

    pub fn contents(&self) -> Contents {
        let mut all = Contents::new();
        self.add_contents(&self.dir, &mut all);
        all
    }

    fn add_contents(&self, folder: &Path, all: &mut Contents) {
        for path in fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
            let meta = path.symlink_metadata().unwrap();
            let said = if path.ends_with(".git") {
                let asked = "git for-each-ref; git symbolic-ref HEAD; git rev-parse HEAD; git ls-files -s;
                             git stash list --format='%H %gs'; git status --porcelain; git config --local -l;
                             git fsck --connectivity-only --no-dangling 2>&1";
                let mut git = self.program("sh");
                let git = git.args(["-c", asked]).current_dir(folder).env("GIT_OPTIONAL_LOCKS", "0");
                String::from_utf8_lossy(&git.output().unwrap().stdout).into_owned()
            } else if meta.is_symlink() {
                format!("link to {:?}", path.read_link().unwrap())
            } else if meta.is_dir() {
                self.add_contents(&path, all);
                format!("folder {:o}", meta.permissions().mode())
            } else {
                format!(
                    "{:o} {}",
                    meta.permissions().mode(),
                    hex::encode(Sha256::digest(fs::read(&path).unwrap()))
                )
            };
            all.insert(path.strip_prefix(&self.dir).unwrap().to_owned(), said);
        }
    }

    /// Each file of `one` is as it was then, or as in `other`.
    #[track_caller]
    pub fn is_between(&self, one: &Contents, other: &Contents) {
        let now = self.contents();
        for (path, then) in one.iter().filter(|(_, then)| !then.starts_with("folder") && !then.contains('\n'))
        {
            assert!(
                [Some(then), other.get(path)].contains(&now.get(path)),
                "{path:?} is {:?}",
                now.get(path)
            );
        }
    }

    #[track_caller]
    pub fn is_as(&self, then: &Contents, story: &str) {
        let now = self.contents();
        let differing = then.keys().chain(now.keys()).find(|path| then.get(*path) != now.get(*path));
        if let Some(path) = differing {
            let [was, is] = [then, &now].map(|all| all.get(path).map_or("not there", String::as_str));
            panic!("{path:?} was\n{was}\nand is\n{is}\n{story}");
        }
    }
}

fn paths(action: &Value) -> Vec<&str> {
    action["files"].as_array().unwrap().iter().map(|file| file["path"].as_str().unwrap()).collect()
}

#[test]
fn a_deleted_folder_comes_back_whole_and_the_undo_can_be_undone() {
    let project = Project::new();
    project.sh("echo x > src/ignored.log && printf 'a\\r\\n' > src/new && chmod 750 src/new && ln -s a.txt src/link && mkdir -m 700 src/empty");
    let start = project.contents();
    let action = project.agent("rm -rf src");
    let removed = project.contents();

    project.run("undo").exits(2, "--yes");
    project.is_as(&removed, "without --yes");
    let undo = project.undo("");
    project.is_as(&start, "undone");
    project.run("undo --yes").exits(3, "no agent's change is left");
    project.run(&format!("undo --yes {action}")).exits(1, "taken back already");

    let record = project.recorded("files.changed").pop().unwrap();
    assert_eq!((&record["action"], &record["undoes"]), (&json!(undo), &json!([action])));
    project.undo(&undo);
    project.is_as(&removed, "redone");
    project.undo("");
    project.is_as(&start, "undone again");
    project.run("log verify").ok();
}

#[test]
fn it_works_outside_a_repository_and_with_any_name() {
    let project = Project::plain();
    let odd = std::ffi::OsStr::from_bytes(if cfg!(target_os = "linux") {
        b"-\xff %20\n\x1b[2J"
    } else {
        b"- %20\n\x1b[2J"
    });
    project.write(odd, "\x1b[31mred\n");
    let start = project.contents();
    project.script("rm ./*; echo new > notes");
    let shown = project.run("changes").ok();
    assert!(shown.contains("+new") && shown.contains(r"\u{1b}[2J") && !shown.contains('\x1b'), "{shown}");
    project.undo("");
    project.is_as(&start, "");
}

#[test]
fn later_work_is_merged_and_a_conflict_changes_nothing() {
    let project = Project::new();
    let action = project.agent("sed -i.bak 's/^2$/two/' src/a.txt && echo c > src/c.txt");
    project.sh("sed -i.old 's/^3$/three/' src/a.txt && echo mine >> src/c.txt && chmod +x src/a.txt");
    let mine = project.contents();
    project.run(&format!("undo --yes {action}")).exits(1, "src/c.txt");
    project.is_as(&mine, "after a conflict");

    project.sh("echo c > src/c.txt");
    project.undo(&action);
    assert!(
        project.read("src/a.txt").starts_with("1\n2\nthree\n4\n") && !project.dir.join("src/c.txt").exists()
    );
    project.sh("test -x src/a.txt");
}

#[test]
fn a_file_that_is_in_the_way_can_be_left_as_it_is() {
    let project = Project::new();
    project.script("rm src/a.txt; mkdir logs; echo 1 > logs/server.log");
    project.sh("echo 2 >> logs/server.log");
    let start = project.contents();
    project.run("undo --yes").exits(1, "--except");
    project.run("undo --yes --except logs --except src/a.text").exits(2, "src/a.text is not among");
    project.is_as(&start, "");
    project.undo("--except ./logs/server.log");
    assert_eq!(project.sh("git status --porcelain; cat logs/server.log"), "1\n2\n");
}

#[test]
fn a_change_that_a_later_action_has_moved_is_not_called_undone() {
    let project = Project::new();
    let action = project.agent("echo planted > a");
    let later = project.agent("mv a b");
    project.agent("touch unrelated");
    project.run(&format!("undo --yes {action}")).exits(1, &format!("`lodestar undo {later}` first"));
    project.undo(&later);
    project.undo(&action);
    assert_eq!(project.sh("git status --porcelain"), "?? unrelated\n");
}

#[test]
fn all_that_followed_a_page_is_taken_back_and_the_users_work_stays() {
    let project = Project::new();
    project.agent("echo wanted > before.txt");
    let page = project.agent("cat src/b.txt");
    project.agent("echo one > src/b.txt && git commit -qam planted");
    project.sh("echo mine > mine.txt");
    project.agent("rm src/a.txt");
    let said = project.run(&format!("undo --yes --to {}", &page[..8])).ok();
    assert!(said.contains("between calls"), "{said}");
    assert_eq!(
        project.sh("git log --format=%s; git status --porcelain"),
        "first\n?? before.txt\n?? mine.txt\n"
    );
    project.run(&format!("undo --yes {page}")).exits(3, "no snapshot shows a change");
}

#[test]
fn a_read_does_not_open_the_store() {
    let project = Project::new();
    let read = json!({"tool_use_id": "r", "tool_name": "Read", "tool_input": {"file_path": "src/a.txt"}});
    before(&project, &read).ok();
    after(&project, &read, json!({})).ok();
    project.agent("git status && grep -r a src | head");
    send(&project, "Stop", json!({})).ok();
    assert!(!project.home.join(".lodestar/snapshots").exists());
    project.run("undo --yes").exits(3, "no snapshots");
    project.agent("touch a");
    assert_eq!(project.store().metadata().unwrap().permissions().mode() & 0o077, 0);
}

#[test]
fn the_log_names_files_and_only_diffs_hold_anything_of_them() {
    let (project, token) = (Project::new(), token());
    project.script(&format!("echo 'unlogged {token}' > key.txt; touch {token}"));
    let all =
        ["log show --json", "report --all", "memory list", "changes"].map(|line| project.run(line).ok());
    assert!(all.iter().all(|said| said.contains("key.txt") && !said.contains(&token)), "{all:#?}");
    assert_eq!(all.map(|said| said.contains("unlogged")), [false, true, false, true]);
}

#[test]
fn build_output_is_left_out_unless_git_tracks_it() {
    let project = Project::new();
    project.configure(json!({"leave_out": ["*.tmp", "generated"]}));
    project.sh("mkdir -p node_modules dist build venv generated src/node_modules && printf 'dist\\nvenv\\n' >> .gitignore &&
                touch node_modules/a dist/a build/a venv/pyvenv.cfg generated/a src/node_modules/a a.tmp && git add src");
    project.script("rm -r node_modules dist build venv generated src/node_modules a.tmp");
    let mut action = project.changes().remove(0);
    assert_eq!(
        paths(&action),
        ["a.tmp", "build/a", "dist", "generated", "node_modules", "src/node_modules/a", "venv"]
    );
    action["files"].as_array_mut().unwrap().retain(|file| file["note"].is_null());
    assert_eq!(paths(&action), ["build/a", "src/node_modules/a"]);
    let said = project.run("undo --yes").ok();
    assert!(said.contains("dist: it is in no snapshot") && project.dir.join("build/a").exists(), "{said}");
}

#[test]
fn an_undo_follows_no_link_out_of_the_project() {
    let project = Project::new();
    let outside = project.write(project.home.join("outside/b.txt"), "theirs");
    let removal = project.agent("rm src/a.txt");
    project.script("mv src moved && ln -s ~/outside src");
    project.run(&format!("undo --yes {removal}")).exits(1, "src");
    project.undo("");
    project.undo("");
    assert_eq!(project.sh("git status --porcelain; ls ~/outside"), "b.txt\n");
    assert_eq!(fs::read_to_string(outside).unwrap(), "theirs");
}

#[test]
fn snapshots_follow_a_project_that_is_moved() {
    let mut project = Project::new();
    let start = project.contents();
    project.agent("rm -r src");
    let moved = project.dir.with_file_name("moved");
    fs::rename(&project.dir, &moved).unwrap();
    project.rig.dir = moved;
    project.undo("");
    project.is_as(&start, "");
}
