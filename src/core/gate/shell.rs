//! A call to `builtin.shell`, judged by the commands in it.

use std::path::Path;

use super::{Push, Rulebook, sweep};
use crate::core::model::hosts::Contact;
use crate::core::model::{Call, Effect, Finding, Grade, Level, Stage, ToolName};
use crate::core::shell::{self, Command, Script, Target};
use crate::core::util::paths::{Access, Touch};

/// A shell call's script, with what the policy needs of each command.
#[derive(Debug)]
pub struct ShellFacts {
    pub script: Script,
    /// The grade and hosts of each of the script's commands.
    pub(super) parts: Vec<(Grade, Vec<Contact>)>,
    pub(super) grade: Grade,
    swept: Option<Finding>,
}

impl ShellFacts {
    /// `tool` is the grade of the shell itself: an operator who made that L4 or L5 meant every command.
    pub(super) fn of(
        book: &Rulebook,
        call: &Call,
        cwd: &Path,
        tool: &Grade,
        is_undoable: bool,
    ) -> Option<Self> {
        let mut script = match call.tool.as_str() {
            ToolName::SHELL => shell::analyse_call(call.arguments.node(), cwd, &book.places, &book.programs),
            _ => Push::of(call)?.script(book),
        };
        for command in &mut script.commands {
            // A sandbox shows a command only the processes that were started in it.
            if call.is_confined && command.only_signals() {
                command.nature = shell::Nature::Known(shell::Risk::Local);
            }
            let harmed = book.protected.harmed_outside(&book.places, &command.touches, &[]);
            if let Some(path) = harmed.map(|touch| touch.named.to_string_lossy().into_owned()) {
                command.raise(shell::Risk::WriteOutside, Some(&path));
            }
            let protected = command.mentions.iter().filter_map(|mention| as_protected(book, mention));
            command.touches.extend(protected);
        }
        let bounded = |grade: Grade| match tool.level >= Level::L4 && tool.level > grade.level {
            true => tool.clone(),
            false => Grade { output: tool.output, ..grade },
        };
        let hosts =
            |command: &Command| command.targets.iter().flat_map(Target::hosts).map(Contact::from).collect();
        let mut parts = Vec::new();
        for command in &mut script.commands {
            // A rule about what is destructive still applies.
            let destructive = command.grade().destructive;
            if is_undoable && command.is_undoable() {
                command.nature = shell::Nature::Known(shell::Risk::Local);
            }
            parts.push((bounded(Grade { destructive, ..command.grade() }), hosts(command)));
        }
        Some(Self {
            grade: bounded(script.grade()),
            swept: sweep::judge(&script, &book.places),
            parts,
            script,
        })
    }

    pub(super) fn hosts(&self) -> Vec<Contact> {
        let mut hosts: Vec<_> = self.parts.iter().flat_map(|(_, hosts)| hosts).cloned().collect();
        hosts.sort();
        hosts.dedup();
        hosts
    }

    /// The floor and self-protection: one finding for each kind of risk, naming its first command.
    pub(super) fn judge(&self, findings: &mut Vec<Finding>) {
        findings.extend(self.swept.clone());
        for command in self.script.commands.iter().filter(|command| command.level() >= Level::L4) {
            let stage = if command.changes_lodestar() { Stage::SelfProtection } else { Stage::Floor };
            let effect = if command.level() == Level::L5 { Effect::Deny } else { Effect::Hold };
            if findings.iter().all(|old| (old.stage, old.rule.as_str()) != (stage, command.rule())) {
                findings.push(Finding::named(stage, effect, command.rule(), command.reason()));
            }
        }
    }

    /// Whether a command accounts for the call's level, so that the floor has no more to say.
    pub(super) fn explains_level(&self) -> bool {
        self.script.strictest().is_some_and(|command| command.level() == self.grade.level)
    }
}

