//! The operator's notes from every client. A thread of their own writes them, so that no call waits
//! for somebody to read stderr.

use std::io::{self, Write as _};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, mpsc};
use std::thread;
use std::time::Duration;

use crate::core::util::text;
use crate::proxy::driver::{LAST_WRITES, MAX_UNREAD_NOTES};

#[derive(Clone)]
pub struct Notes {
    queue: mpsc::Sender<String>,
    unread: Arc<AtomicUsize>,
}

impl Notes {
    pub fn start() -> io::Result<Self> {
        let (queue, queued) = mpsc::channel::<String>();
        let unread = Arc::<AtomicUsize>::default();
        let notes = Self { queue, unread: Arc::clone(&unread) };
        thread::Builder::new().name("notes".to_owned()).spawn(move || {
            for note in queued {
                let _ = io::stderr().write_all(note.as_bytes());
                unread.fetch_sub(note.len(), Ordering::Relaxed);
            }
        })?;
        Ok(notes)
    }

    /// `note` is already safe for a terminal.
    pub fn pass_on(&self, note: String) {
        if self.unread.load(Ordering::Relaxed) < MAX_UNREAD_NOTES {
            self.unread.fetch_add(note.len(), Ordering::Relaxed);
            let _ = self.queue.send(note);
        }
    }

    pub fn say(&self, words: &str) {
        self.pass_on(format!("lodestar: {}\n", text::one_line(words)));
    }

    /// Gives the last notes a moment to be read.
    pub fn finish(self) {
        let waits = (0..LAST_WRITES.as_millis()).take_while(|_| self.unread.load(Ordering::Relaxed) > 0);
        waits.for_each(|_| thread::sleep(Duration::from_millis(1)));
    }
}
