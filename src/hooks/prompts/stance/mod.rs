//! Whether a client's mode, and its user's own rules, leave a prompt to Lodestar. Where a hook's answer would
//! override a rule, the rule is read here. One that only may apply counts, since that costs just a prompt.

mod claude;
mod codex;
mod copilot;

use std::fs::File;
use std::io::{Read as _, Seek as _, SeekFrom};
use std::path::Path;

use super::Ground;
use crate::core::config::Setup;
use crate::core::model::{Call, ToolName};
use crate::core::util::json::{Json, Node};
use crate::core::util::lineage::Process;
use crate::hooks::Client;
use crate::sandbox::bridge::HOOK_WORDS;

/// A prompt that a client is about to show, or may.
pub struct Question<'a> {
    pub client: Client,
    pub setup: &'a Setup,
    pub payload: Node<'a>,
    pub call: &'a Call,
}

/// Ordered by how much is left to Lodestar.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Stance {
    /// The user plans, or has a rule about this call.
    Closed,
    /// Something other than a prompt decides, such as a classifier or a list. It yields only to a person.
    SignedOnly,
    Open,
}

impl Question<'_> {
    pub fn may_be_answered(&self, ground: Ground) -> bool {
        let words = Words::of_client();
        let stance = match self.client {
            Client::ClaudeCode => claude::stance(self, &words),
            Client::Codex => codex::stance(self),
            Client::Copilot => copilot::stance(self, &words),
            // It asks nothing then, and would tell the model of each answer.
            Client::Gemini if words.has(&["--yolo", "-y"]) || words.values("--approval-mode") == ["yolo"] => {
                Stance::Closed
            }
            // Lodestar's rule in the one ranks below the user's, and its plugin in the other reads theirs.
            Client::Gemini | Client::Opencode => Stance::Open,
            Client::Cursor | Client::VsCode => Stance::Closed,
        };
        let has_list = words.has(&["-p", "--print", "--prompt"])
            && words.has(&["--allowedTools", "--allowed-tools", "--allow-tool"]);
        match stance.min(if has_list { Stance::SignedOnly } else { Stance::Open }) {
            Stance::Closed => false,
            Stance::SignedOnly => ground == Ground::Signed,
            Stance::Open => true,
        }
    }

    fn is_shell(&self) -> bool {
        self.call.tool.as_str() == ToolName::SHELL
    }

    /// Whether each word of `phrase` is somewhere in the call's command, however it is quoted.
    fn has_words(&self, phrase: &str) -> bool {
        let command = self.call.arguments.node().get_text("command").unwrap_or_default();
        let unquoted = command.replace("\\\n", "").replace(['"', '\'', '\\'], "");
        let is_gap = |c: char| c.is_whitespace() || ";&|()<>`$".contains(c);
        let has = |wanted: &str| {
            unquoted.split(is_gap).any(|word| word == wanted || word.rsplit('/').next() == Some(wanted))
        };
        phrase.split(is_gap).filter(|word| !word.is_empty()).all(has)
    }
}

/// The client's own command line. It is empty where that cannot be read.
struct Words(Vec<String>);

impl Words {
    fn of_client() -> Self {
        Self(Process::starter(HOOK_WORDS).map(Process::words).unwrap_or_default())
    }

    fn has(&self, flags: &[&str]) -> bool {
        self.0.iter().any(|word| word.split('=').next().is_some_and(|flag| flags.contains(&flag)))
    }

    /// All that follows each use of `flag`, up to the next flag.
    fn values(&self, flag: &str) -> Vec<&str> {
        let mut is_its = false;
        let values = self.0.iter().filter_map(|word| {
            if !word.starts_with('-') {
                return is_its.then_some(word.as_str());
            }
            let (name, value) = word.split_once('=').map_or((word.as_str(), None), |(a, b)| (a, Some(b)));
            is_its = name == flag;
            value.filter(|_| is_its)
        });
        values.collect()
    }
}

const BLOCK: usize = 64 * 1024;

/// The latest record of a type in a client's transcript. The outer `None` is a file that cannot be read.
fn last_record(transcript: &Path, kind: &str) -> Option<Option<Json>> {
    let mut file = transcript.is_file().then(|| File::open(transcript).ok())??;
    // It is read from its end, a block at a time, since it grows with the conversation.
    let (mut unread, mut cut_line) = (usize::try_from(file.metadata().ok()?.len()).ok()?, Vec::new());
    while unread > 0 {
        let mut block = vec![0; unread.min(BLOCK.max(cut_line.len()))];
        unread -= block.len();
        file.seek(SeekFrom::Start(unread as u64)).and_then(|_| file.read_exact(&mut block)).ok()?;
        block.append(&mut cut_line);
        let cut = if unread == 0 { 0 } else { memchr::memchr(b'\n', &block).unwrap_or(block.len()) };
        if let Some(record) = last_in(block.get(cut..)?, kind) {
            return Some(Some(record));
        }
        block.truncate(cut);
        cut_line = block;
    }
    Some(None)
}

fn last_in(lines: &[u8], kind: &str) -> Option<Json> {
    let record_at = |at: usize| {
        let (before, after) = lines.split_at_checked(at)?;
        let start = memchr::memrchr(b'\n', before).map_or(0, |end| end + 1);
        let line = lines.get(start..at + memchr::memchr(b'\n', after).unwrap_or(after.len()))?;
        // A tool's result may have the same words further in.
        Json::parse(String::from_utf8_lossy(line))
            .ok()
            .filter(|it| it.node().get_text("type").as_deref() == Some(kind))
    };
    memchr::memmem::rfind_iter(lines, &format!(r#""type":"{kind}""#)).find_map(record_at)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_last_record_is_found_wherever_the_blocks_end() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("transcript");
        let record = |mode: &str| format!("{{\"type\":\"turn\",\"mode\":\"{mode}\"}}\n");
        for length in [0, 5 * BLOCK].into_iter().chain(BLOCK - 80..BLOCK) {
            let result = format!("{{\"in\":{{\"type\":\"turn\"}},\"text\":\"{}\"}}\n", "x".repeat(length));
            for before in [String::new(), record("old")] {
                std::fs::write(&path, [before, record("new"), result.clone()].concat()).unwrap();
                let found = last_record(&path, "turn").unwrap().unwrap();
                assert_eq!(found.node().get_text("mode").as_deref(), Some("new"), "{length}");
                assert!(last_record(&path, "other").unwrap().is_none());
            }
        }
        assert!(last_record(folder.path(), "turn").is_none());
    }
}
