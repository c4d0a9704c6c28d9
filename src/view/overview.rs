//! What stands around any one session's panels: the sessions, the held calls, and what is amiss.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::PathBuf;
use std::sync::Arc;

use askama::Template;
use serde::{Deserialize, Serialize};

use super::board::key_of;
use super::card;
use crate::core::config::Config;
use crate::core::home::Home;
use crate::core::home::stop::KillSwitch;
use crate::core::log::event::RulesApplied;
use crate::core::log::state::State;
use crate::core::log::{self, Event, Logs, Place, Reader};
use crate::core::model::{ActorId, Digest, ProjectId, RequestId, SessionId, Time};
use crate::core::session::{Lookout, Pending, Sighting, Version};
use crate::core::util::text;
use crate::report::html::{self, filters};
use crate::report::{Field, Listing, setup_of};

const LISTED_SESSIONS: usize = 50;
/// In how many of the latest sessions' folders a kill file is looked for, beside the shown one's.
const WATCHED_FOR_KILL_FILES: usize = 16;
const GIST_CHARS: usize = 160;

/// Which sessions the page lists, and which it shows.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Wanted {
    project: String,
    /// How many times the person has asked for older ones.
    older: usize,
    session: String,
}

/// HTML, by the id of the element that it fills, and what the page itself must know.
#[derive(Serialize)]
pub struct Overview {
    latest: Option<String>,
    /// Why everything is stopped, if it is.
    stopped: Option<String>,
    waiting: usize,
    notices: String,
    projects: String,
    sessions: String,
    holds: String,
    nothing: String,
}

#[derive(Clone, Serialize)]
pub struct SessionRow {
    key: String,
    project: ProjectId,
    session: SessionId,
    /// Absent if the log cannot be read.
    #[serde(flatten)]
    pub tally: Option<Listing>,
    #[serde(skip)]
    kill_files: Option<Arc<KillFiles>>,
}

/// The folder of a session's door, and the names that stop it there.
type KillFiles = (PathBuf, Vec<String>);

struct HoldRow<'a> {
    hold: &'a Pending,
    gist: String,
    machine: Option<ActorId>,
    awaited_until: Option<Time>,
}

#[derive(Template)]
#[template(path = "view/sessions.html")]
struct Sessions<'a> {
    rows: &'a [SessionRow],
    older: usize,
}

#[derive(Template)]
#[template(path = "view/projects.html")]
struct Projects<'a> {
    counts: &'a BTreeMap<&'a ProjectId, usize>,
}

#[derive(Template)]
#[template(path = "view/holds.html")]
struct Holds<'a> {
    rows: &'a [HoldRow<'a>],
}

#[derive(Template)]
#[template(path = "view/notices.html")]
struct Notices<'a> {
    stopped: Option<&'a str>,
    kill_files: BTreeSet<String>,
    troubles: Vec<String>,
}

#[derive(Template)]
#[template(path = "view/nothing.html")]
struct Nothing<'a> {
    logs: &'a Logs,
    /// The projects that there are, if one was asked for.
    others: BTreeSet<String>,
}

/// What has been worked out of each session and request, for as long as it holds.
pub struct Rows {
    home: Home,
    sessions: HashMap<String, (Version, SessionRow)>,
    /// By the digest of the rules, and their folder.
    kill_files: HashMap<(Digest, String), Arc<KillFiles>>,
    gists: HashMap<(String, RequestId), String>,
    /// The sessions whose logs are gone, as of when there were this many others.
    missing: (Option<usize>, Vec<Place>),
}

pub fn conversations(lookout: &Lookout) -> impl Iterator<Item = &Sighting> {
    let memory = SessionId::of_memory();
    lookout.sessions().filter(move |seen| seen.place.session != memory)
}

impl Rows {
    pub fn new(home: &Home) -> Self {
        Self {
            home: home.clone(),
            sessions: HashMap::new(),
            kill_files: HashMap::new(),
            gists: HashMap::new(),
            missing: (None, Vec::new()),
        }
    }

    pub fn overview(
        &mut self,
        lookout: &Lookout,
        logs: &Logs,
        wanted: &Wanted,
        outage: Option<String>,
    ) -> Overview {
        let (mut counts, mut rows, mut older) = (BTreeMap::new(), Vec::new(), 0);
        let limit = wanted.older.saturating_add(1).saturating_mul(LISTED_SESSIONS);
        for seen in conversations(lookout) {
            let count = counts.entry(&seen.place.project).and_modify(|count| *count += 1).or_insert(1);
            if !wanted.project.is_empty() && wanted.project != seen.place.project.as_str() {
                continue;
            }
            // However long ago a project's last session was, that is listed.
            if rows.len() < limit || *count == 1 {
                rows.push(self.session(seen));
            } else {
                older += 1;
            }
        }
        let stopped = KillSwitch::new(&self.home, self.home.user(), &[]).reason();
        let unknown = lookout.unreadable().take(3).map(|why| format!("Held calls may be missing: {why}"));
        let outage =
            outage.map(|why| format!("Other machines' sessions and held calls are out of date: {why}"));
        let notices = Notices {
            stopped: stopped.as_deref(),
            kill_files: self.kill_files_there(lookout, &wanted.session),
            troubles: outage.into_iter().chain(unknown).chain(self.missing(lookout, logs)).collect(),
        };
        let holds = self.holds(lookout);
        Overview {
            latest: rows.first().map(|row| row.key.clone()),
            waiting: holds.len(),
            notices: html::finish(&notices),
            projects: html::finish(&Projects { counts: &counts }),
            sessions: html::finish(&Sessions { rows: &rows, older }),
            holds: html::finish(&Holds { rows: &holds }),
            nothing: if counts.is_empty() { html::finish(&Nothing::in_(logs)) } else { String::new() },
            stopped,
        }
    }