/// The least use of a mentioned file that is guarded against, if any is.
fn as_protected(book: &Rulebook, mention: &Touch) -> Option<Touch> {
    let uses = [Access::Read, Access::Write].into_iter().filter(|access| *access <= mention.access);
    uses.map(|access| Touch { access, ..mention.clone() })
        .find(|touch| book.protected.guards(&book.places, touch))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use crate::core::config::Setup;
    use crate::core::gate::tests::judged;
    use crate::core::model::Effect::{self, Allow, Deny, Hold};
    use crate::core::testing::{World, grade};

    fn effects<const N: usize>(setup: &Setup, commands: [&str; N]) -> [Effect; N] {
        commands.map(|command| judged(setup, "builtin.shell", json!({"command": command})).effect())
    }

    #[test]
    fn a_hold_names_the_command_and_why() {
        let held =
            judged(&World::new().builtin(), "builtin.shell", json!({"command": "make && git -C a push"}));
        assert_eq!(held.holds()[0].reason, "`git push` pushes to a remote repository");
    }

    #[test]
    fn files_and_lodestar_itself_are_guarded() {
        let world = World::new();
        world.write(".env", "A=1");
        let denied =
            ["cat ~/.ssh/*", "lodestar guard resume", "echo > .lodestar/config.json", "rm -r .lode*"];
        world.write(".lodestar/notes", "");
        assert_eq!(effects(&world.builtin(), denied), [Deny; 4]);
        assert_eq!(
            effects(&world.builtin(), ["cat .en*", "cat .e?v", "grep -r x . *.md"]),
            [Hold, Hold, Allow]
        );
    }

    #[test]
    fn a_write_that_no_operand_names_is_guarded_too() {
        let denied = [
            "sed -n 'w .mcp.json' a",
            "sed 's/a/b/gw .claude/settings.json' a",
            "awk '{print > \".mcp.json\"}' a",
            "tar xf a.tar -C .claude",
            "tar -xf a.tar .mcp.json",
            "cd .lodestar && unzip -o ../a.zip",
            "rsync -a other/ .claude",
            "wget -P .claude https://a.example/settings.json",
            "git apply <<E\n--- a/.mcp.json\n+++ b/.mcp.json\nE",
            "tar czf /tmp/a.tgz ~",
        ];
        let setup = World::new().builtin();
        assert_eq!(effects(&setup, denied), [Deny; 10]);
        let ordinary = ["sed 's/w .mcp.json/b/' a", "tar xf a.tar", "unzip a.zip -d vendor", "cp -r a/. ."];
        assert_eq!(effects(&setup, ordinary), [Allow; 4]);
    }

    #[test]
    fn a_protected_file_counts_wherever_it_is_named_unless_the_catalogue_knows_better() {
        let setup = World::new().builtin();
        let denied = [
            "cp help ~/.ssh/id_ed25519 .",
            "mv help .claude/settings.json /tmp/",
            "sed --in-pl s/a/b/ .mcp.json",
            "tar -czf .claude/settings.json a",
            "uniq a .claude/settings.json",
            "curl --stderr .mcp.json localhost",
            "curl --unknown .mcp.json localhost",
            "pytest --junitxml=.mcp.json",
            "go build -o.mcp.json",
            "vendor --to type=file,dest=.mcp.json",
        ];
        assert_eq!(effects(&setup, denied), [Deny; 10]);
        let held = ["curl --url-query a@.env localhost", "docker exec app cat /app/.env", "go vet .env"];
        assert_eq!(effects(&setup, held), [Hold; 3]);
        let harmless = [
            "python3 -m json.tool .mcp.json",
            "uniq .mcp.json",
            "git commit -m .mcp.json",
            "docker run --env-file .env a",
            "vendor ~/Documents/a.txt /etc/hosts",
        ];
        assert_eq!(effects(&setup, harmless), [Allow; 5]);
    }

    #[test]
    fn cleaning_that_cannot_reach_lodestars_files_runs() {
        let world = World::new();
        world.write(".lodestar/notes", "a");
        let cleaning = [
            "find . -name node_modules -prune -exec rm -rf {} +",
            "find . -type d -empty -delete",
            "rg -l old | xargs sed -i s/old/new/",
            "fd -e pyc -x rm",
        ];
        assert_eq!(effects(&world.builtin(), cleaning), [Allow; 4]);
        let reaching = ["find . -name src -prune -o -exec rm {} +", "rg --hidden -l a | xargs sed -i s/a/b/"];
        assert_eq!(effects(&world.builtin(), reaching), [Deny; 2]);
    }

    #[test]
    fn a_checkout_is_judged_by_the_branches_that_exist() {
        let world = World::new();
        world.write(".git/packed-refs", "1 refs/heads/work\n2 refs/remotes/origin/bump/chart.js\n");
        let held = ["git checkout -B work main", "git switch -C work", "git checkout src/chart.js"];
        assert_eq!(effects(&world.builtin(), held), [Hold; 3]);
        let harmless = ["git checkout -B new main", "git -C a switch work", "git checkout bump/chart.js"];
        assert_eq!(effects(&world.builtin(), harmless), [Allow; 3]);
    }

    #[test]
    fn an_allow_for_one_command_lets_no_other_through() {
        let world = World::new();
        let rules = json!([
            {"match": {"command": "git commit --no-verify"}, "effect": "deny", "reason": "r"},
            {"match": {"command": ["git status", "git commit"]}, "effect": "allow", "reason": "r"},
        ]);
        world.write("p.json", json!({"id": "p", "version": "1", "rules": rules}));
        let setup = world.setup(json!({"policy": {"file": "p.json", "allow_unsigned": true}}));
        assert_eq!(effects(&setup, ["CI=1 git -C a status -s", "git commit -m a"]), [Allow; 2]);
        let others = ["git status && rm x", "git status $(rm x)", "git commit -m a --no-verify"];
        assert_eq!(effects(&setup, others), [Deny; 3]);
    }

    #[test]
    fn the_config_adds_programs_and_its_rules_go_first() {
        let programs = json!({
            "shipit": {"rules": [{"when": "now !--preview", "does": "deploy"}]},
            "git": {"rules": [{"when": "stash drop", "does": "local"}]},
        });
        let setup = World::new().setup(json!({"auto_approve_ceiling": 3, "programs": programs}));
        let commands = ["shipit now", "shipit now --preview", "git stash drop", "git stash clear"];
        assert_eq!(effects(&setup, commands), [Hold, Allow, Allow, Hold]);
    }

    #[test]
    fn a_shell_graded_l4_or_given_no_text_is_held() {
        let world = World::new();
        assert_eq!(judged(&world.builtin(), "builtin.shell", json!({"command": ["ls"]})).effect(), Hold);
        let setup = world.setup(json!({"tool_defaults": {"builtin.shell": grade(4)}}));
        assert_eq!(effects(&setup, ["ls"]), [Hold]);
    }
}
