//! What `guard wrap` writes beside the protocol: the audit file and closing totals.

use std::sync::{Arc, Mutex};

use crate::commands::{CommandError, Ui};
use crate::core::config::Setup;
use crate::core::config::agent_wall::AuditFile;
use crate::core::log::{Event, Place, Record};
use crate::core::scan::ScanAction;
use crate::core::util::files::FileError;
use crate::core::util::text;

/// Follows the records that this door writes.
#[derive(Default)]
pub struct Follower {
    audit: Option<AuditFile>,
    failure: Option<FileError>,
    verdicts: [u64; 3],
    changed_results: u64,
}

impl Follower {
    pub fn attach(setup: &mut Setup, audit: Option<AuditFile>) -> Arc<Mutex<Self>> {
        setup.audit_file = audit.as_ref().and_then(AuditFile::on_disk);
        let follower = Arc::new(Mutex::new(Self { audit, ..Self::default() }));
        let shared = Arc::clone(&follower);
        setup.add_tap(Arc::new(move |place, record| {
            if let Ok(mut follower) = shared.lock() {
                follower.see(place, record);
            }
        }));
        follower
    }

    fn see(&mut self, place: &Place, record: &Record) {
        match &record.event {
            Event::Decided(call) if !call.is_routine() => {
                self.verdicts.get_mut(call.verdict as usize).into_iter().for_each(|calls| *calls += 1)
            }
            Event::Completed(call) => {
                let is_changed = call.scan.blocked.is_some()
                    || call.scan.found.iter().any(|found| found.action >= ScanAction::Redact);
                self.changed_results += u64::from(is_changed);
            }
            _ => {}
        }
        if let Some(Err(failure)) = self.audit.as_mut().map(|audit| audit.copy(place, record)) {
            self.failure = Some(failure);
        }
    }

    pub fn finish(&self, ui: &mut Ui, silent: bool) -> Result<(), CommandError> {
        if !silent {
            let ([allowed, held, denied], changed) =
                (self.verdicts, text::count(self.changed_results, "result"));
            ui.note(format_args!(
                "lodestar: {allowed} allowed, {held} held, {denied} denied; {changed} redacted or blocked"
            ));
        }
        let incomplete = |failure| {
            CommandError::failed(failure)
                .hint("the audit file lacks entries; `lodestar log show` has them all")
        };
        self.failure.as_ref().map(incomplete).map_or(Ok(()), Err)
    }
}
