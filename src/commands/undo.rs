use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::path::PathBuf;

use serde::Serialize;

use super::changes::{self, Shown};
use super::logs::LogArgs;
use super::ui::JsonFlag;
use super::{CommandError, Exit, Ui, progress};
use crate::core::config::Setup;
use crate::core::gate::Rulebook;
use crate::core::log::event::How;
use crate::core::log::{LogError, Place, Reader, by_prefix};
use crate::core::model::{ActionId, Level, SessionId, Time};
use crate::core::scan::Scanner;
use crate::core::session::record_undo;
use crate::core::util::text::{clip, count, one_line};
use crate::report::{self, Detail, Entry, Filter, why};
use crate::undo::diff::File;
use crate::undo::history::{self, Action};
use crate::undo::plan::Plan;
use crate::undo::restore::restore;
use crate::undo::{By, Change, shown};

/// How many files are listed.
const LISTED: usize = 100;
/// How many files are named of a change that stays.
const NAMED: usize = 3;

/// Take back what an agent changed in this project
///
/// With no action, this takes back the last that changed anything, and then the one before. It shows what it
/// will do, and asks. Later changes stay: if they overlap, nothing is changed. To redo, undo the undo by its id.
#[derive(clap::Args)]
pub struct Args {
    /// One action, or a unique prefix of its id
    action: Option<String>,
    /// Take back all that agents have changed since this action, which itself stays
    #[arg(long, value_name = "ACTION", conflicts_with = "action")]
    to: Option<String>,
    /// Take back all that one session's agent has changed [default: the latest that changed anything]
    #[arg(long, value_name = "SESSION", conflicts_with_all = ["action", "to"])]
    session: Option<Option<String>>,
    /// Leave this file or folder as it is. Its path is from the project's root, as `changes` shows it
    #[arg(long, value_name = "PATH")]
    except: Vec<PathBuf>,
    /// Do not ask
    #[arg(short, long)]
    yes: bool,
    #[command(flatten)]
    format: JsonFlag,
}

#[derive(Serialize)]
struct Preview {
    /// Set once it is done.
    undo: Option<ActionId>,
    actions: Vec<Shown>,
    files: Vec<File>,
    conflicts: BTreeMap<String, String>,
    /// The later actions that the conflicts are with.
    in_the_way: Vec<Shown>,
    /// What cannot be taken back.
    left: Vec<String>,
}

pub fn run(ui: &mut Ui, args: &Args) -> Result<(), CommandError> {
    let setup = Setup::load(None)?;
    let (book, mut store) = (Rulebook::new(&setup)?, changes::open(&setup)?);
    let all = progress::during("Looking at the project", || history::actions(&mut store))?;
    let (actions, since) = args.choose(&setup, &all)?;
    let key = |path: &PathBuf| {
        path.strip_prefix(".").or(path.strip_prefix(&store.tree.root)).unwrap_or(path).to_owned()
    };
    let spared: Vec<_> = args.except.iter().map(key).collect();
    let plan = Plan::of(&mut store, &all, &actions, &spared)?;
    // With a slip in its name, the file that was to stay would be taken back.
    if let Some(stray) = spared.iter().find(|path| !plan.left.contains_key(*path)) {
        let why =
            format!("{} is not among what would be taken back, so nothing was changed", stray.display());
        return Err(
            CommandError::new(Exit::Usage, why).hint("give each path once, as `lodestar changes` shows it")
        );
    }
    let scanner = (!ui.is_terminal()).then_some(&book.scanner);
    let mut preview = Preview::of(&actions, &plan, scanner);
    preview.in_the_way =
        plan.in_the_way(&store, &all, &actions)?.iter().map(|it| Shown::of(it, scanner)).collect();
    let between = all.iter().filter(|it| it.matters && it.author.by == By::Other && it.undone_by.is_none());
    for action in between.filter(|it| since.as_ref().is_some_and(|since| it.author.started > since.at)) {
        preview.left.push(between_calls(action, &action.changes(&store)?, scanner));
    }
    // Agents' calls need the store while the user thinks.
    drop(store);
    if let Some(start) = since.as_ref().map(|it| it.at).or(actions.first().map(|it| it.author.started)) {
        let place = since.and_then(|since| since.place);
        preview.left.extend(beyond_reach(&setup, &all, &actions, start, place, args.action.is_some()));
        preview.left.extend(changes::beside(&setup, start));
    }
    ui.preview(args.format, |ui| preview.render(ui))?;
    if let Some(stop) = args.obstacle(ui, &preview)? {
        if args.format.json {
            ui.json(&preview)?;
        }
        return Err(stop);
    }
    let mut store = changes::open(&setup)?;
    let undone = progress::during("Undoing", || -> Result<_, CommandError> {
        history::actions(&mut store)?;
        if Plan::of(&mut store, &all, &actions, &spared)? != plan {
            return Err(CommandError::failed("the project changed meanwhile, so nothing was undone")
                .hint("try again"));
        }
        Ok(restore(&mut store, &plan, &actions)?)
    })?;
    drop(store);
    preview.undo = undone.as_ref().map(|undo| undo.action.clone());
    let sessions: BTreeSet<_> = actions.iter().filter_map(|action| action.author.session.as_ref()).collect();
    for (session, undo) in sessions.into_iter().zip(undone.iter().cycle()) {
        let place = LogArgs::default().session(&setup.home, Some(session.as_str()));
        if let Err(error) =
            place.and_then(|place| Ok(record_undo(&place, &setup.home, &book.scanner, undo.clone())?))
        {
            ui.warn(format_args!("the undo is not in the log of session {session}: {error}"));
        }
    }
    let done = match preview.undo.as_ref().filter(|_| !preview.files.is_empty()) {
        Some(undo) => format!("Undone. `lodestar undo {undo}` brings it back."),
        None => "Nothing was changed. The next `lodestar undo` goes further back.".to_owned(),
    };
    Ok(ui.done(args.format, &preview, done)?)
}

