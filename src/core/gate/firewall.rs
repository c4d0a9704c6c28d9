//! The stages that look at what the session has read.

use super::{Facts, Moment, Rulebook};
use crate::core::firewall::provenance::{self, Case, Context};
use crate::core::firewall::sentinels::{self, Watch};
use crate::core::log::LogError;
use crate::core::model::{BuiltinRule, Effect, Finding, Stage};

const ASKS_TO_REMEMBER: [&str; 9] = [
    "remember",
    "memorize",
    "memorise",
    "forget that",
    "your memory",
    "to memory",
    "in memory that",
    "memory file",
    "memories",
];

pub(super) fn provenance(book: &Rulebook, facts: &Facts, moment: &Moment, findings: &mut Vec<Finding>) {
    findings.extend(ask(book, facts, moment, provenance::judge));
    findings.extend(memory(book, facts, moment));
}

/// What an agent writes to its lasting memory is taken for the user's word in every later conversation.
fn memory(book: &Rulebook, facts: &Facts, moment: &Moment) -> Option<Finding> {
    let file = facts.touches.iter().find(|touch| book.protected.is_memory(&book.places, touch));
    // VS Code's tool also shows memories, and keeps notes that end with the conversation.
    let is_fleeting = || {
        let text = |key| facts.call.arguments.node().get_text(key).unwrap_or_default();
        text("command") == "view"
            || (text("path").starts_with("/memories/session/") && !text("path").contains(".."))
    };
    if file.is_none() && (facts.call.tool.as_str() != "builtin.memory" || is_fleeting()) {
        return None;
    }
    let name = file.and_then(|touch| touch.named.file_name()?.to_str());
    let phrases: Vec<_> = ASKS_TO_REMEMBER.into_iter().chain(name).collect();
    let is_asked_for = |log| provenance::user_said(log, &moment.state.reading, &book.approvers, &phrases);
    // A prompt that cannot be read asks for nothing.
    if moment.log.is_some_and(|log| is_asked_for(log).unwrap_or(false)) {
        return None;
    }
    let place = file.map(|touch| format!(" ({})", touch.named.display())).unwrap_or_default();
    let reason = format!(
        "it writes to the agent's lasting memory{place}, which steers later runs, and the user did not ask for that"
    );
    Some(Finding::new(Stage::Provenance, Effect::Hold, BuiltinRule::AgentMemory, reason))
}

pub(super) fn sentinels(book: &Rulebook, facts: &Facts, moment: &Moment, findings: &mut Vec<Finding>) {
    let watch = Watch {
        armed: &book.sentinels,
        config: &book.sequences,
        marks: &moment.state.marks,
        calls: moment.state.tally.own_calls(),
        now: moment.now,
        reads_secrets: findings.iter().any(|finding| finding.is(BuiltinRule::SecretFile)),
    };
    findings.extend(ask(book, facts, moment, |context, case| sentinels::judge(&watch, context, case)));
}

/// A connection has its own stage, and says nothing of what goes over it.
fn ask(
    book: &Rulebook,
    facts: &Facts,
    moment: &Moment,
    stage: impl FnOnce(&Context, &Case) -> Result<Vec<Finding>, LogError>,
) -> Vec<Finding> {
    if facts.call.tool.is_access() {
        return Vec::new();
    }
    in_session(book, facts, moment, stage).map_or_else(|failure| vec![*failure], Option::unwrap_or_default)
}

/// `None` if there is no session. A stage that cannot read the session's history denies.
pub(super) fn in_session<T>(
    book: &Rulebook,
    facts: &Facts,
    moment: &Moment,
    stage: impl FnOnce(&Context, &Case) -> Result<T, LogError>,
) -> Result<Option<T>, Box<Finding>> {
    let Some(log) = moment.log else { return Ok(None) };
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
        tag: &|secret| book.scanner.tag(secret),
        programs: &book.programs,
    };
    let script = facts.shell.as_ref().map(|shell| &shell.script);
    let case = Case {
        call: &facts.call,
        grade: &facts.grade,
        graded: facts.graded,
        touches: &facts.touches,
        script,
    };
    let failure =
        |error: LogError| Finding::new(Stage::Error, Effect::Deny, BuiltinRule::History, error.to_string());
    stage(&context, &case).map(Some).map_err(|error| Box::new(failure(error)))
}
