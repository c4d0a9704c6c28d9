//! A call that stopped to ask something, and the answers that travel back to whoever asked.

use super::{Delivery, Session, SessionError};
use crate::core::gate::{self, Facts, Moment, Permit, Running};
use crate::core::util::json::Node;
use crate::core::log::Event;
use crate::core::log::event::{Answered, Resumed};
use crate::core::model::{Call, Effect, Finding, Refusal, RefusalKind, Status, Time, ToolName};
use crate::core::scan::Screened;

impl Session {
    /// Judges a running call again before it goes on, as the same action: its approval stands, and
    /// it is not counted twice. If it may not go on, its outcome is recorded as unknown.
    pub fn renew(&mut self, running: Running, call: Call) -> Result<Permit, Box<Refusal>> {
        let cleared = self.guarded(|session| {
            session.rules.refresh()?;
            let book = session.rules.book();
            let facts = Facts::of(book, &call);
            let mut log = session.log.lock()?;
            session.rules.record(&mut log, &session.actor, session.door)?;
            let (now, stopped) = (Time::now(), book.kill_switch.reason());
            let moment = Moment { state: log.state(), log: Some(log.place()), now, stopped };
            let judgement = gate::judge(book, &facts, &moment).new_since(&running);
            let Some(clearance) = judgement.clear() else {
                let holds = Finding::reasons(judgement.findings(), Effect::Hold);
                let held =
                    format!("it needs an approval that it did not need at first: {holds}; make it again");
                return Ok(Err(match judgement.effect() {
                    Effect::Hold => Refusal::new(RefusalKind::ApprovalRequired, held),
                    Effect::Allow | Effect::Deny => judgement.denial(),
                }));
            };
            let resumed = Resumed { action: running.action.clone(), tool: call.tool.clone() };
            Ok(Ok((clearance, log.append(&session.actor, now, Event::Resumed(resumed))?)))
        });
        let refusal = match cleared {
            Ok(Ok((clearance, receipt))) => return Ok(Permit::renew(clearance, receipt, call, running)),
            Ok(Err(refusal)) => self.refuse(Some(&call.tool), refusal.kind, &refusal.reason),
            Err(refusal) => *refusal,
        };
        let refusal = refusal.of(&call.tool, &running.action);
        let _nothing_to_deliver = self.complete(running, Status::Unknown, None);
        Err(Box::new(refusal))
    }

    /// Refuses while the kill switch is on, for what would go on without being a call.
    pub fn check_running(&mut self, source: &ToolName) -> Result<(), Box<Refusal>> {
        match self.rules.book().kill_switch.reason() {
            Some(reason) => Err(Box::new(self.refuse(Some(source), RefusalKind::KillSwitch, &reason))),
            None => Ok(()),
        }
    }

    /// Records what a model or a person answered a server, and says what to keep from that server.
    pub fn disclose(&mut self, recipient: &ToolName, channel: &str, content: Node) -> Delivery {
        if let Err(refusal) = self.check_running(recipient) {
            return Delivery::Blocked(*refusal);
        }
        let record = |session: &mut Self| -> Result<Delivery, SessionError> {
            let Screened { edits, record_edits, scanned: scan } =
                session.rules.book().scanner.screen(content);
            if let Some(reason) = &scan.blocked {
                let refusal = session.refuse(Some(recipient), RefusalKind::ResultBlocked, reason);
                return Ok(Delivery::Blocked(refusal));
            }
            let mut log = session.log.lock()?;
            let content = log.store_edited(content, &record_edits)?;
            let answered =
                Answered { recipient: recipient.clone(), channel: channel.to_owned(), content, scan };
            log.append(&session.actor, Time::now(), Event::Answered(answered))?;
            Ok(if edits.is_empty() { Delivery::Unchanged } else { Delivery::Edited(edits) })
        };
        self.guarded(record).unwrap_or_else(|refusal| Delivery::Blocked(*refusal))
    }
}
