use std::collections::BTreeSet;
use std::io;
use std::path::PathBuf;

use owo_colors::Style;
use serde::Serialize;

use super::logs::LogArgs;
use super::ui::JsonFlag;
use super::{CommandError, Exit, Ui, progress};
use crate::core::config::Setup;
use crate::core::gate::Rulebook;
use crate::core::log::{by_prefix, rules_of};
use crate::core::model::{ActionId, SessionId, Time};
use crate::core::scan::Scanner;
use crate::core::util::text::{self, one_line};
use crate::undo::diff::{File, learn_settings, masked};
use crate::undo::history::{self, Action};
use crate::undo::{By, Store, Tree};

/// How many earlier sessions are named.
const LISTED: usize = 3;

/// Show what an agent really changed in this project, by action, with diffs
///
/// What changed between its calls is shown too. Unless the output is a terminal, secrets in it are masked.
#[derive(clap::Args)]
pub struct Args {
    /// A session or an action, or a unique prefix of its id [default: the latest session that changed anything]
    session: Option<String>,
    /// Name the files, without their diffs
    #[arg(long)]
    stat: bool,
    #[command(flatten)]
    format: JsonFlag,
}

/// An action as it is shown.
#[derive(Serialize)]
pub struct Shown {
    action: ActionId,
    by: By,
    session: Option<SessionId>,
    at: Time,
    what: String,
    doubt: Option<String>,
    undone_by: Option<ActionId>,
    undoes: Vec<ActionId>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    files: Vec<File>,
}

pub fn run(ui: &mut Ui, args: &Args) -> Result<(), CommandError> {
    let setup = Setup::load(None)?;
    let (mut book, mut store) = (Rulebook::new(&setup)?, open(&setup)?);
    let actions = progress::during("Looking at the project", || history::actions(&mut store))?;
    let chosen = chosen(&setup, &actions, args.session.as_deref())?;
    if let Some(session) = chosen.iter().find_map(|action| action.author.session.as_ref()) {
        let place = LogArgs::default().session(&setup.home, Some(session.as_str()));
        let rules = place.ok().and_then(|place| rules_of(&place));
        rules.iter().for_each(|rules| book.scanner.take_hints(&rules.secrets));
    }
    let changes = chosen.iter().map(|action| action.changes(&store)).collect::<Result<Vec<_>, _>>()?;
    if !args.stat && !ui.is_terminal() {
        learn_settings(&store, &changes.concat(), &mut book.scanner)?;
    }
    let (scanner, mut all) = ((!ui.is_terminal()).then_some(&book.scanner), Vec::new());
    for (action, changes) in chosen.into_iter().zip(changes) {
        let files = match args.stat {
            true => changes.iter().map(|change| File::of(change, scanner)).collect(),
            false => File::with_diffs(&store, &changes, scanner)?,
        };
        all.push(Shown { files, ..Shown::of(action, scanner) });
    }
    // A pager may keep this waiting, and agents' calls need the store.
    drop(store);
    if all.is_empty() {
        ui.note("No change is on record.");
    }
    let render = |ui: &mut Ui, all: &Vec<Shown>| {
        all.iter().try_for_each(|it| it.render(ui).and_then(|()| ui.line("")))
    };
    ui.show(args.format, &all, render)?;
    let start = all.first().map(|first| first.at).unwrap_or_default();
    beside(&setup, start).iter().for_each(|note| ui.note(one_line(note)));
    let mut earlier: Vec<_> =
        sessions(&actions).iter().skip(1).take(LISTED).map(|it| it.to_string()).collect();
    earlier.retain(|_| args.session.is_none() && !args.format.json);
    if !earlier.is_empty() {
        let earlier = earlier.join(", ");
        ui.note(format_args!(
            "That is the latest session. `lodestar changes SESSION` shows an earlier one: {earlier}"
        ));
    }
    Ok(())
}

/// A line for each linked work tree that has changes of its own, made `since` then.
pub fn beside(setup: &Setup, since: Time) -> Vec<String> {
    let note = |root: &PathBuf| {
        format!(
            "{}: an agent has changed that work tree too; run `lodestar changes` or `undo` there",
            root.display()
        )
    };
    history::changed_beside(setup, since).iter().map(note).collect()
}

