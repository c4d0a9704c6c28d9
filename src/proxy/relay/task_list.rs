//! `tasks/list` goes through the servers that have made a task here, a page at a time. A cursor is a
//! server's place in the list and, after a colon, that server's own cursor.

use super::ServerId;
use super::agent::Waiting;
use super::catalogue::{Catalogue, FOREIGN_CURSOR};
use super::ends::Ends;
use super::inbound::edits_for;
use super::request::AgentRequest;
use super::tasks::{Tasks, Vetted};
use crate::core::model::RefusalKind;
use crate::core::util::json::{Kind, Node, quote};
use crate::proxy::wire::{merged, replace, rewrite};

impl Tasks {
    pub(super) fn list_tasks(&mut self, request: AgentRequest, waiting: &mut Waiting, ends: &mut Ends) {
        let params = request.params.node();
        let (server, own) = match params.get("cursor").filter(|cursor| cursor.kind() != Kind::Null) {
            None => (self.next_with_tasks(0), None),
            Some(cursor) => {
                match read_cursor(cursor).filter(|(place, _)| ends.servers.ids().any(|id| id == *place)) {
                    Some((server, own)) => (Some(server), own),
                    None => {
                        return ends.refuse(
                            request.caller,
                            None,
                            RefusalKind::InvalidRequest,
                            FOREIGN_CURSOR,
                        );
                    }
                }
            }
        };
        let Some(server) = server else {
            return ends.reply(&request.caller, request.caller.result(r#","tasks":[]"#));
        };
        let edits =
            rewrite(params, |key| key.is("cursor"), own.map(|own| ("cursor", quote(&own))).as_slice());
        match ends.check_server(server, || None) {
            Ok(()) => ends.pass_on(server, request, edits),
            Err(detour) => waiting.take_detour(request, detour, ends),
        }
    }

    /// Only the tasks that were made here are listed.
    pub(super) fn vet_listing(
        &mut self,
        server: ServerId,
        page: Node,
        catalogue: &mut Catalogue,
        ends: &mut Ends,
    ) -> Vetted {
        let edits = edits_for(ends.session.screen().content(page), page)?;
        let next = match page.get_text("nextCursor") {
            Some(own) => Some(format!("{}:{}", server.0, ends.session.screen().text(&own))),
            None => self.next_with_tasks(server.0 + 1).map(|next| next.0.to_string()),
        };
        let next = next.map(|next| ("nextCursor", quote(&next)));
        let mut own_edits = rewrite(page, |key| key.is("nextCursor"), next.as_slice());
        if let Some(tasks) = page.get("tasks") {
            let mut reports = Vec::new();
            for report in tasks.items() {
                if let Some(shown) = self.shown_task(server, report) {
                    reports.push(report.edited(&self.vet_report(&shown, report, catalogue, ends)?));
                }
            }
            own_edits.push(replace(tasks, format!("[{}]", reports.join(","))));
        }
        Ok(merged(own_edits, edits))
    }

    fn next_with_tasks(&self, from: usize) -> Option<ServerId> {
        self.known.values().map(|task| task.server.0).filter(|place| *place >= from).min().map(ServerId)
    }
}

fn read_cursor(cursor: Node) -> Option<(ServerId, Option<String>)> {
    let cursor = cursor.text()?;
    let mut parts = cursor.splitn(2, ':');
    Some((ServerId(parts.next()?.parse().ok()?), parts.next().map(str::to_owned)))
}
