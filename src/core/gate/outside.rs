//! Which confined commands need the user's other rights, and so a signature to run outside the sandbox.

use super::{Facts, Rulebook};
use crate::core::model::{BuiltinRule, Effect, Finding, Level, Stage};
use crate::core::shell::{Command, Script};
use crate::core::util::paths::{Access, Search, Touch, Zone};
use crate::core::util::text;

/// The comment with which an agent asks for it, at the end of a command's first or last line.
pub const ASKING: &str = "# outside-sandbox";

const HARMLESS: [&str; 2] = ["--help", "--version"];

pub(super) fn judge(book: &Rulebook, facts: &Facts) -> Option<Finding> {
    let script = &facts.shell.as_ref().filter(|_| facts.call.is_confined)?.script;
    let commands = &script.commands;
    let text = facts.call.arguments.node().get_text("command")?;
    let mut lines = text.trim().lines();
    let why = if [lines.next(), lines.next_back()].iter().flatten().any(|line| line.trim().ends_with(ASKING))
    {
        "the agent asked for that".to_owned()
    } else {
        commands
            .iter()
            .find_map(|command| need(book, command))
            .or_else(|| super::frozen_change(book, script))?
    };
    if let Some(reason) = shadowed(book, facts, commands, &text) {
        return Some(Finding::new(Stage::Floor, Effect::Deny, BuiltinRule::ShadowedProgram, reason));
    }
    let reason = format!("it runs outside the sandbox, with all of the user's rights, because {why}");
    Some(Finding::new(Stage::Floor, Effect::Hold, BuiltinRule::OutsideSandbox, reason))
}

/// Outside, a bare name is looked for only among installed programs, which is what an approver takes it for.
/// Where that is not the program that the agent has been getting, the line must say which it means.
fn shadowed(book: &Rulebook, facts: &Facts, commands: &[Command], text: &str) -> Option<String> {
    let cwd = facts.call.cwd.as_ref().unwrap_or(&book.cwd);
    let search = Search::own(&book.places, cwd, &book.writable_inside);
    let names = commands.iter().filter_map(|command| command.words.first());
    let mut bare = names.filter(|name| !text.contains("PATH=") && !text.contains(&format!("/{name}")));
    let (name, file) = bare.find_map(|name| Some((name, search.planted(name)?)))?;
    Some(format!(
        "it would run outside the sandbox, and `{}` is {}, which an agent can write; name the program by \
         its path, so that the approver sees which one runs",
        text::clip(name, 60),
        text::clip(&file.to_string_lossy(), 200)
    ))
}

fn need(book: &Rulebook, command: &Command) -> Option<String> {
    if is_listed(command) {
        return Some(format!("{} needs them", command.label()));
    }
    // A write that would not be held anyway is tried inside, which may allow it.
    let is_out_of_reach = |touch: &&Touch| {
        touch.access == Access::Write
            && book.places.zone(&touch.real) == Zone::Outside
            && !book.writable_inside.iter().any(|path| touch.real.starts_with(path))
    };
    let touch = command.touches.iter().find(is_out_of_reach).filter(|_| command.level() >= Level::L4)?;
    Some(format!("it changes {}", text::clip(&touch.named.to_string_lossy(), 120)))
}

fn is_listed(command: &Command) -> bool {
    let Some((program, words)) = command.words.split_first() else { return false };
    let has = |choices: &str| choices.split('|').any(|choice| words.iter().any(|word| word == choice));
    let holds = |term: &str| term.strip_prefix('!').map_or_else(|| has(term), |choices| !has(choices));
    let is_harmless = match words {
        [.., last] if HARMLESS.contains(&last.as_str()) => words.len() <= 3,
        [only] => matches!(only.as_str(), "help" | "version" | "-v" | "-V"),
        _ => false,
    };
    let lines = include_str!("outside.txt").lines().filter(|line| !line.starts_with('#'));
    let mut own = lines
        .filter_map(|line| line.split_once(':'))
        .filter(|(names, _)| names.split(' ').any(|name| name == program));
    !is_harmless && own.any(|(_, terms)| terms.split_whitespace().all(holds))
}

/// Whether a standing grant may let `text` out. What a script or a build does is the agent's to change, and
/// so is a program that is named by its path. So each command must be a listed program, or only read.
pub(super) fn is_fixed(script: &Script, text: &str) -> bool {
    script.commands.iter().all(|command| {
        let is_by_path = command.words.first().is_some_and(|name| text.contains(&format!("/{name}")));
        !is_by_path && (is_listed(command) || command.level() == Level::L0)
    })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use crate::core::config::Setup;
    use crate::core::gate::{self, Facts, Findings, Moment, Pushes, Rulebook};
    use crate::core::log::state::State;
    use crate::core::model::{Call, Effect, Time};
    use crate::core::testing::World;
    use crate::core::util::json::Json;

    /// The findings, and whether there could be a standing grant.
    fn judged(setup: &Setup, command: &str, is_confined: bool) -> (Findings, bool) {
        let (book, state) = (Rulebook::new(setup).unwrap(), State::default());
        let call = Call::new("builtin.shell".into(), Json::of(&json!({"command": command})).unwrap());
        let facts = Facts::of(&book, Call { is_confined, ..call });
        let moment = Moment { state: &state, log: None, now: Time::now(), stopped: None, is_withheld: false };
        let findings = gate::judge(&book, &facts, &moment);
        let may_stand = findings.likeness(&book, &facts, &Pushes::of(&book, &facts), &state).is_some();
        (findings, may_stand)
    }

    #[test]
    fn what_needs_the_users_rights_is_held_only_where_it_would_be_confined() {
        let setup = World::new().builtin();
        let needing = [
            "docker ps",
            "cd api && timeout 5 kubectl -n a get pods | head",
            "sudo ls",
            "make image # outside-sandbox",
            "# outside-sandbox\r\ncat <<E\na\nE",
        ];
        for command in needing {
            let (inside, unconfined) = (judged(&setup, command, true).0, judged(&setup, command, false).0);
            assert!(inside.leaves_sandbox() && inside.effect() == Effect::Hold, "{command}");
            assert_eq!(unconfined.effect(), Effect::Allow, "{command}");
        }
        let staying = [
            "docker --version",
            "helm template .",
            "terraform fmt",
            "npm install",
            "grep docker README.md",
            "cat <<E\n# outside-sandbox\nE",
            "mkdir ~/.cache/a",
            "rm -rf \"$(mktemp -u -p $BASE)\"",
        ];
        for command in staying {
            assert!(!judged(&setup, command, true).0.leaves_sandbox(), "{command}");
        }
    }

    #[test]
    fn a_held_write_beyond_the_project_runs_outside_unless_the_sandbox_allows_it() {
        let world = World::new();
        ["notes", "papers"].iter().for_each(|name| drop(world.write(&format!("../home/{name}/a"), "a")));
        let setup =
            world.setup(json!({"policy": {"builtin": true}, "sandbox": {"allow_write": ["~/notes"]}}));
        let leaves = |command| judged(&setup, command, true).0.leaves_sandbox();
        assert_eq!(["echo > ~/papers/a", "echo > ~/notes/a"].map(leaves), [true, false]);
    }

    #[test]
    fn no_standing_grant_lets_out_what_the_agent_could_have_written() {
        let setup = World::new().builtin();
        let may_stand = |command| judged(&setup, command, true).1;
        assert!(may_stand("docker ps | head"));
        assert_eq!(
            ["docker ps; ./run.sh", "make # outside-sandbox", "./docker ps"].map(may_stand),
            [false; 3]
        );
    }
}
