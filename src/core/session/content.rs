//! What passes between the agent and a server, or happens around them, without being a call or its result.

use super::ledger::Ledger;
use super::{Delivery, SessionError};
use crate::core::gate::Rulebook;
use crate::core::log::Event;
use crate::core::log::event::{Answered, Observed, ServerEvent, ServerNote};
use crate::core::model::{Digest, Refusal, RefusalKind, ServerName, Time, ToolName};
use crate::core::scan::{Scanned, Screened, Screening};
use crate::core::util::json::{Json, Node};

/// The part of a session that records those.
pub struct Contents<'a> {
    pub(super) ledger: &'a mut Ledger,
}

impl Contents<'_> {
    /// Records content that no call asked for, such as a server's sampling request.
    pub fn observe(&mut self, source: &ToolName, channel: &str, content: Node) -> Delivery {
        self.observe_as(source, channel, content, Screening::Full)
    }

    /// The same, for a door that cannot mask it.
    pub fn observe_as(
        &mut self,
        source: &ToolName,
        channel: &str,
        content: Node,
        screening: Screening,
    ) -> Delivery {
        self.observe_after(Scanned::default(), source, channel, content, screening)
    }

    /// Records a command's output that has been shown already, with what was `masked` in it first.
    pub fn observe_output(&mut self, output: &str, masked: Scanned) {
        let (source, output) = (ToolName::SHELL.into(), Json::of(&output).unwrap_or_default());
        let _shown = self.observe_after(masked, &source, "output", output.node(), Screening::Nothing);
    }

    fn observe_after(
        &mut self,
        masked: Scanned,
        source: &ToolName,
        channel: &str,
        content: Node,
        screening: Screening,
    ) -> Delivery {
        let record = |ledger: &mut Ledger| -> Result<Delivery, SessionError> {
            let Screened { edits, record_edits, scanned: scan } =
                ledger.rules.book().scanner.screen_result(content);
            if let Some(reason) = &scan.blocked {
                return Ok(Delivery::Blocked(ledger.refuse(
                    Some(source),
                    RefusalKind::ResultBlocked,
                    reason,
                )));
            }
            let delivery = Delivery::after(edits, &scan, |refusal| refusal);
            let (mut log, mut scan) = (ledger.log.lock()?, scan.applied(screening));
            scan.merge(masked);
            let observed = Observed {
                source: source.clone(),
                channel: channel.to_owned(),
                content: log.store_edited(content, &record_edits)?,
                scan,
            };
            log.append(&ledger.actor, Time::now(), Event::Observed(observed))?;
            Ok(delivery)
        };
        self.ledger.guarded(record).unwrap_or_else(|refusal| Delivery::Blocked(*refusal))
    }

    /// Records what happened to a server. Calls do not depend on it, so a failure is ignored.
    pub fn note_server(&mut self, server: &ServerName, event: ServerEvent, detail: &str) {
        self.note(server, event, detail, None);
    }

    /// The same, for a server that has said who it is, and which revision of MCP it speaks.
    pub fn note_start(&mut self, server: &ServerName, identity: &str, protocol: Option<&str>) {
        self.note(server, ServerEvent::Started, identity, protocol.map(str::to_owned));
    }

    fn note(&mut self, server: &ServerName, event: ServerEvent, detail: &str, protocol: Option<String>) {
        let detail = self.ledger.screen().text(detail).into_owned();
        let _ =
            self.ledger.record(Event::Server(ServerNote { server: server.clone(), event, detail, protocol }));
    }

    /// Refuses while the kill switch is on, for what would go on without being a call.
    pub fn check_running(&mut self, source: &ToolName) -> Result<(), Box<Refusal>> {
        match self.ledger.rules.book().kill_switch.reason() {
            Some(reason) => Err(Box::new(self.ledger.refuse(Some(source), RefusalKind::KillSwitch, &reason))),
            None => Ok(()),
        }
    }

    /// Records what a model or a person answered a server, and says what to keep from that server.
    pub fn disclose(&mut self, recipient: &ToolName, channel: &str, content: Node) -> Delivery {
        if let Err(refusal) = self.check_running(recipient) {
            return Delivery::Blocked(*refusal);
        }
        let record = |ledger: &mut Ledger| -> Result<Delivery, SessionError> {
            let Screened { edits, record_edits, scanned: scan } = ledger.rules.book().scanner.screen(content);
            if let Some(reason) = &scan.blocked {
                let refusal = ledger.refuse(Some(recipient), RefusalKind::ResultBlocked, reason);
                return Ok(Delivery::Blocked(refusal));
            }
            let mut log = ledger.log.lock()?;
            let content = log.store_edited(content, &record_edits)?;
            let answered =
                Answered { recipient: recipient.clone(), channel: channel.to_owned(), content, scan };
            log.append(&ledger.actor, Time::now(), Event::Answered(answered))?;
            Ok(if edits.is_empty() { Delivery::Unchanged } else { Delivery::Edited(edits) })
        };
        self.ledger.guarded(record).unwrap_or_else(|refusal| Delivery::Blocked(*refusal))
    }

    /// Masks a secret that a door holds from now on, in results and records alike.
    pub fn learn_credential(&mut self, name: &str, value: &str) {
        self.ledger.rules.learn_credential(name, value);
    }

    /// Records what a sandbox did. `event` must already be masked.
    pub fn note_sandbox(&mut self, event: Event) -> Result<(), SessionError> {
        self.ledger.record(event)
    }

    /// Changes whenever the rules in force do.
    pub fn rules_digest(&self) -> Digest {
        self.ledger.rules.digest()
    }

    /// The rules as they are now, for what is judged without being a call.
    pub fn current_rules(&mut self) -> Result<&Rulebook, SessionError> {
        self.ledger.rules.refresh()?;
        Ok(self.ledger.rules.book())
    }
}
