//! What is worked out about a call once, before any stage looks at it.

use super::{Rulebook, ShellFacts};
use crate::core::hosts::{self, Contact};
use crate::core::model::{Call, Grade, Provenance};
use crate::core::paths::{Access, Touch};
use crate::core::policy::Subject;
use crate::core::scan::Outgoing;

#[derive(Debug)]
pub struct Facts<'a> {
    pub call: &'a Call,
    pub grade: Grade,
    /// Whether the grade is the operator's or shipped, rather than assumed.
    pub graded: bool,
    pub touches: Vec<Touch>,
    /// The call names more paths than can be followed, so `touches` has none.
    pub names_too_many: bool,
    pub hosts: Vec<Contact>,
    /// The parsed commands, for `builtin.shell`.
    pub shell: Option<ShellFacts>,
    /// The secrets and masks in the arguments.
    pub carried: Outgoing,
}

impl<'a> Facts<'a> {
    /// This looks at the file system, to follow links, so a held call's facts are worked out afresh.
    pub fn of(book: &Rulebook, call: &'a Call) -> Self {
        let known = book.grades.of(&call.tool);
        let grade = known.cloned().unwrap_or_else(Grade::ungraded);
        let shell = ShellFacts::of(book, call, call.cwd.as_ref().unwrap_or(&book.cwd), &grade);
        let named = match &shell {
            Some(shell) => Some(shell.script.touches().cloned().collect()),
            None => touches(book, call, &grade),
        };
        let (names_too_many, touches) = (named.is_none(), named.unwrap_or_default());
        let (hosts, grade) = match &shell {
            Some(shell) => (shell.hosts(), shell.grade.clone()),
            None => (hosts::contacts(call.arguments.node(), &grade, &touches), grade),
        };
        let carried = book.scanner.inspect(call.arguments.node(), grade.reaches_outside());
        Self { carried, call, graded: known.is_some(), grade, touches, names_too_many, hosts, shell }
    }

    /// What the policy judges: each command of a shell call, or else the call itself.
    pub fn subjects(&'a self, book: &'a Rulebook) -> impl Iterator<Item = Subject<'a>> {
        let whole = self.subject(book);
        let commands = self.shell.iter().flat_map(|shell| shell.script.commands.iter().zip(&shell.parts));
        let is_whole = commands.clone().next().is_none();
        let parts = commands.map(move |(command, (grade, hosts))| Subject {
            command: Some(command),
            grade,
            touches: &command.touches,
            hosts,
            ..whole
        });
        parts.chain(is_whole.then_some(whole))
    }

    /// The call as a whole, as the policy's rules see it.
    pub fn subject(&'a self, book: &'a Rulebook) -> Subject<'a> {
        Subject {
            tool: &self.call.tool,
            grade: &self.grade,
            graded: self.graded,
            scope: &book.scope,
            sensitivity: book.sensitivity,
            arguments: self.call.arguments.node(),
            touches: &self.touches,
            hosts: &self.hosts,
            command: None,
            provenance: Provenance::Untainted,
            places: &book.places,
        }
    }
}

fn touches(book: &Rulebook, call: &Call, grade: &Grade) -> Option<Vec<Touch>> {
    let access = match call.tool.as_str() {
        "builtin.list" | "builtin.glob" => Access::List,
        _ if grade.may_write() => Access::Write,
        _ => Access::Read,
    };
    let (cwd, others) = (call.cwd.as_ref().unwrap_or(&book.cwd), book.server_folders.of(&call.tool));
    let mut touches = book.places.touches(call.arguments.node(), cwd, others, access)?;
    if call.tool.as_str() == "builtin.grep" {
        touches.iter_mut().for_each(|touch| touch.recursive = true);
    }
    Some(touches)
}
