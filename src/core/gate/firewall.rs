//! The stages that look at what the session has read.

use super::{Facts, Moment, Rulebook};
use crate::core::firewall::provenance::{self, Case, Context};
use crate::core::model::{Effect, Finding, Stage};

pub(super) fn judge(book: &Rulebook, facts: &Facts, moment: &Moment, findings: &mut Vec<Finding>) {
    let Some(log) = moment.log else { return };
    let mask = |text: &str| {
        let mut text = text.to_owned();
        book.scanner.redact_quotation(&facts.carried, facts.call.arguments.node(), &mut text);
        text
    };
    let context = Context {
        log,
        reading: &moment.state.reading,
        config: &book.provenance,
        approvers: &book.approvers,
        places: &book.places,
        mask: &mask,
    };
    let case = Case {
        call: facts.call,
        grade: &facts.grade,
        graded: facts.graded,
        touches: &facts.touches,
        script: facts.shell.as_ref().map(|shell| &shell.script),
    };
    match provenance::judge(&context, &case) {
        Ok(found) => findings.extend(found),
        Err(error) => findings.push(Finding::new(Stage::Error, Effect::Deny, "history", error.to_string())),
    }
}
