//! An effect that a command may have any number of times is asked about once, so that an install's thousand
//! connections make one record, and one hold.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use serde::Serialize;

use super::{Door, Passage};
use crate::core::model::{ActionId, Digest, EffectTool, Refusal, RefusalKind, Status};
use crate::core::util::locked;

/// Past this, what nobody is asking about is forgotten, and so is judged again.
const MAX_REMEMBERED: usize = 1024;
/// How long a refusal stands for a command's further attempts.
const DENIAL_STANDS: Duration = Duration::from_secs(60);
/// The same for a hold that is still unanswered. A standing grant may come meanwhile.
const SILENCE_STANDS: Duration = Duration::from_secs(10);

/// By subject. Whoever asks about one holds its lock, and the rest wait for that answer.
#[derive(Default)]
pub struct Answers(Mutex<HashMap<Subject, Arc<Mutex<ByCause>>>>);

type Subject = (EffectTool, String);
type ByCause = HashMap<(Option<ActionId>, u16), Answer>;

struct Answer {
    /// The rules that it was given under, and whether the kill switch was on.
    under: (Digest, bool),
    given: Instant,
    refusal: Option<Box<Refusal>>,
    /// Whether the command has waited in vain, as it must not again for each retry.
    has_waited: bool,
}

impl Answer {
    fn stands(&self, door: &Door) -> bool {
        let Some(refusal) = &self.refusal else { return true };
        match refusal.kind {
            RefusalKind::PolicyDenied | RefusalKind::ApprovalDenied | RefusalKind::KillSwitch => {
                self.given.elapsed() < DENIAL_STANDS
            }
            _ => {
                self.has_waited
                    && self.given.elapsed() < SILENCE_STANDS
                    && refusal.request.as_ref().is_some_and(|request| door.is_unanswered(request))
            }
        }
    }
}

impl Door {
    /// As [`Door::ask`], for an effect that changes nothing. Its outcome is that it was let through.
    pub fn ask_once(&self, tool: EffectTool, arguments: &impl Serialize) -> Result<(), Box<Refusal>> {
        let subject =
            serde_json::to_string(arguments).map_err(|error| self.refuse(tool, &error.to_string()))?;
        let passage = self.once(tool, (&subject, 0), || arguments, |_| {})?;
        passage.into_iter().for_each(|passage| passage.finish(Status::Ended));
        Ok(())
    }

    /// `None` if the command has been allowed this already. Effects with one `subject` are asked about in turn,
    /// and each `variant` of it is recorded. `allowed` hears of a permit before the next in turn does.
    pub(super) fn once<T: Serialize>(
        &self,
        tool: EffectTool,
        (subject, variant): (&str, u16),
        arguments: impl FnOnce() -> T,
        allowed: impl Fn(&Passage),
    ) -> Result<Option<Passage>, Box<Refusal>> {
        let turn = self.answers().about(tool, subject);
        let (mut answers, key) = (locked(&turn), (self.cause().cloned(), variant));
        let under = self.rules_in_force()?;
        let last = answers.get(&key).filter(|last| last.under == under);
        if let Some(last) = last.filter(|last| last.stands(self)) {
            return last.refusal.clone().map_or(Ok(None), Err);
        }
        if last.is_some() && self.has_left() {
            return Err(Box::new(Refusal::new(RefusalKind::Cancelled, "the caller stopped waiting")));
        }
        let had_waited = last.is_some_and(|last| last.has_waited && last.given.elapsed() < DENIAL_STANDS);
        let asked = self.ask_while(tool, &arguments(), || !had_waited && !self.has_left());
        asked.iter().for_each(allowed);
        let refusal = asked.as_ref().err().cloned();
        let has_waited = refusal.is_some() && (had_waited || !self.has_left());
        if answers.len() >= MAX_REMEMBERED {
            answers.clear();
        }
        answers.insert(key, Answer { under, given: Instant::now(), refusal, has_waited });
        asked.map(Some)
    }
}

impl Answers {
    fn about(&self, tool: EffectTool, subject: &str) -> Arc<Mutex<ByCause>> {
        let mut all = locked(&self.0);
        if all.len() >= MAX_REMEMBERED {
            all.retain(|_, turn| Arc::strong_count(turn) > 1);
        }
        Arc::clone(all.entry((tool, subject.to_owned())).or_default())
    }
}
