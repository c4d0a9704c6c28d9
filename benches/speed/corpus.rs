//! Text that no code was tuned to, and sessions made from it.

use std::path::{Path, PathBuf};
use std::{env, fs};

use lodestar::guard::SessionId;
use lodestar::internals::{Author, Call, Door, Home, Json, Place, Project, Session, Setup, Status, Verdict};
use serde_json::{Value, json};

use crate::{Outcome, Scratch};

const FILES: usize = 5000;
/// Agents' clients cut a result at about this length.
const MAX_RESULT: usize = 30_000;

/// Visits each UTF-8 file of up to 4 MiB under `path`, in order and following no link, until told to stop.
pub fn for_each_text(path: &Path, visit: &mut impl FnMut(&Path, &str) -> Outcome<bool>) -> Outcome<bool> {
    let about = fs::symlink_metadata(path)?;
    if about.is_dir() {
        let mut entries = fs::read_dir(path)?.map(|entry| Ok(entry?.path())).collect::<Outcome<Vec<_>>>()?;
        entries.sort();
        return entries.iter().try_fold(true, |goes_on, entry| Ok(goes_on && for_each_text(entry, visit)?));
    }
    let text = (about.is_file() && about.len() <= 4 << 20).then(|| fs::read_to_string(path).ok()).flatten();
    text.filter(|text| !text.is_empty() && !text.contains('\0')).map_or(Ok(true), |text| visit(path, &text))
}

/// The files in `LODESTAR_BENCH_CORPUS`, or else the sources that Cargo has fetched.
pub struct Corpus(Vec<(String, String)>);

impl Corpus {
    pub fn load() -> Outcome<Self> {
        let fetched = || Some(PathBuf::from(env::var_os("CARGO_HOME")?).join("registry/src"));
        let root = env::var_os("LODESTAR_BENCH_CORPUS").map(PathBuf::from).or_else(fetched);
        let (root, mut files) = (root.ok_or("name a folder of text in LODESTAR_BENCH_CORPUS")?, Vec::new());
        for_each_text(&root, &mut |path, text| {
            let text = text.split_at(text.floor_char_boundary(MAX_RESULT)).0;
            // Reading a test's `.key` file would be held.
            files.push((format!("{}.txt", path.strip_prefix(&root)?.display()), text.to_owned()));
            Ok(files.len() < FILES)
        })?;
        Ok(Self(files))
    }

    pub fn text(&self) -> String {
        self.0.iter().map(|(_, text)| text.as_str()).collect()
    }

    /// A coding agent's call and its result: of ten, five read, two edit, two run commands and one fetches.
    /// One in fifty is denied.
    pub fn call(&self, number: usize) -> (&'static str, Value, &str) {
        let file = self.0.get(number * 7919 % self.0.len().max(1));
        let (path, text) = file.map_or(("", ""), |(path, text)| (path, text));
        let start = text.split_at(text.floor_char_boundary(600)).0;
        match number % 10 {
            _ if number % 50 == 49 => ("builtin.read", json!({"path": "~/.ssh/id_ed25519"}), ""),
            2 | 6 => {
                ("builtin.edit", json!({"path": format!("src/{number}.rs"), "new_string": start}), "done")
            }
            3 => {
                ("builtin.shell", json!({"command": format!("grep -rn 'fn ' '{path}' | head -n 20")}), start)
            }
            7 => (
                "builtin.shell",
                json!({"command": "git status --short && cargo test -q 2>&1 | tail"}),
                start,
            ),
            8 => ("builtin.fetch", json!({"url": format!("https://docs.rs/crate/{number}")}), text),
            _ => ("builtin.read", json!({"path": path}), text),
        }
    }

    pub fn record(&self, scratch: &Scratch, session: &str, calls: usize) -> Outcome<Place> {
        record(scratch, session, (0..calls).map(|number| self.call(number)))
    }
}

/// A whole session under the built-in profile.
pub fn record(
    scratch: &Scratch,
    session: &str,
    calls: impl Iterator<Item = (&'static str, Value, impl AsRef<str>)>,
) -> Outcome<Place> {
    let user = scratch.folder.path();
    let home = Home::new(&user.join(".lodestar"), user);
    let setup = Setup::builtin(home.clone(), Project::around(&scratch.project.canonicalize()?, &home));
    let mut session = Session::open(setup, SessionId::lossy(session), Door::Probe)?;
    session
        .reports()
        .record_prompt("Make the tests pass", Author::User, None)
        .map_err(|refusal| refusal.to_string())?;
    for (tool, arguments, text) in calls {
        let result = Json::of(&json!({"content": [{"type": "text", "text": text.as_ref()}]}))?;
        if let Verdict::Permit(permit) = session.propose(Call::new(tool.into(), Json::of(&arguments)?)) {
            drop(session.complete(permit.spend().1, Status::Success, Some(result.node())));
        }
    }
    let place = session.place().clone();
    session.close();
    Ok(place)
}
