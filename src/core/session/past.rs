//! Requests as the logs have them, however they ended. A person can grant the class of one long afterwards.

use std::collections::HashSet;
use std::time::{Duration, SystemTime};

use super::Uncounted;
use crate::core::approval::signing::{Signed, Signer};
use crate::core::approval::{Approvers, Rejection, Standing, StandingFolder, Subject, Verified};
use crate::core::home::Home;
use crate::core::home::stop::Stop;
use crate::core::log::event::Requested;
use crate::core::log::{Event, LogError, Logs, Place, Reader, Record};
use crate::core::model::{ActorId, Time};

/// A file's time may lag behind the clock.
const CLOCK_SLACK: Duration = Duration::from_secs(5);

pub struct PastRequest {
    pub place: Place,
    pub request: Requested,
    pub is_denied: bool,
    /// Whether its tool had no grade then.
    pub is_ungraded: bool,
}

/// Visits the records that are no older than `since`, and returns why any session could not be read to its end.
pub fn records_since(
    logs: &Logs,
    since: Time,
    mut visit: impl FnMut(&Place, Record),
) -> Result<Vec<LogError>, LogError> {
    let longest = Time::now().since(since) + CLOCK_SLACK;
    let age = |place: &Place| {
        SystemTime::now().duration_since(place.records().metadata().ok()?.modified().ok()?).ok()
    };
    let mut read = |place: &Place| {
        let mut reader = Reader::open(place)?;
        while let Some(record) = reader.read()? {
            if record.time >= since {
                visit(place, record);
            }
        }
        Ok(())
    };
    Ok(logs
        .sessions()?
        .iter()
        .filter(|place| age(place) < Some(longest))
        .filter_map(|place| read(place).err())
        .collect())
}

impl PastRequest {
    /// This machine's, with why any session could not be read.
    pub fn all(logs: &Logs, home: &Home, since: Time) -> Result<(Vec<Self>, Vec<LogError>), LogError> {
        let (mut all, mut ungraded) = (Vec::<Self>::new(), HashSet::new());
        let unreadable = records_since(logs, since, |place, record| match record.event {
            Event::Requested(request) if !place.is_copy(home) => {
                let is_ungraded = ungraded.contains(&request.action);
                all.push(Self { place: place.clone(), request, is_denied: false, is_ungraded });
            }
            Event::Decided(decided) if decided.ungraded => drop(ungraded.insert(decided.action)),
            Event::Denied(denial) => {
                let own = all.iter_mut().rfind(|past| past.request.request == denial.body.subject.request);
                own.into_iter().for_each(|past| past.is_denied = true);
            }
            _ => {}
        })?;
        Ok((all, unreadable))
    }

    /// The keys that its door accepted an answer from.
    pub fn approvers(&self, home: &Home) -> Result<Approvers, LogError> {
        Ok(self.request.approvers.or_of_user(home)?)
    }

    /// Signs a grant of its classes, and leaves it for the project's doors if it would have covered this call.
    pub fn grant(
        &self,
        home: &Home,
        signer: &Signer,
        lifetime: Duration,
    ) -> Result<Result<Standing, Uncounted>, LogError> {
        let (Self { place, request, .. }, approvers) = (self, self.approvers(home)?);
        let folder = StandingFolder::new(&place.folder(), home);
        let live = folder.live(Time::now())?;
        let grant = of_classes(place, request, (&signer.id, &approvers), &live, lifetime);
        let Some((grant, likeness)) = grant.zip(request.likeness.as_deref()) else {
            return Ok(Err(Rejection::OtherCall.into()));
        };
        let signed = Standing { last_stop: Stop::last(home)?, ..grant }.signed_by(signer)?;
        let Place { project, session, .. } = place.clone();
        let subject =
            Subject { project, session, request: request.request.clone(), call: request.call.clone() };
        if let Err(why) = Verified::check_standing(
            (&signed, &live),
            (&subject, likeness),
            &request.bars(),
            &approvers,
            Time::now(),
        ) {
            return Ok(Err(why.into()));
        }
        folder.put(&signed)?;
        Ok(Ok(signed.body))
    }
}

/// What a grant of a request's classes would say, if it has any. It leaves out those that `approver` has a
/// `live` grant of, so that revoking that one ends them.
pub(super) fn of_classes(
    place: &Place,
    request: &Requested,
    (approver, pins): (&ActorId, &Approvers),
    live: &[Signed<Standing>],
    lifetime: Duration,
) -> Option<Standing> {
    let (likeness, made) = (request.likeness.as_deref()?, Time::now());
    let is_own =
        |signed: &&Signed<Standing>| Standing::author(signed, pins).is_ok_and(|it| it.actor_id == *approver);
    let granted: Vec<_> = live.iter().filter(is_own).flat_map(|it| &it.body.classes).collect();
    let mut classes = likeness.classes.clone();
    if !classes.iter().all(|class| granted.contains(&class)) {
        classes.retain(|class| !granted.contains(&class));
    }
    (!classes.is_empty()).then(|| Standing {
        id: request.request.clone(),
        project: place.project.clone(),
        session: None,
        tool: request.call.tool.clone(),
        holds: likeness.holds.clone(),
        manner: Vec::new(),
        targets: Some(Vec::new()),
        classes,
        approver: approver.clone(),
        made,
        expires: made.plus(likeness.bounded(lifetime)),
        last_stop: request.last_stop,
    })
}
