//! Once untrusted content has been read, a call that reaches outside the project, or destroys
//! something, must have every target vouched for.
//!
//! The question is never "was this in the poison?", which re-spelling defeats, but "did someone who
//! may be trusted name it?".

mod cite;
mod demand;
pub(super) mod fields;
mod form;
mod history;
mod index;
mod laundering;
mod link;
mod named;
mod operator;
mod packages;
mod plain;
mod sighting;
mod site;
mod steering;
mod target;
#[cfg(test)]
mod tests;
mod user;
mod versions;
mod witness;
pub mod words;

pub use cite::citations;
pub use demand::{moves_money, package_links};
pub(super) use history::History;
pub use operator::{ProvenanceConfig, Remote, is_well_known};
pub use packages::{asked_of, names_installer};
pub(super) use target::{Kind, Target};
pub use user::user_said;
pub(super) use user::{person_chose, verified_vouches};
pub use words::name_words;

use demand::{Demand, Leeway, Purpose};
use history::SearchError;
use steering::{Family, git_config_write};
use witness::Witnesses;

use crate::core::approval::Approvers;
use crate::core::log::state::Reading;
use crate::core::log::{LogError, Place};
use crate::core::model::hosts::Host;
use crate::core::model::{
    BlastRadius, BuiltinRule, Call, Effect, Finding, Grade, Level, Stage, Trace, Voucher,
};
use crate::core::shell::{Catalogue, Script};
use crate::core::util::paths::{Places, Touch};
use crate::core::util::text::clip;

/// A call with more is held unread.
const MAX_TARGETS: usize = 256;
/// How many targets a finding accounts for.
const MAX_TRACES: usize = 8;

const COULD_CARRY: &str = "such a link could carry out what the session has read, unlike one that a page gives. \
    `provenance.hosts` in the config allows a host for good";

/// The session that a call is made in.
pub struct Context<'a> {
    pub log: &'a Place,
    pub reading: &'a Reading,
    pub config: &'a ProvenanceConfig,
    pub approvers: &'a Approvers,
    pub places: &'a Places,
    /// A part of the call's arguments as the log may hold it.
    pub mask: &'a dyn Fn(&str) -> String,
    /// What the mask of a value ends in, wherever the log has one.
    pub tag: &'a dyn Fn(&str) -> String,
    pub programs: &'a Catalogue,
}

/// The call, as the gate knows it.
pub struct Case<'a> {
    pub call: &'a Call,
    pub grade: &'a Grade,
    pub graded: bool,
    pub touches: &'a [Touch],
    pub script: Option<&'a Script>,
}

/// Whether a call's effects leave the project or cannot be undone.
pub fn is_consequential(grade: &Grade) -> bool {
    grade.level >= Level::L3 && (grade.blast_radius == BlastRadius::External || grade.destructive)
}

/// Each target among `arguments`, after the name of its argument.
pub fn targets_in(
    arguments: crate::core::util::json::Node,
    grade: &Grade,
    names_file: bool,
) -> Vec<(String, String)> {
    let target::Sorted { targets, links_in_prose, .. } = target::Sorted::of(arguments, grade, names_file);
    targets.into_iter().chain(links_in_prose).map(|target| (target.argument, target.value)).collect()
}

