//! Pushes to topic branches.

use super::{Case, Classed, Unclassed, branches};
use crate::core::approval::Class;
use crate::core::gate::{Push, RefChange, RefKind};
use crate::core::model::Level;
use crate::core::shell::Command;
use crate::core::util::remote::Address;

pub(super) fn is_push(command: &Command) -> bool {
    command.level() == Level::L4 && command.words.iter().take(2).eq(["git", "push"])
}

/// The broker cannot tell a lease from a bare force. A command that has one foretells its forced push.
pub(super) fn of_effect(case: &Case, push: &Push) -> Classed<Class> {
    let mut names = Vec::new();
    for update in &push.updates {
        match (RefKind::of(&update.name), update.change) {
            ((RefKind::Branch, name), RefChange::Create | RefChange::FastForward) => names.push(name),
            _ => return Err(Unclassed::NotPlainPush),
        }
    }
    if !push.options.is_empty() || push.other_objects.is_some() {
        return Err(Unclassed::NotPlainPush);
    }
    to_branches(case, &push.address, &names)
}

pub(super) fn of_commands(case: &Case, commands: &[Command]) -> Classed<Vec<Class>> {
    if !commands.iter().any(is_push) {
        return Ok(Vec::new());
    }
    let text = case.facts.call.arguments.node().get_text("command").unwrap_or_default();
    let plain = case.pushes.plain(commands, &text, case.is_brokered())?;
    plain.into_iter().map(|(address, names)| to_branches(case, address, &names)).collect()
}

pub(super) fn to_branches(case: &Case, address: &str, names: &[&str]) -> Classed<Class> {
    let address = Address::parse(address, &case.book.places.project).ok_or(Unclassed::NoRemote)?;
    let defaults = branches::defaults(case.book, Some(&address));
    let known = defaults.as_deref().unwrap_or_default();
    if names.iter().any(|name| branches::is_protected(case.book, known, name)) {
        return Err(Unclassed::ProtectedBranch);
    }
    Ok(Class::Push { repository: branches::name_of(&address), default_branch: defaults?.join(", ") })
}
