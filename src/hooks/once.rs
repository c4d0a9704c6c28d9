//! A client can run two of Lodestar's hooks for one event: the user's, and one that a project's
//! settings still have. The first to come handles it, and the other repeats its answer. Neither can
//! simply stand back, since it cannot know that the client runs the other.

use std::fs::File;
use std::io::{Read as _, Seek as _, Write as _};
use std::path::Path;
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

use super::Answer;
use crate::core::model::Digest;
use crate::core::util::files::{self, Lock};

/// How long after one hook has answered another may still come for the same event.
const FRESH_FOR: Duration = Duration::from_secs(10);

#[derive(Serialize, Deserialize)]
struct Answered {
    /// The hooks that have given it. If one of them comes again, that is for a new event.
    by: Vec<String>,
    answer: Answer,
}

/// `handle` is told how long this hook has waited for another. If `folder` cannot be used, each hook
/// handles the event itself.
pub fn answer(folder: &Path, event: Digest, hook: String, handle: impl FnOnce(Duration) -> Answer) -> Answer {
    let start = Instant::now();
    remove_stale(folder);
    let Some(Lock(file)) = &mut lock(folder, event) else { return handle(start.elapsed()) };
    let mut answered = match read(file).filter(|earlier| !earlier.by.contains(&hook)) {
        Some(earlier) => earlier,
        None => {
            // If this hook is killed, no other must find the answer to an earlier event.
            let _ = file.set_len(0);
            Answered { by: Vec::new(), answer: handle(start.elapsed()) }
        }
    };
    answered.by.push(hook);
    let _ = file.rewind().and_then(|()| file.write_all(&serde_json::to_vec(&answered)?));
    answered.answer
}

fn lock(folder: &Path, event: Digest) -> Option<Lock> {
    files::create_folder(folder).ok()?;
    files::lock(&folder.join(event.to_string())).ok()
}

fn read(file: &mut File) -> Option<Answered> {
    let mut bytes = Vec::new();
    file.read_to_end(&mut bytes).ok().filter(|_| is_fresh(file))?;
    serde_json::from_slice(&bytes).ok()
}

fn is_fresh(file: &File) -> bool {
    let age = file.metadata().and_then(|meta| meta.modified()).map(|time| time.elapsed().unwrap_or_default());
    age.is_ok_and(|age| age < FRESH_FOR)
}

fn remove_stale(folder: &Path) {
    for path in files::list(folder).unwrap_or_default() {
        if File::open(&path).map(Lock).is_ok_and(|file| !is_fresh(&file.0) && file.0.try_lock().is_ok()) {
            let _ = files::remove(&path);
        }
    }
}
