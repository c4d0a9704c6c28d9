//! A grant for calls like one that was held, or for its classes, for a while. Only a signature makes one.

use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::signing::{KeyError, Signed, Signer, Statement};
use super::{Answer, Approver, Approvers, Class, Rejection, Resolution, Subject, Verified, mailbox};
use crate::core::home::Home;
use crate::core::home::stop::Stop;
use crate::core::model::{
    ActorId, Authority, BuiltinRule, Digest, EffectTool, ProjectId, RequestId, SessionId, Stage, Time,
    ToolName,
};
use crate::core::util::files::{self, FileError};

/// What makes held calls alike.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Likeness {
    /// The rules that hold it, provenance apart.
    pub holds: Vec<String>,
    /// How it acts: its switches, and any code that it runs.
    pub manner: Vec<String>,
    /// Whom or what it acts on.
    pub targets: Vec<String>,
    /// Whether provenance vouches for all of those.
    pub is_vouched: bool,
    /// Grants that have all of these between them cover it, whatever its manner and targets.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub classes: Vec<Class>,
    /// Whether its manner and targets could not be worked out, so that only its classes count.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_inexact: bool,
    /// How many days a pack lets a grant of its classes count for.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub max_days: Option<std::num::NonZeroU16>,
}

impl Likeness {
    pub fn inexact(holds: Vec<String>) -> Self {
        let (manner, targets, classes) = (Vec::new(), Vec::new(), Vec::new());
        Self { holds, manner, targets, is_vouched: false, classes, is_inexact: true, max_days: None }
    }

    /// How long a grant of its classes counts for, if it is signed for `lifetime`.
    pub fn bounded(&self, lifetime: Duration) -> Duration {
        self.max_days.map_or(lifetime, |days| lifetime.min(Duration::from_hours(24 * u64::from(days.get()))))
    }

    /// The operator's own rules among its holds. A grant of a class answers only those that its signer saw.
    fn operators_rules(&self) -> impl Iterator<Item = &String> {
        let is_own = |rule: &str| rule != BuiltinRule::NoMatch.word();
        self.holds.iter().filter(move |hold| {
            hold.split_once('/').is_some_and(|(stage, rule)| stage == Stage::Policy.word() && is_own(rule))
        })
    }

    /// As it may leave above a ceiling. A [`Standing::hashed`] covers it if the grant covered this.
    pub fn hashed(&self) -> Self {
        let Self { holds, manner, targets, is_vouched, classes, is_inexact, max_days } = self;
        Self {
            holds: holds.clone(),
            manner: hashed(manner),
            targets: hashed(targets),
            is_vouched: *is_vouched,
            classes: classes.iter().map(Class::hashed).collect(),
            is_inexact: *is_inexact,
            max_days: *max_days,
        }
    }
}

/// A list as one hash, unless it is that already. No call's manner has this form.
fn hashed(list: &[String]) -> Vec<String> {
    let is_hash = |hex: &str| hex.len() == 64 && hex.bytes().all(|byte| byte.is_ascii_hexdigit());
    match list {
        [only] if only.strip_prefix("sha256:").is_some_and(is_hash) => list.to_vec(),
        _ => vec![format!("sha256:{}", Digest::of(serde_json::json!(list).to_string()))],
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Standing {
    /// The request that it was made from.
    pub id: RequestId,
    pub project: ProjectId,
    /// None for every session of the project.
    pub session: Option<SessionId>,
    pub tool: ToolName,
    pub holds: Vec<String>,
    pub manner: Vec<String>,
    /// None for any that provenance vouches for.
    pub targets: Option<Vec<String>>,
    /// If it has any, it covers those in place of a tool, a manner and targets.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub classes: Vec<Class>,
    pub approver: ActorId,
    pub made: Time,
    pub expires: Time,
    /// The last throw of the kill switch before it. Another ends it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub last_stop: Option<Time>,
}

impl Statement for Standing {
    const KIND: &'static str = "approval.standing@1";
}

impl Standing {
    pub const MAX_LIFETIME: Duration = Duration::from_secs(24 * 60 * 60);
    /// How long a grant of classes lasts unless its signer says otherwise, and at most.
    pub const CLASS_LIFETIME: Duration = Duration::from_hours(30 * 24);
    pub const MAX_CLASS_LIFETIME: Duration = Duration::from_hours(366 * 24);

    /// With hashes for its manner and targets, which quote a call.
    pub fn hashed(&self) -> Self {
        Self {
            manner: hashed(&self.manner),
            targets: self.targets.as_deref().map(hashed),
            classes: self.classes.iter().map(Class::hashed).collect(),
            ..self.clone()
        }
    }

    /// The signature is of the hashed form, so a reader who may not see the targets can check it.
    pub fn signed_by(self, signer: &Signer) -> Result<Signed<Self>, KeyError> {
        Ok(Signed { signature: signer.sign(self.hashed())?.signature, body: self })
    }

    /// The pinned approver who signed it, hashed or as it stands.
    pub fn author<'a>(signed: &Signed<Self>, approvers: &'a Approvers) -> Result<&'a Approver, Rejection> {
        let hashed = Signed { body: signed.body.hashed(), signature: signed.signature.clone() };
        approvers.author_of(&hashed).or_else(|why| approvers.author_of(signed).map_err(|_| why))
    }

    /// Whether it covers the call or, if it is of classes, some of it.
    fn bears_on(&self, subject: &Subject, call: &Likeness) -> bool {
        self.project == subject.project
            && self.session.as_ref().is_none_or(|session| *session == subject.session)
            && match self.classes.as_slice() {
                [] => self.is_for_like(subject, call),
                own => own.iter().any(|class| call.classes.contains(class)),
            }
    }

    fn is_for_like(&self, subject: &Subject, call: &Likeness) -> bool {
        let is_alike = (&self.tool, &self.manner) == (&subject.call.tool, &call.manner)
            && self.targets.as_ref().is_none_or(|targets| *targets == call.targets);
        !call.is_inexact
            && (is_alike || self.names_push(subject, call))
            && call.holds.iter().all(|hold| self.holds.contains(hold))
            && (self.targets.is_some() || call.is_vouched)
    }

    /// Whether this is a grant for a command, and the call is a push to where that command pushes. The
    /// command's route may go on to list settings.
    fn names_push(&self, subject: &Subject, call: &Likeness) -> bool {
        let is_named = |line: &String| {
            let rests = self.manner.iter().filter_map(|own| own.strip_prefix(line.as_str()));
            rests.into_iter().any(|rest| rest.is_empty() || rest.starts_with(", "))
        };
        (self.tool.as_str(), subject.call.tool.as_str()) == (ToolName::SHELL, EffectTool::Push.word())
            && call.manner.iter().all(is_named)
    }
}

