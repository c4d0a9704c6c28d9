//! One session's panels, kept up with its log a slice of time at a time. A long log shows its end
//! at once, and its verdict when all of it has been verified.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use askama::Template;
use serde::Serialize;

use crate::core::approval::StandingFolder;
use crate::core::home::Home;
use crate::core::log::{LogError, Place, Reader};
use crate::core::model::{Digest, Time};
use crate::core::util::files::Stamp;
use crate::report::clock::Clock;
use crate::report::html::{self, Blocks, Call, Counters, Findings, Verdict, filters};
use crate::report::{Calls, Detail, Entry, Filter, Listing, Projection, Report, calls_in, outline};

/// How long one request reads for. The page asks again at once until the end is reached.
const FIRST_SLICE: Duration = Duration::from_millis(20);
const SLICE: Duration = Duration::from_millis(150);
/// Requests expire, and heads and configs change, with no change to the log.
const FRESH: Duration = Duration::from_secs(10);
/// Enough of a log's end to fill a screen.
const PREVIEW_BYTES: u64 = 64 << 10;
const FEED: Detail = Detail::rows(100);

/// HTML, by the id of the element that it fills.
type Panels = BTreeMap<&'static str, String>;

pub struct Watch {
    place: Place,
    projection: Projection,
    /// Of the log and its content, when they were last read.
    stamps: [Stamp; 2],
    /// Of the files beside the log on which a state or a check most often turns.
    beside: [Stamp; 4],
    read: Instant,
    is_behind: bool,
    panels: Panels,
    version: String,
}

#[derive(Serialize)]
pub struct Update {
    version: String,
    /// How much of the log has been verified, from 0 to 1, while that is not all of it.
    progress: Option<f64>,
    /// None if the page has them already.
    panels: Option<Panels>,
}

#[derive(Template)]
#[template(path = "view/head.html")]
struct Head<'a> {
    place: &'a Place,
    report: Option<&'a Report>,
}

#[derive(Template)]
#[template(path = "view/feed.html")]
pub struct Feed<'a> {
    entries: Vec<&'a Entry>,
    earlier: u64,
}

impl Feed<'_> {
    fn clock(&self) -> Clock {
        self.entries.last().map_or(Clock::default(), |oldest| Clock::spanning(oldest.action.at, Time::now()))
    }

    /// The newest first.
    pub fn of(calls: &Calls) -> String {
        let entries: Vec<_> = calls.timeline.latest().collect();
        html::finish(&Feed { earlier: calls.timeline.total() - entries.len() as u64, entries })
    }
}

impl Watch {
    pub fn new(place: &Place) -> Self {
        Self {
            place: place.clone(),
            projection: Projection::new(place, FEED),
            stamps: stamps(place),
            beside: Default::default(),
            read: Instant::now(),
            is_behind: true,
            panels: Panels::new(),
            version: String::new(),
        }
    }

    pub fn place(&self) -> &Place {
        &self.place
    }

    pub fn update(&mut self, home: &Home, seen: &str) -> Result<Update, LogError> {
        let now = stamps(&self.place);
        if now.iter().zip(&self.stamps).any(|(now, then)| now != then && !now.is_longer_than(then)) {
            // Something other than an append happened, so what was verified may no longer be there.
            self.projection = Projection::new(&self.place, FEED);
        }
        let standing = StandingFolder::new(&self.place.folder(), home);
        let beside = [self.place.mailbox(), standing.path().to_owned(), home.last_stop(), home.approvers()];
        let beside = beside.map(|path| Stamp::of(&path));
        if self.is_behind || now != self.stamps || beside != self.beside || self.read.elapsed() > FRESH {
            (self.stamps, self.beside, self.read) = (now, beside, Instant::now());
            self.read_on(home)?;
        }
        let length = self.place.records().metadata().map_or(0, |meta| meta.len()).max(1);
        Ok(Update {
            version: self.version.clone(),
            progress: self.is_behind.then(|| self.projection.bytes_read() as f64 / length as f64),
            panels: (seen != self.version).then(|| self.panels.clone()),
        })
    }

    fn read_on(&mut self, home: &Home) -> Result<(), LogError> {
        let slice = if self.panels.is_empty() { FIRST_SLICE } else { SLICE };
        let integrity = self.projection.catch_up(home, Some(Instant::now() + slice))?;
        self.is_behind = integrity.is_none();
        self.panels = match integrity {
            Some(integrity) => self.panels_of(&self.projection.report(home, integrity)),
            None if self.panels.is_empty() => self.preview(home)?,
            None => return Ok(()),
        };
        self.version = Digest::of(self.panels.values().map(String::as_str).collect::<String>()).short();
        Ok(())
    }

    fn panels_of(&self, report: &Report) -> Panels {
        let notes = [outline::incidents(report), outline::rules(report)];
        Panels::from([
            ("head", html::finish(&Head { place: &self.place, report: Some(report) })),
            ("verdict", html::finish(&Verdict::of(outline::answers(report)))),
            ("counters", html::finish(&Counters::of(report.calls.totals).over(&report.activity))),
            ("task", html::finish(&Blocks::of(outline::task(report)))),
            ("calls", Feed::of(&report.calls)),
            ("findings", html::finish(&Findings::of(&report.hits))),
            ("notes", html::finish(&Blocks::of(notes.concat()))),
        ])
    }

    /// A held call is left out, since its answers cannot be checked from the end of a log alone.
    fn preview(&self, home: &Home) -> Result<Panels, LogError> {
        let listing = Listing::read(&self.place, home).ok();
        let end = Reader::near_end(&self.place, PREVIEW_BYTES)?;
        let calls = calls_in(&self.place, home, end, &Filter::default(), FEED);
        let entries = calls.timeline.latest().filter(|entry| !entry.held).collect();
        let blank = ["verdict", "task", "findings", "notes"].map(|id| (id, String::new()));
        let known = [
            ("head", html::finish(&Head { place: &self.place, report: None })),
            (
                "counters",
                listing
                    .and_then(|it| it.totals)
                    .map(|it| html::finish(&Counters::of(it)))
                    .unwrap_or_default(),
            ),
            ("calls", html::finish(&Feed { entries, earlier: 0 })),
        ];
        Ok(blank.into_iter().chain(known).collect())
    }
}

fn stamps(place: &Place) -> [Stamp; 2] {
    [Stamp::of(&place.records()), Stamp::of(&place.content())]
}
