//! What the dashboard knows, whatever asks for it.

use std::collections::{HashMap, VecDeque};
use std::sync::{Mutex, MutexGuard, PoisonError};

use serde::Serialize;

use super::answer::{Choice, Draft, Reply};
use super::card::Card;
use super::overview::{Overview, Rows, SessionRow, Wanted, conversations};
use super::watch::{Feed, Update, Watch};
use super::{Sources, ViewError};
use crate::core::home::Home;
use crate::core::home::stop::Stop;
use crate::core::log::{Logs, Place, Reader};
use crate::core::model::{Digest, RequestId};
use crate::core::session::{Lookout, Pending};
use crate::report::html;
use crate::report::{Detail, Filter, Group, Report, calls_in};

/// Sessions kept up to date at once, one for each open tab or so.
const MAX_WATCHED: usize = 4;

pub struct Board {
    home: Home,
    sources: Box<dyn Sources>,
    known: Mutex<Known>,
    /// The one last asked for is at the back.
    watched: Mutex<VecDeque<Watch>>,
    /// How many answers to each request did not count.
    rejected: Mutex<HashMap<RequestId, usize>>,
}

struct Known {
    logs: Logs,
    lookout: Lookout,
    rows: Rows,
}

/// A request's card, or else what became of it.
#[derive(Serialize)]
pub struct Request {
    version: String,
    /// None if the page has it already.
    card: Option<String>,
    ended: Option<String>,
}

/// A request names a session by this, so that no path is ever made from what it sends. Two log roots
/// can have a project and a session of the same names.
pub fn key_of(place: &Place) -> String {
    Digest::of(place.records().as_os_str().as_encoded_bytes()).short()
}

/// Nothing here has to be exact, so a panic elsewhere is no reason to stop answering.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Board {
    pub fn new(home: Home, sources: Box<dyn Sources>) -> Self {
        let logs = Logs { roots: Vec::new(), project: None };
        let known = Known { logs, lookout: Lookout::new(&home), rows: Rows::new(&home) };
        Self {
            home,
            sources,
            known: Mutex::new(known),
            watched: Mutex::default(),
            rejected: Mutex::default(),
        }
    }

    /// The latest first.
    pub fn sessions(&self) -> Result<Vec<SessionRow>, ViewError> {
        let Known { lookout, rows, .. } = &mut *self.look()?;
        Ok(conversations(lookout).map(|seen| rows.session(seen)).collect())
    }

    pub fn overview(&self, wanted: &Wanted) -> Result<Overview, ViewError> {
        let Known { logs, lookout, rows } = &mut *self.look()?;
        Ok(rows.overview(lookout, logs, wanted, self.sources.outage()))
    }

    /// As a page at `origin` shows it.
    pub fn request(&self, id: &RequestId, origin: &str, seen: &str) -> Result<Request, ViewError> {
        let pending = match self.pending(id) {
            Err(ViewError::Refused(how)) => {
                return Ok(Request { version: String::new(), card: None, ended: Some(how) });
            }
            found => found?,
        };
        let card = html::finish(&Card::of(&pending, &self.home, origin));
        let version = Digest::of(&card).short();
        Ok(Request { card: (version != seen).then_some(card), version, ended: None })
    }

    pub fn draft(&self, id: &RequestId, choice: Choice) -> Result<Draft, ViewError> {
        choice.draft(&self.pending(id)?, &self.home)
    }

    pub fn answer(&self, id: &RequestId, reply: Reply) -> Result<String, ViewError> {
        let pending = self.pending(id)?;
        let outcome =
            reply.leave(&pending, &self.home, lock(&self.rejected).entry(id.clone()).or_default())?;
        lock(&self.known).lookout.forget();
        let unsent = |why| ViewError::Refused(format!("The answer may not have been sent: {why}"));
        self.sources.send_answers(&pending.place).map_err(unsent)?;
        outcome
    }

    pub fn panels(&self, key: &str, seen: &str) -> Result<Update, ViewError> {
        let place = self.place(key)?;
        let mut watched = lock(&self.watched);
        let known =
            watched.iter().position(|watch| *watch.place() == place).and_then(|at| watched.remove(at));
        let mut watch = known.unwrap_or_else(|| Watch::new(&place));
        let update = watch.update(&self.home, seen)?;
        if watched.len() == MAX_WATCHED {
            watched.pop_front();
        }
        watched.push_back(watch);
        Ok(update)
    }

    /// The feed's rows for those calls of the whole session that match.
    pub fn search(&self, key: &str, text: &str, group: Option<Group>) -> Result<String, ViewError> {
        let (place, mut filter) = (self.place(key)?, Filter::containing(text)?);
        filter.group = group;
        let calls =
            calls_in(&place, &self.home, Reader::open(&place)?, &filter, Detail::rows(Detail::PAGE.rows));
        Ok(Feed::of(&calls))
    }

    /// Read and verified afresh, as `lodestar report` would.
    pub fn report(&self, key: &str, detail: Detail) -> Result<Report, ViewError> {
        let place = self.place(key)?;
        let mut report = Report::read(&place, &self.home, detail)?;
        // If this fails, the report says that its beliefs are as they were adopted.
        let _ = report.update_beliefs(&place, &self.home, self.sources.store(&place), false);
        Ok(report)
    }

    pub fn stop(&self) -> Result<(), ViewError> {
        Ok(Stop::throw(&self.home, Some("stopped from the dashboard".to_owned()))?)
    }

    fn look(&self) -> Result<MutexGuard<'_, Known>, ViewError> {
        let mut known = lock(&self.known);
        if !known.lookout.is_resting() {
            let logs = self.sources.logs().map_err(ViewError::Find)?;
            known.lookout.look(&logs)?;
            known.logs = logs;
        }
        Ok(known)
    }

    fn place(&self, key: &str) -> Result<Place, ViewError> {
        let watched =
            lock(&self.watched).iter().map(Watch::place).find(|place| key_of(place) == key).cloned();
        let place = match watched {
            Some(place) => Some(place),
            None => self
                .look()?
                .lookout
                .sessions()
                .map(|it| &it.place)
                .find(|place| key_of(place) == key)
                .cloned(),
        };
        place.filter(|place| place.records().exists()).ok_or(ViewError::NoSession)
    }

    fn pending(&self, id: &RequestId) -> Result<Pending, ViewError> {
        let known = self.look()?;
        known.lookout.pending().into_iter().find(|pending| pending.id() == id).cloned().ok_or_else(|| {
            ViewError::Refused(match known.lookout.settled(id) {
                Some(how) => format!("This request has been {how}."),
                None => "No such request is waiting. It may have been settled, or have lapsed.".to_owned(),
            })
        })
    }
}
