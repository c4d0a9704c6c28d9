//! The calls that are running in a tree, in any session, and which of them made a change.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::io::Write as _;
use std::os::unix::ffi::{OsStrExt as _, OsStringExt as _};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use percent_encoding::{AsciiSet, CONTROLS, percent_decode_str, percent_encode};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::tree::overlaps;
use super::{Result, Store, Tree};
use crate::core::log::state::LONGEST_CALL;
use crate::core::model::{ActionId, SessionId, Time};
use crate::core::util::files::{self, At as _};
use crate::core::util::lineage::Process;
use crate::core::util::words;

/// For how long a job that a call left running is thought of, and a file tool may wait for its user.
const LINGERING: Duration = Duration::from_secs(60 * 60);
/// A call that takes longer has given its user time to turn to other work.
const LONG: Duration = Duration::from_secs(15);
/// More calls than run in one tree at once.
const MAX_OPEN: usize = 64;
const FOLDER: &str = "open";

words!(By {
    Agent = "agent",
    Undo = "undo",
    /// No call that was running: the user, or a job in the background.
    Other = "other",
});

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Author {
    pub action: ActionId,
    pub by: By,
    pub session: Option<SessionId>,
    /// The tool, and its command or files. It is not masked.
    pub label: String,
    pub started: Time,
}

/// What one snapshot found that one author had changed.
#[derive(Debug, Serialize, Deserialize)]
pub struct Step {
    pub author: Author,
    pub at: Time,
    /// Whether any of its changes [matters](super::Change::matters).
    pub matters: bool,
    /// Whether the call had reported its end.
    pub is_last: bool,
    /// Whether no snapshot was taken as the call started.
    pub lacks_before: bool,
    /// The other calls that may have made some of the changes.
    pub others: BTreeSet<ActionId>,
    /// For how long the call had been running, if the user may have made some of the changes meanwhile.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub open_for: Option<Duration>,
    /// What an undo took back, once it had finished.
    pub undoes: Vec<ActionId>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct OpenCall {
    pub author: Author,
    /// The keys that it says it writes.
    #[serde(serialize_with = "write_keys", deserialize_with = "read_keys")]
    pub named: BTreeSet<PathBuf>,
    /// Whether it can write no others.
    pub is_exact: bool,
    /// Whether it leaves a job running.
    pub has_job: bool,
    /// Whether only that job is left.
    pub has_ended: bool,
    /// The process that will report its end. With none, a later hook may.
    pub process: Option<u32>,
    /// Whether its start will be reported, and has not been. Its client may be asking the user, or refuse it.
    #[serde(default)]
    pub is_waiting: bool,
    /// Whether it was let through only because it can be undone.
    #[serde(default)]
    pub needs_snapshot: bool,
}

impl OpenCall {
    pub fn new(author: Author) -> Self {
        Self {
            author,
            named: BTreeSet::new(),
            is_exact: false,
            has_job: false,
            has_ended: false,
            process: None,
            is_waiting: false,
            needs_snapshot: false,
        }
    }

    /// For how long it has been running, if that is long enough for a change to `path` to be the user's.
    pub fn open_for(&self, path: &Path, now: Time) -> Option<Duration> {
        Some(now.since(self.author.started)).filter(|time| *time > LONG && !self.names(path))
    }

    /// Whether it names `path`, or something above or beneath it.
    fn names(&self, path: &Path) -> bool {
        overlaps(&self.named, path)
    }

    /// Past this time it is taken to be over.
    fn due(&self) -> Option<SystemTime> {
        let longest = if self.is_exact || self.has_ended { LINGERING } else { LONGEST_CALL };
        (self.process.is_none() || self.has_ended).then(|| self.author.started.plus(longest).into())
    }
}

/// One file a call, so that a snapshot which finds nothing new writes nothing else.
pub struct OpenCalls {
    folder: PathBuf,
    /// The earliest first.
    calls: Vec<OpenCall>,
}

impl OpenCalls {
    pub fn of(store: &Store) -> Result<Self> {
        let (folder, mut calls) = (store.tree.store.join(FOLDER), Vec::<OpenCall>::new());
        for path in files::list(&folder)? {
            match files::read_json(&path) {
                Ok(call) => calls.extend(call),
                // Its writer was killed, so the call never ran.
                Err(_) => drop(files::remove(&path)?),
            }
        }
        calls.sort_by_key(|call| call.author.started);
        Ok(Self { folder, calls })
    }