/// Nothing is read from disk unless the call has something to vouch for.
pub fn judge(context: &Context, case: &Case) -> Result<Vec<Finding>, LogError> {
    if context.reading.first_untrusted.is_none() || case.grade.level == Level::L5 {
        return Ok(Vec::new());
    }
    let demand = Demand::of(case, context.places);
    let commands = case.script.iter().flat_map(|script| &script.commands);
    let implied: Vec<_> = commands.filter_map(|command| git_config_write(command, context.places)).collect();
    let written = case.touches.iter().chain(&implied);
    let steered: Vec<_> =
        written.filter_map(|touch| Some((touch, Family::of(touch, context.places)?))).collect();
    let packages = packages::wanted_by(case);
    if demand.is_empty() && steered.is_empty() && packages.is_empty() {
        return Ok(Vec::new());
    }
    let judged = || {
        let witnesses = Witnesses::new(context)?;
        let mut findings = Vec::from_iter(witnesses.judge_targets(case, &demand)?);
        findings.extend(
            steered
                .iter()
                .find_map(|(touch, family)| witnesses.judge_steering(case, touch, family).transpose())
                .transpose()?,
        );
        findings.extend(witnesses.judge_packages(case, &packages)?);
        Ok(findings)
    };
    index::mending(|| match judged() {
        Ok(findings) => Ok(findings),
        Err(SearchError::Log(error)) => Err(error),
        Err(error @ SearchError::TooCommon) => {
            Ok(vec![hold(BuiltinRule::Unvouched, format!("a target is not vouched for: {error}"))])
        }
    })
}

/// Whether a person has named a host that a command connects to, and if not, where it was read.
pub fn of_host(context: &Context, host: &Host) -> Result<Trace, LogError> {
    let target = Target::of_link("host", host.as_str(), Kind::Fetched);
    index::mending(|| {
        let witnesses = Witnesses::new(context)?;
        let trace = match witnesses.person_named(&target, host) {
            Ok(Some((voucher, read))) => {
                Ok(Trace { vouched_by: Some(voucher), read, ..witnesses.bare_trace(&target) })
            }
            Ok(None) => witnesses.unvouched(&target),
            Err(error) => Err(error),
        };
        match trace {
            Ok(trace) => Ok(trace),
            Err(SearchError::TooCommon) => Ok(witnesses.bare_trace(&target)),
            Err(SearchError::Log(error)) => Err(error),
        }
    })
}

