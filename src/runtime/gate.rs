//! One client's session, and which step each of its messages is.

use std::collections::{BTreeSet, HashMap, VecDeque};
use std::time::{Duration, Instant};

use super::authors::Written;
use super::calls::Run;
use super::holds::{Parked, Wait};
use super::reply::Reply;
use super::request::{self, BadLine, Message, Request};
use crate::core::approval::Approver;
use crate::core::approval::signing::Signer;
use crate::core::config::Setup;
use crate::core::model::belief::BeliefId;
use crate::core::model::{DecisionId, Door, Grade, SessionId, ToolName};
use crate::core::session::{REQUEST_LIFETIME, Session, SessionError};
use crate::core::util::json::Json;
use crate::core::util::text::one_line;
use crate::hooks::embedded;
use crate::proxy::wire::{Frame, Id, Line};

/// It changes only if an older client would misread the gate.
const PROTOCOL: u32 = 1;
/// The log is sealed after this much quiet.
const QUIET: Duration = Duration::from_millis(200);

/// The reply to a request, unless that comes later; or the text of its error.
pub(super) type Step = Result<Option<Reply>, String>;

pub struct Gate {
    pub(super) session: Session,
    /// Signs the client's answers to holds, if it may give any.
    pub(super) resolver: Option<Signer>,
    pub(super) longest_wait: Duration,
    pub(super) tools: BTreeSet<String>,
    pub(super) decisions: HashMap<DecisionId, Vec<BeliefId>>,
    /// The calls whose tools the client has been told to run.
    pub(super) running: HashMap<Id, Run>,
    /// No running call times out before this.
    pub(super) overdue_at: Option<Instant>,
    /// The held calls that the client waits for, and when they are next looked at.
    pub(super) waiting: Vec<Wait>,
    pub(super) poll_at: Option<Instant>,
    /// The held calls that it may come back to, the oldest first.
    pub(super) parked: VecDeque<Parked>,
    pub(super) written: Written,
    pub(super) notes: Vec<String>,
    replies: Vec<Frame>,
    seal_at: Option<Instant>,
    is_over: bool,
}

impl Gate {
    /// Starts the session that `setup` fixes, or continues it, or else starts a new one.
    pub fn open(mut setup: Setup, resolver: Option<Signer>) -> Result<Self, SessionError> {
        let longest_wait = match setup.config.approval_timeout_ms {
            0 => REQUEST_LIFETIME,
            most => Duration::from_millis(most),
        };
        if let Some(signer) = &resolver {
            setup = setup.pinning(Approver::new(signer.id.clone(), signer.key.public()));
        }
        // A held call outlasts each of the client's waits for it.
        let setup = setup.adjusted(|config| config.approval_timeout_ms = REQUEST_LIFETIME.as_millis() as u64);
        let id = setup.fixed_session().unwrap_or_else(SessionId::random);
        let session = Session::open(setup, id, Door::Runtime)?;
        let place = session.place();
        let ready = Reply::new("ready", None)
            .with("protocol", PROTOCOL)
            .with("version", env!("CARGO_PKG_VERSION"))
            .with("session_id", &place.session)
            .with("project_id", &place.project)
            .with("log_root", place.root.to_string_lossy());
        Ok(Self {
            session,
            resolver,
            longest_wait,
            tools: BTreeSet::new(),
            decisions: HashMap::new(),
            running: HashMap::new(),
            overdue_at: None,
            waiting: Vec::new(),
            poll_at: None,
            parked: VecDeque::new(),
            written: Written::default(),
            notes: Vec::new(),
            replies: vec![ready.frame()],
            seal_at: Some(Instant::now() + QUIET),
            is_over: false,
        })
    }

    pub(super) fn hear(&mut self, line: Line) {
        match request::read(line) {
            Ok(Message::Blank) => {}
            Ok(Message::Shutdown) => self.is_over = true,
            Ok(Message::End(id, end)) => self.end(&id, end),
            // A reply with this id would be taken for the earlier request's.
            Ok(Message::Request(id, _)) if self.is_unanswered(&id) => {
                self.fail(None, &format!("the id {id} is that of a call which has not ended"));
            }
            Ok(Message::Request(id, request)) => {
                let step = self.serve(&id, request);
                self.answer(&id, step);
            }
            Err(BadLine { id, why }) => {
                id.iter().for_each(|id| drop(self.give_up(id)));
                self.fail(id.filter(|id| !self.is_unanswered(id)).as_ref(), &why);
            }
        }
    }

