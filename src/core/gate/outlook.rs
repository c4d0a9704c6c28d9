//! What a person is told of a hold: what would happen, and how not to be asked again.

use super::class::Case;
use super::{Facts, Findings, Moment, Pushes, Rulebook};
use crate::core::approval::Likeness;
use crate::core::model::{BuiltinRule, EffectTool, Level, Outlook, Stage};
use crate::core::shell::Command;
use crate::core::util::json::Kind;
use crate::core::util::paths::Access;
use crate::core::util::text::{clip, count, one_line};

const MAX_SUMMARY: usize = 400;
/// How many of a line's commands, or of a tool's arguments, a sentence has room for.
const MAX_NAMED: usize = 3;

impl Findings {
    /// For a call that these findings hold: what a standing grant would cover, if anything, and its words.
    pub(super) fn offer(
        &self,
        book: &Rulebook,
        facts: &Facts,
        pushes: &Pushes,
        moment: &Moment,
    ) -> (Option<Likeness>, Outlook) {
        let classed = Case { book, facts, pushes, moment, findings: self }.classes();
        let exact = self.likeness(book, facts, pushes, moment.state);
        let mut advice = Vec::new();
        if let Some(why) = classed.as_ref().err().filter(|_| !facts.call.tool.is_task_gate()) {
            advice.push(format!("It cannot be allowed for good, because {why}."));
            advice
                .extend(exact.is_some().then(|| "`--for 2h` allows repeats of it for that long.".to_owned()));
        }
        if let Some((server, _)) = facts.call.tool.as_mcp().filter(|_| !facts.graded) {
            advice
                .push(format!("`lodestar policy grade {server}` grades all of that server's tools at once."));
        }
        let likeness = match classed {
            Ok(classes) => {
                let max_days = book.always.max_days;
                Some(Likeness {
                    classes,
                    max_days,
                    ..exact.unwrap_or_else(|| Likeness::inexact(self.rules()))
                })
            }
            Err(_) => exact,
        };
        let mut summary = self.deed(facts, pushes);
        book.scanner.redact_quotation(&facts.carried, facts.call.arguments.node(), &mut summary);
        let summary = format!("It would {}.", one_line(&clip(&summary, MAX_SUMMARY)));
        (likeness, Outlook { summary, advice: advice.join(" ") })
    }

    /// Completes "It would …".
    fn deed(&self, facts: &Facts, pushes: &Pushes) -> String {
        let (tool, arguments) = (&facts.call.tool, facts.call.arguments.node());
        if let Some(summary) = arguments.get_text("summary").filter(|_| tool.is_effect()) {
            return summary.into_owned();
        }
        if let Some(shell) = &facts.shell {
            return self.of_commands(&shell.script.commands, pushes);
        }
        let files = |access| {
            let own = facts.touches.iter().filter(|touch| touch.access == access);
            Some(listed(own.map(|touch| touch.named.display().to_string()).collect(), "file"))
                .filter(|it| !it.is_empty())
        };
        let text =
            |key| arguments.get(key).map(|it| it.text().unwrap_or(it.raw().into())).unwrap_or_default();
        match tool.as_str() {
            _ if tool.is(EffectTool::Connect) => {
                format!("let a command connect to port {} of {}", text("port"), text("host"))
            }
            _ if tool.is_task_gate() => "accept a task's candidate".to_owned(),
            "builtin.delete" if let Some(files) = files(Access::Write) => format!("delete {files}"),
            name if name.starts_with("builtin.") && facts.graded => {
                let url = Some(text("url")).filter(|url| !url.is_empty());
                let fetched = url.map(|url| format!("fetch {}", clip(&url, 200)));
                let changed = || files(Access::Write).map(|files| format!("change {files}"));
                let read = || files(Access::Read).map(|files| format!("read {files}"));
                fetched.or_else(changed).or_else(read).unwrap_or_else(|| of_tool(facts))
            }
            _ => of_tool(facts),
        }
    }

    fn of_commands(&self, commands: &[Command], pushes: &Pushes) -> String {
        let level = commands.iter().map(Command::level).max().unwrap_or(Level::L0);
        let is_quoted = |command: &&Command| {
            let holds = || {
                self.findings
                    .iter()
                    .filter(|it| it.stage == Stage::Policy || it.is(BuiltinRule::OutsideSandbox))
            };
            holds().any(|hold| hold.reason.contains(&command.label()))
        };
        let is_chief = |command: &&Command| match level {
            Level::L4 | Level::L5 => command.level() >= Level::L4,
            _ if commands.iter().any(|it| is_quoted(&it)) => is_quoted(command),
            _ if commands.iter().any(|it| !it.targets.is_empty()) => !command.targets.is_empty(),
            _ => !command.words.is_empty(),
        };
        let mut deeds = Vec::new();
        for command in commands.iter().filter(is_chief) {
            let label = command.label();
            let deed = match command.reason().strip_prefix(&label) {
                _ if command.words.get(1).is_some_and(|word| word == "push") && !pushes.found.is_empty() => {
                    let routes = pushes.found.join(" and ").replace("refs/tags/", "the tag ");
                    let routes = routes.replace("refs/heads/", "the branch ");
                    let forces = if command.grade().destructive {
                        ", which may overwrite or delete what is there"
                    } else {
                        ""
                    };
                    format!("push {routes}{forces}")
                }
                Some(does) if command.level() >= Level::L4 => format!("run {label}, which{does}"),
                _ => format!("run {label}{}", redirection(command).unwrap_or_default()),
            };
            deeds.extend((!deeds.contains(&deed)).then_some(deed));
        }
        let place =
            if self.leaves_sandbox() { ", outside the sandbox and with all of your rights" } else { "" };
        match deeds.is_empty() {
            true => format!("run a line of shell{place}"),
            false => format!("{}{place}", listed(deeds, "command")),
        }
    }
}

/// A command's words leave out where its output goes.
fn redirection(command: &Command) -> Option<String> {
    let written =
        command.touches.iter().filter(|it| it.access == Access::Write && !it.real.starts_with("/dev"));
    let mut names = written.filter_map(|touch| touch.named.file_name()?.to_str());
    let name = names.find(|name| command.words.iter().all(|word| !word.contains(name)))?;
    Some(format!(", which writes to {}", clip(name, 80)))
}

fn of_tool(facts: &Facts) -> String {
    let short = facts.call.arguments.node().members().filter_map(|(key, value)| {
        let text = value.text().or_else(|| (value.kind() == Kind::Number).then(|| value.raw().into()))?;
        // What is cut short could not be masked.
        (text.len() <= 80).then(|| Some(format!("{} `{text}`", key.text()?)))?
    });
    let with = Some(short.take(MAX_NAMED).collect::<Vec<_>>().join(", ")).filter(|with| !with.is_empty());
    let with = with.map(|with| format!(", with {with}")).unwrap_or_default();
    match facts.call.tool.as_mcp() {
        Some((server, name)) => format!("have the server `{server}` run its tool `{name}`{with}"),
        None => format!("run the tool `{}`{with}", facts.call.tool.bare()),
    }
}

/// `a and b and c and 2 more files`.
fn listed(mut items: Vec<String>, noun: &str) -> String {
    let more = items.len().saturating_sub(MAX_NAMED);
    items.truncate(MAX_NAMED);
    items.extend((more > 0).then(|| count(more, &format!("more {noun}"))));
    items.join(" and ")
}
