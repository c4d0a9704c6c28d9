//! From what is on record about a claim to where it stands. This is the only place where a belief
//! moves, and every move goes through the table.

use std::time::Duration;

use super::lifecycle::{self, Trust};
use super::store::{Dossier, Entry, Reading};
use crate::core::approval::Approvers;
use crate::core::approval::signing::Signed;
use crate::core::log::event::{Move, Revised};
use crate::core::model::belief::{
    Axes, Belief, Claim, Evidence, Freshness, Mover, Position, Quality, Retrieval, Revision, Security, Truth,
    WEAK_BELOW,
};
use crate::core::model::{ActorId, Authority, Digest, ProjectId, Sensitivity, Time};

const DAY: Duration = Duration::from_secs(24 * 60 * 60);
/// Days until a belief is stale. The state of a file or a branch changes sooner than a note does.
const STATE_FRESH_DAYS: u32 = 7;
const FRESH_DAYS: u32 = 30;
const EXPIRY_DAYS: u32 = 180;
/// However many documents and guesses agree, they leave a belief weak.
const HEARSAY_CEILING: f64 = WEAK_BELOW - 0.01;

/// What a belief is weighed by.
#[derive(Clone, Copy)]
pub struct Weighing<'a> {
    pub project: &'a ProjectId,
    /// Whose signatures count. They come from the reader's config, never from the log or the store.
    pub approvers: &'a Approvers,
    pub now: Time,
}

/// Something that may move a belief.
enum Happening<'a> {
    FirstObserved(&'a Evidence),
    ObservedAgain,
    Displaced(&'a Reading),
    Moved(&'a Revised),
}

/// A belief part of the way through its history.
struct Course<'a> {
    entry: &'a Entry,
    axes: Axes,
    /// When it was last confirmed, which is where its age counts from.
    confirmed: Time,
    history: Vec<Revision>,
    ignored: Vec<String>,
}

pub fn digest_of(claim: &Claim) -> Digest {
    Digest::canonical(claim).unwrap_or_default()
}

impl Weighing<'_> {
    pub fn weigh(&self, dossier: Dossier) -> Belief {
        let mut course = Course::new(&dossier.entry);
        for (at, happening) in timeline(&dossier) {
            course.age(at.min(self.now));
            match happening {
                Happening::FirstObserved(evidence) => course.observe(at, Some(evidence)),
                Happening::ObservedAgain => course.observe(at, None),
                Happening::Displaced(reading) => course.displace(reading),
                Happening::Moved(revised) => {
                    course.revise(&revised.body, self.signer(revised, &dossier.entry))
                }
            }
        }
        course.age(self.now);
        let Course { axes, history, ignored, .. } = course;
        let Dossier { entry, mut reliances, latest, .. } = dossier;
        let opposed_by = latest.filter(|reading| reading.belief != entry.id);
        reliances.sort_by(|a, b| a.record.cmp(&b.record));
        let belief = Belief {
            id: entry.id,
            claim: entry.claim,
            axes,
            confidence: 0.0,
            scope: entry.scope,
            sensitivity: entry.sensitivity,
            class: entry.class,
            evidence: entry.evidence,
            opposed_by: opposed_by.as_ref().map(|reading| reading.belief),
            history,
            ignored,
            decisions: reliances,
        };
        Belief { confidence: confidence(&belief, opposed_by.as_ref()), ..belief }
    }

    /// The pinned approver who signed exactly this move of exactly this claim, or why there is none.
    pub fn signer(&self, revised: &Revised, entry: &Entry) -> Result<ActorId, String> {
        let (body, signature) = (revised.body.clone(), revised.signature.clone().ok_or("it is not signed")?);
        if (&body.project, body.belief, body.claim) != (self.project, entry.id, digest_of(&entry.claim)) {
            return Err("it was signed for another belief".to_owned());
        }
        let approver =
            self.approvers.author_of(&Signed { body, signature }).map_err(|why| why.to_string())?;
        let clearance = Some(entry.sensitivity).filter(|own| *own > Sensitivity::Internal);
        let bar = Authority { sensitivity_clearance: clearance, ..Authority::default() };
        if !self.approvers.has_standing(approver, &bar) {
            return Err(format!("{} lacks {bar}", approver.actor_id));
        }
        Ok(approver.actor_id.clone())
    }
}

fn timeline(dossier: &Dossier) -> Vec<(Time, Happening<'_>)> {
    let entry = &dossier.entry;
    let first = entry.observed().min_by_key(|evidence| &evidence.first);
    let mut timeline: Vec<_> =
        first.map(|seen| (seen.first.at, Happening::FirstObserved(seen))).into_iter().collect();
    timeline.extend(entry.last_observed().map(|record| (record.at, Happening::ObservedAgain)));
    let displaces =
        |reading: &&Reading| reading.belief != entry.id && Some(&reading.record) > entry.standing_since();
    let readings = dossier.next.iter().chain(&dossier.latest).filter(displaces);
    timeline.extend(readings.map(|reading| (reading.record.at, Happening::Displaced(reading))));
    let mut moves: Vec<_> = dossier.moves.iter().collect();
    // Of moves made in the same instant, the one that lowers trust furthest has the last word.
    moves.sort_by_key(|revised| &revised.body.to);
    timeline.extend(moves.into_iter().map(|revised| (revised.body.at, Happening::Moved(revised))));
    timeline.sort_by_key(|(at, _)| *at);
    timeline
}

