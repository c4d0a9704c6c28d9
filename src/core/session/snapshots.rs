//! The snapshots before and after a call, whichever door it came by, and all that the core knows of them.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::OnceLock;

use super::ledger::Ledger;
use super::{Session, SessionError, Verdict};
use crate::core::config::Setup;
use crate::core::gate::{Losses, Writes};
use crate::core::home::Home;
use crate::core::log::event::{Changed, Changes};
use crate::core::log::state::{HookedCall, Phase, State};
use crate::core::log::{Event, Log, Place};
use crate::core::model::{ActionId, ActorId, Door, RefusalKind, SessionId, Time, ToolName};
use crate::core::scan::Scanner;

/// What keeps a project's files. A program that has one says so with [`take_snapshots_with`]. An error
/// is a reason, for people.
pub trait Snapshots: Sync {
    /// Whether calls at this door are an agent's own.
    fn serves(&self, door: Door) -> bool;
    /// Stores all that would be lost. `None` if no snapshots are taken of it.
    fn cover(&self, setup: &Setup, losses: &Losses) -> Option<Result<(), String>>;
    /// `given_up` are the session's calls whose client has moved on without reporting their end.
    fn before(&self, acting: &Acting, writes: &Writes, given_up: &[ActionId]) -> Result<(), String>;
    /// A confined command is about to run. If Lodestar `has_prepared` the project for it, that has changed
    /// files. An error means that it must not run.
    fn starting(&self, acting: &Acting, has_prepared: bool) -> Result<(), String>;
    /// What the call changed, unmasked. Unless it `is_reported`, the call is only taken to be over.
    fn after(&self, acting: &Acting, is_reported: bool) -> Result<Option<Changed>, String>;
}

/// A call that has been let through.
pub struct Acting<'a> {
    pub setup: &'a Setup,
    pub session: &'a SessionId,
    pub action: &'a ActionId,
    pub tool: &'a ToolName,
    /// Whether another process will report its end.
    pub is_hooked: bool,
}

static SNAPSHOTS: OnceLock<&'static dyn Snapshots> = OnceLock::new();

pub fn take_snapshots_with(snapshots: &'static dyn Snapshots) {
    let _ = SNAPSHOTS.set(snapshots);
}

/// Puts an undo on a session's record, from outside any door.
pub fn record_undo(place: &Place, home: &Home, scanner: &Scanner, undo: Changed) -> Result<(), SessionError> {
    let mut log = Log::<State>::open(place.clone(), home.clone())?;
    log.lock()?.append(&ActorId::lossy("user"), Time::now(), masked(scanner, undo))?;
    Ok(log.seal()?)
}

fn masked(scanner: &Scanner, mut changed: Changed) -> Event {
    changed.changes.texts_mut().for_each(|text| *text = scanner.redact_text(text).into_owned());
    Event::Changed(Box::new(changed))
}

/// A damaged store must not take the door down with it.
fn unless_it_panics<T>(step: impl FnOnce() -> Result<T, String>) -> Result<T, String> {
    catch_unwind(AssertUnwindSafe(step))
        .unwrap_or_else(|_| Err("the store of snapshots is damaged".to_owned()))
}

fn unstored(why: &str) -> String {
    format!("it could not be undone, because no snapshot can be stored: {why}")
}

impl Session {
    /// Tells the snapshots that a command which a hook has let through is about to run, as
    /// [`Snapshots::starting`] says.
    pub fn snapshot_at_start(&mut self, action: &ActionId, has_prepared: bool) -> Result<(), String> {
        let is_it = |call: &&HookedCall| call.action == *action && call.changes_files && call.phase.is_open();
        let log = self.ledger.log.lock().ok();
        let tool = log.and_then(|log| Some(log.state().calls.recent().find(is_it)?.tool.clone()));
        let Some((snapshots, tool)) = SNAPSHOTS.get().zip(tool) else { return Ok(()) };
        let acting = self.ledger.acting(action, &tool);
        let started = catch_unwind(AssertUnwindSafe(|| snapshots.starting(&acting, has_prepared)));
        started.unwrap_or(Ok(())).map_err(|why| unstored(&why))
    }

    /// Takes the snapshot before a call that has just been let through. If that fails, ordinary work goes on,
    /// since it may be what frees a full disk, and its record says so afterwards.
    pub(super) fn snapshot_before(&mut self, verdict: Verdict) -> Verdict {
        let Verdict::Permit(permit) = verdict else { return verdict };
        let Some((snapshots, (running, writes))) = self.ledger.snapshots().zip(permit.writes()) else {
            return Verdict::Permit(permit);
        };
        let calls = self.ledger.log.state().calls.recent();
        let given_up = calls.filter(|call| matches!(call.phase, Phase::Interrupted | Phase::Abandoned));
        let given_up: Vec<_> = given_up.map(|call| call.action.clone()).collect();
        let acting = self.ledger.acting(&running.action, &running.tool);
        match unless_it_panics(|| snapshots.before(&acting, writes, &given_up)) {
            Err(why) if writes.needs_snapshot => {
                let reason = unstored(&why);
                Verdict::Refused(self.abandon(permit.spend().1, RefusalKind::PreconditionFailed, &reason))
            }
            _ => Verdict::Permit(permit),
        }
    }
}

impl Ledger {
    fn snapshots(&self) -> Option<&'static dyn Snapshots> {
        SNAPSHOTS.get().copied().filter(|snapshots| snapshots.serves(self.door))
    }

    fn acting<'a>(&'a self, action: &'a ActionId, tool: &'a ToolName) -> Acting<'a> {
        let is_hooked = self.log.state().calls.recent().any(|call| call.action == *action);
        Acting { setup: self.setup(), session: &self.place().session, action, tool, is_hooked }
    }

    pub(super) fn cover(&self, losses: &Losses) -> Option<Result<(), String>> {
        let snapshots = self.snapshots()?;
        unless_it_panics(|| snapshots.cover(self.setup(), losses).transpose()).transpose()
    }

    /// Takes the snapshot after a call that may have changed files, and records what it did change.
    pub(super) fn snapshot_after(&mut self, action: &ActionId, tool: &ToolName, is_reported: bool) {
        let Some(snapshots) = self.snapshots() else { return };
        let missed = |why| {
            let changes =
                Changes { doubt: Some(format!("no snapshot could be taken: {why}")), ..Changes::default() };
            Some(Changed { action: action.clone(), changes, undoes: Vec::new() })
        };
        let changed = unless_it_panics(|| snapshots.after(&self.acting(action, tool), is_reported));
        if let Some(changed) = changed.unwrap_or_else(missed) {
            // If the log cannot be written, the call's own outcome fails on that next.
            let _ = self.record(masked(&self.rules.book().scanner, changed));
        }
    }
}
