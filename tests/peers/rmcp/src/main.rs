//! The official Rust SDK as a server or a client. See tests/cli/proxy/peers.rs.

use std::error::Error;
use std::process::Stdio;
use std::sync::Mutex;
use std::time::Duration;

use rmcp::model::*;
use rmcp::service::{ClientLifecycleMode, ClientServiceExt as _, RequestContext};
use rmcp::{ClientHandler, RoleClient, RoleServer, ServerHandler, ServiceExt as _};
use serde_json::{Value, from_value, json};

struct Server;

impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        let greet =
            from_value(json!({"name": "greet", "inputSchema": {"type": "object"}})).map_err(internal)?;
        Ok(ListToolsResult::with_all_items(vec![greet]))
    }

    async fn call_tool(
        &self,
        call: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let schema = json!({"type": "object", "properties": {"name": {"type": "string"}}});
        let who = json!({"mode": "form", "message": "Who?", "requestedSchema": schema});
        let who = ElicitRequest::new(from_value(who).map_err(internal)?);
        let (era, answer) = if context.protocol_version() != Some(ProtocolVersion::V_2026_07_28) {
            ("legacy", json!(context.peer.send_request(who.into()).await.map_err(internal)?))
        } else if call.request_state.as_deref() == Some("asked") {
            ("stateless", json!(call.input_responses)["who"].take())
        } else {
            let requests = [("who".to_owned(), InputRequest::Elicitation(who))].into_iter().collect();
            return Ok(InputRequiredResult::new(Some(requests), Some("asked".into())).into());
        };
        let name = answer["content"]["name"].as_str().unwrap_or_default();
        Ok(CallToolResult::success(vec![ContentBlock::text(format!("hello {name} in {era}"))]).into())
    }
}

fn internal(error: impl ToString) -> ErrorData {
    ErrorData::internal_error(error.to_string(), None)
}

#[derive(Default)]
struct Client {
    asked: Mutex<Vec<Value>>,
}

impl ClientHandler for Client {
    fn get_info(&self) -> ClientConfig {
        let mut config = ClientConfig::default();
        config.capabilities.elicitation = Some(ElicitationCapability::default());
        config.protocol_version = ProtocolVersion::V_2025_11_25;
        config
    }

    async fn create_elicitation(
        &self,
        question: ElicitRequestParams,
        _: RequestContext<RoleClient>,
    ) -> Result<ElicitResult, ErrorData> {
        self.asked.lock().map_err(internal)?.push(json!(question)["message"].take());
        Ok(ElicitResult::new(ElicitationAction::Accept).with_content(json!({"name": "alice"})))
    }
}

async fn call_tools(era: &str, job: Value) -> Result<(), Box<dyn Error>> {
    let line: Vec<String> = from_value(job["command"].clone())?;
    let mut command = tokio::process::Command::new(&line[0]);
    let mut server = command.args(&line[1..]).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
    let pipes = server.stdout.take().zip(server.stdin.take()).ok_or("the server has no pipes")?;
    let lifecycle = match era {
        "stateless" => {
            ClientLifecycleMode::Discover { preferred_versions: vec![ProtocolVersion::V_2026_07_28] }
        }
        _ => ClientLifecycleMode::Initialize,
    };
    let client = Client::default().serve_with_lifecycle(pipes, lifecycle).await?;
    let mut results = Vec::new();
    for name in from_value::<Vec<String>>(job["tools"].clone())? {
        while !client.list_all_tools().await?.iter().any(|tool| tool.name == name) {
            tokio::time::sleep(Duration::from_millis(100)).await;
        }
        results.push(client.call_tool(CallToolRequestParams::new(name)).await?);
    }
    println!("{}", json!({"asked": client.service().asked, "results": results}));
    client.cancel().await?;
    server.wait().await?;
    Ok(())
}

fn main() -> Result<(), Box<dyn Error>> {
    let args: Vec<_> = std::env::args().collect();
    tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(async {
        if args[1] == "client" {
            return call_tools(&args[2], serde_json::from_str(&args[3])?).await;
        }
        Server.serve(rmcp::transport::stdio()).await?.waiting().await?;
        Ok(())
    })
}