/// Why a change that no call is known to have made stays.
fn between_calls(action: &Action, changes: &[Change], scanner: Option<&Scanner>) -> String {
    let mut names: Vec<_> =
        changes.iter().take(NAMED).map(|it| File::of(it, scanner).path.to_owned()).collect();
    names.extend(
        (changes.len() > NAMED).then(|| format!("and {}", count(changes.len() - NAMED, "more file"))),
    );
    let job = action.others.first().map(|call| format!(" or that of a job which {call} left running"));
    format!(
        "{}: changed between calls, so it may be your own work{}; `lodestar undo {}` takes it back",
        names.join(", "),
        job.unwrap_or_default(),
        action.id()
    )
}

/// The action that `--to` names, or a session's first.
struct Since {
    at: Time,
    place: Option<Place>,
}

impl Args {
    fn choose<'a>(
        &self,
        setup: &Setup,
        all: &'a [Action],
    ) -> Result<(Vec<&'a Action>, Option<Since>), CommandError> {
        let standing = || all.iter().filter(|action| action.stands());
        let nothing = |why: String| {
            CommandError::new(Exit::NotFound, why).hint("`lodestar changes` shows what is on record")
        };
        let none_left = || nothing("no agent's change is left to take back".to_owned());
        if let Some(typed) = &self.session {
            let sessions = changes::sessions(all);
            let session = match typed {
                Some(typed) => by_prefix("session", typed, sessions, |it| it.as_str())?,
                None => sessions.first().copied().ok_or_else(none_left)?,
            };
            let own: Vec<_> = standing().filter(|it| it.author.session.as_ref() == Some(session)).collect();
            let at = own.iter().find(|it| it.matters).ok_or_else(none_left)?.author.started;
            return Ok((own, Some(Since { at, place: None })));
        }
        let Some(typed) = self.action.as_ref().or(self.to.as_ref()) else {
            return Ok((vec![standing().rfind(|action| action.matters).ok_or_else(none_left)?], None));
        };
        let (id, since) = match by_prefix("action", typed, all, |action| action.id().as_str()) {
            Ok(action) => (action.id().clone(), Since { at: action.author.started, place: None }),
            Err(LogError::NotFound { .. }) => {
                let (place, id) =
                    why::find(&LogArgs::default().nearby(&setup.home)?, typed).map_err(|error| {
                        CommandError::from(error)
                            .hint("`lodestar changes` and `lodestar report` list actions")
                    })?;
                let entry =
                    entries(setup, &place, id.as_str()).into_iter().find(|entry| entry.action.id == id);
                let entry =
                    entry.ok_or_else(|| nothing(format!("the record of action {id} cannot be read")))?;
                if self.to.is_none() {
                    let outside = outside(&entry).map(|what| format!("; {what}")).unwrap_or_default();
                    return Err(nothing(format!("no snapshot shows a change by action {id}{outside}")));
                }
                (id, Since { at: entry.action.at, place: Some(place) })
            }
            Err(error) => return Err(error.into()),
        };
        if self.to.is_some() {
            let later: Vec<_> =
                standing().filter(|it| *it.id() != id && it.author.started >= since.at).collect();
            return Ok((if later.iter().any(|it| it.matters) { later } else { Vec::new() }, Some(since)));
        }
        let action: Vec<_> = all.iter().filter(|action| *action.id() == id).collect();
        match action.first().and_then(|action| action.undone_by.as_ref()) {
            Some(undo) => Err(CommandError::failed(format_args!("action {id} has been taken back already"))
                .hint(format_args!("`lodestar undo {undo}` brings it back"))),
            None => Ok((action, None)),
        }
    }

    /// Why the undo does not go ahead, if it does not.
    fn obstacle(&self, ui: &mut Ui, preview: &Preview) -> io::Result<Option<CommandError>> {
        Ok(if preview.actions.is_empty() {
            Some(CommandError::new(Exit::NotFound, "no agent's change since then is left to take back"))
        } else if let Some(first) = preview.conflicts.keys().next() {
            let more = if preview.conflicts.len() > 1 { " and others" } else { "" };
            let error = CommandError::failed(format_args!(
                "later work is in the way, in {}{more}, so nothing was changed",
                one_line(first)
            ));
            let first = preview
                .in_the_way
                .last()
                .map(|last| format!("; if that work can go too, run `lodestar undo {}` first", last.id()));
            Some(
                error.hint(format_args!(
                    "`--except PATH` leaves a file as it is{}",
                    first.unwrap_or_default()
                )),
            )
        } else if self.yes {
            None
        } else if !ui.can_prompt() {
            Some(
                CommandError::new(Exit::Usage, "there is no terminal to ask on, so nothing was changed")
                    .hint("add `--yes`"),
            )
        } else {
            (!ui.confirm("Undo this?")?).then(|| CommandError::failed("nothing was changed"))
        })
    }
}