impl<'a> Course<'a> {
    fn new(entry: &'a Entry) -> Self {
        let confirmed = entry.last_observed().map_or_else(|| entry.last_seen(), |record| record.at);
        let mut course =
            Self { entry, axes: Axes::default(), confirmed, history: Vec::new(), ignored: Vec::new() };
        let adopted = entry.evidence.iter().map(|item| item.first.at).min().unwrap_or_default();
        if entry.stale {
            let reason = "its source gives it no date, or says that it no longer holds";
            course.go(adopted, Position::Freshness(Freshness::Stale), Mover::Clock, reason);
        }
        if !entry.signs.is_empty() {
            let signs: Vec<_> = entry.signs.iter().map(String::as_str).collect();
            let reason = format!("it shows signs of injection: {}", signs.join(", "));
            course.go(adopted, Position::Security(Security::Suspicious), Mover::Sentinel, &reason);
        }
        course
    }

    /// Makes a move if the table allows it.
    fn go(&mut self, at: Time, to: Position, mover: Mover, reason: &str) -> Option<&mut Revision> {
        lifecycle::legal(self.axes.along(to), to, mover)?;
        let from = self.axes.replace(to);
        self.history.push(Revision { at, from, to, mover, signed_by: None, reason: reason.to_owned() });
        self.history.last_mut()
    }

    fn age(&mut self, until: Time) {
        let is_state = self.entry.claim.predicate.is_some() && self.entry.is_observed();
        let fresh_days = if is_state { STATE_FRESH_DAYS } else { FRESH_DAYS };
        for (days, to) in [(fresh_days, Freshness::Stale), (EXPIRY_DAYS, Freshness::Expired)] {
            let due = self.confirmed.plus(DAY * days);
            if due <= until {
                self.go(due, Position::Freshness(to), Mover::Clock, &format!("unconfirmed for {days} days"));
            }
        }
    }

    /// Only the first observation opens retrieval, and not if a person has already moved it.
    fn observe(&mut self, at: Time, first: Option<&Evidence>) {
        let reason =
            first.map_or("observed again".into(), |seen| format!("observed through {}", seen.source));
        self.go(at, Position::Truth(Truth::Supported), Mover::Observation, &reason);
        self.go(at, Position::Freshness(Freshness::Fresh), Mover::Observation, &reason);
        if first.is_some() && !self.history.iter().any(|step| matches!(step.to, Position::Retrieval(_))) {
            self.go(at, Position::Retrieval(Retrieval::Normal), Mover::Observation, &reason);
        }
    }

    /// What was once observed has changed since. What was only ever said is refuted.
    fn displace(&mut self, reading: &Reading) {
        let to = if self.entry.is_observed() { Truth::Superseded } else { Truth::Contradicted };
        let reason = format!("{} was observed instead", reading.belief.short());
        // Superseding what a person refuted would let the next observation support it again.
        if self.axes.truth != Truth::Contradicted {
            self.go(reading.record.at, Position::Truth(to), Mover::Observation, &reason);
        }
    }

    fn revise(&mut self, made: &Move, signer: Result<ActorId, String>) {
        for to in made.to.iter().copied() {
            match (lifecycle::legal(self.axes.along(to), to, Mover::User), &signer) {
                (Some(Trust::Raised), Err(why)) => {
                    self.ignored.push(format!("a move to {to} at {}: {why}", made.at))
                }
                (Some(trust), _) => {
                    if trust == Trust::Raised && matches!(to, Position::Truth(_) | Position::Freshness(_)) {
                        self.confirmed = self.confirmed.max(made.at);
                    }
                    if let Some(revision) = self.go(made.at, to, Mover::User, &made.reason) {
                        revision.signed_by = signer.clone().ok();
                    }
                }
                (None, _) => {}
            }
        }
    }
}

/// The chance that not every source is wrong, if they err apart, less what speaks against it.
fn confidence(belief: &Belief, opposed_by: Option<&Reading>) -> f64 {
    let together = |a: f64, b: f64| 1.0 - (1.0 - a) * (1.0 - b);
    let of_kind = |can_support: bool| {
        let items = belief.evidence.iter().filter(|item| item.quality.can_support() == can_support);
        items.map(|item| item.quality.weight()).fold(0.0, together)
    };
    let signed = if belief.is_signed_for() { Quality::HumanAssertion.weight() } else { 0.0 };
    let support =
        [of_kind(true), of_kind(false).min(HEARSAY_CEILING), signed].into_iter().fold(0.0, together);
    let refuted = matches!(belief.axes.truth, Truth::Contradicted | Truth::Superseded);
    let against = opposed_by.map(|reading| reading.quality).or(refuted.then_some(Quality::HumanAssertion));
    let aged = match belief.axes.freshness {
        Freshness::Fresh => 1.0,
        Freshness::Stale => 0.5,
        Freshness::Expired => 0.25,
    };
    let confidence = support * (1.0 - against.map_or(0.0, Quality::weight)) * aged;
    (confidence.min(0.99) * 1000.0).round() / 1000.0
}