/// The sessions that have changed anything, the latest first.
pub fn sessions(actions: &[Action]) -> Vec<&SessionId> {
    let mut seen = BTreeSet::new();
    let all = actions.iter().rev().filter(|it| it.matters).filter_map(|it| it.author.session.as_ref());
    all.filter(|session| seen.insert(*session)).collect()
}

/// The store of the project in the working folder.
pub fn open(setup: &Setup) -> Result<Store, CommandError> {
    let hint = match () {
        () if std::env::var_os(crate::sandbox::INSIDE).is_some() => {
            "they are out of a sandbox's reach; run this in your own terminal"
        }
        () if !setup.config.undo.snapshots => "`undo.snapshots` is off in the config",
        () => "they are taken once an agent changes a project; run this in that project's folder",
    };
    let none = || {
        CommandError::new(Exit::NotFound, format_args!("there are no snapshots of {}", setup.cwd.display()))
            .hint(hint)
    };
    Ok(Store::open(Tree::nearest(setup).ok_or_else(none)?)?)
}

/// One action, or a session's with what changed between them.
fn chosen<'a>(
    setup: &Setup,
    actions: &'a [Action],
    typed: Option<&str>,
) -> Result<Vec<&'a Action>, CommandError> {
    let (sessions, actions) = (sessions(actions), actions.iter().filter(|it| it.matters).collect::<Vec<_>>());
    let session = match typed {
        None => sessions.first().copied().cloned(),
        Some(typed) => match (
            by_prefix("session", typed, sessions, |it| it.as_str()),
            by_prefix("action", typed, &actions, |it| it.id().as_str()),
        ) {
            (Ok(session), _) => Some(session.clone()),
            (_, Ok(action)) => return Ok(vec![*action]),
            _ => Some(LogArgs::default().session(&setup.home, Some(typed))?.session),
        },
    };
    let is_own = |action: &&Action| session.is_some() && action.author.session == session;
    let span = actions.iter().position(is_own).zip(actions.iter().rposition(is_own));
    let Some((first, last)) = span else { return Ok(Vec::new()) };
    let end = actions.iter().skip(last + 1).take_while(|it| it.author.by == By::Other).count() + last + 1;
    Ok(actions
        .into_iter()
        .take(end)
        .skip(first)
        .filter(|it| is_own(it) || it.author.by == By::Other)
        .collect())
}

impl Shown {
    pub fn of(action: &Action, scanner: Option<&Scanner>) -> Self {
        let what = match (action.author.by, action.undoes.as_slice()) {
            (By::Other, _) => "between calls: you, or a job in the background".to_owned(),
            (By::Undo, [only]) => format!("undo of {only}"),
            (By::Undo, many @ [_, ..]) => format!("undo of {}", text::count(many.len(), "action")),
            _ => masked(scanner, &action.author.label),
        };
        Self {
            action: action.id().clone(),
            by: action.author.by,
            session: action.author.session.clone(),
            at: action.author.started,
            what,
            doubt: action.doubt(),
            undone_by: action.undone_by.clone(),
            undoes: action.undoes.clone(),
            files: Vec::new(),
        }
    }

    pub fn id(&self) -> &ActionId {
        &self.action
    }

    /// Its id, and what it was.
    pub fn title(&self) -> String {
        format!("{} ({})", self.action, one_line(&self.what))
    }

    pub fn render(&self, ui: &mut Ui) -> io::Result<()> {
        let (id, at) =
            (ui.paint(&self.action, Style::new().yellow().bold()), self.at.timestamp().strftime("%F %T UTC"));
        ui.line(format_args!("{id}  {at}  {}", ui.paint(one_line(&self.what), Style::new().bold())))?;
        ui.fields(self.undone_by.iter().map(|undo| ("undone", format!("by {undo}"))))?;
        ui.fields(self.doubt.iter().map(|doubt| ("unsure", doubt.clone())))?;
        self.files.iter().try_for_each(|file| file.render(ui, file.how.word()))
    }
}

impl File {
    pub fn render(&self, ui: &mut Ui, verb: &str) -> io::Result<()> {
        let note = self.note.as_ref().map(|note| format!(" ({note})")).unwrap_or_default();
        ui.fields([(verb, format!("{}{note}", one_line(&self.path)))])?;
        self.diff.as_ref().map_or(Ok(()), |diff| ui.patch(diff))
    }
}
