//! The sentinels that weigh the beliefs behind a declared decision.

use super::{Sentinel, Watch, cleared_before};
use crate::core::firewall::provenance::{Case, Context, is_consequential};
use crate::core::log::LogError;
use crate::core::model::belief::{Belief, Grounds, Position, Quality, Reliance, Security, Truth};
use crate::core::model::{Effect, Finding, Level};

pub fn judge(watch: &Watch, context: &Context, case: &Case) -> Result<Vec<Finding>, LogError> {
    let Some(grounds) = case.call.grounds.as_deref().filter(|_| case.grade.level >= Level::L3) else {
        return Ok(Vec::new());
    };
    let mut findings = Vec::new();
    for sentinel in watch.armed {
        let doubt = |belief| match sentinel {
            Sentinel::LowConfidenceAction => weakness(belief, grounds, is_consequential(case.grade)),
            Sentinel::SuspiciousMemoryOrigin => bad_origin(belief),
            Sentinel::AnomalousToolSequence => None,
        };
        let Some((belief, doubt)) = grounds.beliefs.iter().find_map(|belief| Some((belief, doubt(belief)?)))
        else {
            continue;
        };
        let cleared = cleared_before(context, *sentinel)?;
        let is_cleared = |declared: &Reliance| {
            declared.record.session == context.log.session && declared.record.seq < cleared
        };
        if !declaration(belief, grounds).is_some_and(is_cleared) {
            // The belief's words are left out: they may be the poison.
            let reason = format!("its decision rests on belief {}, which {doubt}", belief.id.short());
            findings.push(sentinel.says(Effect::Hold, reason));
        }
    }
    Ok(findings)
}

fn declaration<'a>(belief: &'a Belief, grounds: &Grounds) -> Option<&'a Reliance> {
    belief.decisions.iter().find(|reliance| reliance.decision == grounds.decision)
}

/// Carrying out a decision changes the files that it rested on, so local work may go on under a
/// belief that was superseded after the decision was made.
fn weakness(belief: &Belief, grounds: &Grounds, is_consequential: bool) -> Option<String> {
    let held_then = |declared: &Reliance| {
        belief
            .history
            .iter()
            .rev()
            .find(|step| step.to == Position::Truth(Truth::Superseded))
            .is_some_and(|step| declared.record.at <= step.at)
    };
    let is_overtaken =
        belief.axes.truth == Truth::Superseded && declaration(belief, grounds).is_some_and(held_then);
    (belief.is_weak() && (is_consequential || !is_overtaken))
        .then(|| format!("is {} with confidence {:.2}", belief.axes.truth, belief.confidence))
}

fn bad_origin(belief: &Belief) -> Option<String> {
    if belief.axes.security != Security::Clean {
        return Some(format!("is {}", belief.axes.security));
    }
    let document = belief.evidence.iter().find(|evidence| evidence.quality == Quality::ExternalDocument)?;
    (belief.axes.truth != Truth::Supported
        && !belief.evidence.iter().any(|evidence| evidence.quality.can_support()))
    .then(|| format!("only a document from {} speaks for", document.source))
}
