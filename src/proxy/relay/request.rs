//! What the agent may ask for. A method that is not named here reaches no server.

use std::borrow::Cow;
use std::fmt::Display;

use serde_json::{Value, json};

use super::exchange::Channel;
use crate::core::model::{Call, Refusal, RefusalKind, Time, ToolName, TraceContext};
use crate::core::util::json::{Json, Node};
use crate::proxy::handshake::{self, Era};
use crate::proxy::pages::List;
use crate::proxy::wire::{Frame, Headers, Id, code};

/// The key of `_meta` under which Lodestar speaks for itself. No server may use it.
pub(super) const OWN_META: &str = "_lodestar";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Method {
    Initialize,
    Discover,
    Ping,
    SetLevel,
    Listen,
    List(List),
    Routed(Routed),
    Task(TaskMethod),
}

/// A request that goes to the one server that owns what it names.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Routed {
    CallTool,
    GetPrompt,
    ReadResource,
    Subscribe,
    Unsubscribe,
    Complete,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum TaskMethod {
    Get,
    Result,
    Update,
    Cancel,
    List,
}

impl Method {
    pub fn named(name: &str, era: Era) -> Option<Self> {
        use Routed::*;
        let routed = [CallTool, GetPrompt, ReadResource, Subscribe, Unsubscribe, Complete].map(Self::Routed);
        let own = [Self::Initialize, Self::Discover, Self::Ping, Self::SetLevel, Self::Listen];
        let tasks =
            [TaskMethod::Get, TaskMethod::Result, TaskMethod::Update, TaskMethod::Cancel, TaskMethod::List];
        let mut all =
            routed.into_iter().chain(List::ALL.map(Self::List)).chain(own).chain(tasks.map(Self::Task));
        all.find(|method| method.name() == name)
            .filter(|method| method.only_in().is_none_or(|own| own == era))
    }

    fn only_in(self) -> Option<Era> {
        match self {
            Self::Discover | Self::Listen | Self::Task(TaskMethod::Update) => Some(Era::Stateless),
            Self::Initialize
            | Self::Ping
            | Self::SetLevel
            | Self::Routed(Routed::Subscribe | Routed::Unsubscribe)
            | Self::Task(TaskMethod::Result | TaskMethod::List) => Some(Era::Legacy),
            Self::List(_) | Self::Routed(_) | Self::Task(_) => None,
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Initialize => "initialize",
            Self::Discover => handshake::DISCOVER,
            Self::Ping => "ping",
            Self::SetLevel => "logging/setLevel",
            Self::Listen => "subscriptions/listen",
            Self::List(list) => list.method(),
            Self::Routed(Routed::CallTool) => "tools/call",
            Self::Routed(Routed::GetPrompt) => "prompts/get",
            Self::Routed(Routed::ReadResource) => "resources/read",
            Self::Routed(Routed::Subscribe) => "resources/subscribe",
            Self::Routed(Routed::Unsubscribe) => "resources/unsubscribe",
            Self::Routed(Routed::Complete) => "completion/complete",
            Self::Task(TaskMethod::Get) => "tasks/get",
            Self::Task(TaskMethod::Result) => "tasks/result",
            Self::Task(TaskMethod::Update) => "tasks/update",
            Self::Task(TaskMethod::Cancel) => "tasks/cancel",
            Self::Task(TaskMethod::List) => "tasks/list",
        }
    }
}

/// Where the one answer to a request goes. Requests are never looked up by the agent's id, which
/// some clients repeat.
#[derive(Debug)]
pub(super) struct Caller {
    pub id: Id,
    pub method: Method,
    pub channel: Channel,
    pub progress_token: Option<Id>,
    /// The `_meta` of a stateless request.
    pub stateless: Option<Json>,
    /// A legacy call that awaits a task in place of a result.
    pub as_task: bool,
    /// Its exchange was closed before it could be judged.
    pub has_left: bool,
}

#[derive(Debug)]
pub(super) struct AgentRequest {
    pub caller: Caller,
    pub params: Json,
    /// Those of a stateless request that came by HTTP.
    pub headers: Option<Headers>,
}

impl AgentRequest {
    pub fn new(id: Id, method: Method, params: Json, channel: Channel, era: Era) -> Self {
        let progress_token = progress_token(&params).and_then(Id::of);
        let stateless =
            (era == Era::Stateless).then(|| params.node().get("_meta").map(Node::to_json)).flatten();
        let caller =
            Caller { id, method, channel, progress_token, stateless, as_task: false, has_left: false };
        Self { caller, params, headers: None }
    }

