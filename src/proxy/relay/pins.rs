//! Keeping from the agent what has changed since it was pinned, until a person accepts it.

use std::time::Duration;

use super::ServerId;
use super::catalogue::Catalogue;
use super::ends::Ends;
use crate::core::firewall::pins::PinStamp;
use crate::core::model::ToolName;
use crate::core::session::Offer;
use crate::core::util::json::{Json, Node, quote};
use crate::proxy::pages::List;
use crate::proxy::wire::replace;

/// How often the pins are looked at while a tool is withheld.
const REVIEW_EVERY: Duration = Duration::from_millis(250);

const WITHHELD: &str = "Lodestar withheld this server's instructions, which changed since they were pinned. \
    A person can review them with `lodestar policy pins`.";

impl Catalogue {
    /// Whether a tool is shown and, if it is withheld, how its pin stands.
    pub(super) fn offer(
        &mut self,
        tool: &ToolName,
        definition: Node,
        ends: &mut Ends,
    ) -> (Offer, Option<PinStamp>) {
        let offer = ends.session.offers().offer(tool, definition);
        if offer != Offer::Withheld {
            return (offer, None);
        }
        self.review_at = Some(ends.now + REVIEW_EVERY);
        (offer, ends.session.offers().pin_stamp(tool))
    }

    /// Reads a server's tools again once one that is withheld has been accepted.
    pub(super) fn review_withheld(&mut self, ends: &mut Ends) {
        if self.review_at.take().is_none() {
            return;
        }
        for server in ends.servers.ids() {
            let own = &ends.servers[server];
            let listing = &own.lists[List::Tools];
            let mut withheld =
                listing.entries.iter().filter(|entry| entry.offer == Offer::Withheld).peekable();
            if withheld.peek().is_some() {
                self.review_at = Some(ends.now + REVIEW_EVERY);
            }
            let has_moved = withheld.any(|entry| {
                ends.session.offers().pin_stamp(&ToolName::mcp(&own.name, &entry.own)) != entry.pin
            });
            if has_moved && listing.asked_at().is_none() {
                ends.servers[server].lists[List::Tools].invalidate();
                ends.read_list(server, List::Tools);
            }
        }
    }
}

impl Ends {
    /// A server's greeting, as the agent may see it.
    pub(super) fn vetted_greeting(&mut self, server: ServerId, greeting: &Json) -> Result<Json, String> {
        let instructions = greeting.node().get("instructions");
        let is_pinned = self.session.offers().offer_instructions(&self.servers[server].name, instructions);
        let Some(changed) = instructions.filter(|_| !is_pinned) else { return self.screened(greeting) };
        let vetted = greeting.node().edited(&[replace(changed, quote(WITHHELD))]);
        self.screened(&Json::parse(vetted).map_err(|error| error.to_string())?)
    }
}
