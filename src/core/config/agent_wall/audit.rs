//! A copy of one door's verdicts in the format of Agent Wall's audit file, for the tools that read
//! it. The session's own log remains the record.

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, BufRead as _, BufReader, Seek as _, SeekFrom, Write as _};
use std::path::PathBuf;

use hmac::{Hmac, KeyInit as _, Mac as _};
use serde::{Deserialize, Serialize};
use sha2::Sha256;

use crate::core::log::{ContentReader, Event, Place, Record};
use crate::core::model::{ActionId, Effect, Finding, SessionId, Time, ToolName};
use crate::core::scan::{ScanAction, Scanned};
use crate::core::util::files::{self, At as _, FileError};
use crate::core::util::json::Json;

const RESPONSE_RULE: &str = "__response_scanner__";

pub struct AuditFile {
    path: PathBuf,
    key: Option<String>,
    /// The arguments of calls that wait for a person.
    held: HashMap<ActionId, (ToolName, Option<Json>)>,
    chain: Chain,
    /// How much of the file `chain` stands for.
    read: u64,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Entry<'a> {
    timestamp: Time,
    session_id: &'a SessionId,
    direction: &'static str,
    method: &'static str,
    tool: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    arguments: Option<Json>,
    verdict: Verdict,
}

#[derive(Serialize)]
struct Verdict {
    action: &'static str,
    rule: String,
    message: String,
}

#[derive(Default, Deserialize)]
struct Chain {
    #[serde(rename = "_seq")]
    seq: u64,
    #[serde(rename = "_sig")]
    signature: Option<String>,
}

impl AuditFile {
    /// With a `key`, entries are chained by HMAC, across restarts and processes.
    pub fn create(path: PathBuf, key: Option<String>) -> Result<Self, FileError> {
        path.parent().map_or(Ok(()), files::create_folder)?;
        let audit = Self { path, key, held: HashMap::new(), chain: Chain::default(), read: 0 };
        audit.open().at("open", &audit.path)?;
        Ok(audit)
    }

    /// Where it really is, unless it is a device or a pipe.
    pub fn on_disk(&self) -> Option<PathBuf> {
        self.path.canonicalize().ok().filter(|path| path.is_file())
    }

    /// Appends the entry for a record, if it has one.
    pub fn copy(&mut self, place: &Place, record: &Record) -> Result<(), FileError> {
        let Some((tool, arguments, verdict)) = self.verdict_in(place, &record.event) else { return Ok(()) };
        let entry = Entry {
            timestamp: record.time,
            session_id: &place.session,
            direction: if matches!(record.event, Event::Completed(_)) { "response" } else { "request" },
            method: method(&tool),
            tool: tool.bare(),
            arguments,
            verdict,
        };
        self.append(&entry).at("write", &self.path)
    }

    fn verdict_in(&mut self, place: &Place, event: &Event) -> Option<(ToolName, Option<Json>, Verdict)> {
        let ((tool, arguments), verdict) = match event {
            Event::Decided(decided) => {
                let arguments = ContentReader::new(place).json(&decided.arguments).ok();
                // Laid out anew, it has no spaces, as a reader that checks signatures will write it.
                let call =
                    (decided.tool.clone(), arguments.and_then(|json| Json::parse(json.node().pretty()).ok()));
                if decided.verdict == Effect::Hold {
                    self.held.insert(decided.action.clone(), call.clone());
                }
                let finding = Finding::deciding(&decided.findings)?;
                (call, Verdict::new(finding.effect, &finding.rule, &finding.reason))
            }
            Event::Released(released) => {
                let approvers: Vec<_> = released.approvers.iter().map(|id| id.as_str()).collect();
                let message = format!("granted by {}", approvers.join(", "));
                (
                    self.held.remove(&released.action)?,
                    Verdict::new(Effect::Allow, "approval_granted", &message),
                )
            }
            Event::Refused(refusal) => {
                let held = refusal.action.as_ref().and_then(|action| self.held.remove(action));
                let call = held.or_else(|| Some((refusal.tool.clone()?, None)))?;
                (call, Verdict::new(Effect::Deny, refusal.kind.word(), &refusal.reason))
            }
            Event::Completed(completed) => {
                ((completed.tool.clone(), None), Verdict::on_response(&completed.scan)?)
            }
            _ => return None,
        };
        Some((tool, arguments, verdict))
    }

    /// Opened for each entry, so that the file can be rotated under a running proxy.
    fn open(&self) -> io::Result<File> {
        files::private().read(true).append(true).open(&self.path)
    }

    fn append(&mut self, entry: &Entry) -> io::Result<()> {
        let (mut file, mut line) = (self.open()?, serde_json::to_string(entry)?);
        if let Some(key) = &self.key {
            let mut mac = Hmac::<Sha256>::new_from_slice(key.as_bytes()).map_err(io::Error::other)?;
            file.lock()?;
            self.catch_up(&file)?;
            mac.update(format!("{line}|{}", self.chain.signature.as_deref().unwrap_or("genesis")).as_bytes());
            let (seq, signature) = (self.chain.seq + 1, hex::encode(mac.finalize().into_bytes()));
            line.pop();
            line += &format!(r#","_seq":{seq},"_sig":"{signature}"}}"#);
        }
        file.write_all((line + "\n").as_bytes())
    }

    /// Finds the end of the chain among the lines written since the last look, by whichever process.
    fn catch_up(&mut self, mut file: &File) -> io::Result<()> {
        let length = file.metadata()?.len();
        if length <= self.read {
            (self.read, self.chain) = (0, Chain::default());
        }
        file.seek(SeekFrom::Start(self.read))?;
        for line in BufReader::new(file).split(b'\n') {
            if let Ok(chain) = serde_json::from_slice(&line?) {
                self.chain = chain;
            }
        }
        self.read = length;
        Ok(())
    }
}

impl Verdict {
    fn new(effect: Effect, rule: &str, message: &str) -> Self {
        let action = if effect == Effect::Hold { "prompt" } else { effect.word() };
        Self { action, rule: rule.to_owned(), message: message.to_owned() }
    }

    fn on_response(scan: &Scanned) -> Option<Self> {
        let masked = scan.found.iter().filter(|found| found.action == ScanAction::Redact);
        let masked: Vec<_> = masked.map(|found| found.rule.as_str()).collect();
        match &scan.blocked {
            Some(why) => Some(Self::new(Effect::Deny, RESPONSE_RULE, why)),
            None if masked.is_empty() => None,
            None => {
                Some(Self::new(Effect::Allow, RESPONSE_RULE, &format!("redacted: {}", masked.join(", "))))
            }
        }
    }
}

fn method(tool: &ToolName) -> &'static str {
    match tool.as_str().split_once('.') {
        Some(("resource", _)) => "resources/read",
        Some(("prompt", _)) => "prompts/get",
        _ => "tools/call",
    }
}