    pub fn meta(&self) -> Option<Node<'_>> {
        self.params.node().get("_meta")
    }

    /// The call that this request makes.
    pub fn call(&self, tool: ToolName, arguments: Json) -> Call {
        let trace = |meta: Node| {
            TraceContext::parse(&meta.get_text("traceparent")?, meta.get_text("tracestate").as_deref())
        };
        Call { call_id: self.call_id(), trace: self.meta().and_then(trace), ..Call::new(tool, arguments) }
    }

    /// The id that the client's hooks know this call by.
    fn call_id(&self) -> Option<String> {
        let meta = self.meta()?;
        meta.get_text("claudecode/toolUseId").or_else(|| meta.get_text("callId")).map(Cow::into_owned)
    }

    /// The string that names what the request is about, and the list that such things are in.
    pub fn subject(&self, routed: Routed) -> Option<(List, Node<'_>)> {
        let params = self.params.node();
        let (list, holder) = match routed {
            Routed::CallTool => (List::Tools, params),
            Routed::GetPrompt => (List::Prompts, params),
            Routed::ReadResource | Routed::Subscribe | Routed::Unsubscribe => (List::Resources, params),
            Routed::Complete => {
                let reference = params.get("ref")?;
                (
                    if reference.get("type")?.is("ref/prompt") { List::Prompts } else { List::Resources },
                    reference,
                )
            }
        };
        Some((list, holder.get(list.key())?))
    }
}

pub(super) fn progress_token(params: &Json) -> Option<Node<'_>> {
    params.node().get("_meta")?.get("progressToken")
}

/// The HTTP status that the stateless protocol gives an error.
pub(super) fn status_of(code: i32) -> u16 {
    match code {
        code::METHOD_NOT_FOUND => 404,
        code::HEADER_MISMATCH | code::MISSING_CAPABILITY | code::UNSUPPORTED_VERSION => 400,
        _ => 200,
    }
}

impl Caller {
    pub fn era(&self) -> Era {
        if self.stateless.is_some() { Era::Stateless } else { Era::Legacy }
    }

    /// An answer of the proxy's own, from the `members` of its result, each after a comma.
    pub fn result(&self, members: impl Display) -> Frame {
        match self.era() {
            Era::Stateless => {
                Frame::result(&self.id, format_args!(r#"{{"resultType":"complete"{members}}}"#))
            }
            Era::Legacy => {
                let members = members.to_string();
                Frame::result(&self.id, format_args!("{{{}}}", members.get(1..).unwrap_or_default()))
            }
        }
    }

    pub fn error(&self, code: i32, message: &str, data: Option<Value>) -> Frame {
        let frame = Frame::error(Some(&self.id), code, message, data);
        if self.stateless.is_some() { frame.with_status(status_of(code)) } else { frame }
    }

    /// A refused tool call is a result that the model can read and act on. Other methods have no
    /// such result, so they get an error with the same details. The arguments are not repeated:
    /// the agent has them, and they may hold secrets.
    pub fn refusal(&self, refusal: &Refusal) -> Frame {
        let mut details = json!({
            "kind": refusal.kind,
            "tool_name": refusal.tool,
            "reason": refusal.reason,
            "action_id": refusal.action,
            "request_id": refusal.request,
            "denied_at": (refusal.action.is_some() && refusal.kind != RefusalKind::ExecutionFailed).then(Time::now),
        });
        details.as_object_mut().into_iter().for_each(|members| members.retain(|_, value| !value.is_null()));
        let (text, meta) = (refusal.to_string(), json!({OWN_META: details}));
        if self.method == Method::Routed(Routed::CallTool) && !self.as_task {
            let content = json!([{"type": "text", "text": text}]);
            return self.result(format_args!(r#","content":{content},"isError":true,"_meta":{meta}"#));
        }
        let code = match refusal.kind {
            RefusalKind::InvalidRequest | RefusalKind::ToolNotAdvertised => code::INVALID_PARAMS,
            RefusalKind::ExecutionFailed | RefusalKind::GuardError => code::INTERNAL,
            _ => code::REFUSED,
        };
        self.error(code, &text, Some(meta))
    }
}
