//! What is worked out about a call once, before any stage looks at it.

use std::path::{Path, PathBuf};

use super::{Connect, Push, Rulebook, ShellFacts, dotenv, issuer, writes};
use crate::core::model::hosts::{self, Contact};
use crate::core::model::{Call, EffectTool, Grade, Handling, Permission, Provenance};
use crate::core::policy::Subject;
use crate::core::scan::Outgoing;
use crate::core::util::arguments::is_glob_key;
use crate::core::util::json::{Json, Node};
use crate::core::util::paths::{Access, Touch, glob};

/// How many of a call's paths are looked into for the files that its globs match.
const MAX_SEARCHED: usize = 16;

/// A call, and what is known of it. They can be read but not changed, so a call cannot be swapped for
/// another once it has been looked at:
///
/// ```compile_fail,E0594
/// use lodestar::internals::{Call, Facts};
/// fn swap(mut facts: Facts, other: Call) {
///     facts.call = other;
/// }
/// ```
#[derive(Debug)]
pub struct Facts(Known);

impl std::ops::Deref for Facts {
    type Target = Known;

    fn deref(&self) -> &Known {
        &self.0
    }
}

#[derive(Debug)]
pub struct Known {
    pub call: Call,
    pub grade: Grade,
    /// Whether the grade is the operator's or shipped, rather than assumed.
    pub graded: bool,
    pub touches: Vec<Touch>,
    /// The call names more paths than can be followed, so `touches` has none.
    pub names_too_many: bool,
    /// A file outside the project that it would harm. In a shell call, that raises the command instead.
    pub(super) harmed_outside: Option<PathBuf>,
    pub hosts: Vec<Contact>,
    /// The parsed commands, for `builtin.shell`, or those that a push amounts to.
    pub shell: Option<ShellFacts>,
    /// The secrets and masks in the arguments.
    pub carried: Outgoing,
    pub handling: Handling,
    /// The arguments with a service's own tokens in place of their masks, if it hands any back.
    pub(super) unmasked: Option<Json>,
    /// Whether its discards are taken to be local work, since a snapshot covers them.
    pub(super) is_undoable: bool,
}

impl Facts {
    /// This looks at the file system, to follow links, so a held call's facts are worked out afresh.
    pub fn of(book: &Rulebook, call: Call) -> Self {
        Self::new(book, call, false)
    }

    /// The same, for a call that a snapshot covers, unless the rules hold discards anyway.
    pub fn undoable(book: &Rulebook, call: Call) -> Self {
        Self::new(book, call, book.undo.snapshots && !book.undo.hold_discards)
    }

    fn new(book: &Rulebook, own: Call, is_undoable: bool) -> Self {
        let call = &own;
        let known = book.grades.of_call(&call.tool, call.arguments.node());
        let mut grade = known.cloned().unwrap_or_else(Grade::ungraded);
        book.grades.tighten(&call.tool, &mut grade);
        let shell = ShellFacts::of(book, call, call.cwd.as_ref().unwrap_or(&book.cwd), &grade, is_undoable);
        let request = writes::Request::of(call);
        let named = match &shell {
            Some(shell) => Some(shell.script.touches().cloned().collect()),
            None if request.is_some() || call.tool.is(EffectTool::Keep) => Some(Vec::new()),
            None => touches(book, call, &grade),
        };
        let (names_too_many, touches) = (named.is_none(), named.unwrap_or_default());
        let (hosts, grade) = match &shell {
            Some(shell) => (shell.hosts(), shell.grade.clone()),
            None if let Some(connect) = Connect::of(call) => (vec![connect.host.into()], grade),
            None if let Some(request) = &request => (vec![request.host.clone().into()], grade),
            None => (hosts::contacts(call.arguments.node(), &grade, &touches), grade),
        };
        let mut carried = book.scanner.inspect(call.arguments.node(), grade.reaches_outside());
        carried.secrets.extend(Push::of(call).into_iter().flat_map(|push| push.secrets));
        carried.secrets.extend(request.into_iter().flat_map(|request| request.secrets));
        // The paths of a tool that may not write here are those of some other machine.
        let writes_here = shell.is_none() && grade.permissions.contains(&Permission::FsWrite);
        let served = book.server_folders.of(&call.tool);
        let harmed = writes_here.then(|| book.protected.harmed_outside(&book.places, &touches, served));
        let harmed_outside = harmed.flatten().map(|touch| touch.named.clone());
        let (issuer, unmasked) = issuer::of(book, call, shell.as_ref()).unzip();
        let unmasked = unmasked.flatten();
        let masks_settings = dotenv::is_shown_masked(book, call, shell.as_ref(), &touches);
        Self(Known {
            handling: Handling { masks_settings, issuer, unmasks: unmasked.is_some() },
            unmasked,
            is_undoable,
            harmed_outside,
            carried,
            call: own,
            graded: known.is_some(),
            grade,
            touches,
            names_too_many,
            hosts,
            shell,
        })
    }

    pub(super) fn into_call(self) -> Call {
        self.0.call
    }

    /// What the policy judges: each command of a shell call, or else the call itself.
    pub fn subjects<'a>(&'a self, book: &'a Rulebook) -> impl Iterator<Item = Subject<'a>> {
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
    pub fn subject<'a>(&'a self, book: &'a Rulebook) -> Subject<'a> {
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
    if matches!(call.tool.as_str(), "builtin.grep" | "builtin.delete") {
        touches.iter_mut().for_each(|touch| touch.recursive = true);
    }
    if access == Access::Read {
        touches.extend(searched(book, call, cwd, &touches));
    }
    Some(touches)
}

/// The guarded files that a search or a read is aimed at by a glob, in an argument of its own or in a path.
fn searched(book: &Rulebook, call: &Call, cwd: &Path, named: &[Touch]) -> Vec<Touch> {
    let (mut globs, mut files) = (String::new(), Vec::new());
    let mut last = ("", false);
    call.arguments.node().for_each_string(&mut |leaf| {
        let key = leaf.key.map_or("", Node::raw);
        if key != last.0 {
            last = (key, leaf.key.and_then(Node::text).is_some_and(|key| is_glob_key(&key)));
        }
        if last.1 {
            globs.extend([&*leaf.value.text().unwrap_or_default(), " "]);
        }
    });
    for touch in named.iter().take(MAX_SEARCHED) {
        let has_glob =
            |path: &Path| path.as_os_str().as_encoded_bytes().iter().any(|byte| b"*?[{".contains(byte));
        if !globs.is_empty() && touch.real.is_dir() {
            files.extend(glob::aimed_at(&globs, &touch.real));
        } else if has_glob(&touch.named) && !touch.real.exists() {
            let root = touch.named.ancestors().find(|folder| !has_glob(folder)).unwrap_or(cwd);
            let rest = touch.named.strip_prefix(root).unwrap_or(&touch.named);
            files.extend(glob::aimed_at(&rest.to_string_lossy(), root));
        }
    }
    if !globs.is_empty() && !named.iter().any(|touch| touch.real.exists()) {
        files.extend(glob::aimed_at(&globs, cwd));
    }
    let touches = files.iter().map(|file| book.places.touch(&file.to_string_lossy(), cwd, Access::Read));
    touches.filter(|touch| book.protected.guards(&book.places, touch)).collect()
}