/// A session's calls that have `text` in them.
fn entries(setup: &Setup, place: &Place, text: &str) -> Vec<Entry> {
    let Some((reader, filter)) = Reader::open(place).ok().zip(Filter::containing(text).ok()) else {
        return Vec::new();
    };
    report::calls_in(place, &setup.home, reader, &filter, Detail::ALL).timeline.iter().cloned().collect()
}

/// What a call did beyond the project, if it ran and may have.
fn outside(entry: &Entry) -> Option<String> {
    let action = &entry.action;
    entry.acted_outside().then(|| {
        format!(
            "what {} did outside the project cannot be taken back: {} {}",
            action.id,
            action.tool,
            clip(entry.arguments.text(), 120)
        )
    })
}

/// What the logs show to have been done outside the project by these actions, or since. A push changes no
/// file, so it may be in no snapshot.
fn beyond_reach(
    setup: &Setup,
    all: &[Action],
    actions: &[&Action],
    start: Time,
    place: Option<Place>,
    is_named: bool,
) -> Vec<String> {
    let later = all.iter().filter(|action| action.author.started >= start);
    let sessions: BTreeSet<_> = later.filter_map(|action| action.author.session.as_ref()).collect();
    let find = |session: &SessionId| LogArgs::default().session(&setup.home, Some(session.as_str())).ok();
    let mut places: Vec<_> = sessions.into_iter().filter_map(find).collect();
    places.extend(place.filter(|place| !places.contains(place)));
    let is_undone = |id: &ActionId| actions.iter().any(|action| action.id() == id);
    let entries = places.iter().flat_map(|place| entries(setup, place, ""));
    let relevant = entries.filter(|entry| {
        is_undone(&entry.action.id)
            || (entry.action.at > start && (!is_named || entry.action.grade.level >= Level::L4))
    });
    relevant.filter_map(|entry| outside(&entry)).collect()
}

impl Preview {
    fn of(actions: &[&Action], plan: &Plan, scanner: Option<&Scanner>) -> Self {
        let file = |change: &Change| {
            let mut file = File::of(change, scanner);
            if plan.merged.contains(&change.path) {
                file.note = Some("later changes stay".to_owned());
            }
            file
        };
        let named = |(path, why): (&PathBuf, &String)| (shown(path), why.clone());
        Self {
            undo: None,
            actions: actions
                .iter()
                .filter(|it| it.matters || actions.len() == 1)
                .map(|it| Shown::of(it, scanner))
                .collect(),
            files: plan.changes().iter().filter(|_| plan.conflicts.is_empty()).map(file).collect(),
            conflicts: plan.conflicts.iter().map(named).collect(),
            in_the_way: Vec::new(),
            left: plan.left.iter().map(named).map(|(path, why)| format!("{path}: {why}")).collect(),
        }
    }

    fn render(&self, ui: &mut Ui) -> io::Result<()> {
        self.actions.iter().try_for_each(|action| action.render(ui))?;
        for file in self.files.iter().take(LISTED) {
            let verb = match file.how {
                How::Added | How::Modified => "restore",
                How::Removed => "remove",
            };
            file.render(ui, verb)?;
        }
        let conflicts = self.conflicts.iter().take(LISTED);
        ui.fields(
            conflicts.map(|(path, why)| ("conflict", one_line(&format!("{path}: {why}")).into_owned())),
        )?;
        let more = self.files.len().max(self.conflicts.len()).saturating_sub(LISTED);
        ui.fields((more > 0).then(|| ("and", format!("{}; `--json` lists them", count(more, "more file")))))?;
        ui.fields(self.in_the_way.iter().map(|action| ("in the way", action.title())))?;
        ui.fields(self.left.iter().map(|left| ("stays", one_line(left).into_owned())))
    }
}
