//! The record of a command's output. A hook records the result of a call, so this is for what no hook will
//! report: the output of a job in the background, or of a command that its client shows while it runs.

use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use crate::core::log::Event;
use crate::core::log::event::Masked;
use crate::core::scan::Scanned;
use crate::core::session::Session;
use crate::hooks::pass::Pass;

/// Of what comes between two records, this much of the end is kept.
const KEPT: usize = 64 << 10;
/// A server can log for hours. Past this, only what was masked is recorded.
const MAX_RECORDED: usize = 1 << 20;
/// The time between two records doubles from the first to the second.
const INTERVALS: (Duration, Duration) = (Duration::from_millis(500), Duration::from_secs(30));

pub struct Transcript<'a> {
    session: &'a Mutex<Session>,
    pass: &'a Pass,
    unrecorded: Vec<u8>,
    masked: Scanned,
    recorded: usize,
    interval: Duration,
    due: Option<Instant>,
}

impl<'a> Transcript<'a> {
    pub fn new(session: &'a Mutex<Session>, pass: &'a Pass) -> Self {
        let (unrecorded, masked) = Default::default();
        Self { session, pass, unrecorded, masked, recorded: 0, interval: INTERVALS.0, due: None }
    }

    pub fn add(&mut self, shown: &[u8], masked: Scanned) {
        self.masked.merge(masked);
        if shown.is_empty() {
            return;
        }
        self.unrecorded.extend(shown);
        if self.unrecorded.len() > 2 * KEPT {
            self.unrecorded.drain(..self.unrecorded.len() - KEPT);
        }
        self.due.get_or_insert_with(|| Instant::now() + self.interval);
    }

    /// The end of the output that is not on record.
    pub fn tail(&self) -> String {
        String::from_utf8_lossy(&self.unrecorded).into_owned()
    }

    pub fn due(&self) -> Option<Instant> {
        self.due
    }

    pub fn record_if_due(&mut self) {
        if self.due.take_if(|due| *due <= Instant::now()).is_some() {
            self.record(false);
        }
    }

    /// The output has been shown, so a failure to record it is ignored.
    pub fn record(&mut self, has_ended: bool) {
        if self.unrecorded.is_empty() && self.masked.is_clean() {
            return;
        }
        let mut session = self.session.lock().unwrap_or_else(PoisonError::into_inner);
        let is_left_to_hook = has_ended || self.pass.is_reported_whole;
        let action =
            self.pass.action.as_ref().filter(|action| is_left_to_hook && session.reports().is_open(action));
        if action.is_some() && !has_ended {
            return;
        }
        let (text, scan) = (self.tail(), std::mem::take(&mut self.masked));
        match action.cloned() {
            Some(_) if scan.is_clean() => {}
            Some(action) => drop(session.contents().note_sandbox(Event::Masked(Masked { action, scan }))),
            None if self.recorded < MAX_RECORDED => session.contents().observe_output(&text, scan),
            None if scan.is_clean() => {}
            None => session.contents().observe_output("", scan),
        }
        session.idle();
        (self.recorded, self.due) = (self.recorded + text.len(), None);
        self.interval = INTERVALS.1.min(2 * self.interval);
        self.unrecorded.clear();
    }
}
