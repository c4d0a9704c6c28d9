//! The door for `effect.keep`. The sandbox cannot tell a file of the user's from a planted one, or a hook that was
//! asked for from one that was not, so a person is asked. No command waits for the answer.

mod wish;

use std::path::PathBuf;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use wish::{Shown, Wish};

use crate::core::gate::Permit;
use crate::core::model::{ActionId, Call, EffectTool, RefusalKind, RequestId, Status};
use crate::core::session::{Held, Session, Verdict};
use crate::core::util::json::Json;
use crate::core::util::paths::layout::Layout;
use crate::core::util::{locked, text};
use crate::sandbox::{Aftermath, Leftover};

/// A command that plants many files must not bury other requests.
const MAX_WAITING: usize = 8;
const WRITING: Duration = Duration::from_secs(1);

#[derive(Default)]
pub struct Keeping {
    set_aside: Vec<(PathBuf, Instant)>,
    /// The number of the copied config in which git was last told where its hooks are, and that folder.
    hooks_path: Option<(usize, String)>,
    waiting: Vec<(Question, Wait)>,
    /// What was refused, and so is not asked again in this conversation.
    refused: Vec<Shown>,
    news: Vec<String>,
}

struct Question {
    wish: Wish,
    shown: Shown,
    cause: Option<ActionId>,
}

enum Wait {
    Held(Held),
    /// The hold has timed out, and its request can still be answered.
    Open(RequestId),
}

impl Keeping {
    pub fn note(&mut self, all: Vec<Leftover>) {
        for left in all {
            match left {
                Leftover::SetAside(path) => self.set_aside.push((path, Instant::now())),
                Leftover::HooksPath { config, folder } => self.hooks_path = Some((config, folder)),
                Leftover::KeptInside(_) => {}
            }
        }
    }

    /// Unless a command `has_ended`, a file is left until its writer has had time to finish it.
    pub fn offer_files(&mut self, session: &Mutex<Session>, layout: &Layout, has_ended: bool) {
        let is_due = |(_, since): &mut (PathBuf, Instant)| has_ended || since.elapsed() >= WRITING;
        for (aside, _) in self.set_aside.extract_if(.., is_due).collect::<Vec<_>>() {
            let session = &mut *locked(session);
            if let Some(wish) = Wish::back(&aside, layout, &session.setup().places) {
                self.ask(session, wish, None);
            }
        }
    }

    /// Once the command of `cause` has ended, so that an installation is one request.
    pub fn offer_hooks(
        &mut self,
        session: &Mutex<Session>,
        layout: &Layout,
        aftermath: &Aftermath,
        cause: Option<&ActionId>,
    ) {
        let session = &mut *locked(session);
        let is_projects = |(number, _): &(usize, String)| {
            layout.copied.get(*number) == Some(&wish::config_of(&session.setup().places.project))
        };
        let folder = self.hooks_path.take().filter(is_projects).map(|(_, folder)| folder);
        let mut wishes = self.waiting.iter().map(|(question, _)| &question.wish);
        let earlier = wishes.find(|wish| matches!(wish, Wish::Hooks { .. }));
        if let Some(wish) = Wish::hooks(layout, aftermath, folder.as_deref(), earlier) {
            self.ask(session, wish, cause.cloned());
        }
    }

    /// Looks for answers.
    pub fn tend(&mut self, session: &Mutex<Session>) {
        for (question, wait) in std::mem::take(&mut self.waiting) {
            let session = &mut *locked(session);
            match wait {
                wait if question.wish.has_gone() => wait.withdraw(session),
                Wait::Held(held) => {
                    let verdict = session.poll(held);
                    self.settle(session, question, verdict);
                }
                Wait::Open(request) if session.is_unanswered(&request) => {
                    self.waiting.push((question, Wait::Open(request)))
                }
                Wait::Open(_) => self.propose(session, question),
            }
        }
    }

    pub fn withdraw_all(&mut self, session: &Mutex<Session>) {
        self.waiting.drain(..).for_each(|(_, wait)| wait.withdraw(&mut locked(session)));
    }

    /// What the agent has yet to hear.
    pub fn take_news(&mut self) -> Vec<String> {
        std::mem::take(&mut self.news)
    }

    fn ask(&mut self, session: &mut Session, wish: Wish, cause: Option<ActionId>) {
        let shown = wish.shown(&session.setup().places.project);
        if let Some((same, _)) = self.waiting.iter_mut().find(|(question, _)| question.shown == shown) {
            same.wish = wish;
            return;
        }
        let replaced = self.waiting.extract_if(.., |(question, _)| question.wish.is_replaced_by(&wish));
        replaced.for_each(|(_, wait)| wait.withdraw(session));
        let before = self.waiting.len();
        if before < MAX_WAITING && !self.refused.iter().any(|refused| refused.covers(&shown)) {
            self.propose(session, Question { wish, shown, cause });
        }
        if let Some((question, wait)) = self.waiting.get(before) {
            let asked = text::one_line(&question.shown.summary);
            self.news.extend(wait.request().map(|id| {
                format!("Lodestar has asked the user, whose `lodestar approve grant {id}` would {asked}. Go on meanwhile.")
            }));
        }
    }

    fn propose(&mut self, session: &mut Session, question: Question) {
        let Ok(arguments) = Json::of(&question.shown) else { return };
        let call = Call { cause: question.cause.clone(), ..Call::new(EffectTool::Keep.into(), arguments) };
        let verdict = session.propose(call);
        self.settle(session, question, verdict);
        session.idle();
    }

    fn settle(&mut self, session: &mut Session, question: Question, verdict: Verdict) {
        match verdict {
            Verdict::Held(held) => return self.waiting.push((question, Wait::Held(held))),
            Verdict::Permit(permit) => self.carry_out(session, question, permit),
            Verdict::Refused(refusal) => match (refusal.kind, refusal.request) {
                (RefusalKind::ApprovalTimeout | RefusalKind::ApprovalRequired, Some(request)) => {
                    self.waiting.push((question, Wait::Open(request)))
                }
                _ => self.refused.push(question.shown),
            },
        }
        session.idle();
    }

    fn carry_out(&mut self, session: &mut Session, Question { wish, shown, .. }: Question, permit: Permit) {
        let (_, running) = permit.spend();
        let done = wish.grant(session.setup());
        let status = if done.is_ok() { Status::Success } else { Status::Failure };
        let _nothing_to_deliver = session.complete(running, status, None);
        if let Err(why) = done {
            self.news
                .push(text::one_line(&format!("Lodestar could not {}: {why}.", shown.summary)).to_string());
            self.refused.push(shown);
        }
    }
}

impl Wait {
    fn request(&self) -> Option<&RequestId> {
        match self {
            Self::Held(held) => held.request(),
            Self::Open(request) => Some(request),
        }
    }

    fn withdraw(self, session: &mut Session) {
        if let Self::Held(held) = self {
            let _ = session.withdraw(held);
        }
    }
}
