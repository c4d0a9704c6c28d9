//! The proxy's own tools, `remember` and `recall`. They are judged and recorded like any server's.

use serde_json::{Value, json};

use super::calls::Holds;
use super::ends::Ends;
use super::inbound::edits_for;
use super::request::AgentRequest;
use super::rounds::Rounds;
use super::tasks::Tasks;
use crate::core::firewall::memory::extract::{RECALL, REMEMBER};
use crate::core::model::{RefusalKind, ToolName};
use crate::core::util::json::Json;
use crate::proxy::handshake::Era;
use crate::proxy::wire::Answer;

impl Rounds {
    /// A hold returns at once, and a grant serves the retry.
    pub(super) fn use_memory(
        &mut self,
        tool: ToolName,
        arguments: Result<Json, String>,
        request: AgentRequest,
        tasks: &mut Tasks,
        holds: &mut Holds,
        ends: &mut Ends,
    ) {
        let arguments = match arguments {
            Ok(arguments) => arguments,
            Err(reason) => {
                return ends.refuse(request.caller, Some(&tool), RefusalKind::InvalidRequest, &reason);
            }
        };
        let verdict = self.propose(request.call(tool, arguments), tasks, holds, ends);
        let permit = match verdict.impatient().wait(&mut ends.session, || false) {
            Ok(permit) => permit,
            Err(refusal) => return ends.decline(request.caller, &refusal),
        };
        let shape = |text, failed| json!({"content": [{"type": "text", "text": text}], "isError": failed});
        let (result, delivery) = ends.session.beliefs().use_memory(permit, shape);
        match edits_for(delivery, result.node()) {
            Ok(edits) => {
                ends.reply(
                    &request.caller,
                    ends.translated(&request.caller, Era::Legacy, &Answer::Result(result), edits),
                );
            }
            Err(refusal) => ends.decline(request.caller, &refusal),
        }
    }
}

impl Ends {
    /// The tool of the proxy's own that the agent knows by this name. No server's can take its place.
    pub(super) fn memory_tool(&self, shown: &str) -> Option<ToolName> {
        self.memory_tools().find(|tool| tool.bare() == shown)
    }

    /// Their entries in `tools/list`.
    pub(super) fn memory_entries(&self) -> impl Iterator<Item = String> {
        self.memory_tools().map(|tool| definition(&tool).to_string())
    }

    fn memory_tools(&self) -> impl Iterator<Item = ToolName> {
        let tools = self.session.setup().config.memory.tools.then_some([REMEMBER, RECALL]);
        tools.into_iter().flatten().map(ToolName::from)
    }
}

fn definition(tool: &ToolName) -> Value {
    let (description, required, properties) = if tool.as_str() == REMEMBER {
        (
            "Keep a note for later sessions of this project. It stays unverified until a person vouches for it.",
            "text",
            json!({"text": {"type": "string", "description": "One fact, in a sentence that stands alone"}}),
        )
    } else {
        (
            "Search what is known from this and earlier sessions. Each result says how far it can be trusted and \
             where it came from.",
            "query",
            json!({
                "query": {"type": "string", "description": "Words to look for"},
                "include_unverified": {
                    "type": "boolean",
                    "description": "Also return notes and things read, which nobody has verified",
                },
                "limit": {"type": "integer", "minimum": 1, "maximum": 100},
            }),
        )
    };
    json!({
        "name": tool.bare(),
        "description": description,
        "inputSchema": {"type": "object", "properties": properties, "required": [required]},
        "annotations": {"readOnlyHint": tool.as_str() == RECALL, "destructiveHint": false, "openWorldHint": false},
    })
}