    pub fn session(&mut self, seen: &Sighting) -> SessionRow {
        let (place, key, version) = (&seen.place, key_of(&seen.place), seen.version());
        if let Some((_, row)) = self.sessions.get(&key).filter(|(then, _)| *then == version) {
            return row.clone();
        }
        let state = log::fold::<State>(place).ok();
        let rules = state.as_ref().and_then(|state| Reader::record_at(place, state.rules_offset?).ok());
        let kill_files = match rules.map(|record| record.event) {
            // Another's log may name any folder and any config.
            Some(Event::RulesApplied(rules)) if log::is_own(place, &self.home) => {
                let known = self.kill_files.entry((rules.digest, rules.cwd.clone()));
                Some(Arc::clone(known.or_insert_with(|| Arc::new(kill_files(&rules, &self.home)))))
            }
            _ => None,
        };
        let Place { project, session, .. } = place.clone();
        let row = SessionRow {
            key: key.clone(),
            project,
            session,
            tally: state.map(|it| Listing::of(it, place, &self.home)),
            kill_files,
        };
        self.sessions.insert(key, (version, row.clone()));
        row
    }

    /// A deleted log is in no list, and the session before it must not pass for the latest.
    fn missing(&mut self, lookout: &Lookout, logs: &Logs) -> Option<String> {
        let sessions = Some(lookout.sessions().count());
        if self.missing.0 != sessions {
            self.missing = (sessions, logs.missing(&self.home).unwrap_or_default());
        }
        let (one, all) = (self.missing.1.last()?, text::count(self.missing.1.len(), "session"));
        Some(format!(
            "The log of {all} has been deleted, such as {}; `lodestar log verify` says more.",
            one.session
        ))
    }

    fn kill_files_there(&mut self, lookout: &Lookout, shown: &str) -> BTreeSet<String> {
        let latest = conversations(lookout).take(WATCHED_FOR_KILL_FILES);
        let mut all: BTreeSet<_> = latest.filter_map(|it| self.session(it).kill_files).collect();
        all.extend(self.sessions.get(shown).and_then(|(_, row)| row.kill_files.clone()));
        let found = |files: Arc<KillFiles>| {
            Some(KillSwitch::new(&self.home, &files.0, &files.1).kill_file()?.display().to_string())
        };
        all.into_iter().filter_map(found).collect()
    }

    /// Those that an agent waits for come first, by who gives up soonest, and then the newest.
    fn holds<'a>(&mut self, lookout: &'a Lookout) -> Vec<HoldRow<'a>> {
        let (mut known, now) = (std::mem::take(&mut self.gists), Time::now());
        let row = |hold: &'a Pending| {
            let key = (key_of(&hold.place), hold.id().clone());
            let gist = known.remove(&key).unwrap_or_else(|| gist(hold));
            self.gists.insert(key, gist.clone());
            let awaited_until = hold.deadline.filter(|deadline| now < *deadline);
            HoldRow { hold, gist, machine: card::machine(hold, &self.home), awaited_until }
        };
        let mut rows: Vec<_> = lookout.pending().into_iter().map(row).collect();
        rows.sort_by_key(|it| {
            (it.awaited_until.is_none(), it.awaited_until, it.hold.is_stale(now), Reverse(it.hold.made))
        });
        rows
    }
}

impl<'a> Nothing<'a> {
    fn in_(logs: &'a Logs) -> Self {
        let all =
            logs.project.as_ref().and_then(|_| Logs { project: None, ..logs.clone() }.project_folders().ok());
        let name = |folder: PathBuf| Some(folder.file_name()?.to_str()?.to_owned());
        Self { logs, others: all.into_iter().flatten().filter_map(name).collect() }
    }
}

/// The start of a held call's arguments, to tell it from others by.
fn gist(hold: &Pending) -> String {
    let Ok(arguments) = hold.arguments() else { return String::new() };
    let pair = |field: &Field| format!("{}: {}", field.name, text::clip(&field.value, GIST_CHARS / 2));
    let pairs = || Field::all_of(arguments.node()).iter().map(pair).collect::<Vec<_>>().join(", ").into();
    let whole = arguments.node().get_text("command").unwrap_or_else(pairs);
    text::clip(&whole, GIST_CHARS).into_owned()
}

/// As the door's config now has them.
fn kill_files(rules: &RulesApplied, home: &Home) -> KillFiles {
    let setup = setup_of(rules, home);
    (rules.cwd.clone().into(), setup.map_or_else(|| Config::default().kill_files, |it| it.config.kill_files))
}
