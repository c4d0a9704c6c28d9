//! What a standing grant would cover, were one made for calls just like this.

use std::collections::HashSet;
use std::path::Path;

use super::{Facts, Findings, Push, Pushes, Rulebook, outside};
use crate::core::approval::Likeness;
use crate::core::firewall::provenance;
use crate::core::log::state::State;
use crate::core::model::{BuiltinRule, Effect, EffectTool, Finding, Stage};
use crate::core::shell::{Script, UNKNOWN};
use crate::core::util::arguments::Role;
use crate::core::util::json::{Kind, Leaf};

impl Findings {
    /// `None` for a call that a person must see each time: one that carries a secret, runs
    /// something that is known only at run time, may push anywhere, or accepts a task's candidate.
    pub fn likeness(
        &self,
        book: &Rulebook,
        facts: &Facts,
        pushes: &Pushes,
        state: &State,
    ) -> Option<Likeness> {
        if !facts.carried.edits.is_empty()
            || !facts.carried.secrets.is_empty()
            || facts.call.masked_cwd.is_some()
            || pushes.is_unresolved
            || facts.call.tool.is_task_gate()
            || self.findings.iter().any(|finding| finding.is(BuiltinRule::ClientSettings))
        {
            return None;
        }
        let (provenance, others): (Vec<&Finding>, _) =
            self.findings.iter().partition(|finding| finding.stage == Stage::Provenance);
        let holds: Vec<_> = others.into_iter().filter(|finding| finding.effect == Effect::Hold).collect();
        let is_allowed = |finding: &&Finding| finding.effect == Effect::Allow;
        let (mut manner, targets) = match &facts.shell {
            _ if let Some(push) = Push::of(&facts.call) => (push.manner(), Vec::new()),
            // Only the floor says which commands it holds. For anything else, every command counts.
            Some(shell) => {
                let (text, leaves) =
                    (facts.call.arguments.node().get_text("command")?, self.leaves_sandbox());
                if leaves && !outside::is_fixed(&shell.script, &text) {
                    return None;
                }
                let only_risky = !leaves
                    && holds.iter().all(|hold| hold.stage == Stage::Floor || hold.is(BuiltinRule::NoMatch))
                    && provenance.iter().all(is_allowed);
                of_script(book, &shell.script, &text, only_risky)?
            }
            None => of_arguments(book, facts),
        };
        manner.extend(pushes.found.iter().map(|push| format!("pushes {push}")));
        Some(Likeness {
            holds: self.rules(),
            manner: set(manner),
            targets: set(targets),
            // A grant for one unknown host must not stand for all.
            is_vouched: (state.reading.first_untrusted.is_none() && !facts.call.tool.is(EffectTool::Connect))
                || (!provenance.is_empty() && provenance.iter().all(is_allowed)),
            classes: Vec::new(),
            is_inexact: false,
            max_days: None,
        })
    }

    /// The rules that hold the call, provenance apart.
    pub(super) fn rules(&self) -> Vec<String> {
        let holds =
            self.findings.iter().filter(|it| it.effect == Effect::Hold && it.stage != Stage::Provenance);
        holds.map(|hold| format!("{}/{}", hold.stage, hold.rule)).collect()
    }
}

/// The manner of a command is all of it but the words that provenance judges.
fn of_script(
    book: &Rulebook,
    script: &Script,
    text: &str,
    only_risky: bool,
) -> Option<(Vec<String>, Vec<String>)> {
    // `AWS_PROFILE=prod` changes what a command does as much as any option.
    let is_variable = |name: &str| {
        !name.is_empty() && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
    };
    let words = text.split(|c: char| c.is_whitespace() || ";&|(\"'".contains(c));
    let assignments = words.filter(|word| word.split_once('=').is_some_and(|(name, _)| is_variable(name)));
    let (mut manner, mut targets) = (assignments.map(str::to_owned).collect::<Vec<_>>(), Vec::new());
    for command in
        script.commands.iter().filter(|command| !only_risky || provenance::is_consequential(&command.grade()))
    {
        if !command.is_known()
            || command.words.iter().chain(&command.setting).any(|word| word.contains(UNKNOWN))
        {
            return None;
        }
        let named: HashSet<_> = command.targets.iter().map(|target| &target.value).collect();
        let masked =
            command.words.iter().map(|word| if named.contains(word) { "TARGET" } else { word.as_str() });
        let files =
            command.touches.iter().map(|touch| format!("{} {}", touch.access, lasting(book, &touch.real)));
        let setting =
            line(&command.setting.iter().map(|word| lasting(book, word.as_ref())).collect::<Vec<_>>())?;
        manner.extend(files.chain(command.detail.clone()).chain([format!("{} ({setting})", line(masked)?)]));
        targets.push(line(&command.words)?);
    }
    Some((manner, targets))
}

/// A grant serves each of its project's work trees, wherever they are moved.
fn lasting(book: &Rulebook, path: &Path) -> String {
    book.project.lasting(path).display().to_string()
}

fn line<'a, T: AsRef<str> + ?Sized + 'a>(words: impl IntoIterator<Item = &'a T>) -> Option<String> {
    shlex::try_join(words.into_iter().map(AsRef::as_ref)).ok()
}

fn of_arguments(book: &Rulebook, facts: &Facts) -> (Vec<String>, Vec<String>) {
    let arguments = facts.call.arguments.node();
    let targets = provenance::targets_in(arguments, &facts.grade, !facts.touches.is_empty());
    let pays = provenance::moves_money(&facts.call.tool, arguments);
    let named: HashSet<_> = targets.iter().map(|(name, value)| (name.as_str(), value.as_str())).collect();
    let mut manner = Vec::new();
    arguments.for_each_leaf(&mut |Leaf { key, value }| {
        let (name, text) =
            (key.and_then(|key| key.text()).unwrap_or_default(), value.text().unwrap_or(value.raw().into()));
        let is_prose = match &facts.grade.prose {
            Some(listed) => listed.iter().any(|own| *own == name),
            // A `query` is as often SQL as words.
            None => {
                matches!(Role::of(&name), Role::Prose | Role::Content)
                    && !name.to_lowercase().ends_with("query")
            }
        };
        let is_date_or_quantity =
            (value.kind() == Kind::Number && !pays) || text.parse::<jiff::civil::Date>().is_ok();
        let is_target = named.contains(&(&*name, text.trim()));
        if !(is_target || is_date_or_quantity || (is_prose && value.kind() == Kind::String)) {
            manner.push(format!("{name}: {text}"));
        }
    });
    // A relative path names another file in another folder.
    let files = facts.touches.iter().map(|touch| format!("file {}", lasting(book, &touch.real)));
    (manner, targets.into_iter().map(|(name, value)| format!("{name}: {value}")).chain(files).collect())
}

fn set(mut items: Vec<String>) -> Vec<String> {
    items.sort();
    items.dedup();
    items
}