impl Verified {
    /// Checks that a standing grant answers `subject`, a call with this likeness. For the classes that it
    /// lacks, its signer must have another among `others`.
    pub fn check_standing(
        (signed, others): (&Signed<Standing>, &[Signed<Standing>]),
        call: (&Subject, &Likeness),
        bars: &[Authority],
        approvers: &Approvers,
        now: Time,
    ) -> Result<Self, Rejection> {
        let (own, likeness) = (Self::of_standing(signed, call, bars, approvers, now)?, call.1);
        let counts = |other: &&Signed<Standing>| {
            (other.body.approver == signed.body.approver && !other.body.classes.is_empty())
                && Self::of_standing(other, call, bars, approvers, now).is_ok()
        };
        let together = || [signed].into_iter().chain(others.iter().filter(counts)).map(|it| &it.body);
        let is_whole = signed.body.classes.is_empty()
            || (likeness.classes.iter().all(|class| together().any(|it| it.classes.contains(class)))
                && likeness.operators_rules().all(|rule| together().any(|it| it.holds.contains(rule))));
        if is_whole { Ok(own) } else { Err(Rejection::OtherCall) }
    }

    fn of_standing(
        signed: &Signed<Standing>,
        (subject, likeness): (&Subject, &Likeness),
        bars: &[Authority],
        approvers: &Approvers,
        now: Time,
    ) -> Result<Self, Rejection> {
        let grant = &signed.body;
        if !grant.bears_on(subject, likeness) {
            return Err(Rejection::OtherCall);
        }
        let longest = if grant.classes.is_empty() {
            Standing::MAX_LIFETIME
        } else {
            likeness.bounded(Standing::MAX_CLASS_LIFETIME)
        };
        let resolution = Resolution {
            subject: subject.clone(),
            verdict: Answer::Granted,
            approver: grant.approver.clone(),
            reason: None,
            shown: None,
            expires: grant.expires.min(grant.made.plus(longest)),
        };
        Self::by(Standing::author(signed, approvers)?, resolution, bars, approvers, now)
    }
}

/// Where a project's standing grants are left. As with a mailbox, nothing here is believed until it
/// is verified.
pub struct StandingFolder<'a> {
    folder: PathBuf,
    home: &'a Home,
}

impl<'a> StandingFolder<'a> {
    /// `project_folder` is the one that holds the project's logs.
    pub fn new(project_folder: &Path, home: &'a Home) -> Self {
        Self { folder: project_folder.join("standing"), home }
    }

    pub fn path(&self) -> &Path {
        &self.folder
    }

    pub fn put(&self, signed: &Signed<Standing>) -> Result<(), FileError> {
        mailbox::post_as(&self.folder, &signed.body.id, signed)
    }

    /// Those that have not expired, been revoked, or been ended by the kill switch.
    pub fn live(&self, now: Time) -> Result<Vec<Signed<Standing>>, FileError> {
        let mut grants: Vec<Signed<Standing>> = Vec::new();
        for (path, grant) in mailbox::read_as::<Standing>(&self.folder)? {
            match grant {
                Ok(grant) if grant.body.expires <= now => drop(files::remove(&path)),
                Ok(grant) if !self.revocation(&grant).exists() => grants.push(grant),
                Ok(_) | Err(_) => {}
            }
        }
        let last_stop = if grants.is_empty() { None } else { Stop::last(self.home)? };
        grants.retain(|grant| grant.body.last_stop == last_stop && !grant.body.made.is_ahead_of(now));
        Ok(grants)
    }

    /// The revocation is also kept in the user's home, so that putting a copy back revives nothing.
    pub fn revoke(&self, grant: &Signed<Standing>) -> Result<(), FileError> {
        files::replace(&self.revocation(grant), b"")?;
        let copies = mailbox::read_as::<Standing>(&self.folder)?
            .into_iter()
            .filter(|(_, other)| other.as_ref() == Ok(grant));
        copies.into_iter().try_for_each(|(path, _)| files::remove(&path).map(drop))
    }

    /// Named for the signed hash, which cannot be respelt without breaking the signature.
    fn revocation(&self, grant: &Signed<Standing>) -> PathBuf {
        self.home.revoked().join(grant.signature.payload_hash.to_string())
    }
}
