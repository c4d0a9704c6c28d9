//! Writes beyond the project, by whatever tool: to the user's other files, to the system, and to
//! what an agent remembers.

use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use super::{followed, with_moved};
use crate::core::util::paths::{Access, Manner, PathSet, Places, Touch, Zone};
use crate::core::util::repository;

/// Each set is built when a call first needs it. A write inside the project needs none.
#[derive(Default)]
pub struct Outside {
    /// The operator's.
    writable: PathSet,
    system: OnceLock<PathSet>,
    scratch: OnceLock<PathSet>,
    memory: OnceLock<PathSet>,
}

impl Outside {
    pub fn new(writable: PathSet) -> Self {
        Self { writable, ..Self::default() }
    }

    /// Whether a touch changes what is outside the project, or adds what the system or a login would
    /// run. Any other new file harms nothing. `served` are the folders that its server was given.
    pub fn is_harmed(&self, places: &Places, touch: &Touch, served: &[PathBuf]) -> bool {
        if touch.access != Access::Write
            || touch.manner == Manner::Removes
            || places.zone(&touch.real) != Zone::Outside
        {
            return false;
        }
        let located = places.locate(touch);
        if self.writable.covers(&located) {
            return false;
        }
        // What is only added to a folder reaches nothing that lies beneath it already.
        let flat = Touch { recursive: false, ..touch.clone() };
        if listed(&self.system, include_str!("system.txt"), places).catches(&places.locate(&flat)).is_some() {
            return true;
        }
        if touch.manner == Manner::Adds {
            return touch.real == places.user_home && places.user_home != places.project;
        }
        let is_startup_file = touch.named.parent() == Some(&places.user_home) && is_hidden(&touch.named);
        let changes = touch.real.is_file() || (touch.recursive && touch.real.exists());
        is_startup_file
            || (changes
                && !listed(&self.scratch, include_str!("agent-scratch.txt"), places).covers(&located)
                && !self.is_remembered(places, touch)
                && !is_worked_on(places, &touch.real, served))
    }

    /// Whether a touch writes an agent's lasting memory, which has a rule of its own.
    pub fn is_remembered(&self, places: &Places, touch: &Touch) -> bool {
        let is_plain_work = || {
            let inside = touch.real.strip_prefix(&places.project).ok().filter(|_| places.has_project());
            inside.is_some_and(|rest| !rest.iter().any(|name| is_hidden(name.as_ref())))
        };
        // Replacing a whole folder above it is a write outside the project.
        let flat = || Touch { recursive: false, ..touch.clone() };
        let memory = || listed(&self.memory, include_str!("agent-memory.txt"), places);
        touch.access == Access::Write
            && !is_plain_work()
            && memory().catches(&places.locate(&flat())).is_some()
    }
}

fn listed<'a>(set: &'a OnceLock<PathSet>, list: &str, places: &Places) -> &'a PathSet {
    set.get_or_init(|| followed(with_moved(list, places), places))
}

/// The project's other work trees are the project too. With no project, as under a desktop client, the
/// work is in repositories and in the folders that the server was given, but never in their settings.
fn is_worked_on(places: &Places, path: &Path, served: &[PathBuf]) -> bool {
    let is_bounded = |folder: &Path| !places.user_home.starts_with(folder);
    let tree = repository::tree_around(path).filter(|tree| is_bounded(tree));
    if places.has_project() {
        return tree
            .is_some_and(|tree| repository::main_folder(tree) == repository::main_folder(&places.project));
    }
    let is_setting = path
        .strip_prefix(&places.user_home)
        .is_ok_and(|rest| is_hidden(rest.iter().next().unwrap_or_default().as_ref()));
    !is_setting
        && (tree.is_some() || served.iter().any(|folder| is_bounded(folder) && path.starts_with(folder)))
}

