//! Everything that travels towards the agent: results, other content, and tool definitions.

use std::borrow::Cow;

use super::{Session, SessionError};
use crate::core::gate::Running;
use crate::core::util::json::{Edit, Node};
use crate::core::log::Event;
use crate::core::log::event::{Completed, Observed, ServerEvent, ServerNote};
use crate::core::model::{Refusal, RefusalKind, ServerName, Status, Time, ToolName};
use crate::core::scan::{Scanned, Screened, Screening, Stream};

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
    fn after(edits: Vec<Edit>, scan: &Scanned, complete: impl FnOnce(Refusal) -> Refusal) -> Self {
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
        self.complete_as(running, status, output, Screening::Full)
    }

    /// The record must not say that more was kept from the agent than the door can keep.
    pub(super) fn complete_as(
        &mut self,
        running: Running,
        status: Status,
        output: Option<Node>,
        screening: Screening,
    ) -> Delivery {
        let Running { action, tool, trust, since, .. } = running;
        let recorded = self.guarded(|session| {
            let scanner = &session.rules.book().scanner;
            let Screened { edits, record_edits, scanned: scan } =
                output.map(|output| scanner.screen_result(output)).unwrap_or_default();
            let delivery = Delivery::after(edits, &scan, |refusal| refusal.of(&tool, &action));
            let scan = scan.applied(screening);
            let mut log = session.log.lock()?;
            // What the agent never sees is not something that it read.
            let output = output.filter(|_| scan.blocked.is_none());
            let output = output.map(|output| log.store_edited(output, &record_edits)).transpose()?;
            let duration_ms = since.elapsed().as_millis() as u64;
            let completed = Completed {
                action: action.clone(),
                tool: tool.clone(),
                status,
                duration_ms,
                trust,
                output,
                scan,
            };
            log.append(&session.actor, Time::now(), Event::Completed(completed))?;
            Ok(delivery)
        });
        recorded.unwrap_or_else(|refusal| Delivery::Blocked(refusal.unrecorded().of(&tool, &action)))
    }

    /// Records that a call which was let through did not run after all, and words its refusal.
    pub fn abandon(&mut self, running: Running, kind: RefusalKind, reason: &str) -> Refusal {
        let refusal = Refusal::new(kind, self.screen_text(reason)).of(&running.tool, &running.action);
        // With `running` gone nothing can run the call, so failing to record that is safe.
        let _ = self.record(Event::Refused(refusal.clone()));
        refusal
    }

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
        let record = |session: &mut Self| -> Result<Delivery, SessionError> {
            let Screened { edits, record_edits, scanned: scan } =
                session.rules.book().scanner.screen_result(content);
            if let Some(reason) = &scan.blocked {
                return Ok(Delivery::Blocked(session.refuse(
                    Some(source),
                    RefusalKind::ResultBlocked,
                    reason,
                )));
            }
            let delivery = Delivery::after(edits, &scan, |refusal| refusal);
            let mut log = session.log.lock()?;
            let observed = Observed {
                source: source.clone(),
                channel: channel.to_owned(),
                content: log.store_edited(content, &record_edits)?,
                scan: scan.applied(screening),
            };
            log.append(&session.actor, Time::now(), Event::Observed(observed))?;
            Ok(delivery)
        };
        self.guarded(record).unwrap_or_else(|refusal| Delivery::Blocked(*refusal))
    }

    /// Prepares passing content, such as a progress message, without recording it.
    pub fn screen(&self, content: Node) -> Delivery {
        let screened = self.rules.book().scanner.screen(content);
        Delivery::after(screened.edits, &screened.scanned, |refusal| refusal)
    }

    /// Masks a secret that a door holds from now on, in results and records alike.
    pub fn learn_credential(&mut self, name: &str, value: &str) {
        self.rules.learn_credential(name, value);
    }

    /// As [`Session::screen`], for a result that has been recorded before.
    pub fn screen_result(&self, content: Node) -> Delivery {
        let screened = self.rules.book().scanner.screen_result(content);
        Delivery::after(screened.edits, &screened.scanned, |refusal| refusal)
    }

    /// As [`Session::screen`], for plain text such as a server's stderr.
    pub fn screen_text<'a>(&self, text: &'a str) -> Cow<'a, str> {
        self.rules.book().scanner.redact_text(text)
    }

    /// As [`Session::screen_text`], for the next whole lines of a stream.
    pub fn screen_lines(&self, stream: &mut Stream, lines: &str) -> String {
        self.rules.book().scanner.redact_lines(stream, lines)
    }

    /// Records what happened to a server. Calls do not depend on it, so a failure is ignored.
    pub fn note_server(&mut self, server: &ServerName, event: ServerEvent, detail: &str) {
        let detail = self.screen_text(detail).into_owned();
        let _ = self.record(Event::Server(ServerNote { server: server.clone(), event, detail }));
    }
}
