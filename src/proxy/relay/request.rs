//! What the agent may ask for. A method that is not named here reaches no server.

use std::borrow::Cow;

use serde_json::json;

use super::exchange::Channel;
use crate::core::json::{Json, Node};
use crate::core::model::{Call, Refusal, RefusalKind, Time, ToolName, TraceContext};
use crate::proxy::pages::List;
use crate::proxy::wire::{Frame, Id, code};

/// The key of `_meta` under which Lodestar explains a refusal. No server may use it.
pub(super) const OWN_META: &str = "_lodestar";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Method {
    Initialize,
    Ping,
    SetLevel,
    List(List),
    Routed(Routed),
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

impl Method {
    pub fn named(name: &str) -> Option<Self> {
        use Routed::*;
        let routed = [CallTool, GetPrompt, ReadResource, Subscribe, Unsubscribe, Complete].map(Self::Routed);
        let own = [Self::Initialize, Self::Ping, Self::SetLevel];
        routed.into_iter().chain(List::ALL.map(Self::List)).chain(own).find(|method| method.name() == name)
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Initialize => "initialize",
            Self::Ping => "ping",
            Self::SetLevel => "logging/setLevel",
            Self::List(list) => list.method(),
            Self::Routed(Routed::CallTool) => "tools/call",
            Self::Routed(Routed::GetPrompt) => "prompts/get",
            Self::Routed(Routed::ReadResource) => "resources/read",
            Self::Routed(Routed::Subscribe) => "resources/subscribe",
            Self::Routed(Routed::Unsubscribe) => "resources/unsubscribe",
            Self::Routed(Routed::Complete) => "completion/complete",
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
}

#[derive(Debug)]
pub(super) struct Request {
    pub caller: Caller,
    pub params: Json,
}

impl Request {
    pub fn new(id: Id, method: Method, params: Json, channel: Channel) -> Self {
        let progress_token = progress_token(&params).and_then(Id::of);
        Self { caller: Caller { id, method, channel, progress_token }, params }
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

impl Caller {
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
        if self.method == Method::Routed(Routed::CallTool) {
            let result = json!({"content": [{"type": "text", "text": text}], "isError": true, "_meta": meta});
            return Frame::result(&self.id, result);
        }
        let code = match refusal.kind {
            RefusalKind::InvalidRequest | RefusalKind::ToolNotAdvertised => code::INVALID_PARAMS,
            RefusalKind::ExecutionFailed | RefusalKind::GuardError => code::INTERNAL,
            _ => code::REFUSED,
        };
        Frame::error(Some(&self.id), code, &text, Some(meta))
    }
}
