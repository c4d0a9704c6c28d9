//! The ids that a shell offers. An argument gets them by its name, whichever command it is in.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::ffi::OsString;

use clap::{Arg, Command};
use clap_complete::{ArgValueCandidates, CompletionCandidate};

use crate::commands::CommandError;
use crate::commands::approve::standing;
use crate::commands::logs::LogArgs;
use crate::commands::memory::locate::MemoryArgs;
use crate::core::firewall::memory::store::Query;
use crate::core::home::Home;
use crate::core::log::{Event, Reader};
use crate::core::session::RecentRequests;
use crate::core::util::text::{clip, one_line};
use crate::work::Tasks;

/// How much of the end of the latest session is looked through for actions.
const RECENT_BYTES: u64 = 256 << 10;
const RECENT_ACTIONS: usize = 50;
const RECENT_BELIEFS: usize = 200;
const NOTE_CHARS: usize = 60;

/// Each id with a note on it, the likeliest first.
type Found = Result<Vec<(String, String)>, CommandError>;
type Finder = fn(&LogArgs, &Home) -> Found;

/// The `--project` and `--log-root` that have been typed so far.
#[derive(Clone)]
pub struct Scope(LogArgs);

impl Scope {
    pub fn of(words: &[OsString]) -> Self {
        // Bash makes a word of the `=` in `--project=app`, and other shells do not.
        let words: Vec<_> =
            words.iter().filter_map(|word| word.to_str()).filter(|word| *word != "=").collect();
        let value = |short: &str, long: &str| {
            let joined = words.iter().find_map(|word| word.strip_prefix(long)?.strip_prefix('='));
            let apart = words.iter().skip_while(|word| ![short, long].contains(word)).nth(1).copied();
            joined.or(apart).filter(|value| !value.is_empty())
        };
        let project = value("-p", "--project").and_then(|id| id.parse().ok());
        Self(LogArgs { project, log_root: value("-l", "--log-root").map(Into::into) })
    }
}

/// `command`, with a source of ids on every argument that takes one.
pub fn offered_by(command: Command, scope: &Scope) -> Command {
    // The action that `work` takes is a word, and no id.
    let takes_ids = matches!(command.get_name(), "why" | "undo");
    let offer = |arg: Arg| {
        let find: Finder = match arg.get_id().as_str() {
            _ if !arg.get_action().takes_values() => return arg,
            "session" | "sessions" | "from" | "from_log" => sessions,
            "belief" => beliefs,
            "request" => requests,
            "action" | "to" if takes_ids => actions,
            "task" if arg.is_positional() => tasks,
            "grant" => grants,
            "project" => projects,
            _ => return arg,
        };
        let scope = scope.clone();
        arg.add(ArgValueCandidates::new(move || candidates(find, &scope)))
    };
    command.mut_args(offer).mut_subcommands(|sub| offered_by(sub, scope))
}

/// A shell has nowhere to show an error, so one means that there is nothing to offer.
fn candidates(find: Finder, scope: &Scope) -> Vec<CompletionCandidate> {
    let found = Home::from_env().ok().and_then(|home| find(&scope.0, &home).ok()).unwrap_or_default();
    let candidate = |(id, note): (String, String)| {
        let note = one_line(&clip(&note, NOTE_CHARS)).into_owned();
        CompletionCandidate::new(id).help((!note.is_empty()).then(|| note.into()))
    };
    found.into_iter().map(candidate).collect()
}

fn sessions(logs: &LogArgs, home: &Home) -> Found {
    let places = logs.nearby(home)?.sessions()?.into_iter().rev();
    Ok(places.map(|place| (place.session.to_string(), place.project.to_string())).collect())
}

fn requests(logs: &LogArgs, home: &Home) -> Found {
    let pending = RecentRequests::read(&logs.everywhere(home)?, home)?.pending;
    Ok(pending.iter().map(|one| (one.id().to_string(), one.request.call.tool.to_string())).collect())
}

fn actions(logs: &LogArgs, home: &Home) -> Found {
    let mut reader = Reader::near_end(&logs.session(home, None)?, RECENT_BYTES)?;
    let decided =
        std::iter::from_fn(|| reader.read().ok().flatten()).filter_map(|record| match record.event {
            Event::Decided(call) => {
                Some((call.action.to_string(), format!("{} {}", call.verdict, call.tool)))
            }
            _ => None,
        });
    let latest_first = decided.collect::<Vec<_>>().into_iter().rev().take(RECENT_ACTIONS);
    Ok(requests(logs, home)?.into_iter().chain(latest_first).collect())
}

fn tasks(logs: &LogArgs, home: &Home) -> Found {
    let (tasks, _unreadable) = Tasks { logs: &logs.everywhere(home)?, home }.all()?;
    Ok(tasks.iter().rev().map(|one| (one.place.session.to_string(), one.task.spec.goal.clone())).collect())
}

fn grants(logs: &LogArgs, home: &Home) -> Found {
    Ok(standing::live(&standing::shelves(logs, home)?)?
        .iter()
        .map(|grant| (grant.body.id.to_string(), grant.body.tool.to_string()))
        .collect())
}

fn beliefs(logs: &LogArgs, _: &Home) -> Found {
    let memory = MemoryArgs::of(logs.clone()).locate()?.open_quietly()?;
    let mut hits = memory.search(&Query::default())?;
    hits.sort_by_key(|hit| Reverse(hit.last_seen));
    let latest = memory.first(&hits, RECENT_BELIEFS, |_| true)?;
    Ok(latest.into_iter().map(|belief| (belief.id.short(), belief.claim.statement)).collect())
}

fn projects(logs: &LogArgs, home: &Home) -> Found {
    let places = LogArgs { project: None, ..logs.clone() }.everywhere(home)?.sessions()?;
    let projects: BTreeSet<_> = places.into_iter().map(|place| place.project).collect();
    Ok(projects.iter().map(|project| (project.to_string(), String::new())).collect())
}