fn is_hidden(path: &Path) -> bool {
    path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use crate::core::config::{Project, Setup};
    use crate::core::gate::tests::judged;
    use crate::core::model::Effect::{self, Allow, Deny, Hold};
    use crate::core::testing::{World, grade};

    fn with_server(world: &World) -> Setup {
        let protect = json!({"writable": ["~/notes"]});
        let grades = json!({"mcp.fs.write": grade(3), "mcp.fs.read": grade(0)});
        world.setup(json!({"policy": {"builtin": true}, "tool_defaults": grades, "protect": protect}))
    }

    fn shell(setup: &Setup, command: &str) -> Effect {
        judged(setup, "builtin.shell", json!({"command": command})).effect()
    }

    #[test]
    fn a_write_gets_one_answer_from_every_tool() {
        let world = World::new();
        let setup = with_server(&world);
        let existing = [
            ("Documents/a.txt", Hold),
            (".claude/projects/-app/memory/MEMORY.md", Hold),
            (".codex/AGENTS.md", Hold),
            (".claude/plans/plan.md", Allow),
            (".gemini/tmp/app/plans/a.md", Allow),
            ("notes/a.txt", Allow),
        ];
        existing.iter().for_each(|(path, _)| drop(world.write(&format!("../home/{path}"), "a")));
        let new = [
            ("~/Documents/new.txt", Allow),
            ("src/a.rs", Allow),
            ("/tmp/scratch-of-no-test.txt", Allow),
            ("~/.claude/projects/-other/memory/new.md", Hold),
            ("~/.zshrc", Hold),
            ("/etc/hosts", Hold),
            ("/private/etc/sudoers.d/new", Hold),
            ("/System/Volumes/Data/private/etc/new", Hold),
            ("/opt/homebrew/bin/git", Hold),
            ("~/Library/LaunchAgents/a.plist", Hold),
        ];
        let existing = existing.map(|(path, effect)| (format!("~/{path}"), effect));
        for (path, effect) in existing.iter().map(|(path, effect)| (path.as_str(), *effect)).chain(new) {
            for command in ["echo a >", "echo a >>", "sed -i s/a/b/", "cp a", "echo a | sudo tee -a"] {
                assert_eq!(shell(&setup, &format!("{command} {path}")), effect, "{command} {path}");
            }
            for tool in ["builtin.write", "builtin.edit", "mcp.fs.write"] {
                assert_eq!(judged(&setup, tool, json!({"path": path})).effect(), effect, "{tool} {path}");
            }
        }
    }

    #[test]
    fn adding_beside_what_is_outside_or_unlinking_it_is_ordinary() {
        let world = World::new();
        world.write("../home/Downloads/a.csv", "a");
        std::os::unix::fs::symlink("/usr/bin/env", world.project.join("link")).unwrap();
        let setup = world.builtin();
        for command in
            ["mkdir -p ~/Downloads", "tar xf a.tar -C ~/Downloads", "mv ~/Downloads/a.csv .", "rm link"]
        {
            assert_eq!(shell(&setup, command), Allow, "{command}");
        }
        for command in
            ["chmod -R 777 /", "chmod -R 777 ~/Downloads", "tar xf a.tar -C ~", "truncate -s 0 /var/log/a"]
        {
            assert!(shell(&setup, command) >= Hold, "{command}");
        }
        assert_eq!(judged(&setup, "builtin.delete", json!({"path": "~/Downloads"})).effect(), Hold);
    }

    #[test]
    fn the_projects_other_work_trees_are_not_outside() {
        let world = World::new();
        let entry =
            world.write("../topic/.git", format!("gitdir: {}/.git/worktrees/topic", world.project.display()));
        world.write("../topic/a.rs", "a");
        let edit = |setup: &Setup| {
            judged(setup, "builtin.edit", json!({"path": entry.with_file_name("a.rs")})).effect()
        };
        assert_eq!(edit(&world.builtin()), Hold);
        world.write(".git/worktrees/topic/gitdir", entry.canonicalize().unwrap().display());
        assert_eq!(edit(&world.builtin()), Allow);
        assert_eq!(
            edit(&Setup::builtin(world.home.clone(), Project::around(world.home.user(), &world.home))),
            Allow
        );
    }

    #[test]
    fn a_search_that_is_aimed_at_a_secret_file_is_a_read_of_it() {
        let world = World::new();
        ["api/.env", ".env.example", "a.json", "src/a.ts"]
            .iter()
            .for_each(|path| drop(world.write(path, "A=1")));
        let setup = with_server(&world);
        let aimed =
            [".env", "**/.env*", "*.env", "*.{ts,env}", ".e?v", "*.ts,*.key", "*"].map(|glob| (glob, Hold));
        for (glob, effect) in
            aimed.into_iter().chain(["*.ts", "*.json", "!.env", ".env.example"].map(|glob| (glob, Allow)))
        {
            for (tool, arguments) in [
                ("builtin.grep", json!({"pattern": "A", "glob": glob})),
                ("builtin.grep", json!({"pattern": "A", "path": "api/..", "include": glob})),
                ("mcp.fs.read", json!({"query": "A", "includePatterns": [glob]})),
            ] {
                assert_eq!(judged(&setup, tool, arguments).effect(), effect, "{tool} {glob}");
            }
        }
        assert_eq!(judged(&setup, "builtin.read", json!({"path": "api/.e*"})).effect(), Hold);
        assert_eq!(judged(&setup, "builtin.glob", json!({"pattern": ".env"})).effect(), Allow);
    }

    #[test]
    fn the_stores_of_macos_are_guarded_by_either_path() {
        let world = World::new();
        let read = |path: &str| judged(&world.builtin(), "builtin.read", json!({"path": path})).effect();
        assert_eq!(read(&format!("/System/Volumes/Data{}/.netrc", world.home.user().display())), Deny);
        let stores =
            ["Microsoft Edge/Default/Login Data", "sops/age/keys.txt", "Slack/Cookies", "doctl/config.yaml"];
        assert_eq!(stores.map(|path| read(&format!("~/Library/Application Support/{path}"))), [Deny; 4]);
        assert_eq!(read("~/Library/Application Support/Code/User/keybindings.json"), Allow);
    }

    #[test]
    fn a_tool_that_nobody_graded_is_held_whoever_offers_it() {
        let setup = World::new().builtin();
        let effects =
            ["builtin.other.run_in_terminal", "refund"].map(|tool| judged(&setup, tool, json!({})).effect());
        assert_eq!(effects, [Hold; 2]);
    }
}