    /// Whether a tree has a call open. Its store need not be.
    pub fn are_with(tree: &Tree, action: &ActionId) -> bool {
        tree.store.join(FOLDER).join(action.as_str()).exists()
    }

    pub fn get(&self, action: &ActionId) -> Option<&OpenCall> {
        self.calls.iter().find(|call| call.author.action == *action)
    }

    pub fn add(&self, call: &OpenCall) -> Result<()> {
        files::create_folder(&self.folder)?;
        write(&self.folder, call)
    }

    /// The same, without reading the others. The store must be locked, and have had a call before.
    pub fn add_to(tree: &Tree, call: &OpenCall) -> Result<()> {
        write(&tree.store.join(FOLDER), call)
    }

    pub fn end(&self, call: &OpenCall) -> Result<()> {
        match call.has_job && !call.has_ended && !call.is_waiting {
            true => self.add(&OpenCall { has_ended: true, ..call.clone() }),
            false => Ok(files::remove(&self.folder.join(call.author.action.as_str())).map(drop)?),
        }
    }

    /// Ends a call that has left no job.
    pub fn remove_from(tree: &Tree, action: &ActionId) -> Result<()> {
        Ok(files::remove(&tree.store.join(FOLDER).join(action.as_str())).map(drop)?)
    }

    /// Ends the calls whose end will not be reported. All that they changed must have been filed.
    pub fn end_overdue(&self, given_up: &[ActionId]) -> Result<()> {
        let (now, surplus) = (SystemTime::now(), self.calls.len().saturating_sub(MAX_OPEN));
        let mut overdue = self.calls.iter().enumerate().filter(|(at, call)| {
            *at < surplus
                || call.due().is_some_and(|due| due < now)
                || (!call.has_ended
                    && (given_up.contains(&call.author.action)
                        || call.process.is_some_and(|process| !Process::exists(process))))
        });
        overdue.try_for_each(|(_, call)| self.end(call))
    }

    /// The call that a change made at `when` is filed under, if any, and the others that may have made it.
    /// One that names the path goes before one that might write anywhere. Of several, the one that is
    /// `ending` is taken, or else the latest.
    pub fn author_of<'a>(
        &'a self,
        path: &Path,
        when: SystemTime,
        ending: Option<&'a OpenCall>,
    ) -> (Option<&'a OpenCall>, Vec<&'a ActionId>) {
        let is_ending = |call: &OpenCall| ending.is_some_and(|it| it.author.action == call.author.action);
        let is_running = |call: &OpenCall| !call.is_waiting && call.due().is_none_or(|due| when <= due);
        let others = self.calls.iter().filter(|it| !is_ending(it) && is_running(it));
        let mut possible: Vec<_> = others.chain(ending).collect();
        let claims = |call: &&OpenCall| !call.has_ended && call.names(path);
        if possible.iter().any(claims) {
            possible.retain(claims);
        } else {
            possible.retain(|call| !call.is_exact);
        }
        let author = possible.iter().rposition(|call| !call.has_ended).map(|at| possible.remove(at));
        (author, possible.into_iter().map(|call| &call.author.action).collect())
    }
}

fn write(folder: &Path, call: &OpenCall) -> Result<()> {
    let path = folder.join(call.author.action.as_str());
    let json = serde_json::to_vec(call).at("write", &path)?;
    let file = files::private().write(true).truncate(true).open(&path);
    Ok(file.and_then(|mut file| file.write_all(&json)).at("write", &path)?)
}

/// JSON has no way to say a name that is not UTF-8.
fn write_keys<S: Serializer>(keys: &BTreeSet<PathBuf>, serializer: S) -> Result<S::Ok, S::Error> {
    const ESCAPED: &AsciiSet = &CONTROLS.add(b'%');
    serializer
        .collect_seq(keys.iter().map(|key| percent_encode(key.as_os_str().as_bytes(), ESCAPED).to_string()))
}

fn read_keys<'de, D: Deserializer<'de>>(deserializer: D) -> Result<BTreeSet<PathBuf>, D::Error> {
    let keys = Vec::<String>::deserialize(deserializer)?;
    Ok(keys.iter().map(|key| OsString::from_vec(percent_decode_str(key).collect()).into()).collect())
}
