//! The stages that look at what the session has read.

use super::{Facts, Moment, Rulebook};
use crate::core::firewall::provenance::{self, Case, Context};
use crate::core::firewall::sentinels::{self, Watch};
use crate::core::log::LogError;
use crate::core::model::{Effect, Finding, Stage};

pub(super) fn provenance(book: &Rulebook, facts: &Facts, moment: &Moment, findings: &mut Vec<Finding>) {
    findings.extend(ask(book, facts, moment, provenance::judge));
}

pub(super) fn sentinels(book: &Rulebook, facts: &Facts, moment: &Moment, findings: &mut Vec<Finding>) {
    let watch = Watch {
        armed: &book.sentinels,
        config: &book.sequences,
        marks: &moment.state.marks,
        calls: moment.state.tally.calls,
        now: moment.now,
        reads_secrets: findings.iter().any(|finding| finding.rule == "secret-file"),
    };
    findings.extend(ask(book, facts, moment, |context, case| sentinels::judge(&watch, context, case)));
}

/// A stage that cannot read the session's history denies.
fn ask(
    book: &Rulebook,
    facts: &Facts,
    moment: &Moment,
    stage: impl FnOnce(&Context, &Case) -> Result<Vec<Finding>, LogError>,
) -> Vec<Finding> {
    let Some(log) = moment.log else { return Vec::new() };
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
    let script = facts.shell.as_ref().map(|shell| &shell.script);
    let case =
        Case { call: facts.call, grade: &facts.grade, graded: facts.graded, touches: &facts.touches, script };
    stage(&context, &case)
        .unwrap_or_else(|error| vec![Finding::new(Stage::Error, Effect::Deny, "history", error.to_string())])
}
