//! How a call ended, and what of its result the agent may see.

use super::Session;
use super::ledger::Ledger;
use crate::core::gate::Running;
use crate::core::log::Event;
use crate::core::log::event::Completed;
use crate::core::model::{Refusal, RefusalKind, Status, Time};
use crate::core::scan::{Scanned, Screened, Screening};
use crate::core::util::json::{Edit, Node};

/// What a door must do to content before the agent sees it.
#[derive(Debug)]
#[must_use = "content must not reach the agent without this applied"]
pub enum Delivery {
    Unchanged,
    /// The spans are in the text that the content was parsed from.
    Edited(Vec<Edit>),
    Blocked(Refusal),
}

impl Delivery {
    pub(super) fn after(edits: Vec<Edit>, scan: &Scanned, complete: impl FnOnce(Refusal) -> Refusal) -> Self {
        match &scan.blocked {
            Some(reason) => Self::Blocked(complete(Refusal::new(RefusalKind::ResultBlocked, reason))),
            None if edits.is_empty() => Self::Unchanged,
            None => Self::Edited(edits),
        }
    }
}

impl Session {
    /// Records how a call ended. A result that cannot be recorded is kept from the agent, since
    /// later calls would be judged as if it had never been read.
    pub fn complete(&mut self, running: Running, status: Status, output: Option<Node>) -> Delivery {
        self.ledger.complete_as(running, status, output, Screening::Full)
    }

    /// The same, for a result that its door cannot keep from the agent, or mask.
    pub fn complete_unmasked(&mut self, running: Running, status: Status, output: Option<Node>) -> Delivery {
        self.ledger.complete_as(running, status, output, Screening::Nothing)
    }

    /// Records that a call which was let through did not run after all, and words its refusal.
    pub fn abandon(&mut self, running: Running, kind: RefusalKind, reason: &str) -> Refusal {
        self.ledger.abandon(running, kind, reason)
    }
}

impl Ledger {
    pub(super) fn abandon(&mut self, running: Running, kind: RefusalKind, reason: &str) -> Refusal {
        let refusal = Refusal::new(kind, self.screen().text(reason)).of(&running.tool, &running.action);
        if running.changes_files {
            self.snapshot_after(&running.action, &running.tool, false);
        }
        // With `running` gone nothing can run the call, so failing to record that is safe.
        let _ = self.record(Event::Refused(refusal.clone()));
        refusal
    }

    /// The record must not say that more was kept from the agent than the door can keep.
    pub(super) fn complete_as(
        &mut self,
        running: Running,
        status: Status,
        output: Option<Node>,
        screening: Screening,
    ) -> Delivery {
        let Running { action, tool, trust, since, changes_files, handling } = running;
        let duration_ms = since.elapsed().as_millis() as u64;
        if changes_files {
            self.snapshot_after(&action, &tool, true);
        }
        let recorded = self.guarded(|ledger| {
            let scanner = &ledger.rules.book().scanner;
            let Screened { edits, record_edits, scanned: scan } = output
                .map(|output| scanner.screen_with(output, &scanner.care(&handling)))
                .unwrap_or_default();
            let delivery = Delivery::after(edits, &scan, |refusal| refusal.of(&tool, &action));
            let mut scan = scan.applied(screening);
            let mut log = ledger.log.lock()?;
            // What the agent never sees is not something that it read.
            let output = output.filter(|_| scan.blocked.is_none());
            let output = output.map(|output| log.store_edited(output, &record_edits)).transpose()?;
            let hooked = log.state().calls.recent().find(|call| call.action == action);
            hooked.into_iter().for_each(|call| scan.merge(call.masked.clone()));
            let completed = Completed {
                action: action.clone(),
                tool: tool.clone(),
                status,
                duration_ms,
                trust,
                output,
                scan,
            };
            log.append(&ledger.actor, Time::now(), Event::Completed(completed))?;
            Ok(delivery)
        });
        recorded.unwrap_or_else(|refusal| Delivery::Blocked(refusal.unrecorded().of(&tool, &action)))
    }
}
