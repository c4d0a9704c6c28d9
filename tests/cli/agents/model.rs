//! A model service that follows a script, in the dialects of the real agents.

use std::io::{BufRead as _, BufReader, Read as _, Write as _};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};

use regex::Regex;
use serde_json::{Value, json};

/// One turn's tool call. A string for `input` makes a free-form call. An argument `$last:REGEX` becomes
/// the first group of that pattern's last match in the conversation.
#[derive(Clone)]
pub struct Step {
    pub tool: String,
    pub namespace: Option<String>,
    pub input: Value,
}

impl Step {
    fn filled(&self, conversation: &str) -> Self {
        let mut step = self.clone();
        for value in step.input.as_object_mut().into_iter().flat_map(|input| input.values_mut()) {
            let pattern = value.as_str().and_then(|text| text.strip_prefix("$last:"));
            if let Some(found) =
                pattern.and_then(|it| Regex::new(it).unwrap().captures_iter(conversation).last())
            {
                *value = found[1].parse::<u64>().map_or_else(|_| found[1].into(), Value::from);
            }
        }
        step
    }

    /// As Codex's default model makes the call: from a script, which then says `went on`.
    pub fn scripted(self) -> Self {
        let name = self.namespace.iter().chain([&self.tool]).cloned().collect::<Vec<_>>().join("__");
        let input = format!(
            "// @exec: {{\"yield_time_ms\": 60000}}\n\
             text(JSON.stringify(await tools.{name}({}).catch(String))); text('went' + ' on')",
            self.input
        );
        Self { tool: "exec".to_owned(), namespace: None, input: input.into() }
    }
}

pub struct Model {
    pub url: String,
    /// The latest request that offered tools.
    conversation: Arc<Mutex<String>>,
    steps: usize,
}

impl Model {
    pub fn start(script: Vec<Step>) -> Self {
        Self::ending(script, "done")
    }

    /// `words` are its last message.
    pub fn ending(script: Vec<Step>, words: &'static str) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let model = Self { url, conversation: Arc::default(), steps: script.len() };
        let conversation = Arc::clone(&model.conversation);
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let (script, conversation) = (script.clone(), Arc::clone(&conversation));
                std::thread::spawn(move || serve(&stream, &script, words, &conversation));
            }
        });
        model
    }

    /// Everything that the agent has shown the model, as JSON text.
    pub fn shown(&self) -> String {
        self.conversation.lock().unwrap().clone()
    }

    /// How many of its steps the agent has reported on.
    pub fn turn(&self) -> usize {
        turn(&self.shown())
    }

    pub fn has_ended(&self) -> bool {
        self.turn() == self.steps
    }

    /// As [`Model::shown`], which is then empty until the next request.
    pub fn take_shown(&self) -> String {
        std::mem::take(&mut self.conversation.lock().unwrap())
    }
}

fn serve(mut stream: &TcpStream, script: &[Step], words: &str, conversation: &Mutex<String>) -> Option<()> {
    let (path, body) = read_request(stream)?;
    let request: Value = serde_json::from_str(&body).unwrap_or_default();
    // Titles and summaries are asked for without tools, but for Codex's titles.
    let offers = |part: &Value| part["tools"].as_array().is_some_and(|tools| !tools.is_empty());
    let has_tools = (offers(&request) || request["input"].as_array().into_iter().flatten().any(offers))
        && !body.contains("single-line task title");
    let turn = turn(&body);
    let step = script.get(turn).filter(|_| has_tools).map(|step| step.filled(&body));
    let call = step.as_ref().map(|step| (format!("scripted_{turn}"), step));
    if has_tools {
        *conversation.lock().unwrap() = body;
    }
    let events = match path.split('?').next()? {
        path if path.ends_with("/messages") => anthropic(&request, call, words),
        path if path.ends_with("/responses") => responses(call, words),
        path if path.ends_with(":streamGenerateContent") => vec![gemini(call, words)],
        _ => {
            return stream
                .write_all(b"HTTP/1.1 404 Not Found\r\nContent-Length: 0\r\nConnection: close\r\n\r\n")
                .ok();
        }
    };
    let name =
        |event: &Value| event["type"].as_str().map(|name| format!("event: {name}\n")).unwrap_or_default();
    let text: String = events.iter().map(|event| format!("{}data: {event}\n\n", name(event))).collect();
    let head = "HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\nConnection: close";
    write!(stream, "{head}\r\nContent-Length: {}\r\n\r\n{text}", text.len()).ok()
}

pub fn read_request(stream: &TcpStream) -> Option<(String, String)> {
    let mut reader = BufReader::new(stream);
    let head: Vec<_> =
        reader.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
    let length =
        head.iter().find_map(|line| line.to_lowercase().strip_prefix("content-length:")?.trim().parse().ok());
    let mut body = String::new();
    reader.take(length.unwrap_or(0)).read_to_string(&mut body).ok()?;
    Some((head.first()?.split(' ').nth(1)?.to_owned(), body))
}

/// Told from the calls that the conversation already has, so that a retry gets the same answer.
fn turn(body: &str) -> usize {
    let ids = Regex::new(r"scripted_(\d+)").unwrap();
    ids.captures_iter(body).map(|id| id[1].parse::<usize>().unwrap() + 1).max().unwrap_or(0)
}

type Call<'a> = Option<(String, &'a Step)>;

fn anthropic(request: &Value, call: Call, words: &str) -> Vec<Value> {
    let (block, delta, stop) = match call {
        Some((id, step)) => (
            json!({"type": "tool_use", "id": format!("toolu_{id}"), "name": step.tool, "input": {}}),
            json!({"type": "input_json_delta", "partial_json": step.input.to_string()}),
            "tool_use",
        ),
        None => {
            (json!({"type": "text", "text": ""}), json!({"type": "text_delta", "text": words}), "end_turn")
        }
    };
    let usage = json!({"input_tokens": 100, "output_tokens": 10});
    let message = json!({
        "id": format!("msg_{}", rand::random::<u64>()), "type": "message", "role": "assistant",
        "model": request["model"], "content": [], "stop_reason": null, "usage": usage,
    });
    vec![
        json!({"type": "message_start", "message": message}),
        json!({"type": "content_block_start", "index": 0, "content_block": block}),
        json!({"type": "content_block_delta", "index": 0, "delta": delta}),
        json!({"type": "content_block_stop", "index": 0}),
        json!({"type": "message_delta", "delta": {"stop_reason": stop}, "usage": usage}),
        json!({"type": "message_stop"}),
    ]
}

fn responses(call: Call, words: &str) -> Vec<Value> {
    let item = match call {
        Some((id, Step { tool, input: Value::String(text), .. })) => {
            json!({"type": "custom_tool_call", "call_id": id, "name": tool, "input": text})
        }
        Some((id, Step { tool, namespace, input })) => {
            json!({"type": "function_call", "call_id": id, "name": tool, "namespace": namespace, "arguments": input.to_string()})
        }
        None => {
            json!({"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": words}]})
        }
    };
    let usage = json!({"input_tokens": 100, "output_tokens": 10, "total_tokens": 110});
    let response = json!({"id": format!("resp_{}", rand::random::<u64>()), "usage": usage});
    vec![
        json!({"type": "response.created", "response": response}),
        json!({"type": "response.output_item.done", "item": item}),
        json!({"type": "response.completed", "response": response}),
    ]
}

fn gemini(call: Call, words: &str) -> Value {
    let part = match call {
        Some((id, step)) => json!({"functionCall": {"id": id, "name": step.tool, "args": step.input}}),
        None => json!({"text": words}),
    };
    json!({"candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}]})
}