    fn serve(&mut self, id: &Id, request: Request) -> Step {
        let ok = Reply::new("ok", Some(id));
        Ok(Some(match request {
            Request::Govern(govern, manner) => return self.govern(id, govern, manner),
            Request::Resume(resume, manner) => return self.resume(id, resume, manner),
            Request::Register { name, grade, is_embedded } => self.register(id, name, grade, is_embedded)?,
            Request::Prompt { text, author } => self.prompt(&text, author).map(|()| ok).map_err(said)?,
            Request::Withdraw(request) => self.withdraw(&request).map(|()| ok)?,
            Request::Observe { source, content, claims, echoes } => {
                self.observe(id, &source.as_str().into(), content, &claims, echoes)?
            }
            Request::Decide { question, choice, beliefs } => {
                self.decide(id, &question, &choice, beliefs).map_err(said)?
            }
            Request::Emit { kind, payload } => {
                self.session.beliefs().emit(&kind, payload.node()).map(|()| ok).map_err(said)?
            }
            Request::Recall { query, policy } => self.recall(id, &query, &policy).map_err(said)?,
            Request::Belief(belief) => {
                let found = self.session.beliefs().get(None, &[belief]).map_err(said)?;
                Reply::new("believed", Some(id)).with("belief", found.first())
            }
        }))
    }

    fn register(
        &mut self,
        id: &Id,
        name: String,
        grade: Option<Grade>,
        is_embedded: bool,
    ) -> Result<Reply, String> {
        let tool = match is_embedded {
            true => embedded::call(&name, Json::default(), &self.session.setup().cwd)?.tool,
            false => ToolName::from(name.as_str()),
        };
        let level = self.session.grade(&tool, grade);
        let reply = Reply::new("registered", Some(id)).with("name", &name).with("required_level", level);
        self.tools.extend((!is_embedded).then_some(name));
        Ok(reply)
    }

    fn is_unanswered(&self, id: &Id) -> bool {
        self.running.contains_key(id) || self.waiting.iter().any(|wait| wait.id == *id)
    }

    pub(super) fn answer(&mut self, id: &Id, step: Step) {
        match step {
            Ok(reply) => reply.into_iter().for_each(|reply| self.send(reply)),
            Err(why) => self.fail(Some(id), &why),
        }
    }

    /// An error may quote the line that it is about.
    pub(super) fn fail(&mut self, id: Option<&Id>, why: &str) {
        self.send(Reply::error(id, &self.session.screen().text(why)));
    }

    pub(super) fn send(&mut self, reply: Reply) {
        self.replies.push(reply.frame());
        self.seal_at = Some(Instant::now() + QUIET);
    }

    pub(super) fn replies(&mut self) -> impl Iterator<Item = Frame> {
        self.replies.drain(..)
    }

    /// A line for whoever watches stderr.
    pub(super) fn take_note(&mut self) -> Option<String> {
        let notice = self.session.take_notice().map(|notice| format!("lodestar: {}", one_line(&notice)));
        notice.or_else(|| self.notes.pop()).map(|note| note + "\n")
    }

    pub(super) fn is_over(&self) -> bool {
        self.is_over
    }

    /// When the next tick is due. An idle gate never needs one.
    pub(super) fn wake_at(&self) -> Option<Instant> {
        [self.poll_at, self.overdue_at, self.seal_at].into_iter().flatten().min()
    }

    pub(super) fn tick(&mut self, now: Instant) {
        let is_due = |at: &mut Option<Instant>| at.take_if(|at| *at <= now).is_some();
        if is_due(&mut self.poll_at) {
            self.poll_waiting();
        }
        if is_due(&mut self.overdue_at) {
            self.end_overdue(now);
        }
        if is_due(&mut self.seal_at) {
            self.session.idle();
        }
    }

    /// Ends what is under way, seals the log, and returns the last replies.
    pub(super) fn close(mut self) -> Vec<Frame> {
        for id in self.running.keys().cloned().collect::<Vec<_>>() {
            self.end_unknown(&id, "the gate was closed while it ran");
        }
        self.put_off_all();
        self.session.close();
        self.replies
    }
}

pub(super) fn said(error: impl ToString) -> String {
    error.to_string()
}