impl Witnesses<'_> {
    fn judge_targets(&self, case: &Case, demand: &Demand) -> Result<Option<Finding>, SearchError> {
        let arguments = case.call.arguments.node();
        let is_dictated = || demand.has_prose && self.words.dictate(arguments);
        let is_asked_for = || {
            !case.grade.destructive
                && !moves_money(&case.call.tool, arguments)
                && self.words.ask_for(&case.call.tool, arguments)
        };
        if demand.is_aimless && !is_dictated() && !is_asked_for() {
            let reason = "untrusted content has been read, and this call names nothing that could show that the user asked for it";
            return Ok(Some(hold(BuiltinRule::NoTarget, reason)));
        }
        let mut seen = std::collections::HashSet::new();
        let mut targets: Vec<_> = demand.targets.iter().collect();
        targets.retain(|(target, purpose)| {
            seen.insert((target.value.clone(), std::mem::discriminant(&target.kind), purpose.leeway))
        });
        if demand.is_overfull || targets.len() > MAX_TARGETS {
            return Ok(Some(too_many()));
        }
        let (mut vouched, mut unvouched, mut could_carry) = (Vec::new(), Vec::new(), false);
        for (target, purpose) in targets {
            let says_more = purpose.leeway == Leeway::Copied && !is_dictated();
            let leeway = if says_more { Leeway::None } else { purpose.leeway };
            let trace = self.trace(target, Purpose { leeway, ..*purpose })?;
            could_carry |= matches!(leeway, Leeway::Read { .. }) && trace.vouched_by.is_none();
            if trace.vouched_by.is_some() { &mut vouched } else { &mut unvouched }.push(trace);
            if unvouched.len() == MAX_TRACES {
                break;
            }
        }
        if unvouched.is_empty() {
            // The session counts these, so none may be left off the record.
            vouched.sort_by_key(|trace| trace.vouched_by != Some(Voucher::PlainLink));
            vouched.truncate(MAX_TRACES);
            let finding = Finding::new(
                Stage::Provenance,
                Effect::Allow,
                BuiltinRule::Vouched,
                "every target is vouched for",
            );
            return Ok(
                (demand.is_aimless || !vouched.is_empty()).then_some(Finding { traces: vouched, ..finding })
            );
        }
        let mut reasons: Vec<_> = unvouched.iter().map(lacking).collect();
        reasons.extend(could_carry.then(|| COULD_CARRY.to_owned()));
        Ok(Some(Finding { traces: unvouched, ..hold(BuiltinRule::Unvouched, reasons.join("; ")) }))
    }

    fn judge_packages(
        &self,
        case: &Case,
        packages: &[packages::Package],
    ) -> Result<Option<Finding>, SearchError> {
        if packages.len() > MAX_TARGETS {
            return Ok(Some(too_many()));
        }
        let (mut traces, folder) =
            (Vec::new(), case.call.cwd.as_ref().unwrap_or(&self.context.places.project));
        for package in packages {
            traces.extend(self.suggested(package, folder)?);
            if traces.len() == MAX_TRACES {
                break;
            }
        }
        let reasons: Vec<_> = traces.iter().map(lacking).collect();
        Ok((!traces.is_empty())
            .then(|| Finding { traces, ..hold(BuiltinRule::UnvouchedPackage, reasons.join("; ")) }))
    }

    fn judge_steering(
        &self,
        case: &Case,
        touch: &Touch,
        family: &Family,
    ) -> Result<Option<Finding>, SearchError> {
        let path = touch.named.strip_prefix(&self.context.places.project).unwrap_or(&touch.named);
        let target = Target::new(witness::STEERED, &path.to_string_lossy(), Kind::Handle);
        if family.is_asked_for(&self.words.text, path)
            || versions::changes_only_typed_versions(case, touch, &self.words.text)
            || self.person_allowed(&target)?
        {
            return Ok(None);
        }
        let reason = format!(
            "{} is {}, which steers later runs; untrusted content has been read, and the user's prompts name neither the file nor its kind",
            path.display(),
            family.what
        );
        Ok(Some(Finding { traces: vec![self.unvouched(&target)?], ..hold(BuiltinRule::Steering, reason) }))
    }

    fn trace(&self, target: &Target, purpose: Purpose) -> Result<Trace, SearchError> {
        match self.vouch(target, purpose) {
            Ok(Some((voucher, read))) => {
                let read = read.filter(|_| target.kind != Kind::Secret);
                Ok(Trace { vouched_by: Some(voucher), read, ..self.bare_trace(target) })
            }
            Ok(None) | Err(SearchError::TooCommon) => self.unvouched(target),
            Err(error) => Err(error),
        }
    }

    fn unvouched(&self, target: &Target) -> Result<Trace, SearchError> {
        self.history.start_over();
        Ok(Trace { read: self.history.first_sighting(target)?, ..self.bare_trace(target) })
    }

    fn bare_trace(&self, target: &Target) -> Trace {
        let value = if target.kind == Kind::Secret {
            "(a secret)".to_owned()
        } else {
            (self.context.mask)(&target.value)
        };
        let argument = clip(&(self.context.mask)(&target.argument), 60).into_owned();
        Trace { argument, value: clip(&value, 300).into_owned(), vouched_by: None, read: None }
    }
}

fn hold(rule: BuiltinRule, reason: impl Into<String>) -> Finding {
    Finding::new(Stage::Provenance, Effect::Hold, rule, reason)
}

fn too_many() -> Finding {
    hold(
        BuiltinRule::TooManyTargets,
        format!("it has more than {MAX_TARGETS} targets, which is too many to trace"),
    )
}

/// The agent is told this, so it says where the value was read and never what stood around it.
fn lacking(trace: &Trace) -> String {
    let origin = match &trace.read {
        Some(read) => format!("it was read in untrusted content, from {}", read.place()),
        None => "untrusted content has been read, and the user did not name it".to_owned(),
    };
    format!("`{}` in `{}` has no trusted source: {origin}", clip(&trace.value, 120), trace.argument)
}
