//! The answers that wait for a client to ask. Its question has no call's id, and words the call in its own
//! way, so a note is found by what the call is about: its command, each of its files, or its address.
//!
//! Notes are under Lodestar's folder, which no call can reach. Without one, the client asks its user.

use std::fs;
use std::path::PathBuf;

use super::Ground;
use super::ground::{edited, is_edit};
use crate::core::config::Setup;
use crate::core::model::{Call, Digest, SessionId, ToolName};
use crate::core::util::files;

const SIGNED: &str = "signed";
const SAFE: &str = "safe";

/// Those about one call.
pub struct Notes {
    folder: PathBuf,
    paths: Vec<PathBuf>,
}

impl Notes {
    pub fn of(setup: &Setup, session: &SessionId, call: &Call) -> Self {
        let text = |key| call.arguments.node().get_text(key).map(|text| format!("{key} {text}"));
        let subjects: Vec<_> = match call.tool.as_str() {
            ToolName::SHELL => text("command").into_iter().collect(),
            "builtin.fetch" => text("url").into_iter().collect(),
            _ if is_edit(call) => {
                edited(setup, call).iter().map(|it| format!("file {:?}", it.real)).collect()
            }
            tool => vec![format!("tool {tool} {}", call.arguments.node().digest())],
        };
        let folder = setup.home.prompt_answers(session);
        Self { paths: subjects.iter().map(|it| folder.join(Digest::of(it).to_string())).collect(), folder }
    }

    /// With no ground, takes away those of an earlier call like it.
    pub fn leave(&self, ground: Option<Ground>) {
        for path in &self.paths {
            let _ = files::remove(path);
            if let Some(ground) = ground.filter(|_| files::create_folder(&self.folder).is_ok()) {
                let _ = fs::write(path, if ground == Ground::Signed { SIGNED } else { SAFE });
            }
        }
    }

    pub fn ground(&self) -> Option<Ground> {
        let words: Vec<_> =
            self.paths.iter().map(|path| fs::read_to_string(path).ok()).collect::<Option<_>>()?;
        match words.iter().find(|word| *word != SIGNED) {
            Some(word) => (word == SAFE).then_some(Ground::Safe),
            None => words.first().map(|_| Ground::Signed),
        }
    }

    /// Clears away those of calls that never reported their end.
    pub fn clear(setup: &Setup, session: &SessionId) {
        let _ = fs::remove_dir_all(setup.home.prompt_answers(session));
    }
}
